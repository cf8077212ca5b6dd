"""Backfill one range in one process, on all cores, and on Ray with MinIO; compare rows and times.

python benchmarks/backfill.py DATA/timeline17 [--from D] [--to D] [--method M] [--workers N]
"""

import argparse
import json
import os
import resource
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

from loopback import start_minio, start_prefect_server, start_ray_cluster

COORDINATOR_TASKS = ("ingest", "index", "group", "gather", "collect", "threads", "publish")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a directory with a dated articles.jsonl")
    parser.add_argument("--from", dest="start", default="2011-01-01")
    parser.add_argument("--to", dest="end", default="2011-08-31")
    parser.add_argument("--method", default="quick")
    parser.add_argument("--workers", type=int, default=max(os.cpu_count() or 2, 2))
    arguments = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = "1"  # must be set before imports read it
    with (arguments.data / "articles.jsonl").open(encoding="utf-8") as file:
        lines = [
            line
            for line in file
            if arguments.start <= json.loads(line)["published"][:10] <= arguments.end
        ]

    with ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        stack.enter_context(start_prefect_server())
        import nutgraf
        from nutgraf.flows.backfill import backfill

        source, startup_source = directory / "articles.jsonl", directory / "startup.jsonl"
        source.write_text("".join(lines), "utf-8")
        short_article = {"text": json.loads(lines[0])["text"][:500], "published": arguments.start}
        startup_source.write_text(
            "\n".join(
                json.dumps(short_article | {"article_id": index, "topic_id": index})
                for index in range(arguments.workers)
            )
        )

        def measure_backfill(mode: str, store: str, **options: object) -> tuple[float, object]:
            """Return the seconds excluding start-up, and the summary rows.

            Start-up is measured as the same call on one short article per worker.
            """
            options["method"], start_time = arguments.method, time.perf_counter()
            with patch("nutgraf.tasks.editions.shards.MAX_SHARD_ARTICLES", 1):
                backfill(f"{store}-startup", str(startup_source), **options)
            startup_seconds, start_time = time.perf_counter() - start_time, time.perf_counter()
            cpu_start_time = time.process_time()
            report = backfill(store, str(source), **options)
            seconds = time.perf_counter() - start_time
            coordinator_seconds = sum(report.seconds.get(name, 0) for name in COORDINATOR_TASKS)
            print(
                f"{mode}: {len(lines)} articles, {len(report.editions)} days, "
                f"{report.computed['shard']} shards in {seconds:.1f} s, "
                f"of which {startup_seconds:.1f} "
                f"start-up; tasks took {coordinator_seconds:.1f} s coordinating and "
                f"{sum(report.seconds.values()) - coordinator_seconds:.1f} s in shards",
                flush=True,
            )
            if options.get("workers") == 1:
                cpu_ms = (time.process_time() - cpu_start_time) * 1000 / len(lines)
                print(f"CPU time per article: {cpu_ms:.0f} ms", flush=True)
            return seconds - startup_seconds, nutgraf.read_summaries(store)

        backfill(str(directory / "warm"), str(startup_source), method=arguments.method, workers=1)
        single_process_seconds, expected = measure_backfill(
            "one process", str(directory / "one"), workers=1
        )
        mode = f"{arguments.workers} workers"
        results = {mode: measure_backfill(mode, str(directory / "all"), workers=arguments.workers)}
        peak_gb = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20
        stack.enter_context(start_minio())
        address = stack.enter_context(start_ray_cluster(2, arguments.workers // 2))
        mode = "Ray and MinIO"
        results[mode] = measure_backfill(mode, "s3://news/store", ray_address=address)

    print(f"Peak worker memory: {peak_gb:.2f} GB")
    for mode, (seconds, rows) in results.items():
        comparison = "identical" if rows.equals(expected) else "DIFFERENT"
        print(
            f"{mode}: {len(rows)} {comparison} rows, "
            f"{single_process_seconds / seconds:.2f} times as fast as one process"
        )
    sys.exit(not all(rows.equals(expected) for _, rows in results.values()))


if __name__ == "__main__":
    main()
