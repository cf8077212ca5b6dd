"""Start a Prefect server for the duration of one command, unless a server is configured.

Prefect's default servers accept any origin, send telemetry and outlive a killed parent process.
This server does none of these.
"""

import ipaddress
import logging
import os
import secrets
import socket
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import closing, contextmanager
from logging.handlers import RotatingFileHandler
from pathlib import Path
from typing import IO, NamedTuple

import httpx

from nutgraf.errors import NutgrafError, SettingsError
from nutgraf.flows.proxy import bypass_proxy
from nutgraf.flows.serving.middleware import RetryMiddleware, SameOriginMiddleware, is_loopback

_START_TIMEOUT_SECONDS = 180
_DRAIN_TIMEOUT_SECONDS = 60
_LOG_FILE_NAME = "nutgraf-server.log"
_MAX_LOG_BYTES = 5_000_000
_PASSWORD_VARIABLE = "PREFECT_SERVER_API_AUTH_STRING"


class ListenAddress(NamedTuple):
    host: str
    port: int


@contextmanager
def ensure_prefect_server(ui_address: ListenAddress | None = None) -> Iterator[None]:
    """Connect flows in the block to the configured server, or to a newly started one.

    With `ui_address`, the new server also runs the UI and the scheduler. Without it, the server has
    a random password that is private to this process.
    """
    from prefect import get_client
    from prefect.context import FlowRunContext
    from prefect.settings import get_current_settings

    bypass_proxy()
    if FlowRunContext.get():  # a subflow must use its parent's server, even if ephemeral
        yield
        return
    if url := get_current_settings().api.url:
        with get_client(sync_client=True) as client:
            try:
                client.hello()
            except httpx.HTTPError as error:
                cause = f"does not respond ({type(error).__name__})"
                if isinstance(error, httpx.HTTPStatusError):
                    cause = f"returned HTTP status {error.response.status_code}"
                raise NutgrafError(
                    f"The Prefect server at {strip_credentials(url)} {cause}.\n"
                    "Start it, set its password in PREFECT_API_AUTH_STRING, "
                    "or unset PREFECT_API_URL to start a local server."
                ) from None
        yield
        return

    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker
    from prefect.settings import PREFECT_API_AUTH_STRING, PREFECT_API_URL, temporary_settings

    password = (
        _read_server_password(ui_address.host)
        if ui_address
        else f"nutgraf:{secrets.token_urlsafe()}"
    )
    with (
        _start_server_process(password, ui_address) as url,
        temporary_settings({PREFECT_API_URL: url, PREFECT_API_AUTH_STRING: password}),
    ):
        try:
            yield
        finally:
            # Flush queued logs and events before the server stops.
            APILogWorker.drain_all(_DRAIN_TIMEOUT_SECONDS)
            EventsWorker.drain_all(_DRAIN_TIMEOUT_SECONDS)


def strip_credentials(url: str) -> str:
    return str(httpx.URL(url).copy_with(userinfo=b"", query=None))


def _read_server_password(host: str) -> str | None:
    from prefect.settings import get_current_settings

    secret = get_current_settings().server.api.auth_string
    password = secret.get_secret_value() if secret else ""
    if secret is not None and not (password.isascii() and password.split(":", 1)[-1].strip()):
        raise SettingsError(f"{_PASSWORD_VARIABLE} must be USER:PASSWORD, in ASCII, or unset.")
    if not password and not is_loopback(host):
        raise SettingsError(
            f"--host {host} is not a loopback address, so it needs a password. "
            f"Set {_PASSWORD_VARIABLE}=USER:PASSWORD, or omit --host."
        )
    return password or None


@contextmanager
def _start_server_process(password: str | None, ui_address: ListenAddress | None) -> Iterator[str]:
    from prefect.settings import get_current_settings

    home = get_current_settings().home
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    environment = {
        "DO_NOT_TRACK": "1",
        "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "WARNING",
        "PREFECT_LOGGING_COLORS": "false",
        "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
        "PREFECT_SERVER_CORS_ALLOWED_ORIGINS": "",
        "PREFECT_API_BLOCKS_REGISTER_ON_START": "false",
        "PREFECT_SERVER_UI_API_URL": "/api",
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
        # By default Prefect unpacks the UI into its package, which may be read-only.
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(home / "ui"),
    } | ({_PASSWORD_VARIABLE: password} if password else {})
    with (
        subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, *map(str, ui_address or ())],
            env=os.environ | environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            errors="replace",
            # Keep the server alive on Ctrl-C, so that the flow can report its state.
            start_new_session=True,
        ) as server,
    ):
        assert server.stdout is not None and server.stderr is not None
        last_lines = deque(["startup timed out"], maxlen=1)
        # The thread owns the pipe. `Popen` would close it before the server has exited.
        log_arguments, server.stderr = (server.stderr, home / _LOG_FILE_NAME, last_lines), None
        log_thread = threading.Thread(target=_copy_server_log, args=log_arguments, daemon=True)
        log_thread.start()
        timer = threading.Timer(_START_TIMEOUT_SECONDS, server.kill)
        timer.start()
        try:
            url = server.stdout.readline().strip()
        finally:
            timer.cancel()
        if not url:
            log_thread.join(_DRAIN_TIMEOUT_SECONDS)
            raise NutgrafError(
                f"Prefect's server did not start: {last_lines[-1]}\n"
                f"Its log is {home / _LOG_FILE_NAME}."
            )
        bypass_proxy(httpx.URL(url).host)
        yield url


def _copy_server_log(pipe: IO[str], log_path: Path, last_lines: deque[str]) -> None:
    """Append the lines of `pipe` to `last_lines` and to `log_path`, which is rotated by size."""
    handler = RotatingFileHandler(
        log_path, maxBytes=_MAX_LOG_BYTES, backupCount=1, encoding="utf-8", delay=True
    )
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
    with pipe, closing(handler):
        for line in filter(None, map(str.rstrip, pipe)):
            last_lines.append(line)
            handler.handle(logging.makeLogRecord({"msg": line}))


def _open_listener(host: str, port: int) -> tuple[socket.socket, str]:
    """Return a listening socket and the API URL for local clients."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        sys.exit(f"Cannot listen on {host}:{port}: {error.strerror}. Change --host or --port.")
    host, port = listener.getsockname()[:2]
    if ipaddress.ip_address(host).is_unspecified:
        host = "::1" if ":" in host else "127.0.0.1"
    return listener, str(httpx.URL(scheme="http", host=host, port=port, path="/api"))


def _run_server(ui_address: ListenAddress | None) -> None:
    """Serve until standard input closes, which happens whenever the parent process exits."""
    parent_pipe, sys.stdout = sys.stdout, sys.stderr
    listener, url = _open_listener(*ui_address or ("127.0.0.1", 0))
    import uvicorn
    from filelock import FileLock
    from prefect.server.api.server import create_app
    from prefect.settings import get_current_settings

    # Without the lock, concurrent first runs would both create the database tables.
    migration_lock = FileLock(get_current_settings().home / "nutgraf-start.lock")

    class Server(uvicorn.Server):
        async def startup(self, sockets: list[socket.socket] | None = None) -> None:
            with migration_lock:
                await super().startup(sockets)
            if self.started:
                print(url, file=parent_pipe, flush=True)

    app = SameOriginMiddleware(
        RetryMiddleware(create_app(ephemeral=not ui_address, final=True)),
        has_password=_PASSWORD_VARIABLE in os.environ,
    )
    server = Server(uvicorn.Config(app, log_level="error", timeout_graceful_shutdown=3))

    def exit_with_parent() -> None:
        sys.stdin.read()
        server.should_exit = True
        threading.Event().wait(10)
        os._exit(1)

    threading.Thread(target=exit_with_parent, daemon=True).start()
    server.run([listener])


if __name__ == "__main__":
    _run_server(ListenAddress(sys.argv[1], int(sys.argv[2])) if sys.argv[1:] else None)


@contextmanager
def connect_to_work_pool_server() -> Iterator[str]:
    """Check the server at PREFECT_API_URL, share one client in the block, and yield the URL."""
    from prefect.context import SyncClientContext
    from prefect.settings import get_current_settings

    if not (url := get_current_settings().api.url):
        raise SettingsError("Set PREFECT_API_URL to the Prefect server that has the work pools.")
    with ensure_prefect_server(), SyncClientContext.get_or_create():
        yield url
