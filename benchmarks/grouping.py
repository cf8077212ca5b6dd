"""Measure grouping: its quality against labelled events, and its cost as a collection grows.

python benchmarks/grouping.py quality DATA [--sets ecbplus tac2009 tac2010] [--unrelated 5000]
python benchmarks/grouping.py scale DATA [--articles 4700 47000]

DATA holds SET/articles.jsonl, with `topic_id`, and cnndm/pairs.jsonl, with `article`.
"""

import argparse
import json
import resource
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

import nutgraf

# No topic reaches `min_articles`, so only reading and grouping are timed.
GROUP_ONLY_SETTINGS = {"method": "quick", "min_articles": 10**9}


def compute_b_cubed(labels, predicted_labels):
    """Return precision, recall and F1 over the labelled articles (Bagga and Baldwin, 1998).

    An unlabelled article in a group lowers the precision of its labelled articles.
    """
    group_sizes, label_sizes = Counter(predicted_labels.values()), Counter(labels.values())
    overlap_counts = Counter(
        (label, predicted_labels[article]) for article, label in labels.items()
    )
    precision = sum(
        count * count / group_sizes[group] for (_, group), count in overlap_counts.items()
    ) / len(labels)
    recall = sum(
        count * count / label_sizes[label] for (label, _), count in overlap_counts.items()
    ) / len(labels)
    return 100 * precision, 100 * recall, 200 * precision * recall / (precision + recall)


def predict_groups(articles):
    rows = nutgraf.summarize(articles, **GROUP_ONLY_SETTINGS)
    return {
        article["article_id"]: row.topic_id for row in rows.itertuples() for article in row.articles
    }


def read_unrelated_articles(data_directory, article_count):
    """Return up to `article_count` distinct articles, sampled at even intervals from the file."""
    with (data_directory / "cnndm" / "pairs.jsonl").open() as lines:
        texts = list(dict.fromkeys(json.loads(line)["article"] for line in lines))
    article_count = min(article_count, len(texts))
    sample = [texts[index * len(texts) // article_count] for index in range(article_count)]
    return pd.DataFrame(
        {"article_id": [f"other-{index}" for index in range(article_count)], "text": sample}
    )


@contextmanager
def measure_time():
    cpu_seconds, wall_seconds = time.process_time(), time.perf_counter()
    yield
    peak_gb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    cpu_seconds, wall_seconds = (
        time.process_time() - cpu_seconds,
        time.perf_counter() - wall_seconds,
    )
    print(
        f"  {cpu_seconds:.1f} CPU s, {wall_seconds:.1f} s; cumulative peak memory {peak_gb:.2f} GB",
        flush=True,
    )


def measure_quality(data_directory, datasets, unrelated_count):
    unrelated_articles = (
        read_unrelated_articles(data_directory, unrelated_count) if unrelated_count else None
    )
    for name in datasets:
        with (data_directory / name / "articles.jsonl").open() as lines:
            articles = pd.DataFrame(map(json.loads, lines)).drop_duplicates("article_id")
        labels = dict(zip(articles["article_id"], articles.pop("topic_id"), strict=True))
        with measure_time():
            scores = compute_b_cubed(
                labels, predict_groups(pd.concat([articles, unrelated_articles]))
            )
            print(
                "{} + {}: P {:.1f} R {:.1f} F1 {:.1f}".format(name, unrelated_count, *scores),
                end="",
            )


def measure_scaling(data_directory, article_counts):
    predict_groups(
        read_unrelated_articles(data_directory, 50)
    )  # warm-up: excludes import and load time
    for count in article_counts:
        articles = read_unrelated_articles(data_directory, count)
        with measure_time():
            group_sizes = Counter(predict_groups(articles).values())
            print(
                f"{len(articles)}: {len(group_sizes)} topics, largest {max(group_sizes.values())}",
                end="",
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=["quality", "scale"])
    parser.add_argument("data", type=Path)
    parser.add_argument("--sets", nargs="+", default=["ecbplus", "tac2009", "tac2010"])
    parser.add_argument("--unrelated", type=int, default=0)
    parser.add_argument("--articles", type=int, nargs="+", default=[4700, 47000])
    arguments = parser.parse_args()
    if arguments.measure == "quality":
        measure_quality(arguments.data, arguments.sets, arguments.unrelated)
    else:
        measure_scaling(arguments.data, arguments.articles)
