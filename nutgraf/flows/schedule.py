"""The scheduled flow: publish the last complete day and any missed days, then run `gc`."""

import logging
from collections.abc import Iterable
from datetime import UTC, date, datetime, timedelta
from functools import partial
from zoneinfo import ZoneInfo

from prefect import get_client
from prefect.runtime import flow_run
from prefect.states import Completed

from nutgraf.errors import InputError, TakedownError
from nutgraf.flows.execution.artifacts import set_run_name
from nutgraf.flows.execution.run import ingest_and_index
from nutgraf.flows.execution.task_runner import TaskRunner
from nutgraf.flows.run_history import prune_old_runs, read_runs
from nutgraf.flows.serving.environment import DeploymentSettings
from nutgraf.flows.serving.notifications import FlowOutcome, define_served_flow
from nutgraf.sources.discovery import find_files
from nutgraf.storage.editions import Editions
from nutgraf.storage.store import Store
from nutgraf.tasks.maintenance.gc import collect_garbage

_LATE_ARRIVAL_DAYS = 7
_MAX_CATCH_UP_DAYS = 366
_MAX_MANUAL_RUN_DELAY = timedelta(hours=1)  # a manual run delayed longer can be superseded
log = logging.getLogger(__name__)


@define_served_flow("nutgraf-nightly")
def scheduled() -> FlowOutcome:
    """Ingest new articles, then publish the last complete day and every earlier stale edition."""
    if _is_superseded():
        set_run_name(f"nightly, missed on {flow_run.scheduled_start_time:%Y-%m-%d}")
        return Completed(name="Skipped", message="Superseded by a later run that is already due.")
    set_run_name("nightly")
    deployment = DeploymentSettings.from_environment()
    try:
        return _ingest_and_publish(deployment)
    except TakedownError:
        return _ingest_and_publish(deployment)  # retry without the text that `forget` erased
    finally:
        # Also run after a failure, which a full disk may have caused.
        store = Store(deployment.store)
        store.validate_location()
        collect_intermediates = partial(collect_garbage, store, deployment.gc_days)
        TaskRunner(store.blobs).run_task(
            "gc", f"older than {deployment.gc_days} days", collect_intermediates, lambda _: False
        )
        prune_old_runs()


def _ingest_and_publish(deployment: DeploymentSettings) -> str:
    store = Store(deployment.store, retry_initial_connection=True)
    settings = store.resolve_settings(deployment.build_overrides(), allow_changes=False)
    # The local clock may lag the server's clock, which schedules the run, across midnight.
    now = max(datetime.now(UTC), flow_run.scheduled_start_time)
    day = get_last_complete_day(now, settings.timezone)
    set_run_name(f"nightly {day}")

    days = list_source_dates(day, settings.days, Editions(store).list_dates())
    files = find_files([deployment.source.get_secret_value()], days)
    run = ingest_and_index(
        files, store, settings, deployment.build_input_options(), day, workers=deployment.workers
    )
    stale_dates, outdated_dates = run.find_due_editions()
    if day not in run.history.dates and not run.batches.select_window(day, settings.days).empty:
        stale_dates.append(day)
    report = run.publish_editions(
        {due_date for due_date in stale_dates if due_date <= day}, outdated_dates
    )
    if outdated_dates:
        log.warning(
            "Editions built with other settings or stage versions: %d. A backfill rebuilds them.",
            len(outdated_dates),
        )
    if run.batches.select_window(day, 1).empty:
        raise InputError(
            f"No articles for {day} ({settings.timezone}): check that the source still receives "
            f"articles. Records read: {report.ingested.read}; rejected: "
            f"{report.ingested.rejected}. Editions published: {len(report.editions)}."
        )
    return report.format_outcome()


def get_last_complete_day(now: datetime, timezone: str) -> date:
    # Subtract a calendar day: 24 hours gives the wrong date at a daylight saving transition.
    return now.astimezone(ZoneInfo(timezone)).date() - timedelta(1)


def list_source_dates(day: date, edition_days: int, published_dates: Iterable[date]) -> list[date]:
    """Return the dates to substitute for `{date}`, back to a week before the latest edition."""
    latest_edition_date = max(
        (edition_date for edition_date in published_dates if edition_date <= day), default=day
    )
    day_count = (
        min((day - latest_edition_date).days, _MAX_CATCH_UP_DAYS)
        + _LATE_ARRIVAL_DAYS
        + edition_days
    )
    return [day - timedelta(offset) for offset in range(day_count)]


def _is_superseded() -> bool:
    """Return whether a later run is already due. Prefect starts all missed runs at once."""
    if flow_run.run_count > 1:  # a manual retry is never skipped
        return False
    run = get_client(sync_client=True).read_flow_run(flow_run.id)
    if run.deployment_id is None or run.expected_start_time is None:
        return False
    now = datetime.now(UTC)
    if not run.auto_scheduled and now - run.expected_start_time < _MAX_MANUAL_RUN_DELAY:
        return False
    start_time_filter = {
        "after_": run.expected_start_time + timedelta(seconds=1),
        "before_": now,
    }
    run_filter = {
        "deployment_id": {"any_": [run.deployment_id]},
        "expected_start_time": start_time_filter,
        "state": {"type": {"not_any_": ["CANCELLING", "CANCELLED"]}},
    }
    return bool(read_runs(run_filter, limit=1))
