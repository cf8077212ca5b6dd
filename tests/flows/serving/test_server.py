import os
import socket
from unittest.mock import patch

import httpx
import pytest
from prefect.settings import (
    PREFECT_API_AUTH_STRING,
    PREFECT_API_URL,
    PREFECT_SERVER_API_AUTH_STRING,
    get_current_settings,
    temporary_settings,
)

from nutgraf.errors import NutgrafError
from nutgraf.flows.proxy import bypass_proxy
from nutgraf.flows.serving.server import ListenAddress, ensure_prefect_server


def test_server_with_password_accepts_any_host_but_rejects_cross_origin(prefect):
    url, auth = f"{PREFECT_API_URL.value()}/flows/count", PREFECT_API_AUTH_STRING.value()

    def get_status_code(auth, **headers):
        return httpx.post(url, auth=auth and tuple(auth.split(":")), headers=headers).status_code

    assert get_status_code(None) == get_status_code(None, host="news.example") == 401
    assert get_status_code(auth, host="news.example", origin="https://news.example") == 200
    assert get_status_code(auth, host="news.example", origin="https://other.example") == 403


def test_ensure_prefect_server_reports_wrong_password_without_leaking_it(prefect):
    url = PREFECT_API_URL.value().replace("//", "//me:secret@")
    with (
        temporary_settings({PREFECT_API_URL: url, PREFECT_API_AUTH_STRING: "me:secret"}),
        pytest.raises(NutgrafError, match="HTTP status 401") as exception_info,
        ensure_prefect_server(),
    ):
        pass
    assert "secret" not in str(exception_info.value)


@pytest.mark.parametrize("password", ["", "me:", "me: ", "me:é"])
def test_ensure_prefect_server_rejects_malformed_password(password):
    with (
        temporary_settings({PREFECT_API_URL: None, PREFECT_SERVER_API_AUTH_STRING: password}),
        pytest.raises(NutgrafError, match="must be USER:PASSWORD"),
        ensure_prefect_server(ListenAddress("127.0.0.1", 0)),
    ):
        pass


def test_ensure_prefect_server_reports_start_failure_and_keeps_log():
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        temporary_settings({PREFECT_API_URL: None}),
        pytest.raises(NutgrafError, match="did not start: Cannot listen on"),
        ensure_prefect_server(ListenAddress(*listener.getsockname())),
    ):
        pass
    assert "Cannot listen on" in (get_current_settings().home / "nutgraf-server.log").read_text()


@pytest.fixture
def proxy_listener():
    """A socket on loopback, which is the only proxy in the environment."""
    variables = {name: value for name, value in os.environ.items() if "proxy" not in name.lower()}
    with socket.create_server(("127.0.0.1", 0)) as listener:
        variables["http_proxy"] = f"http://127.0.0.1:{listener.getsockname()[1]}"
        listener.setblocking(False)
        with patch.dict(os.environ, variables, clear=True):
            yield listener


def test_run_sends_no_loopback_request_to_proxy(prefect, proxy_listener, cli, jsonl, tmp_path):
    source = jsonl([{"text": "A storm closed the port of Alby for three days."}])
    assert cli("run", source, "--store", tmp_path / "store", "--method", "quick").exit_code == 0
    with pytest.raises(BlockingIOError):
        proxy_listener.accept()


@pytest.mark.parametrize(
    ("no_proxy", "expected"), [("*", "*"), ("a.test, ::1", "a.test,::1,127.0.0.1,localhost")]
)
def test_bypass_proxy_keeps_configured_exclusions(proxy_listener, no_proxy, expected):
    os.environ["NO_PROXY"] = no_proxy
    bypass_proxy()
    assert os.environ["NO_PROXY"] == os.environ.get("no_proxy", "*") == expected
