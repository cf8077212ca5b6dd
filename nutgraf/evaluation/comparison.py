"""Score Nutgraf's methods, sumy's summarizers and external summaries on one corpus."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import pandas as pd
import pyarrow as pa

from nutgraf.config import PRESETS, Overrides, Settings
from nutgraf.errors import InputError
from nutgraf.evaluation.baselines.registry import BASELINES, summarize_with_baseline
from nutgraf.evaluation.best_opening import BEST_OPENING, choose_best_openings
from nutgraf.evaluation.corpus import Corpus
from nutgraf.evaluation.locations import compute_location_quartiles
from nutgraf.evaluation.metrics import validate_metrics
from nutgraf.evaluation.peers import SUMY_METHODS, summarize_with_sumy
from nutgraf.evaluation.plot import draw_locations, save_plot, validate_plot_path
from nutgraf.evaluation.scores import score_systems
from nutgraf.evaluation.unchecked import UNCHECKED_VARIANTS, run_unchecked_variant
from nutgraf.progress import track_progress
from nutgraf.sources.jsonl import SystemSummary, read_records
from nutgraf.sources.topics import Topic
from nutgraf.tasks.pipeline import summarize_with_each_settings
from nutgraf.tasks.stage import build_lookup

_METHODS = (*PRESETS, BEST_OPENING, *SUMY_METHODS, *BASELINES, *UNCHECKED_VARIANTS)
Summarizer = Callable[[pa.Table, Mapping[str, Topic], Sequence[Settings]], list[pa.Table]]


def compare_methods(
    corpus: Corpus,
    methods: Sequence[str],
    overrides: Overrides,
    output_paths: Sequence[str] = (),
    metrics: Sequence[str] = (),
    metric_models: Mapping[str, str] | None = None,
    summarize: Summarizer = summarize_with_each_settings,
    location_plot: Path | None = None,
) -> pd.DataFrame:
    """Return the scores of `methods` and of the systems in the files `output_paths`.

    If `location_plot` is set, save a plot of the sentences' source locations to that path.
    """
    if location_plot:
        validate_plot_path(location_plot)
    shared_settings = Settings.from_overrides(overrides)
    methods = list(dict.fromkeys(methods or ([] if output_paths else [shared_settings.method])))
    if unknown_methods := [name for name in methods if name not in _METHODS]:
        raise InputError(
            f"Unknown method {unknown_methods[0]!r}. Choose from: {', '.join(_METHODS)}."
        )
    validate_metrics(metrics)
    external_summaries = _read_outputs(output_paths)
    if duplicate_names := external_summaries.keys() & set(methods):
        raise InputError(
            f"{min(duplicate_names)!r} is both a method and a system in --outputs. Rename one."
        )

    # Apply the `generate` overrides only to pgmmr, so that the other methods stay extractive.
    extractive_overrides = {key: value for key, value in overrides.items() if key != "generate"}
    settings_by_method = {
        name: Settings.from_overrides(
            {**(overrides if name == "pgmmr" else extractive_overrides), "method": name}
        )
        for name in methods
        if name in PRESETS
    }
    summaries_by_method = summarize_corpus(corpus, settings_by_method, summarize)
    texts = corpus.get_article_texts()
    for name in methods:
        if name in SUMY_METHODS:
            summaries_by_method[name] = {
                topic_id: summarize_with_sumy(name, texts[topic_id], shared_settings.words)
                for topic_id in track_progress(texts, name)
            }
        elif name in BASELINES:
            summaries_by_method[name] = summarize_with_baseline(name, corpus, shared_settings.words)
        elif name == BEST_OPENING:
            openings = choose_best_openings(corpus.articles, corpus.topics, shared_settings.words)
            summaries_by_method[name] = {
                topic_id: opening.text for topic_id, opening in openings.items()
            }
        elif name in UNCHECKED_VARIANTS:
            sentences_by_topic = run_unchecked_variant(name, corpus, shared_settings.generate)
            summaries_by_method[name] = {
                topic_id: " ".join(sentences) for topic_id, sentences in sentences_by_topic.items()
            }
    systems = {name: summaries_by_method[name] for name in methods} | external_summaries
    if location_plot:
        save_plot(draw_locations(compute_location_quartiles(systems, texts)), location_plot)
    return score_systems(
        systems,
        corpus.get_references(),
        texts,
        max_words=shared_settings.words,
        metrics=metrics,
        **metric_models or {},
    )


def summarize_corpus(
    corpus: Corpus,
    settings_by_method: Mapping[str, Settings],
    summarize: Summarizer = summarize_with_each_settings,
) -> dict[str, dict[str, str]]:
    tables = summarize(corpus.articles, corpus.topics, list(settings_by_method.values()))
    return {
        name: build_lookup(rows, "topic_id", "summary")
        for name, rows in zip(settings_by_method, tables, strict=True)
    }


def _read_outputs(paths: Sequence[str]) -> dict[str, dict[str, str]]:
    systems: dict[str, dict[str, str]] = defaultdict(dict)
    for path in map(Path, paths):
        for line_number, output in read_records(path, SystemSummary):
            summaries = systems[output.system or path.stem]
            if output.topic_id in summaries:
                raise InputError(
                    f"{path}, line {line_number}: duplicate summary of topic {output.topic_id}. "
                    "Distinguish systems with a `system` field."
                )
            summaries[output.topic_id] = output.summary or ""
    return systems
