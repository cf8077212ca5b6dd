"""End-to-end tests of `nutgraf serve` and `deployments/`, which share one server."""

import json
import os
import re
import socket
import sqlite3
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple
from unittest.mock import AsyncMock, patch

import httpx
import pytest
from prefect.runner import Runner
from prefect.settings import PREFECT_API_AUTH_STRING, PREFECT_API_URL, temporary_settings
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

import nutgraf
from nutgraf.flows.deployment import build_nightly_schedule, deploy_flows
from tests.flows.polling import wait_until

BIN_DIRECTORY = Path(sys.executable).parent
DEPLOYMENTS = Path(__file__).parents[2] / "deployments"
TEXT = "Floods closed the main road into the town of Alby for a second week, the council said."
TITLE = (
    "<b>Floods closed main road into town of Alby for second week "
    "![x](/x.png) [a](/a) `b` www.example.com https://example.com a@example.com"
)
ARTICLE = {"topic_id": "flood", "published": "2020-01-15", "title": TITLE, "text": TEXT}
LEAP_DAY_CRON = "0 2 29 2 *"  # so that the schedule does not fire during a test
FINAL_STATES = ("COMPLETED", "FAILED", "CRASHED", "CANCELLED")


@contextmanager
def start_process(log_path, *command, **environment):
    with (
        log_path.open("w") as file,
        subprocess.Popen(
            command, env=os.environ | environment, cwd=log_path.parent, stdout=file, stderr=file
        ) as process,
    ):
        try:
            yield process
        finally:
            process.terminate()


class ServeInstance(NamedTuple):
    url: str
    directory: Path

    def call_api(self, path, method="POST", **body):
        response = httpx.request(method, f"{self.url}/api/{path}", json=body, timeout=60)
        return response.raise_for_status().content and response.json()

    def get_deployment(self, flow):
        name = re.search(f"nutgraf-{flow}/\\S+", (self.directory / "log").read_text())[0]
        return self.call_api(f"deployments/name/{name}", "GET")

    def wait_for_run(self, run):
        def get_finished_run():
            current_run = self.call_api(f"flow_runs/{run['id']}", "GET")
            return current_run["state_type"] in FINAL_STATES and current_run

        return wait_until(get_finished_run)


@contextmanager
def start_serve(directory, *arguments, **environment):
    log_path = directory / "log"
    command = [
        BIN_DIRECTORY / "nutgraf",
        "serve",
        "--store",
        "store",
        "--method",
        "quick",
        "--cron",
        LEAP_DAY_CRON,
    ]
    with start_process(log_path, *command, *arguments, **environment) as process:
        wait_until(lambda: "Ctrl-C" in log_path.read_text() or process.poll() is not None)
        assert process.poll() is None, log_path.read_text()
        yield ServeInstance(re.search(r"UI is at (\S+)\.", log_path.read_text())[1], directory)
    assert process.returncode == 0 and "Traceback" not in log_path.read_text(), log_path.read_text()


@pytest.fixture(scope="module")
def serve_instance(tmp_path_factory):
    directory = tmp_path_factory.mktemp("served")
    (directory / "articles.jsonl").write_text(json.dumps(ARTICLE))
    arguments = ("articles.jsonl", "--port", "0", "--timezone", "Europe/Paris")
    with start_serve(directory, *arguments, PREFECT_SERVER_ANALYTICS_ENABLED="true") as instance:
        yield instance
    with pytest.raises(httpx.ConnectError):
        httpx.get(instance.url)


@pytest.fixture
def http_endpoint():
    """Yield the address of a feed and webhook server, and the list of received payloads."""
    webhook_payloads = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(
                json.dumps(ARTICLE | {"url": f"https://example.com{self.path}"}).encode()
            )

        def do_POST(self):
            webhook_payloads.append(
                json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            )
            self.send_response(500 if webhook_payloads[-1]["state"] == "Crashed" else 204)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"127.0.0.1:{server.server_port}", webhook_payloads
        server.shutdown()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--host", "0.0.0.0"], "needs a password"),
        (["--cron", "at two"], "Invalid --cron 'at two'"),
        (["--timezone", "Paris"], "IANA time zone"),
        (["--webhook", "hooks/secret"], "expected an http:// or https:// URL"),
    ],
)
def test_serve_rejects_invalid_options_without_creating_store(
    cli, tmp_path, jsonl, arguments, message
):
    with temporary_settings({PREFECT_API_URL: None}):
        result = cli("serve", jsonl([ARTICLE]), "--store", tmp_path / "store", *arguments)
    assert result.exit_code == 1 and message in result.stderr and "secret" not in result.stderr
    assert not (tmp_path / "store").exists()


def test_serve_deploys_schedule_and_documented_forms(serve_instance):
    [nightly_schedule] = serve_instance.get_deployment("nightly")["schedules"]
    assert nightly_schedule["active"]
    assert (nightly_schedule["schedule"]["cron"], nightly_schedule["schedule"]["timezone"]) == (
        LEAP_DAY_CRON,
        "Europe/Paris",
    )
    for flow in ("adhoc", "ask", "backfill"):
        fields = serve_instance.get_deployment(flow)["parameter_openapi_schema"][
            "properties"
        ].values()
        assert fields and all(field["description"] for field in fields)
    with pytest.raises(httpx.HTTPStatusError, match="409"):
        adhoc_id = serve_instance.get_deployment("adhoc")["id"]
        serve_instance.call_api(
            f"deployments/{adhoc_id}/create_flow_run", parameters={"words": "many"}
        )
    assert serve_instance.call_api("admin/settings", "GET")["server"]["analytics_enabled"] is False


def test_serve_rejects_cross_origin_requests(serve_instance):
    def get_status_code(**headers):
        return httpx.post(f"{serve_instance.url}/api/flows/count", headers=headers).status_code

    assert (
        get_status_code()
        == get_status_code(origin=serve_instance.url)
        == get_status_code(host="localhost:4200")
        == 200
    )
    assert get_status_code(origin="http://127.0.0.1:1") == get_status_code(origin="null") == 403
    assert get_status_code(host="rebound.example", origin="http://rebound.example") == 403
    assert get_status_code(host="rebound.example") == get_status_code(host="[") == 403
    events = f"ws{serve_instance.url.removeprefix('http')}/api/events/in"
    with connect(events, origin=serve_instance.url) as websocket:
        assert websocket.ping().wait(30)
    with pytest.raises(InvalidStatus, match="403"):
        connect(events, origin="http://other.example")


def test_serve_restart_catches_up_once_without_leaking_secrets(
    serve_instance, http_endpoint, tmp_path
):
    address, webhook_payloads = http_endpoint
    secrets = {
        "NUTGRAF_SOURCE": f"http://me:canary-password@{address}/feed.jsonl?token=canary-token",
        "NUTGRAF_WEBHOOK": f"http://{address}/canary-webhook",
        "AWS_SECRET_ACCESS_KEY": "canary-key",
    }
    environment = {"PREFECT_API_URL": f"{serve_instance.url}/api", **secrets}
    with temporary_settings(
        {PREFECT_API_URL: f"{serve_instance.url}/api", PREFECT_API_AUTH_STRING: None}
    ):
        deployment_ids = deploy_flows(
            Runner(), str(tmp_path / "store"), build_nightly_schedule(LEAP_DAY_CRON, "UTC")
        )
    path = f"deployments/{next(iter(deployment_ids.values()))}"
    nightly_deployment = serve_instance.call_api(path, "GET")
    assert nightly_deployment["id"] != serve_instance.get_deployment("nightly")["id"]
    serve_instance.call_api(
        f"{path}/schedules/{nightly_deployment['schedules'][0]['id']}", "PATCH", active=False
    )
    serve_instance.call_api(f"{path}/pause_deployment")
    killed_run = serve_instance.call_api(
        f"{path}/create_flow_run", state={"type": "SCHEDULED"} | make_schedule_details(4)
    )
    serve_instance.call_api(
        f"flow_runs/{killed_run['id']}/set_state", state={"type": "RUNNING"}, force=True
    )
    missed_runs = [
        serve_instance.call_api(
            f"{path}/create_flow_run", state={"type": "SCHEDULED"} | make_schedule_details(days)
        )
        for days in (3, 2, 1)
    ]

    with start_serve(tmp_path, "--min-articles", "2", **environment) as restarted_instance:
        runs = [serve_instance.wait_for_run(run) for run in (killed_run, *missed_runs)]
        wait_until(lambda: len(webhook_payloads) == 2)

    nightly_deployment = restarted_instance.get_deployment("nightly")
    assert not nightly_deployment["paused"] and [
        schedule["active"] for schedule in nightly_deployment["schedules"]
    ] == [True]
    assert [run["state_name"] for run in runs] == ["Crashed", "Skipped", "Skipped", "Failed"]
    assert nutgraf.read_summaries(tmp_path / "store")["topic_id"].tolist() == ["flood"]
    assert re.fullmatch(r"nightly \d{4}-\d\d-\d\d", runs[-1]["name"])
    assert [(payload["run"], payload["state"]) for payload in webhook_payloads] == [
        (runs[0]["name"], "Crashed"),
        (runs[-1]["name"], "Failed"),
    ]
    assert webhook_payloads[1]["message"].startswith("No articles for")
    assert webhook_payloads[1]["url"] == f"{serve_instance.url}/runs/flow-run/{runs[-1]['id']}"
    assert "The webhook request failed: HTTP status 500." in (tmp_path / "log").read_text()
    written_paths = [*Path(os.environ["PREFECT_HOME"]).glob("prefect.db*"), *tmp_path.rglob("*")]
    assert any(b"No articles" in file.read_bytes() for file in written_paths if "db" in file.suffix)
    assert not [
        file for file in written_paths if file.is_file() and b"canary-" in file.read_bytes()
    ]
    assert "canary-" not in str(webhook_payloads)


def test_serve_reports_stopped_nightly_run_and_repeats_it_on_restart(
    serve_instance, webhook_payloads, tmp_path, cli, monkeypatch
):
    api_url = f"{serve_instance.url}/api"
    with socket.create_server(("127.0.0.1", 0)) as feed_listener:
        feed_listener.settimeout(300)
        feed_url = f"http://127.0.0.1:{feed_listener.getsockname()[1]}/feed.jsonl"
        with start_serve(tmp_path, feed_url, PREFECT_API_URL=api_url) as instance:
            path = f"deployments/{instance.get_deployment('nightly')['id']}"
            stopped_run = instance.call_api(f"{path}/create_flow_run")
            connection, _ = feed_listener.accept()  # the run now waits for a response
        connection.close()
    assert re.search(r"nightly \S+: Cancelled", (tmp_path / "log").read_text())
    assert [payload["state"] for payload in webhook_payloads] == ["Cancelled"]

    # Restart in this process, with a runner that exits immediately.
    monkeypatch.setattr(Runner, "start", AsyncMock())
    with (
        temporary_settings({PREFECT_API_URL: api_url, PREFECT_API_AUTH_STRING: None}),
        patch.dict(os.environ),
        patch("signal.signal"),
    ):
        result = cli(
            "serve", tmp_path / "log", "--store", tmp_path / "store", "--cron", LEAP_DAY_CRON
        )
    name = serve_instance.wait_for_run(stopped_run)["name"]
    assert f"{name} was interrupted. A catch-up run starts now." in result.stderr
    run_filter = {
        "deployment_id": {"any_": [stopped_run["deployment_id"]]},
        "tags": {"all_": ["catch-up"]},
    }
    [run] = serve_instance.call_api("flow_runs/filter", flow_runs=run_filter)
    assert run["state_type"] == "SCHEDULED"
    assert datetime.fromisoformat(run["expected_start_time"]) < datetime.now(UTC)


def test_serve_rejects_store_that_is_already_served(serve_instance, cli):
    directory, port = serve_instance.directory, httpx.URL(serve_instance.url).port
    with temporary_settings({PREFECT_API_URL: None}):
        result = cli(
            "serve", directory / "articles.jsonl", "--store", directory / "store", "--port", port
        )
    assert result.exit_code == 1
    assert re.search(r"store is already served by `nutgraf serve`, process \d+ on", result.stderr)
    assert len(list((directory / "store" / "leases").glob("serve-*"))) == 1


def test_form_submission_waits_for_busy_database(serve_instance):
    path = f"deployments/{serve_instance.get_deployment('adhoc')['id']}/create_flow_run"
    database_path = Path(os.environ["PREFECT_HOME"]) / "prefect.db"
    with closing(sqlite3.connect(database_path, 60)) as database, ThreadPoolExecutor() as pool:
        database.execute("BEGIN IMMEDIATE")
        future = pool.submit(serve_instance.call_api, path, name="busy", state={"type": "PAUSED"})
        time.sleep(1)
        database.rollback()
    runs = serve_instance.call_api("flow_runs/filter", flow_runs={"name": {"any_": ["busy"]}})
    assert [run["id"] for run in runs] == [future.result()["id"]]


def make_schedule_details(days_ago):
    return {"state_details": {"scheduled_time": str(datetime.now(UTC) - timedelta(days_ago))}}


def test_cpu_worker_submits_generation_to_gpu_queue(serve_instance, tmp_path):
    api_environment, prefect = (
        {"PREFECT_API_URL": f"{serve_instance.url}/api"},
        BIN_DIRECTORY / "prefect",
    )
    for pool in ("nutgraf-cpu", "nutgraf-gpu"):
        serve_instance.call_api("work_pools/", name=pool, type="process")
    command = ["--no-prompt", "deploy", "--all", "--prefect-file", DEPLOYMENTS / "prefect.yaml"]
    subprocess.run([prefect, *command], env=os.environ | api_environment, cwd=tmp_path, check=True)
    nightly_deployment = serve_instance.call_api("deployments/name/nutgraf-nightly/nightly", "GET")
    serve_instance.call_api(f"deployments/{nightly_deployment['id']}/pause_deployment")
    adhoc_deployment = serve_instance.call_api("deployments/name/nutgraf-adhoc/adhoc", "GET")
    run = serve_instance.call_api(f"deployments/{adhoc_deployment['id']}/create_flow_run")
    cpu_environment = {
        "NUTGRAF_SOURCE": str(serve_instance.directory / "articles.jsonl"),
        "NUTGRAF_STORE": str(tmp_path / "store"),
        "NUTGRAF_CONFIG": str(DEPLOYMENTS / "settings.toml"),
        "NUTGRAF_SETTINGS": '{"method": "quick", "generate": {"generator": "pointer"}}',
        "NUTGRAF_GENERATE_DEPLOYMENT": "nutgraf-generate/gpu",
    }
    start_command, poll_environment = (
        [prefect, "worker", "start", "--pool"],
        {"PREFECT_WORKER_QUERY_SECONDS": "1"},
    )
    with (
        start_process(
            tmp_path / "cpu", *start_command, "nutgraf-cpu", **api_environment, **cpu_environment
        ),
        start_process(
            tmp_path / "gpu",
            *start_command,
            "nutgraf-gpu",
            "-q",
            "generate",
            **api_environment,
            **poll_environment,
        ),
    ):
        assert serve_instance.wait_for_run(run)["state_name"] == "Completed"
        [generate_run] = serve_instance.call_api(
            "flow_runs/filter", work_pools={"name": {"any_": ["nutgraf-gpu"]}}
        )
    assert (generate_run["work_queue_name"], generate_run["state_name"]) == (
        "generate",
        "Completed",
    )
    assert nutgraf.read_summaries(tmp_path / "store", name="adhoc")["summary"].tolist() == [TEXT]


def test_ui_starts_adhoc_run_and_displays_artifact(serve_instance, page):
    requested_urls = []
    page.on("request", lambda request: requested_urls.append(request.url))
    # Disable the canvas: without a GPU, drawing the run graph saturates a CPU core.
    page.add_init_script("HTMLCanvasElement.prototype.getContext = () => null")
    page.set_default_timeout(120_000)
    page.goto(
        f"{serve_instance.url}/deployments/deployment/{serve_instance.get_deployment('adhoc')['id']}/run"
    )
    page.get_by_text("The maximum number of words in a summary").wait_for()
    page.get_by_role("textbox", name="name (Optional)").fill("from-the-ui")
    page.get_by_role("button", name="Submit").click()
    link = page.get_by_role("link", name="View run").get_attribute("href")
    run = serve_instance.wait_for_run({"id": link.rpartition("/")[2]})
    assert (run["name"], run["state_name"]) == (
        "from-the-ui 2020-01-15, quick, 100 words",
        "Completed",
    )

    page.goto(f"{serve_instance.url}{link}?tab=Artifacts")
    page.get_by_text("The top summaries").click()
    artifact = page.get_by_test_id("markdown-display")
    artifact.get_by_text(TEXT).wait_for()
    headline = artifact.get_by_role("heading", level=2)
    assert headline.evaluate("h => [h.textContent, h.childElementCount]") == [TITLE, 0]
    assert not [
        url
        for url in requested_urls
        if url.startswith("http") and not url.startswith(serve_instance.url)
    ]
    assert len(nutgraf.read_summaries(serve_instance.directory / "store", name="from-the-ui")) == 1
