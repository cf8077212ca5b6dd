"""Measure threads and `whats_new` on multi-day stories, backfilled without topic labels.

python benchmarks/threads.py DATA/timeline17/articles.jsonl [--from D] [--to D] [--method quick]

A link joins a topic to its predecessor in a thread, and is correct if both have the same majority
label. Recall is computed over the topics whose label had a topic in the previous seven days. A
thread has at most one topic per day, so recall is also reported for each label's largest topic.
"""

import argparse
import json
import os
import tempfile
import time
from collections import Counter
from pathlib import Path
from statistics import mean

import nutgraf
from nutgraf.cli.options import open_flow_runtime, silence_prefect


def print_report(rows, labels):
    rows["label"] = [
        Counter(labels[article["article_id"]] for article in articles).most_common(1)[0][0]
        for articles in rows["articles"]
    ]
    last_label_by_thread, last_date_by_label = {}, {}
    link_hits, recall_hits, largest_topic_hits, has_whats_new = [], [], [], []
    for day, edition in rows.groupby("date"):
        active_labels = {
            label for label, last_date in last_date_by_label.items() if (day - last_date).days <= 7
        }
        for row in edition.sort_values("article_count", ascending=False).itertuples():
            is_correct = last_label_by_thread.get(row.thread_id) == row.label
            if row.thread_id in last_label_by_thread:
                link_hits.append(is_correct)
            if row.label in active_labels:
                recall_hits.append(is_correct)
                largest_topic_hits += [is_correct] * (last_date_by_label[row.label] != day)
            if isinstance(row.summary, str) and row.thread_id in last_label_by_thread:
                has_whats_new.append(bool(row.whats_new))
            last_label_by_thread[row.thread_id], last_date_by_label[row.label] = row.label, day
    print(f"{len(labels)} articles, {rows['date'].nunique()} editions, {len(rows)} topics")
    print(
        f"{len(link_hits)} links: precision {mean(link_hits):.1%}, recall {mean(recall_hits):.1%}",
        end="",
    )
    print(f", recall for a label's largest topic {mean(largest_topic_hits):.1%}")
    print(
        f"whats_new is not empty on {mean(has_whats_new):.1%} "
        f"of {len(has_whats_new)} continuing topics"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("articles", type=Path)
    parser.add_argument("--from", dest="first", default="0")
    parser.add_argument("--to", dest="last", default="9")
    parser.add_argument("--method", default="brief")
    parser.add_argument("--store", help="store location; default: a temporary directory")
    parser.add_argument("--workers", type=int, default=1)
    arguments = parser.parse_args()
    with arguments.articles.open() as lines:
        records = [
            record
            for record in map(json.loads, lines)
            if arguments.first <= record["published"] <= arguments.last
        ]
    labels = {record["article_id"]: record.pop("topic_id") for record in records}
    silence_prefect()
    from nutgraf.flows.backfill import backfill

    with tempfile.TemporaryDirectory() as temporary_directory, open_flow_runtime():
        source, store = (
            Path(temporary_directory, "articles.jsonl"),
            arguments.store or f"{temporary_directory}/store",
        )
        source.write_text("".join(json.dumps(record) + "\n" for record in records))
        cpu_start_time, start_time = sum(os.times()[:4]), time.perf_counter()
        backfill(store, str(source), method=arguments.method, workers=arguments.workers)
        print(
            f"{sum(os.times()[:4]) - cpu_start_time:.0f} CPU s, "
            f"{time.perf_counter() - start_time:.0f} s"
        )
        print_report(nutgraf.read_summaries(store), labels)


if __name__ == "__main__":
    main()
