import uuid

import pytest
from botocore.client import BaseClient
from botocore.exceptions import ClientError

from nutgraf.errors import StoreUnavailableError
from nutgraf.sources.discovery import find_files
from nutgraf.storage.backends.factory import open_backend
from nutgraf.storage.records import RejectCode
from nutgraf.storage.store import Store
from nutgraf.tasks.ingestion.ingest import ingest_files
from nutgraf.tasks.ingestion.validation import read_files


@pytest.fixture
def source_url(minio):
    url = f"s3://news/{uuid.uuid4().hex}"
    open_backend(url).write("a.txt", b"Snow fell.")
    return url


def inject_error(monkeypatch, status, code):
    """Make requests for the object "b.txt" fail."""
    make_api_call = BaseClient._make_api_call

    def call_or_fail(client, operation, parameters):
        if parameters.get("Key", "").endswith("b.txt"):
            response = {"Error": {"Code": code}, "ResponseMetadata": {"HTTPStatusCode": status}}
            raise ClientError(response, operation)
        return make_api_call(client, operation, parameters)

    monkeypatch.setattr(BaseClient, "_make_api_call", call_or_fail)


@pytest.mark.parametrize("code", ["AccessDenied", "InvalidObjectState"])
def test_ingest_rejects_unreadable_object_and_retries_it(source_url, tmp_path, monkeypatch, code):
    open_backend(source_url).write("b.txt", b"Rain fell.")
    with monkeypatch.context() as patch:
        inject_error(patch, 403, code)
        counts = ingest_files(Store(str(tmp_path)), find_files([source_url]), "UTC", None)
    assert (counts.stored, counts.rejected, code in counts.sample_rejects[0]) == (1, 1, True)
    counts = ingest_files(Store(str(tmp_path)), find_files([source_url]), "UTC", None)
    assert (counts.stored, counts.rejected, counts.unchanged_files) == (1, 0, 1)


@pytest.mark.parametrize("name", ["b.csv", "b.jsonl.gz", "b.parquet", "b.xlsx", "b.zip", "b.warc"])
def test_read_files_rejects_object_deleted_after_listing(source_url, name):
    backend = open_backend(source_url)
    backend.write(name, b"content")
    files = find_files([source_url])
    backend.delete(name)
    article, reject = read_files(files, "UTC")
    assert (article.text, reject.code) == ("Snow fell.", RejectCode.OPEN_FAILED)
    assert "NoSuchKey" in reject.reason


def test_read_files_raises_transient_error(source_url, monkeypatch):
    open_backend(source_url).write("b.txt", b"Rain fell.")
    inject_error(monkeypatch, 503, "SlowDown")
    with pytest.raises(StoreUnavailableError):
        list(read_files(find_files([source_url]), "UTC"))
