from datetime import UTC, datetime, timedelta
from uuid import uuid4

import pytest
from prefect.client.schemas.actions import WorkPoolCreate
from prefect.settings import PREFECT_API_URL, temporary_settings
from prefect.states import Cancelled, Cancelling, Completed, Crashed, Failed, Running

from nutgraf.flows.run_history import read_runs
from nutgraf.flows.serving import recovery
from nutgraf.flows.serving.recovery import (
    WorkPoolMonitor,
    close_abandoned_runs,
    repeat_interrupted_run,
)
from tests.flows.polling import wait_until


@pytest.fixture
def deployment_id(client):
    """A deployment of the nightly flow, on a work pool that has no worker."""
    name = uuid4().hex
    client.create_work_pool(WorkPoolCreate(name=name, type="process"))
    flow_id = client.create_flow_from_name("nutgraf-nightly")
    deployment_id = client.create_deployment(flow_id, name, work_pool_name=name)
    yield deployment_id
    for run in list_runs(deployment_id):
        client.delete_flow_run(run.id)


def list_runs(deployment_id):
    return read_runs({"deployment_id": {"any_": [deployment_id]}})


def create_run(client, deployment_id, state, **options):
    run = client.create_flow_run_from_deployment(deployment_id, **options)
    client.set_flow_run_state(run.id, state, force=True)
    return run


@pytest.mark.parametrize(
    ("state", "run_count"), [(Cancelled(), 2), (Crashed(), 2), (Failed(), 1), (Completed(), 1)]
)
def test_repeat_interrupted_run_starts_one_run_only_after_interruption(
    client, deployment_id, state, run_count
):
    create_run(client, deployment_id, state)
    repeat_interrupted_run(deployment_id)
    repeat_interrupted_run(deployment_id)
    assert len(list_runs(deployment_id)) == run_count


def test_repeat_interrupted_run_stops_after_three_attempts(client, deployment_id, webhook_payloads):
    client.set_flow_run_state(create_run(client, deployment_id, Running()).id, Cancelling())
    for _ in range(5):
        close_abandoned_runs([deployment_id])
        repeat_interrupted_run(deployment_id)
        if (run := list_runs(deployment_id)[0]).state.is_scheduled():
            client.set_flow_run_state(run.id, Running(), force=True)
    assert [payload["state"] for payload in webhook_payloads] == ["Cancelled", *["Crashed"] * 3]
    assert len(list_runs(deployment_id)) == 4


def test_monitor_crashes_only_run_without_heartbeats(client, deployment_id, webhook_payloads):
    live_run = create_run(client, deployment_id, Running())
    dead_run = create_run(client, deployment_id, Running(), tags=["catch-up"])
    monitors = [WorkPoolMonitor(heartbeat_timeout_seconds=0) for _ in range(2)]
    for monitor in monitors:
        monitor.check_runs()
    assert not webhook_payloads

    heartbeat = {
        "id": str(uuid4()),
        "event": "prefect.flow-run.heartbeat",
        "occurred": str(datetime.now(UTC) - timedelta(seconds=1)),
        "resource": {"prefect.resource.id": f"prefect.flow-run.{live_run.id}"},
    }
    client.request("POST", "/events", json=[heartbeat])
    wait_until(lambda: recovery._read_last_heartbeat_id(live_run.id))
    for monitor in monitors:
        monitor.check_runs()

    states = [run.state_name for run in list_runs(deployment_id)]
    assert states == ["Scheduled", "Crashed", "Running"]
    [payload] = webhook_payloads
    assert (payload["run"], payload["state"]) == (dead_run.name, "Crashed")
    assert payload["message"].startswith("No heartbeat for")


def test_monitor_reports_once_that_no_worker_starts_run(client, deployment_id, webhook_payloads):
    run = client.create_flow_run_from_deployment(deployment_id)
    monitor = WorkPoolMonitor(start_timeout_seconds=0)
    for _ in range(3):
        monitor.check_runs()
    assert [payload["state"] for payload in webhook_payloads if payload["run"] == run.name] == [
        "Late"
    ]
    assert client.read_flow_run(run.id).state.is_scheduled()


def test_monitor_command_requires_server(cli):
    with temporary_settings({PREFECT_API_URL: None}):
        result = cli("monitor")
    assert result.exit_code == 1 and "Set PREFECT_API_URL" in result.stderr
