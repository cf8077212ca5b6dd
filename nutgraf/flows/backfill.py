"""The backfill flow: publish the editions of a date range, as the nightly flow would."""

import datetime
from typing import Any

from prefect import flow
from pydantic import PositiveInt, SecretStr

from nutgraf.config import Method, Overrides, Settings, merge_overrides, read_overrides
from nutgraf.errors import InputError, NutgrafError
from nutgraf.flows.execution.artifacts import open_progress_artifact, set_run_name, show_stages
from nutgraf.flows.execution.cancellation import stop_on_cancellation
from nutgraf.flows.execution.run import Report, Run, ingest_and_index
from nutgraf.flows.execution.scheduler import EditionScheduler, format_failures
from nutgraf.flows.execution.task_runner import TaskRunner
from nutgraf.flows.execution.workers import WorkerPool
from nutgraf.sources.discovery import find_files, is_http_url
from nutgraf.sources.files import SourceFile
from nutgraf.sources.options import InputOptions
from nutgraf.storage.store import Store
from nutgraf.tasks.migration import migrate_store


class BackfillError(NutgrafError):
    """Some days failed. The remaining days were published."""

    def __init__(self, message: str, report: Report | None = None) -> None:
        super().__init__(message)
        self.report = report


@flow(name="nutgraf-backfill", persist_result=False)
@stop_on_cancellation
def backfill(
    store: str,
    source: str | SecretStr | None = None,
    start: datetime.date | None = None,
    end: datetime.date | None = None,
    method: Method | None = None,
    words: int | None = None,
    settings: dict[str, Any] | None = None,
    adopt_settings: bool = False,
    workers: PositiveInt | None = None,
    ray_address: str | None = None,
    columns: dict[str, str] | None = None,
    day_order: str | None = None,
    encoding: str | None = None,
) -> Report:
    """Publish the editions of a range of days that are missing, stale or outdated.

    Args:
        store: A directory or an s3:// prefix.
        source: A file, directory, glob or s3:// prefix to ingest first, which may contain
            `{date}`. By default, only the articles already in the store are used.
        start: The first day to publish; by default, the store's first.
        end: The last day to publish; by default, the store's last.
        method: The summarization method; by default, that of the store's editions.
        words: The maximum word count of a summary; by default, that of the store's editions.
        settings: Other overrides of the store's settings, nested as in a settings file.
        adopt_settings: Save these settings as the store's settings for later runs.
        workers: The number of worker processes; by default, one for each core.
        ray_address: The Ray cluster to run the workers on, as HOST:PORT or ray://HOST:PORT.
        columns: Input column names by field, for example {"text": "story_body"}.
        day_order: "dmy" or "mdy", for dates such as 03/04/2020.
        encoding: The encoding of text files, if it is not UTF-8, UTF-16 or cp1252.
    """
    set_run_name(f"backfill {start or 'first'} to {end or 'last'}")
    overrides = merge_overrides(settings or {}, read_overrides(None, method=method, words=words))
    options = InputOptions.from_arguments(columns, day_order, encoding)
    source_url = source.get_secret_value() if isinstance(source, SecretStr) else source
    files, opened_store, run_settings = prepare_backfill(
        store, source_url, start, end, overrides, adopt_settings
    )
    first_day, last_day = start or datetime.date.min, end or datetime.date.max
    task_runner = TaskRunner(opened_store.blobs)
    # Open the pool first, so that a missing model or cluster fails before anything is stored.
    with (
        WorkerPool(task_runner, run_settings, workers, ray_address) as worker_pool,
        open_progress_artifact(),
    ):
        migrate_store(opened_store)
        run = ingest_and_index(
            files or None,
            opened_store,
            run_settings,
            options,
            day=None,
            task_runner=task_runner,
            is_backfill=True,
        )
        days = _list_days_in_range(run, first_day, last_day)
        opened_store.record_settings(run_settings, adopt=adopt_settings)
        stale_days, outdated_days = run.find_due_editions(first_day, last_day)
        due_days = {*stale_days, *outdated_days}
        scheduler = EditionScheduler(
            task_runner, worker_pool, run.batches, run.history, run_settings, due_days
        )
        result = scheduler.publish_editions(relink_from=first_day)

    report = run.record_report(result, finished_before=len(days) - len(due_days))
    show_stages(task_runner)
    if report.failed:
        hint = "Rerun the same command to retry the failed days; finished days are skipped."
        raise BackfillError(f"{format_failures(report.failed)}\n{hint}", report)
    return report


def prepare_backfill(
    store: str,
    source: str | None,
    start: datetime.date | None,
    end: datetime.date | None,
    overrides: Overrides,
    adopt_settings: bool,
) -> tuple[list[SourceFile], Store, Settings]:
    """Validate the arguments without writing to the store or contacting a Prefect server."""
    if start and end and start > end:
        raise InputError(f"--from {start} is after --to {end}.")
    opened_store = (
        Store(store, retry_initial_connection=True) if source else Store.open_existing(store)
    )
    opened_store.validate_location()
    settings = opened_store.resolve_settings(overrides, allow_changes=adopt_settings)
    if not source:
        return [], opened_store, settings
    days = None  # `{date}` then matches any date, which requires a listable source
    if start and end:
        first_ordinal = max(start.toordinal() - settings.days + 1, 1)
        days = list(map(datetime.date.fromordinal, range(first_ordinal, end.toordinal() + 1)))
    elif is_http_url(source) and "{date" in source:
        raise InputError("An HTTP source URL with {date} requires both --from and --to.")
    return find_files([source], days), opened_store, settings


def _list_days_in_range(
    run: Run, first_day: datetime.date, last_day: datetime.date
) -> list[datetime.date]:
    """Return the days in the range that have articles or an edition; raise if there are none."""
    stored_days = sorted(run.history.dates.union(run.batches.list_dates()))
    if days := [day for day in stored_days if first_day <= day <= last_day]:
        return days
    hint = (
        f"The store's articles run from {stored_days[0]} to {stored_days[-1]}."
        if stored_days
        else "The store has no articles."
    )
    raise InputError(f"No article is dated in the --from and --to range. {hint}")
