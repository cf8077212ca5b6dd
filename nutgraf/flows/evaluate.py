"""The evaluation flow. It caches stage results, so a rerun computes only what changed."""

from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
from prefect import flow
from prefect.artifacts import create_markdown_artifact

from nutgraf.config import Settings
from nutgraf.evaluation.comparison import compare_methods
from nutgraf.evaluation.corpus import Corpus
from nutgraf.evaluation.scores import format_table
from nutgraf.flows.execution.artifacts import set_run_name
from nutgraf.flows.execution.cancellation import stop_on_cancellation
from nutgraf.flows.execution.task_runner import TaskRunner
from nutgraf.sources.options import InputOptions
from nutgraf.storage.store import Store
from nutgraf.tasks.cache import CacheReference
from nutgraf.tasks.pipeline import CachedPipeline, StageRunner, summarize_with_each_settings


@flow(name="nutgraf-evaluate", persist_result=False)
@stop_on_cancellation
def evaluate(
    articles: str,
    topics: str,
    store: str,
    methods: list[str] | None = None,
    settings: dict[str, Any] | None = None,
    outputs: list[str] | None = None,
    metrics: list[str] | None = None,
    scoring: dict[str, str] | None = None,
    columns: dict[str, str] | None = None,
    day_order: str | None = None,
    encoding: str | None = None,
    location_plot: Path | None = None,
) -> pd.DataFrame:
    """Score methods against reference summaries.

    Args:
        articles: A file or directory of articles with a topic_id.
        topics: A file of queries and references by topic_id.
        store: A directory or s3:// prefix for the stages' results. No edition is modified.
        methods: Nutgraf's methods and baselines; by default, brief.
        settings: Overrides of each method's settings, nested as in a settings file.
        outputs: JSON Lines files of other systems' summaries.
        metrics: Metrics in addition to ROUGE.
        scoring: `word_vectors` or `bertscore_model`, for those metrics.
        columns: The source column for each field that has a non-standard name.
        day_order: dmy or mdy, for dates such as 03/04/2020.
        encoding: The encoding of text files, if it cannot be detected.
        location_plot: A file for the plot of where the summaries' sentences come from.
    """
    set_run_name(f"evaluate {', '.join(methods or [])}")
    corpus = Corpus.from_files(
        articles, topics, InputOptions.from_arguments(columns, day_order, encoding)
    )
    task_runner = TaskRunner(Store(store).blobs)
    # With `batch_size=1`, a topic's cache entries are independent of the other topics.
    summarize = partial(
        summarize_with_each_settings,
        create_pipeline=partial(_create_pipeline, task_runner),
        batch_size=1,
    )
    with task_runner.cache.hold_lease():
        scores = compare_methods(
            corpus,
            methods or [],
            settings or {},
            outputs or [],
            metrics or [],
            scoring,
            summarize,
            location_plot,
        )
    create_markdown_artifact(format_table(scores), key="scores")
    return scores


def _create_pipeline(
    task_runner: TaskRunner, articles: pa.Table, queries: pa.Table
) -> CachedPipeline:
    topic_id = articles["topic_id"][0].as_py()

    def create_runner(settings: Settings) -> StageRunner[CacheReference]:
        return partial(task_runner.run_stage_task, f"{settings.method} {topic_id}", settings)

    return CachedPipeline(task_runner.cache, "evaluate", create_runner, articles, queries)
