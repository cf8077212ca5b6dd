"""Mean scores and confidence intervals by system, as a DataFrame or a Markdown table."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from nutgraf.errors import InputError
from nutgraf.evaluation.metrics import (
    DEFAULT_BERTSCORE_MODEL,
    DEFAULT_WORD_VECTORS,
    Scorer,
    build_scorers,
    validate_metrics,
)
from nutgraf.evaluation.rouge import ROUGE_METRICS, compute_rouge, truncate_words

if TYPE_CHECKING:
    import pandas as pd

_BOOTSTRAP_SAMPLE_COUNT = 1000
_HEADINGS = {"cider": "CIDEr", "bertscore": "BERTScore"}


def score_systems(
    systems: Mapping[str, Mapping[str, str]],  # system, topic id, summary
    references: Mapping[str, Sequence[str]],
    sources: Mapping[str, Sequence[str]],
    *,
    max_words: int,
    metrics: Sequence[str] = (),
    word_vectors: str = DEFAULT_WORD_VECTORS,
    bertscore_model: str = DEFAULT_BERTSCORE_MODEL,
) -> pd.DataFrame:
    """Score each system on the topics of `references`, with ROUGE and the `metrics` named.

    The columns are `system`, `metric`, `mean`, `low` and `high` (the 95% confidence interval),
    `topics` (the topic count) and `missing` (the count of topics with no summary, scored zero).
    """
    import pandas as pd

    validate_metrics(metrics)
    references = _normalize_references(references)
    if max_words < 1:
        raise InputError(f"max_words must be 1 or more, got {max_words}.")

    def truncate_text(text: str) -> str:
        return " ".join(truncate_words(text, max_words))

    truncated_references = {
        topic: list(map(truncate_text, texts)) for topic, texts in references.items()
    }
    extra_scorers: dict[str, Scorer] = {}
    for name in dict.fromkeys(metrics):
        extra_scorers |= build_scorers(
            name,
            truncated_references,
            sources,
            word_vectors=word_vectors,
            bertscore_model=bertscore_model,
        )

    topic_scores: dict[str, dict[str, list[float]]] = {
        system: defaultdict(list) for system in systems
    }
    missing_counts = dict.fromkeys(systems, 0)
    # Iterate over topics first, because the scorers cache a topic's texts.
    for topic, texts in references.items():
        for system, summaries in systems.items():
            summary = summaries.get(topic) or ""
            missing_counts[system] += not summary.strip()
            rouge_scores = compute_rouge(summary, texts, max_words=max_words)
            for measure in ("recall", "f1"):
                for name in ROUGE_METRICS:
                    topic_scores[system][f"{name}-{measure}"].append(
                        getattr(rouge_scores[name], measure)
                    )
            for name, scorer in extra_scorers.items():
                topic_scores[system][name].append(
                    scorer(truncate_text(summary), topic) if summary.strip() else 0.0
                )

    # Share the bootstrap samples, so that an interval does not depend on the other systems.
    topic_count = len(references)
    sample_indices = np.random.default_rng(0).integers(
        topic_count, size=(_BOOTSTRAP_SAMPLE_COUNT, topic_count)
    )
    rows = []
    for system in systems:
        for name, scores in topic_scores[system].items():
            lower_bound, upper_bound = np.percentile(
                np.array(scores)[sample_indices].mean(axis=1), [2.5, 97.5]
            )
            rows.append(
                (
                    system,
                    name,
                    np.mean(scores),
                    lower_bound,
                    upper_bound,
                    topic_count,
                    missing_counts[system],
                )
            )
    columns = ["system", "metric", "mean", "low", "high", "topics", "missing"]
    return pd.DataFrame(rows, columns=columns)


def _normalize_references(references: Mapping[str, Sequence[str]]) -> dict[str, list[str]]:
    """Drop blank references, and sort the topics so that intervals do not depend on input order."""
    normalized_references = {
        topic: list(filter(str.strip, references[topic])) for topic in sorted(references)
    }
    if not normalized_references:
        raise InputError("No references to score against: expected at least one topic.")
    if unreferenced_topics := [
        topic for topic, texts in normalized_references.items() if not texts
    ]:
        raise InputError(
            f"Topic {unreferenced_topics[0]!r} has no references. Add one, or omit the topic."
        )
    return normalized_references


def format_table(frame: pd.DataFrame) -> str:
    """Return rows of `score_systems` as aligned Markdown; ± is half the interval's width."""
    cells: dict[str, dict[str, str]] = defaultdict(dict)
    missing_counts = {}
    for row in frame.to_dict("records"):
        margin = (row["high"] - row["low"]) / 2
        cells[row["system"]][row["metric"]] = f"{row['mean']:.2f} ±{margin:.1f}"
        missing_counts[row["system"]] = row["missing"]
    metrics = list(dict.fromkeys(frame["metric"]))
    rows = [["System", *map(format_metric_heading, metrics), "Missing"]]
    for system, system_cells in cells.items():
        name = " ".join(system.split()).replace("|", r"\|")
        rows.append(
            [
                name,
                *(system_cells.get(metric, "") for metric in metrics),
                str(missing_counts[system]),
            ]
        )
    if not any(missing_counts.values()):
        rows = [line[:-1] for line in rows]
    name_width, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    rows.insert(1, ["-" * name_width, *("-" * (width - 1) + ":" for width in widths)])
    lines = [
        [name.ljust(name_width), *map(str.rjust, score_cells, widths)]
        for name, *score_cells in rows
    ]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def format_metric_heading(metric: str) -> str:
    if metric.startswith("rouge-"):
        _, variant, measure = metric.upper().split("-")
        return f"R-{variant} {'rec.' if measure == 'RECALL' else measure}"
    return metric.capitalize() if "-" in metric else _HEADINGS.get(metric, metric.upper())
