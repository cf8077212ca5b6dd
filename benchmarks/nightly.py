"""Time `run` on one day's articles: a first run, a cached rerun and a rerun with a late article.

python benchmarks/nightly.py DATA/cnndm [--articles N] [--sentences N] [--workers N] [--tenth]
"""

import argparse
import json
import re
import resource
import tempfile
import time
from collections.abc import Callable
from datetime import date
from functools import partial
from pathlib import Path

from loopback import start_prefect_server

EDITION_DATE = date(2020, 1, 15)


def detokenize_text(text: str, max_sentences: int | None) -> str:
    """Restore capitalization and punctuation spacing, which sentence splitting requires."""
    sentences = re.sub(r" ([,.?!:;]|'s\b|n't\b)", r"\1", text.replace(' "', "")).split(". ")
    return (
        ". ".join(
            sentence[:1].upper() + sentence[1:] for sentence in sentences[:max_sentences]
        ).rstrip(". ")
        + "."
    )


def measure_time(
    label: str, operation: Callable[[], object], baseline_seconds: float | None = None
) -> float:
    start_time, cpu_start_time = time.perf_counter(), _get_cpu_seconds()
    operation()
    seconds = time.perf_counter() - start_time
    comparison = f", {seconds / baseline_seconds:.3f} times as long" if baseline_seconds else ""
    print(
        f"{label}: {seconds:.1f} s ({_get_cpu_seconds() - cpu_start_time:.1f} of CPU){comparison}",
        flush=True,
    )
    return seconds


def _get_cpu_seconds() -> float:
    return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a directory with CNN/Daily Mail as pairs.jsonl")
    parser.add_argument("--articles", type=int, default=10_000)
    parser.add_argument("--sentences", type=int, help="sentences to keep per article; default all")
    parser.add_argument("--method", default="quick")
    parser.add_argument("--workers", type=int)
    parser.add_argument(
        "--tenth", action="store_true", help="use `run` on 10%% of the articles as the baseline"
    )
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as temporary_directory, start_prefect_server():
        import nutgraf
        from nutgraf.flows.nightly import nightly

        def write_articles(directory_name: str, start_index: int, article_count: int) -> str:
            path = Path(temporary_directory, directory_name, f"{start_index}.jsonl")
            path.parent.mkdir(exist_ok=True)
            with (
                (arguments.data / "pairs.jsonl").open(encoding="utf-8") as pairs,
                path.open("w") as output_file,
            ):
                for index, line in enumerate(pairs):
                    if start_index <= index < start_index + article_count:
                        text = detokenize_text(json.loads(line)["article"], arguments.sentences)
                        article = {"article_id": index, "text": text}
                        print(
                            json.dumps(article | {"published": str(EDITION_DATE)}), file=output_file
                        )
            return str(path.parent)

        def run_nightly_flow(source: str) -> None:
            nightly(
                source,
                f"{source}-store",
                EDITION_DATE,
                {"method": arguments.method},
                workers=arguments.workers,
            )

        run_nightly_flow(write_articles("warm", arguments.articles, 3))
        source = write_articles("all", 0, arguments.articles)
        if arguments.tenth:
            baseline_seconds = measure_time(
                "run on 10% of the articles",
                partial(run_nightly_flow, write_articles("tenth", 0, arguments.articles // 10)),
            )
        else:
            baseline_seconds = measure_time(
                "summarize", partial(nutgraf.summarize, source, method=arguments.method)
            )
        first_run_seconds = measure_time(
            f"run on {arguments.articles} articles",
            partial(run_nightly_flow, source),
            baseline_seconds,
        )
        measure_time(
            "rerun, relative to the first run", partial(run_nightly_flow, source), first_run_seconds
        )
        write_articles("all", arguments.articles, 1)
        measure_time(
            "with a late article, relative to the first run",
            partial(run_nightly_flow, source),
            first_run_seconds,
        )
        for scope, name in (
            (resource.RUSAGE_SELF, "this process"),
            (resource.RUSAGE_CHILDREN, "a worker"),
        ):
            print(f"Peak memory of {name}: {resource.getrusage(scope).ru_maxrss / 2**20:.2f} GB")


if __name__ == "__main__":
    main()
