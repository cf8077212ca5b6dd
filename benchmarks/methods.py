"""Time `nutgraf.summarize` per topic, from raw text, against baselines. Each uses one thread.

Usage: python benchmarks/methods.py DATA   (DATA holds duc2004, duc2006 and timeline17)

Start-up is excluded: each system first summarizes an untimed topic, and the lazily loaded language
identification model is preloaded.
"""

import argparse
import os
import resource
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = "1"  # before NumPy and PyTorch read it

import pandas as pd
from fuzzy_inference import generate_random_inputs, simulate_ranks

import nutgraf
from nutgraf.config import EmbedSettings
from nutgraf.evaluation.peers import _build_rank_cost, _parse_sentences
from nutgraf.models.scoring.fuzzy import load_rules
from nutgraf.models.text.language import is_english
from nutgraf.models.text.parser import load_parser

SIMULATED_SENTENCE_COUNT = 40


def read_articles(directory: Path) -> pd.DataFrame:
    return pd.read_json(directory / "articles.jsonl", lines=True, dtype=False)


def read_topics(directory: Path, topic_count: int) -> list[pd.DataFrame]:
    return [articles for _, articles in read_articles(directory).groupby("topic_id")][
        : topic_count + 1
    ]


def measure_seconds(operation: Callable[[], object]) -> float:
    start_time = time.perf_counter()
    operation()
    return time.perf_counter() - start_time


def time_nutgraf(method: str, topics: list[pd.DataFrame]) -> float:
    return measure_seconds(partial(nutgraf.summarize, pd.concat(topics), method=method))


def time_lexrank(topics: list[pd.DataFrame]) -> float:
    """Time sumy's LexRank, excluding sentence splitting, stemming and stop-word removal."""
    parsed_topics = [_parse_sentences(list(topic["text"]))[1] for topic in topics]
    return sum(
        measure_seconds(partial(_build_rank_cost, "lexrank", sentences))
        for sentences in parsed_topics
    )


def time_interleaved_runs(
    method: str, topics: list[pd.DataFrame], batch_size: int
) -> tuple[float, float]:
    """Return seconds per topic for Nutgraf and LexRank, interleaved to cancel load drift."""
    batches = [topics[:1], *(topics[i : i + batch_size] for i in range(1, len(topics), batch_size))]
    _, *durations = [(time_nutgraf(method, batch), time_lexrank(batch)) for batch in batches]
    nutgraf_seconds, baseline_seconds = (
        sum(system_durations) / len(topics[1:]) for system_durations in zip(*durations, strict=True)
    )
    return nutgraf_seconds, baseline_seconds


def time_library_baseline(topics: list[pd.DataFrame]) -> float:
    """Return seconds per topic for spaCy, MiniLM and scikit-fuzzy (extrapolated)."""
    from sentence_transformers import SentenceTransformer

    parser, embedder = load_parser(), SentenceTransformer(EmbedSettings().model, device="cpu")
    embedder.encode([parser("Warm up.").text])
    simulator_seconds = (
        simulate_ranks(load_rules(), generate_random_inputs(SIMULATED_SENTENCE_COUNT))[1]
        / SIMULATED_SENTENCE_COUNT
    )
    start_time = time.perf_counter()
    texts = pd.concat(topics[1:])["text"]
    sentences = [sentence.text for doc in parser.pipe(texts) for sentence in doc.sents]
    embedder.encode(sentences)
    return (time.perf_counter() - start_time + simulator_seconds * len(sentences)) / len(topics[1:])


def print_row(label: str, nutgraf_seconds: float, baseline: str, baseline_seconds: float) -> None:
    peak_gb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    speedup = baseline_seconds / nutgraf_seconds
    cells = f"{nutgraf_seconds:.3f} | {baseline} | {baseline_seconds:.3f} | {speedup:.2f}"
    print(f"| {label} | {cells} | {peak_gb:.1f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data_directory = parser.parse_args().data
    is_english("une phrase dans une autre langue")
    print("| Workload | Seconds | Baseline | Seconds | Speedup | Cumulative peak GB |")
    print("|---" * 6 + "|")
    # Each list exceeds the in-memory caches' capacity, so methods share no cache hits.
    small_topics, large_topics = (
        read_topics(data_directory / "duc2004", 49),
        read_topics(data_directory / "duc2006", 11),
    )
    for article_count, topics, batch_size in ((10, small_topics, 7), (25, large_topics[:9], 2)):
        for method in ("quick", "brief"):
            nutgraf_seconds, baseline_seconds = time_interleaved_runs(method, topics, batch_size)
            print_row(
                f"`{method}`, {article_count} articles",
                nutgraf_seconds,
                "LexRank",
                baseline_seconds,
            )
    remaining_topics = large_topics[9:]
    library_seconds = time_library_baseline(remaining_topics)
    for method in ("brief", "fuzzy"):
        _, nutgraf_seconds = (
            time_nutgraf(method, remaining_topics[:1]),
            time_nutgraf(method, remaining_topics[1:]) / len(remaining_topics[1:]),
        )
        print_row(
            f"`{method}`, 25 articles", nutgraf_seconds, "the three libraries", library_seconds
        )
    single_topic = (
        read_articles(data_directory / "timeline17")
        .sample(2200, random_state=0)
        .assign(topic_id="one")
    )
    subsets = (single_topic[:200], single_topic[200:])
    small_seconds, large_seconds = (
        measure_seconds(partial(nutgraf.summarize, subset)) for subset in subsets
    )
    print_row("`brief`, one topic of 2,000 articles", large_seconds, "one of 200", small_seconds)


if __name__ == "__main__":
    main()
