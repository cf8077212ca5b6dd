"""A store's requirements on the S3 server and the operating system. Windows is stubbed."""

import os
import tempfile
import uuid
from datetime import date
from pathlib import Path
from types import SimpleNamespace

import pytest
from botocore.client import BaseClient
from botocore.httpsession import URLLib3Session

from nutgraf.errors import StoreError
from nutgraf.storage.backends import disk, scratch
from nutgraf.storage.backends.factory import open_backend
from nutgraf.storage.batches import Batches
from nutgraf.storage.store import Store
from nutgraf.tasks.maintenance.gc import collect_garbage
from nutgraf.tasks.migration import migrate_store


@pytest.fixture
def bucket_url(minio):
    return f"s3://news/{uuid.uuid4().hex}"


@pytest.fixture
def s3_calls(monkeypatch):
    """Record each S3 call, and drop its `ignored_parameters` as a non-conforming server would."""
    calls = SimpleNamespace(requests=[], ignored_parameters=set())
    call_api = BaseClient._make_api_call

    def record_call(client, operation, parameters):
        calls.requests.append((operation, parameters.get("Key", "")))
        names = parameters.keys() - calls.ignored_parameters
        return call_api(client, operation, {name: parameters[name] for name in names})

    monkeypatch.setattr(BaseClient, "_make_api_call", record_call)
    return calls


@pytest.mark.parametrize(
    ("parameter", "header"), [("IfMatch", "If-Match"), ("IfNoneMatch", "If-None-Match")]
)
def test_create_refuses_s3_server_that_ignores_condition(bucket_url, s3_calls, parameter, header):
    s3_calls.ignored_parameters.add(parameter)
    for _ in range(2):
        with pytest.raises(StoreError, match=f"ignores the {header} header"):
            Store(bucket_url).create("UTC")
    assert open_backend(bucket_url).list_keys("leases") == []
    s3_calls.ignored_parameters.clear()
    Store(bucket_url).create("UTC")
    assert Store.open_existing(bucket_url).url == bucket_url


def test_migration_refuses_s3_server_that_ignores_condition(
    bucket_url, s3_calls, copy_format_1_store
):
    blobs = copy_format_1_store(bucket_url)
    marker = blobs.read("nutgraf-store.json")
    s3_calls.ignored_parameters.add("IfMatch")
    with pytest.raises(StoreError, match="ignores the If-Match header"):
        migrate_store(Store(bucket_url))
    assert blobs.read("nutgraf-store.json") == marker


def test_create_probes_s3_once_with_documented_operations(bucket_url, s3_calls):
    for _ in range(2):
        Store(bucket_url).create("UTC")
    assert len({key for _, key in s3_calls.requests if "probe" in key}) == 1
    operations = {operation for operation, _ in s3_calls.requests}
    assert operations == {"GetObject", "PutObject", "DeleteObject", "ListObjectsV2"}


@pytest.mark.parametrize("setting", ["when_supported", "when_required"])
def test_checksum_variable_controls_s3_checksum_headers(bucket_url, monkeypatch, setting):
    monkeypatch.setenv("AWS_REQUEST_CHECKSUM_CALCULATION", setting)
    header_names, send = [], URLLib3Session.send

    def record_headers(session, request):
        header_names.extend(request.headers)
        return send(session, request)

    monkeypatch.setattr(URLLib3Session, "send", record_headers)
    open_backend(bucket_url).write("key", b"data")
    has_checksum = any("checksum" in name.lower() for name in header_names)
    assert has_checksum == (setting == "when_supported")


@pytest.fixture
def windows(monkeypatch, tmp_path):
    """Remove the Unix-only functions, and deny opening a directory as Windows does."""
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    for module in (disk, scratch):
        monkeypatch.setattr(module, "sys", SimpleNamespace(platform="win32"))
    for name in ("getuid", "geteuid", "getgid", "fork", "setsid", "killpg", "fdatasync"):
        monkeypatch.delattr(os, name, raising=False)

    def open_file(path, *arguments):
        if Path(path).is_dir():
            raise PermissionError(13, "Permission denied")
        return os.open(path, *arguments)

    monkeypatch.setattr(disk, "os", SimpleNamespace(**vars(os) | {"open": open_file}))


def test_store_is_migrated_and_cleaned_on_windows(windows, tmp_path, copy_format_1_store):
    (abandoned_directory := tmp_path / "nutgraf-scratch-killed" / "files").mkdir(parents=True)
    copy_format_1_store(store_path := tmp_path / "store")
    migrate_store(Store(store_path))
    collect_garbage(Store(store_path), 0)
    assert not Store(store_path).needs_migration
    assert Batches(Store(store_path)).list_dates() == [date(2020, 1, 14), date(2020, 1, 15)]
    assert not abandoned_directory.parent.exists()
    assert not [path for path in store_path.rglob("*") if set(path.name) & set('<>:"|?*')]


@pytest.mark.parametrize("method_name", ["replace", "open", "unlink"])
def test_disk_backend_retries_sharing_violation_on_windows(
    windows, tmp_path, monkeypatch, method_name
):
    blobs, errors = open_backend(tmp_path), [PermissionError(13, "In use")] * 2
    method = getattr(Path, method_name)

    def fail_first_two_calls(path, *arguments, **options):
        is_draft_operation = ".drafts" in path.parts and method_name != "replace"
        if errors and not is_draft_operation:
            raise errors.pop()
        return method(path, *arguments, **options)

    monkeypatch.setattr(Path, method_name, fail_first_two_calls)
    blobs.write("key", b"data")
    assert blobs.read("key") == b"data"
    blobs.delete("key")
    assert (blobs.read("key"), errors) == (None, [])
