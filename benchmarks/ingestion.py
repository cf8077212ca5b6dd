"""Measure whether ingestion time is linear in the input size and peak memory is constant.

    python benchmarks/ingestion.py DIRECTORY [--megabytes 100 1000]

For each size, this writes a JSON Lines file of sentences sampled from the bundled articles to
DIRECTORY and ingests it into a new store in a separate process. The files are deleted afterwards.
"""

import argparse
import json
import random
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from datetime import date, timedelta
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

from nutgraf.config import DATA_DIRECTORY

ARTICLES_PER_DAY = 2000


class Measurement(NamedTuple):
    record_count: int
    wall_seconds: float
    cpu_seconds: float
    peak_megabytes: float


def write_articles(path: Path, megabytes: int) -> None:
    lines = (DATA_DIRECTORY / "wikinews" / "five_stories.jsonl").read_text("utf-8").splitlines()
    sentences = [sentence for line in lines for sentence in json.loads(line)["text"].split(". ")]
    rng, article_index, size_bytes = random.Random(0), 0, 0
    with path.open("w", encoding="ascii") as file:
        while size_bytes < megabytes * 1e6:
            day = date(2020, 1, 1) + timedelta(article_index // ARTICLES_PER_DAY)
            record = {
                "id": article_index,
                "topic_id": article_index // 10,
                "url": f"https://news.example/{article_index}",
                "published": f"{day}T12:00:00Z",
                "text": ". ".join(rng.choices(sentences, k=16)),
            }
            size_bytes += file.write(json.dumps(record) + "\n")
            article_index += 1


def measure_ingestion(source_path: Path, store_path: Path) -> Measurement:
    from nutgraf.sources.discovery import find_files
    from nutgraf.storage.store import Store
    from nutgraf.tasks.ingestion.ingest import ingest_files

    wall_start, cpu_start = time.perf_counter(), time.process_time()
    counts = ingest_files(Store(store_path), find_files([source_path]), "UTC", None)
    wall_seconds, cpu_seconds = time.perf_counter() - wall_start, time.process_time() - cpu_start
    assert counts.stored == counts.read, counts
    max_rss = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak_bytes = max_rss * (1 if sys.platform == "darwin" else 1024)
    return Measurement(counts.read, wall_seconds, cpu_seconds, peak_bytes / 1e6)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("directory", type=Path, help="needs free space of twice the larger size")
    parser.add_argument("--megabytes", type=int, nargs=2, default=[100, 1000])
    arguments = parser.parse_args()
    arguments.directory.mkdir(parents=True, exist_ok=True)
    print(f"{'MB':>6}{'records':>10}{'wall s':>10}{'CPU s':>10}{'peak MB':>10}")
    measurements = []
    for megabytes in arguments.megabytes:
        with (
            tempfile.TemporaryDirectory(dir=arguments.directory) as temporary_directory,
            ProcessPoolExecutor(1, get_context("spawn")) as executor,
        ):
            source_path = Path(temporary_directory, "articles.jsonl")
            store_path = Path(temporary_directory, "store")
            write_articles(source_path, megabytes)
            measurements.append(
                executor.submit(measure_ingestion, source_path, store_path).result()
            )
        record_count, *metrics = measurements[-1]
        formatted_metrics = (f"{value:>9.1f}" for value in metrics)
        print(f"{megabytes:>6}{record_count:>10}", *formatted_metrics, flush=True)
    ratios = (
        large_value / small_value for small_value, large_value in zip(*measurements, strict=True)
    )
    print(" ratio", *(f"{ratio:>9.2f}" for ratio in ratios))


if __name__ == "__main__":
    main()
