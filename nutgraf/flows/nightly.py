"""The nightly flow: ingest new articles, then publish editions."""

import datetime
from typing import Any

from prefect import flow
from pydantic import PositiveInt, SecretStr

from nutgraf.flows.execution.artifacts import set_run_name
from nutgraf.flows.execution.cancellation import stop_on_cancellation
from nutgraf.flows.execution.run import Report, ingest_and_index
from nutgraf.flows.run_history import prune_old_runs
from nutgraf.sources.discovery import is_http_url
from nutgraf.sources.options import InputOptions
from nutgraf.tasks.ingestion.ingest import prepare_run


@flow(name="nutgraf-run", persist_result=False)
@stop_on_cancellation
def nightly(
    source: str | SecretStr,
    store: str,
    date: datetime.date | None = None,
    settings: dict[str, Any] | None = None,
    name: str | None = None,
    adopt_settings: bool = False,
    columns: dict[str, str] | None = None,
    day_order: str | None = None,
    encoding: str | None = None,
    workers: PositiveInt | None = None,
) -> Report:
    """Ingest the new articles in `source`, then publish one edition or every stale one.

    Args:
        source: A file, directory, glob, s3:// prefix or feed URL, which may contain `{date}`.
            Prefect records a run's arguments, so pass a URL that has a token as a `SecretStr`.
        store: A directory or an s3:// prefix.
        date: The edition to publish; by default, every stale one.
        settings: Overrides of the store's settings, nested as in a settings file.
        name: Store the results under this name, separately from the editions.
        adopt_settings: Save these settings as the store's settings for later runs.
        columns: Input column names by field, for example {"text": "story_body"}.
        day_order: "dmy" or "mdy", for dates such as 03/04/2020.
        encoding: The encoding of text files, if it is not UTF-8, UTF-16 or cp1252.
        workers: The number of worker processes; by default, one for each core.
    """
    set_run_name(f"{name or 'edition'} {date}" if date else name or "stale editions")
    options = InputOptions.from_arguments(columns, day_order, encoding)
    source_url = source if isinstance(source, str) else source.get_secret_value()
    files, opened_store, run_settings = prepare_run(
        source_url, store, date, settings or {}, name, adopt_settings
    )
    run = ingest_and_index(files, opened_store, run_settings, options, date, name, workers)
    prune_old_runs()
    if date is not None:
        return run.publish_day(date, adopt_settings=adopt_settings)
    stale_days, outdated_days = run.find_due_editions()
    if name is not None:
        return run.publish_editions(stale_days + outdated_days)
    return run.publish_editions(stale_days, outdated_days, adopt_settings=adopt_settings)


def mask_source(source: str) -> str | SecretStr:
    """Return the `source` argument of `nightly`. Prefect must not record a URL's token."""
    return SecretStr(source) if is_http_url(source) else source
