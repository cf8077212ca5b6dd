"""A backend that stores files under an S3 prefix. boto3 resolves the credentials and endpoint."""

import logging
import random
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from typing import IO, Any, NamedTuple, cast

import boto3
from botocore import exceptions
from botocore.config import Config
from fsspec.spec import AbstractBufferedFile  # type: ignore[import-untyped]

from nutgraf.errors import StoreError, StoreUnavailableError
from nutgraf.storage.backends.base import BlobBackend, T, UpdateFunction
from nutgraf.storage.layout import LEASES_DIRECTORY

_CONFLICT_CODES = ("PreconditionFailed", "ConditionalRequestConflict", "NoSuchKey")
# botocore uses the HTTP status as the error code when the response body is truncated.
_TRANSIENT_CODES = ("RequestTimeout", "404", "409", "412", "416")
_TRANSIENT_STATUSES = (408, 429, 500, 502, 503, 504)
_MAX_CONFLICT_ATTEMPTS = 20
_RETRY_DELAYS_SECONDS = (0.1, 0.4, 1, 2, 4, 8, 15, 30)
_MAX_INITIAL_RETRIES = 2  # for an endpoint that has never responded and may be misconfigured
_READ_TIMEOUT_SECONDS = 60
_PREFETCH_BYTES = 16_384
logger = logging.getLogger(__name__)


class _ObjectResponse(NamedTuple):
    data: bytes
    etag: str
    object_size: int


class _ConflictError(StoreError):
    """The object no longer has the ETag that a conditional request specified."""


class S3Backend(BlobBackend):
    def __init__(self, url: str, retry_initial_connection: bool = False) -> None:
        self.url = url.rstrip("/")
        self._bucket, _, prefix = self.url.removeprefix("s3://").partition("/")
        self._prefix = f"{prefix}/" if prefix else ""
        if "@" in self._bucket:
            raise StoreError(
                "The store URL must not contain credentials: set AWS_ACCESS_KEY_ID instead."
            )
        # Disable boto3's retries, which do not cover a truncated response body.
        config = Config(
            retries={"total_max_attempts": 1},
            connect_timeout=10,
            read_timeout=_READ_TIMEOUT_SECONDS,
        )
        self._client = self._call_with_retries(
            lambda: boto3.session.Session().client("s3", config=config)
        )
        # Set after creating the client, which `_call_with_retries` counts as a response.
        self._use_all_retries = retry_initial_connection

    def __reduce__(self) -> tuple[Callable[[str], BlobBackend], tuple[str]]:
        return _reopen_backend, (self.url,)

    def read(self, key: str, *, last_bytes: int | None = None) -> bytes | None:
        options = {"Range": f"bytes=-{last_bytes}"} if last_bytes else {}
        response = self._get_object(key, **options)
        return response.data if response else None

    def read_parts(self, key: str, reader: Callable[[IO[bytes]], T]) -> T | None:
        def read_snapshot() -> T | None:
            if (tail := self._get_object(key, Range=f"bytes=-{_PREFETCH_BYTES}")) is None:
                return None
            get_object = partial(self._get_object, key, IfMatch=tail.etag)
            with _ObjectSnapshot(key, tail, get_object) as file:
                return reader(cast("IO[bytes]", file))

        return self._retry_on_conflict(key, read_snapshot)

    def write(self, key: str, data: bytes) -> None:
        self._put_object(key, data)

    def update(self, key: str, update_function: UpdateFunction) -> bool:
        def write_if_etag_matches() -> bool:
            response = self._get_object(key)
            if (data := update_function(response.data if response else None)) is not None:
                conditions = {"IfMatch": response.etag} if response else {"IfNoneMatch": "*"}
                self._put_object(key, data, **conditions)
            return data is not None

        return self._retry_on_conflict(key, write_if_etag_matches)

    def list_modified_times(self, directory: str, start_after: str = "") -> dict[str, float]:
        modified_times = {}
        list_page = partial(
            self._client.list_objects_v2, Bucket=self._bucket, Prefix=f"{self._prefix}{directory}/"
        )
        options: dict[str, Any] = {"StartAfter": self._prefix + start_after} if start_after else {}
        page = self._call_with_retries(partial(list_page, **options))
        while True:
            for item in page.get("Contents", []):
                if not item["Key"].endswith("/"):  # skip directory marker objects
                    key = item["Key"].removeprefix(self._prefix)
                    modified_times[key] = item["LastModified"].timestamp()
            if not page["IsTruncated"]:
                return dict(sorted(modified_times.items()))
            page = self._call_with_retries(
                partial(list_page, ContinuationToken=page["NextContinuationToken"])
            )

    def delete(self, key: str) -> None:
        self._call_with_retries(
            partial(self._client.delete_object, Bucket=self._bucket, Key=self._prefix + key)
        )

    def validate_conditional_writes(self) -> None:
        # Some S3-compatible servers accept these headers and ignore them.
        key = f"{LEASES_DIRECTORY}/probe-{uuid.uuid4().hex}"  # `gc` deletes stale probes
        false_conditions = {
            "If-None-Match": {"IfNoneMatch": "*"},
            "If-Match": {"IfMatch": f'"{"0" * 32}"'},
        }
        self._put_object(key, b"probe")
        try:
            for header, condition in false_conditions.items():
                with suppress(_ConflictError):
                    self._put_object(key, b"probe", **condition)
                    raise StoreError(
                        f"Cannot use {self.url}: its server ignores the {header} header of a "
                        "write, so concurrent runs would lose data. Use a server that supports "
                        "conditional writes, or a directory."
                    )
        finally:
            self.delete(key)

    def _put_object(self, key: str, data: bytes, **conditions: Any) -> None:
        self._call_with_retries(
            lambda: self._client.put_object(
                Bucket=self._bucket, Key=self._prefix + key, Body=data, **conditions
            )
        )

    def _get_object(self, key: str, **options: Any) -> _ObjectResponse | None:
        def send_request() -> _ObjectResponse | None:
            try:
                response = self._client.get_object(
                    Bucket=self._bucket, Key=self._prefix + key, **options
                )
            except exceptions.ClientError as error:
                if _get_error_code(error) == "NoSuchKey":
                    return None
                if _get_error_code(error) == "InvalidRange":  # the object is empty
                    return _ObjectResponse(b"", "", 0)
                raise
            data, content_range = response["Body"].read(), response.get("ContentRange", "")
            object_size = int(content_range.rpartition("/")[2] or len(data))
            return _ObjectResponse(data, response["ETag"], object_size)

        return self._call_with_retries(send_request)

    def _retry_on_conflict(self, key: str, operation: Callable[[], T]) -> T:
        for attempt in range(_MAX_CONFLICT_ATTEMPTS):
            try:
                return operation()
            except _ConflictError:
                time.sleep(random.uniform(0, 0.02 * attempt))
        raise StoreUnavailableError(
            f"Concurrent runs replaced {self.url}/{key} in all {_MAX_CONFLICT_ATTEMPTS} attempts."
        )

    def _call_with_retries(self, request: Callable[[], T], retry_count: int = 0) -> T:
        """Call `request`, retrying transient errors with backoff for about a minute."""
        try:
            result = request()
        except (exceptions.ClientError, exceptions.BotoCoreError, ValueError) as error:
            if (
                isinstance(error, exceptions.ClientError)
                and _get_error_code(error) in _CONFLICT_CODES
            ):
                raise _ConflictError(str(error)) from error
            if not is_transient_error(error):
                raise StoreError(f"Cannot use {self.url}: {error}") from error
            max_retries = (
                len(_RETRY_DELAYS_SECONDS) if self._use_all_retries else _MAX_INITIAL_RETRIES
            )
            if retry_count >= max_retries:
                raise StoreUnavailableError(f"Cannot reach {self.url}: {error}") from error
            if retry_count == _MAX_INITIAL_RETRIES:
                logger.warning("Cannot reach %s, retrying for a minute: %s", self.url, error)
        else:
            self._use_all_retries = True
            return result
        time.sleep(_RETRY_DELAYS_SECONDS[retry_count] * random.uniform(0.8, 1.2))
        return self._call_with_retries(request, retry_count + 1)


class _ObjectSnapshot(AbstractBufferedFile):  # type: ignore[misc]
    """A seekable file over one ETag of an object, whose last bytes are already downloaded."""

    def __init__(
        self, key: str, tail: _ObjectResponse, get_object: Callable[..., _ObjectResponse | None]
    ) -> None:
        # No read-ahead: the Parquet reader requests exactly the column chunks that it needs.
        super().__init__(fs=None, path=key, size=tail.object_size, cache_type="none")
        self._tail_data, self._get_object = tail.data, get_object

    def _fetch_range(self, start: int, end: int) -> bytes:
        tail_start = self.size - len(self._tail_data)
        cached_data = self._tail_data[max(start - tail_start, 0) : max(end - tail_start, 0)]
        if start >= (fetch_end := min(end, tail_start)):
            return cached_data
        if (response := self._get_object(Range=f"bytes={start}-{fetch_end - 1}")) is None:
            raise _ConflictError
        return response.data + cached_data


@cache
def _reopen_backend(url: str) -> BlobBackend:
    """Unpickle a backend. Each worker process creates one client, with its local credentials."""
    return S3Backend(url, retry_initial_connection=True)


def is_transient_error(error: BaseException) -> bool:
    """Return whether a retry may succeed. HTTP 507 (MinIO is out of space) is permanent."""
    if isinstance(error, exceptions.ClientError):
        status = error.response["ResponseMetadata"]["HTTPStatusCode"]
        return status in _TRANSIENT_STATUSES or _get_error_code(error) in _TRANSIENT_CODES
    network_errors = (
        exceptions.ConnectionError,
        exceptions.HTTPClientError,
        exceptions.IncompleteReadError,
        OSError,
    )
    return isinstance(error, network_errors) and not isinstance(error, exceptions.SSLError)


def _get_error_code(error: exceptions.ClientError) -> str:
    return error.response["Error"]["Code"]
