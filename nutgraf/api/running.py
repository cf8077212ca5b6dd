"""The Python equivalents of `nutgraf run` and `nutgraf ask`."""

import os
from collections.abc import Mapping
from datetime import date as Date
from typing import TYPE_CHECKING

import pandas as pd

from nutgraf.api.arguments import AnyPath, build_overrides, parse_date
from nutgraf.api.frames import convert_to_data_frame
from nutgraf.config import Overrides
from nutgraf.errors import InputError
from nutgraf.sources.options import InputOptions
from nutgraf.storage.store import Store

if TYPE_CHECKING:
    from nutgraf.flows.execution.run import Report


def run(
    source: AnyPath,
    store: AnyPath,
    date: Date | str | None = None,
    *,
    days: int | None = None,
    min_articles: int | None = None,
    method: str | None = None,
    words: int | None = None,
    config: AnyPath | Overrides | None = None,
    name: str | None = None,
    adopt_settings: bool = False,
    columns: Mapping[str, str] | None = None,
    day_order: str | None = None,
    encoding: str | None = None,
    workers: int | None = None,
) -> "Report":
    """Ingest the new articles in `source`, then publish one edition or all stale editions.

    Inside a Prefect flow, this runs as a subflow. Otherwise it uses the configured Prefect server,
    or starts one for the duration of the call.

    Args:
        source: A file, directory, glob, s3:// prefix or feed URL, which may contain `{date}`.
        store: A directory or an s3:// prefix.
        date: The edition to publish; by default, all stale editions.
        days: The number of days that an edition covers.
        name: Store the results under this name, separately from the editions.
        adopt_settings: Save these settings as the store's settings for later runs.
        workers: The number of worker processes; by default, one for each core.

    The other arguments are those of `summarize`. Settings default to the store's.

    Returns:
        A report, whose `editions` have a `date` and a `url`, and whose `failed` maps the date of
        each edition with a failed topic to a message.

    Raises:
        nutgraf.errors.NutgrafError: The input or the settings are invalid, or an edition failed.
    """
    from nutgraf.tasks.ingestion.ingest import prepare_run

    if not isinstance(source, str | os.PathLike):
        raise InputError(
            f"Invalid `source` of type {type(source).__name__}: expected a path or URL."
        )
    if workers is not None and workers < 1:
        raise InputError(f"Invalid workers={workers}: expected 1 or more.")
    source, store, day = os.fspath(source), os.fspath(store), parse_date(date)
    overrides = build_overrides(
        config, days=days, min_articles=min_articles, method=method, words=words
    )
    # Validate before starting the Prefect server, to fail fast.
    InputOptions.from_arguments(columns, day_order, encoding)
    prepare_run(source, store, day, overrides, name, adopt_settings)

    os.environ.setdefault("DO_NOT_TRACK", "1")  # importing Prefect can send telemetry
    from nutgraf.flows.nightly import mask_source, nightly
    from nutgraf.flows.serving.server import ensure_prefect_server

    with ensure_prefect_server():
        return nightly(
            mask_source(source),
            store,
            day,
            overrides,
            name,
            adopt_settings,
            None if columns is None else dict(columns),
            day_order,
            encoding,
            workers,
        )


def ask(
    question: str,
    store: AnyPath,
    *,
    start: Date | str | None = None,
    end: Date | str | None = None,
    method: str | None = None,
    words: int | None = None,
    config: AnyPath | Overrides | None = None,
) -> pd.DataFrame:
    """Answer `question` from a store's articles, as one summary row. Nothing is written.

    If no article from `start` to `end` is relevant, the row has a `skipped_reason` and no summary.
    The other arguments are those of `summarize`. Settings default to the store's.

    Raises:
        nutgraf.errors.NutgrafError: The store does not exist, or an argument is invalid.
    """
    from nutgraf.tasks.retrieval.answer import Question, answer_question, find_articles

    parsed_question = Question.from_text(question, parse_date(start), parse_date(end))
    opened_store = Store.open_existing(store)
    overrides = build_overrides(config, method=method, words=words)
    settings = opened_store.resolve_settings(overrides, allow_changes=True)
    retrieval = find_articles(opened_store, parsed_question, settings.embed)
    return convert_to_data_frame(answer_question(parsed_question, retrieval, settings))
