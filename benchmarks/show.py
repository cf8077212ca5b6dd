"""Time `nutgraf show` against importing pandas, and the page in Chromium with 5,000 topics.

    nutgraf demo --store STORE
    python benchmarks/show.py STORE

The large store repeats the latest edition's summaries, with distinct article ids, for seven days.
"""

import resource
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from datetime import timedelta
from itertools import cycle, islice
from pathlib import Path
from statistics import median

import pyarrow as pa
from playwright.sync_api import sync_playwright

from nutgraf.rendering.edition_context import read_cited_texts
from nutgraf.storage.editions import Editions
from nutgraf.storage.parquet import serialize_table
from nutgraf.storage.schemas import ARTICLES, SUMMARIES
from nutgraf.storage.store import Store

TOPIC_COUNT, DAY_COUNT = 5000, 7
SHOW_COMMAND = [Path(sys.executable).with_name("nutgraf"), "show", "--store"]


def measure_command(name, command, run_count):
    def time_single_run():
        usage_before, start_time = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
        usage_after, wall_seconds = (
            resource.getrusage(resource.RUSAGE_CHILDREN),
            time.perf_counter() - start_time,
        )
        return wall_seconds, sum(usage_after[:2]) - sum(usage_before[:2])

    wall_seconds, cpu_seconds = map(
        median, zip(*(time_single_run() for _ in range(run_count)), strict=True)
    )
    print(f"{name:32}{wall_seconds:6.2f} s{cpu_seconds:6.2f} CPU s")


def build_large_store(source_store, target_store):
    latest_date = Editions(source_store).list_dates()[-1]
    provenance = Editions(source_store).read_provenance(latest_date)
    rows = [row for row in Editions(source_store).read(latest_date).to_pylist() if row["summary"]]
    texts = read_cited_texts(source_store, rows, latest_date, provenance.days)
    target_store.create("UTC")
    for edition_date in (latest_date - timedelta(offset) for offset in reversed(range(DAY_COUNT))):
        summary_rows, articles = [], []
        for rank, row in enumerate(islice(cycle(rows), TOPIC_COUNT), 1):

            def append_id_suffix(record, suffix=f"-{edition_date}-{rank}"):
                return record | {name: record[name] + suffix for name in ("version", "article_id")}

            topic_articles = [
                append_id_suffix(article) | {"published": str(edition_date)}
                for article in row["articles"]
            ]
            for article, copy in zip(row["articles"], topic_articles, strict=True):
                articles.append(copy | {"text": texts.get(article["version"], "")})
            sentences = [
                sentence | {"citations": [*map(append_id_suffix, sentence["citations"])]}
                for sentence in row["sentences"]
            ]
            ids = {"topic_id": f"t{rank}", "thread_id": f"t{rank}", "rank": rank}
            summary_rows.append(row | ids | {"articles": topic_articles, "sentences": sentences})
        Editions(target_store).publish(
            edition_date, pa.Table.from_pylist(summary_rows, SUMMARIES), replace(provenance, days=1)
        )
    parquet_bytes = serialize_table(pa.Table.from_pylist(articles, ARTICLES))
    target_store.blobs.write(f"articles/date={latest_date}/batch-00000001.parquet", parquet_bytes)


def measure_page(path):
    print(f"Page size: {path.stat().st_size / 1e6:.0f} MB. Time to next paint in Chromium:")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        session = page.context.new_cdp_session(page)
        session.send("Performance.enable", {"timeDomain": "threadTicks"})
        steps = {
            "open": lambda: page.goto(path.as_uri(), timeout=0),
            "first filter": lambda: page.fill("#filter", "measles"),
            "next filter": lambda: page.fill("#filter", "house"),
            "clear the filter": lambda: page.fill("#filter", ""),
            "select a sentence": lambda: page.evaluate("document.querySelector('sup').click()"),
        }
        previous_task_seconds = 0
        for name, step in steps.items():
            start_time = time.perf_counter()
            step()
            page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
            wall_seconds, metrics = (
                time.perf_counter() - start_time,
                session.send("Performance.getMetrics"),
            )
            task_seconds = next(
                metric["value"] for metric in metrics["metrics"] if metric["name"] == "TaskDuration"
            )
            print(
                f"{name:32}{wall_seconds:6.2f} s{task_seconds - previous_task_seconds:6.2f} CPU s"
            )
            previous_task_seconds = task_seconds


if __name__ == "__main__":
    measure_command("import pandas", [sys.executable, "-c", "import pandas"], 5)
    for output_format in ("text", "html", "atom"):
        measure_command(
            f"show --format {output_format}",
            [*SHOW_COMMAND, sys.argv[1], "--format", output_format],
            5,
        )
    with tempfile.TemporaryDirectory() as directory:
        build_large_store(Store.open_existing(sys.argv[1]), Store(directory))
        for output_format in ("text", "html"):
            measure_command(
                f"{TOPIC_COUNT:,} topics as {output_format}",
                [*SHOW_COMMAND, directory, "--format", output_format],
                1,
            )
        with (Path(directory) / "edition.html").open("wb") as file:
            subprocess.run([*SHOW_COMMAND, directory, "--format", "html"], stdout=file, check=True)
        measure_page(Path(directory) / "edition.html")
