"""Fault injection with real components: MinIO behind a proxy, a file size limit and SIGKILL."""

import http.client
import os
import random
import resource
import subprocess
import sys
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from datetime import date
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest
from prefect.settings import get_current_settings

from nutgraf.errors import NutgrafError, StoreError, StoreUnavailableError
from nutgraf.flows.nightly import nightly
from nutgraf.sources.discovery import find_files
from nutgraf.storage import editions
from nutgraf.storage.backends import s3
from nutgraf.storage.backends.factory import open_backend
from nutgraf.storage.editions import Editions
from nutgraf.storage.parquet import deserialize_table
from nutgraf.storage.store import Store
from nutgraf.tasks.maintenance.verify import Verifier

DAY, QUICK_SETTINGS = date(2020, 1, 15), {"method": "quick"}
OLD_TEXT = "Floods closed the main road into the town of Alby for a second week."
NEW_TEXT = "Floods closed the main road into the town of Alby for a third week."


def make_record(text, **values):
    return {"id": "road", "topic_id": "floods", "published": str(DAY), "text": text, **values}


def read_summary_texts(store_url):
    return Editions(Store(store_url)).read(DAY)["summary"].to_pylist()


class FaultProxy:
    """A proxy for MinIO that injects the fault returned by `get_next_fault` into each request.

    A fault is an HTTP status, "timeout", "drop response", "truncate response" or None.
    """

    def __init__(self, upstream_url):
        self.upstream_address = upstream_url.removeprefix("http://")
        self.port, self.request_count = 0, 0
        self.get_next_fault, self.injected_faults = lambda: None, []
        self.shutdown_event = threading.Event()
        self.start_server()

    def start_server(self):
        self.server = ThreadingHTTPServer(("127.0.0.1", self.port), ProxyHandler)
        self.server.proxy, self.port = self, self.server.server_port
        threading.Thread(target=self.server.serve_forever, args=[0.01], daemon=True).start()

    def stop_server(self):
        self.server.shutdown()
        self.server.socket.close()

    def set_faults(self, *faults):
        remaining_faults = iter(faults)
        self.get_next_fault = lambda: next(remaining_faults, None)


class ProxyHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def forward_request(self):
        proxy, self.close_connection = self.server.proxy, True
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        proxy.request_count += 1
        proxy.injected_faults.append(fault := proxy.get_next_fault())
        if isinstance(fault, int):
            return self.send_error(fault)
        if fault == "timeout":
            return proxy.shutdown_event.wait()
        connection = http.client.HTTPConnection(proxy.upstream_address)
        connection.request(self.command, self.path, body, dict(self.headers))
        response = connection.getresponse()
        data = response.read()
        if fault != "drop response":
            self.send_response_only(response.status)
            for header in [*response.getheaders(), ("Connection", "close")]:
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(data[: len(data) // 2] if fault == "truncate response" else data)
        return connection.close()

    do_GET = do_PUT = do_DELETE = forward_request

    def log_message(self, *_):
        pass


@pytest.fixture
def proxy(minio, monkeypatch):
    proxy = FaultProxy(minio)
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{proxy.port}")
    monkeypatch.setattr(s3, "_RETRY_DELAYS_SECONDS", [0.005] * len(s3._RETRY_DELAYS_SECONDS))
    yield proxy
    proxy.shutdown_event.set()
    proxy.stop_server()


@pytest.fixture
def s3_url():
    return f"s3://news/{uuid.uuid4().hex}"


def test_nightly_succeeds_despite_frequent_s3_faults(prefect, proxy, s3_url, jsonl):
    fault_types, rng = [503, "drop response", "truncate response"], random.Random(0)
    proxy.get_next_fault = lambda: rng.choice([*fault_types, *[None] * 9])
    nightly(str(jsonl([make_record(OLD_TEXT)])), s3_url, settings=QUICK_SETTINGS)
    proxy.set_faults()
    assert min(map(proxy.injected_faults.count, fault_types)) > 5
    assert read_summary_texts(s3_url) == [OLD_TEXT]
    assert len(Store(s3_url).blobs.list_keys("batches")) == 1
    assert Editions(Store(s3_url)).read_publications()["revision"].to_pylist() == [1]
    assert not list(Verifier(s3_url).find_issues())


def test_read_retries_unreachable_s3_up_to_limit(proxy, s3_url, monkeypatch):
    blobs, delays = open_backend(s3_url), []
    blobs.write("k", b"data")
    proxy.stop_server()
    with pytest.raises(StoreUnavailableError, match=f"Cannot reach {s3_url}"):
        blobs.read("k")

    def record_delay(seconds):
        delays.append(seconds)
        if len(delays) == 6:
            proxy.start_server()

    monkeypatch.setattr(s3, "time", SimpleNamespace(sleep=record_delay))
    assert (blobs.read("k"), len(delays)) == (b"data", 6)


def test_write_if_absent_succeeds_after_timeout_and_dropped_response(proxy, s3_url, monkeypatch):
    monkeypatch.setattr(s3, "_READ_TIMEOUT_SECONDS", 1)
    proxy.set_faults(None, "timeout", "drop response")
    assert open_backend(s3_url).write_if_absent("k", b"once")
    assert proxy.injected_faults[:4] == [None, "timeout", "drop response", None]


@pytest.mark.parametrize("status", [403, 507], ids=["denied", "full"])
def test_write_does_not_retry_permanent_error(proxy, s3_url, status):
    proxy.set_faults(status)
    with pytest.raises(StoreError, match=str(status)) as error_info:
        open_backend(s3_url, retry_initial_connection=True).write("k", b"")
    assert (error_info.type, proxy.request_count) == (StoreError, 1)


def test_list_keys_paginates_and_retries_failed_page(proxy, s3_url, minio, monkeypatch):
    keys = [f"inbox/{index:04}.txt" for index in range(1005)]
    proxied_blobs = open_backend(s3_url)
    monkeypatch.setenv("AWS_ENDPOINT_URL", minio)
    direct_blobs = open_backend(s3_url)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda key: direct_blobs.write(key, b"Text."), keys))
    proxy.set_faults(None, 503)
    assert (proxied_blobs.list_keys("inbox"), proxy.request_count) == (keys, 3)
    assert len(find_files([f"{s3_url}/inbox/"])) == len(keys)


def test_nightly_fails_without_data_loss_when_disk_write_fails(prefect, tmp_path, jsonl):
    store_path = tmp_path / "store"
    nightly(str(jsonl([make_record(OLD_TEXT)])), str(store_path), settings=QUICK_SETTINGS)
    source = str(jsonl([make_record(NEW_TEXT, updated="2020-01-16")]))
    original_publish, original_limits = Editions.publish, resource.getrlimit(resource.RLIMIT_FSIZE)
    attempt_count = 0

    def publish_with_size_limit(*args):
        nonlocal attempt_count
        attempt_count += 1
        # The limit is smaller than the edition, which causes a partial write.
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, original_limits[1]))
        try:
            return original_publish(*args)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, original_limits)

    with pytest.MonkeyPatch.context() as patch, pytest.raises(NutgrafError, match="Cannot use the"):
        patch.setattr(Editions, "publish", publish_with_size_limit)
        nightly(source, str(store_path))
    assert (read_summary_texts(store_path), attempt_count) == ([OLD_TEXT], 1)
    assert list(store_path.glob(".drafts/*")) == []
    assert not list(Verifier(str(store_path)).find_issues())
    assert "segment" not in nightly(source, str(store_path)).computed
    assert read_summary_texts(store_path) == [NEW_TEXT]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="requires /dev/full")
def test_write_reports_full_disk_and_keeps_old_content(tmp_path, monkeypatch):
    blobs = open_backend(tmp_path)
    blobs.write("k", b"old")
    monkeypatch.setattr(uuid, "uuid4", lambda: uuid.UUID(int=0))
    (tmp_path / ".drafts" / uuid.uuid4().hex).symlink_to("/dev/full")
    with pytest.raises(StoreError, match=r"No space left on device\. Free disk space"):
        blobs.write("k", b"new")
    assert (blobs.read("k"), blobs.list_keys(".drafts")) == (b"old", [])


def test_nightly_does_not_overwrite_edition_of_newer_run(prefect, store_url, jsonl, monkeypatch):
    records = [make_record(OLD_TEXT), make_record(NEW_TEXT, updated="2020-01-16")]
    pending_sources, context = [str(jsonl(records, "newer.jsonl"))], copy_context()
    # On S3 the newer run executes between the older run's read and write. On disk that section
    # is locked, so the newer run executes before `Editions.publish`.
    is_s3 = store_url.startswith("s3://")
    patch_target = (editions, "serialize_edition") if is_s3 else (Editions, "publish")
    original_function = getattr(*patch_target)

    def run_newer_flow_first(*args):
        if pending_sources:
            with ThreadPoolExecutor(1) as pool:
                pool.submit(context.run, nightly, pending_sources.pop(), store_url, DAY).result()
        return original_function(*args)

    monkeypatch.setattr(*patch_target, run_newer_flow_first)
    report = nightly(str(jsonl(records[:1])), store_url, DAY, QUICK_SETTINGS)
    assert (report.editions[0].written, read_summary_texts(store_url)) == (False, [NEW_TEXT])
    blobs = Store(store_url).blobs
    tables = [deserialize_table(blobs.read(key), key).table for key in blobs.list_keys("articles")]
    assert [table["text"].to_pylist() for table in tables] == [[OLD_TEXT], [NEW_TEXT]]


def test_nightly_resumes_after_sigkill_without_lost_or_repeated_work(prefect, minio, s3_url):
    api_settings = get_current_settings().api
    environment = os.environ | {
        "PREFECT_API_URL": api_settings.url,
        "PREFECT_API_AUTH_STRING": api_settings.auth_string.get_secret_value(),
    }
    script_path = Path(__file__).parents[2] / "benchmarks" / "soak.py"
    command = [sys.executable, script_path, "--kills", "3", "--under", s3_url]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "3 kills at 3 distinct" in result.stdout
