"""Close the runs whose process has died, and repeat an interrupted nightly run."""

import logging
import time
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, NoReturn
from uuid import UUID

import httpx
from prefect import State, get_client
from prefect.client.schemas.objects import FlowRun
from prefect.client.schemas.responses import SetStateStatus
from prefect.exceptions import ObjectNotFound
from prefect.settings import get_current_settings
from prefect.states import Cancelled, Crashed

from nutgraf.flows.run_history import read_runs
from nutgraf.flows.serving.notifications import notify_run_state
from nutgraf.flows.serving.server import connect_to_work_pool_server, strip_credentials

_CATCH_UP_TAG = "catch-up"
_MAX_CATCH_UP_RUNS = 3  # consecutive runs; limited because the run itself may cause the crash
_POLL_INTERVAL_SECONDS = 30
_MAX_MISSED_HEARTBEATS = 3
_DEFAULT_HEARTBEAT_SECONDS = 180  # Prefect's default
_START_TIMEOUT_SECONDS = 3600  # a worker may have to provision a machine and pull an image
log = logging.getLogger(__name__)


def close_abandoned_runs(deployment_ids: Collection[UUID]) -> None:
    """Close the runs of a killed `serve`, which Prefect would show as running indefinitely."""
    run_filter = {
        "deployment_id": {"any_": list(deployment_ids)},
        "state": {"type": {"any_": ["PENDING", "RUNNING", "CANCELLING"]}},
    }
    for run in read_runs(run_filter):
        _close_run(run, "`nutgraf serve` ended during this run.")


def repeat_interrupted_run(deployment_id: UUID) -> None:
    """Start a catch-up run if the latest due run of `deployment_id` crashed or was cancelled."""
    run_filter = {
        "deployment_id": {"any_": [deployment_id]},
        "expected_start_time": {"before_": datetime.now(UTC)},
    }
    runs = read_runs(run_filter, _MAX_CATCH_UP_RUNS)
    if not runs or runs[0].state_type not in ("CRASHED", "CANCELLED"):
        return
    if sum(_CATCH_UP_TAG in run.tags for run in runs) == _MAX_CATCH_UP_RUNS:
        log.warning(
            "%s was interrupted, and is not repeated after %d attempts.",
            runs[0].name,
            _MAX_CATCH_UP_RUNS,
        )
        return
    with get_client(sync_client=True) as client:
        client.create_flow_run_from_deployment(
            deployment_id, tags=[_CATCH_UP_TAG], idempotency_key=f"{_CATCH_UP_TAG} {runs[0].id}"
        )
    log.warning("%s was interrupted. A catch-up run starts now.", runs[0].name)


def monitor_work_pools() -> NoReturn:
    with connect_to_work_pool_server() as url:
        log.info("Monitoring the work pools at %s. Ctrl-C stops it.", strip_credentials(url))
        WorkPoolMonitor().poll_forever()


@dataclass
class WorkPoolMonitor:
    """Detects work pool runs that exceed the heartbeat timeout or the start timeout."""

    heartbeat_timeout_seconds: float = field(
        default_factory=lambda: (
            _MAX_MISSED_HEARTBEATS
            * (get_current_settings().flows.heartbeat_frequency or _DEFAULT_HEARTBEAT_SECONDS)
        )
    )
    start_timeout_seconds: float = _START_TIMEOUT_SECONDS
    # When each (state id, heartbeat id) was first seen. Only this process's clock is used.
    _first_seen_times: dict[tuple[UUID | None, str | None], float] = field(default_factory=dict)
    _reported_late_ids: set[UUID] = field(default_factory=set)

    def poll_forever(self) -> NoReturn:
        while True:
            try:
                self.check_runs()
            except (httpx.HTTPError, ObjectNotFound) as error:
                log.warning("Cannot check the runs (%s); retrying.", type(error).__name__)
                self._first_seen_times.clear()  # live runs could not send heartbeats either
            time.sleep(_POLL_INTERVAL_SECONDS)

    def check_runs(self) -> None:
        run_filter = {
            "state": {"type": {"any_": ["SCHEDULED", "PENDING", "RUNNING"]}},
            "expected_start_time": {"before_": datetime.now(UTC)},
        }
        now, first_seen_times = time.monotonic(), {}
        for run in read_runs(run_filter):
            if not run.work_pool_name or not run.state:
                continue
            is_running = run.state.is_running()
            key = (run.state_id, _read_last_heartbeat_id(run.id) if is_running else None)
            first_seen_times[key] = self._first_seen_times.get(key, now)
            timeout = self.heartbeat_timeout_seconds if is_running else self.start_timeout_seconds
            if now - first_seen_times[key] > timeout:
                self._handle_timeout(run, timeout)
        self._first_seen_times = first_seen_times

    def _handle_timeout(self, run: FlowRun, timeout_seconds: float) -> None:
        assert run.state
        pool = f"work pool {run.work_pool_name}"
        if not run.state.is_scheduled():
            _close_run(run, f"No heartbeat for {timeout_seconds:g} s: its worker in {pool} died.")
            if run.deployment_id and (run.auto_scheduled or _CATCH_UP_TAG in run.tags):
                repeat_interrupted_run(run.deployment_id)
        elif run.id not in self._reported_late_ids:
            self._reported_late_ids.add(run.id)
            message = f"No worker in {pool} has started it for {timeout_seconds:g} s."
            notify_run_state(run, run.state.model_copy(update={"name": "Late", "message": message}))


def _close_run(run: FlowRun, message: str) -> None:
    """Set the run's final state. The server rejects duplicates, so only one process notifies."""
    create_state = Cancelled if run.state_type == "CANCELLING" else Crashed
    state: State[Any] = create_state(message=message)
    with get_client(sync_client=True) as client:
        if client.set_flow_run_state(run.id, state).status == SetStateStatus.ACCEPT:
            notify_run_state(run, state)


def _read_last_heartbeat_id(run_id: UUID) -> str | None:
    event_filter = {
        "event": {"name": ["prefect.flow-run.heartbeat"]},
        "resource": {"id": [f"prefect.flow-run.{run_id}"]},
        "order": "DESC",
    }
    with get_client(sync_client=True) as client:
        page = client.request("POST", "/events/filter", json={"filter": event_filter, "limit": 1})
    return next((event["id"] for event in page.json()["events"]), None)
