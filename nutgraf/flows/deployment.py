"""Create the deployments of a store's flows, and run them in child processes."""

import asyncio
import io
import logging
import re
import signal
from contextlib import redirect_stdout, suppress
from typing import cast
from uuid import UUID

import httpx
from prefect import get_client
from prefect.runner import Runner
from prefect.schedules import Cron, Schedule
from prefect.types.entrypoint import EntrypointType

from nutgraf.config import Settings, compute_digest
from nutgraf.errors import NutgrafError, SettingsError
from nutgraf.flows import forms
from nutgraf.flows.schedule import scheduled
from nutgraf.flows.serving.environment import DeploymentSettings
from nutgraf.flows.serving.notifications import get_ui_url
from nutgraf.flows.serving.recovery import close_abandoned_runs, repeat_interrupted_run
from nutgraf.tasks.ingestion.ingest import find_run_files

_POLL_INTERVAL_SECONDS = 2  # short, because a user may be waiting for an answer
log = logging.getLogger(__name__)


def build_nightly_schedule(cron: str, timezone: str) -> Schedule:
    try:
        return Cron(cron, timezone=timezone, active=True)
    except ValueError:
        raise SettingsError(
            f"Invalid --cron {cron!r}: expected minute, hour, day, month and weekday, "
            "such as '0 2 * * *'."
        ) from None


def warn_if_source_unreadable(deployment: DeploymentSettings, settings: Settings) -> None:
    """Report an unreadable source at startup. It may be populated later, so do not raise."""
    try:
        find_run_files(deployment.source.get_secret_value(), None, settings)
    except NutgrafError as error:
        log.warning("%s Runs will fail until this is fixed.", error)


def serve_flows(deployment: DeploymentSettings, schedule: Schedule) -> None:
    """Serve until Ctrl-C or SIGTERM."""
    deployment.export_to_environment()
    runner = Runner(name="nutgraf", pause_on_shutdown=False, query_seconds=_POLL_INTERVAL_SECONDS)
    signal.signal(signal.SIGTERM, runner.handle_sigterm)
    deployment_ids = deploy_flows(runner, deployment.store, schedule)
    close_abandoned_runs(deployment_ids.values())
    repeat_interrupted_run(next(iter(deployment_ids.values())))
    if _allows_any_origin():
        log.warning(
            "This Prefect server accepts requests from any origin. Start it with "
            "PREFECT_SERVER_CORS_ALLOWED_ORIGINS set to its own address, and a password."
        )
    log.info("Serving %s, at '%s' in %s, as:", deployment.store, schedule.cron, schedule.timezone)
    log.info("%s", "\n".join(f"  {name}" for name in deployment_ids))
    log.info("The UI is at %s. Ctrl-C stops it.", get_ui_url())
    try:
        # Hide the tracebacks that the runner prints when the server is unreachable.
        with suppress(KeyboardInterrupt), redirect_stdout(io.StringIO()):
            asyncio.run(runner.start())
    except* (RuntimeError, httpx.HTTPError):
        raise NutgrafError("The Prefect server has stopped responding.") from None


def deploy_flows(runner: Runner, store_url: str, schedule: Schedule) -> dict[str, UUID]:
    """Create a deployment per flow, and return the ids by full name, with `scheduled` first."""
    # A runner executes every run of its deployments, so make deployment names unique per store.
    store_name = re.sub(r"[^A-Za-z0-9]+", "-", store_url.rpartition("/")[2]).strip("-")
    deployment_ids = {}
    for flow in (scheduled, forms.adhoc, forms.ask, forms.backfill):
        name = f"{flow.name.removeprefix('nutgraf-')}-{store_name}-{compute_digest(store_url)[:6]}"
        deployment_ids[f"{flow.name}/{name}"] = runner.add_flow(
            flow,
            name,
            schedule=schedule if flow is scheduled else None,
            paused=False,
            description=(flow.description or "").partition("\n")[0],
            entrypoint_type=EntrypointType.MODULE_PATH,
        )
    return cast(dict[str, UUID], deployment_ids)


def _allows_any_origin() -> bool:
    with get_client(sync_client=True) as client, suppress(httpx.HTTPStatusError):
        response = client.request("GET", "/health", headers={"Origin": "null"})
        return "access-control-allow-origin" in response.headers
    return False
