import itertools
import json
import os
import platform
import shutil
import signal
import tempfile
import uuid
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings

from benchmarks import loopback
from nutgraf.cli.main import main
from nutgraf.config import DATA_DIRECTORY
from nutgraf.storage.backends.factory import open_backend

# Set before Prefect or boto3 is imported, to isolate the tests from the user's configuration and
# keep their traffic on loopback.
_prefect_home = tempfile.TemporaryDirectory(prefix="nutgraf-tests-")
for _name in [name for name in os.environ if name.startswith(("PREFECT_", "AWS_"))]:
    del os.environ[_name]
os.environ.update(
    PREFECT_HOME=_prefect_home.name,
    PREFECT_SERVER_ANALYTICS_ENABLED="false",
    PREFECT_SERVER_EPHEMERAL_ENABLED="false",
    PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL="CRITICAL",
    DO_NOT_TRACK="1",
    RAY_USAGE_STATS_ENABLED="0",
    AWS_EC2_METADATA_DISABLED="true",
    AWS_CONFIG_FILE=os.devnull,
    AWS_ENDPOINT_URL="http://127.0.0.1:9",
    AWS_ACCESS_KEY_ID="nutgraf-tests",
    AWS_SECRET_ACCESS_KEY=uuid.uuid4().hex,
    AWS_DEFAULT_REGION="us-east-1",
)

# A shell's background job ignores SIGINT. Subprocesses would inherit that, and Prefect's workers
# could not stop themselves.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def minio():
    """A MinIO server on loopback, which boto3 finds through environment variables."""
    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        pytest.skip("MinIO is fetched for Linux on x86-64 only")
    with loopback.start_minio() as url:
        yield url


@pytest.fixture(params=["disk", "s3"])
def store_url(request, tmp_path):
    if request.param == "disk":
        return str(tmp_path / "store")
    request.getfixturevalue("minio")
    return f"s3://news/{uuid.uuid4().hex}"


@pytest.fixture(scope="session")
def copy_format_1_store():
    """Return a function that copies the store of release 0.1.0 to a URL and returns its backend."""
    directory = Path(__file__).parent / "storage" / "format-1" / "store"

    def copy_store(url):
        blobs = open_backend(url)
        for path in directory.rglob("*.*"):
            if path.is_file():
                blobs.write(path.relative_to(directory).as_posix(), path.read_bytes())
        return blobs

    return copy_store


class SimulatedKill(BaseException):
    pass


@pytest.fixture
def kill_at_write(monkeypatch):
    """Return a function that kills `operation` at `write_index`, and returns True if killed."""
    from nutgraf.storage.backends.disk import DiskBackend
    from nutgraf.storage.backends.s3 import S3Backend

    def run_until_write(write_index, operation):
        write_indices = itertools.count()

        def wrap_method(original_method):
            def write_or_raise(*args, **kwargs):
                if next(write_indices) >= write_index:
                    raise SimulatedKill
                return original_method(*args, **kwargs)

            return write_or_raise

        with monkeypatch.context() as context:
            for backend, write_name in ((DiskBackend, "write"), (S3Backend, "_put_object")):
                for name in (write_name, "delete"):
                    context.setattr(backend, name, wrap_method(getattr(backend, name)))
            try:
                operation()
            except SimulatedKill:
                return True
        return False

    return run_until_write


@pytest.fixture(scope="session")
def prefect():
    from nutgraf.flows.serving.server import ensure_prefect_server

    with ensure_prefect_server():
        yield


@pytest.fixture(scope="module")
def browser():
    """Headless Chromium. Run flows before this fixture starts Playwright's event loop."""
    from playwright.sync_api import sync_playwright

    if not (executable := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        # Disable DNS resolution, so that a page can reach only loopback addresses.
        resolver_rules = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=executable, args=[resolver_rules])


@pytest.fixture
def page(browser):
    with browser.new_context() as context:
        yield context.new_page()


@pytest.fixture(scope="session")
def sample():
    return DATA_DIRECTORY / "wikinews" / "five_stories.jsonl"


@pytest.fixture
def jsonl(tmp_path):
    """Return a function that writes JSON Lines; `modified` is the file's mtime in seconds."""

    def write_records(records, name="articles.jsonl", modified=None):
        path = tmp_path / "source" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(json.dumps(record) + "\n" for record in records))
        if modified is not None:
            os.utime(path, (modified, modified))
        return path

    return write_records


class CommandResult(NamedTuple):
    exit_code: int
    stdout: str
    stderr: str


@pytest.fixture
def cli(capsys):
    """Return a function that runs a `nutgraf` command in this process."""

    def run_command(*arguments):
        with pytest.raises(SystemExit) as exit_info:
            main([str(argument) for argument in arguments])
        return CommandResult(exit_info.value.code, *capsys.readouterr())

    return run_command
