"""Measure each command's end-to-end time and peak memory on a small and a large input.

Usage: python benchmarks/commands.py DATA   (DATA holds duc2004)

The small input is one topic of ten articles, and the large input is 50 such topics, unlabelled.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from loopback import start_minio

NUTGRAF_EXECUTABLE = Path(sys.executable).with_name("nutgraf")
PUBLICATION_DATE = "2020-01-15"


def measure_command(command: list[object], run_count: int = 1) -> tuple[float, float]:
    """Return the minimum seconds over `run_count` runs, and the last run's peak memory in GB."""
    durations = []
    for _ in range(run_count):
        start_time = time.perf_counter()
        child = subprocess.Popen(
            list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        _, status, usage = os.wait4(child.pid, 0)
        if status:
            sys.exit(f"Command failed with wait status {status}: {command}")
        durations.append(time.perf_counter() - start_time)
    return min(durations), usage.ru_maxrss / 2**20


def print_row(
    name: str, *arguments: object, baseline_modules: str = "", run_count: int = 1
) -> None:
    seconds, peak_gb = measure_command([NUTGRAF_EXECUTABLE, *arguments], run_count)
    comparison = ""
    if baseline_modules:
        baseline_seconds = measure_command(
            [sys.executable, "-c", f"import {baseline_modules}"], run_count
        )[0]
        comparison = f"{seconds / baseline_seconds:.2f} times `import {baseline_modules}`"
    print(f"| {name} | {seconds:.2f} | {peak_gb:.2f} | {comparison} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    corpus_directory = parser.parse_args().data / "duc2004"
    articles = [
        json.loads(line) for line in (corpus_directory / "articles.jsonl").open(encoding="utf-8")
    ]
    print("| Command | Seconds | Peak GB | Relative to baseline |\n|---|---|---|---|")
    print_row("`--help`", "--help", baseline_modules="pandas", run_count=3)
    with tempfile.TemporaryDirectory() as temporary_directory, start_minio():
        os.environ["PREFECT_HOME"] = temporary_directory
        small_source, large_source = (
            Path(temporary_directory, "small.jsonl"),
            Path(temporary_directory, "large.jsonl"),
        )
        for path, subset in ((small_source, articles[:10]), (large_source, articles)):
            rows = ({"text": article["text"], "published": PUBLICATION_DATE} for article in subset)
            path.write_text("".join(json.dumps(row) + "\n" for row in rows))
        for method, baseline_modules, run_count in (
            ("quick", "spacy", 3),
            ("brief", "spacy, sentence_transformers", 3),
            ("fuzzy", "", 1),
            ("pgmmr", "", 1),
        ):
            options = ("--method", method, "--no-group")
            print_row(
                f"`summarize`, `{method}`, small",
                "summarize",
                small_source,
                *options,
                baseline_modules=baseline_modules,
                run_count=run_count,
            )
        print_row("`summarize`, `brief`, large", "summarize", large_source)
        measure_command(
            [
                NUTGRAF_EXECUTABLE,
                "run",
                small_source,
                "--store",
                f"{temporary_directory}/first",
                "--method",
                "quick",
            ]
        )
        for size, source in (("small", small_source), ("large", large_source)):
            store = f"{temporary_directory}/{size}"
            print_row(f"`run` on disk, {size}", "run", source, "--store", store)
            print_row(f"`run` on MinIO, {size}", "run", source, "--store", f"s3://news/{size}")
            print_row(
                f"`show`, {size}", "show", "--store", store, baseline_modules="pandas", run_count=3
            )
            question = "Who will form Cambodia's government?"
            print_row(f"`ask`, {size}", "ask", question, "--store", store)
        topic_options = ("--topics", corpus_directory / "topics.jsonl", "--method", "quick")
        print_row(
            "`evaluate`, `quick`, large",
            "evaluate",
            corpus_directory / "articles.jsonl",
            *topic_options,
        )


if __name__ == "__main__":
    main()
