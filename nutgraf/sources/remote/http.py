"""Download an HTTP source. Its URL may contain a secret, so only the origin is ever reported."""

import io
import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, date, datetime
from email.utils import parsedate_to_datetime
from functools import cache
from importlib.metadata import version
from time import monotonic, sleep

import httpx

from nutgraf.errors import InputError
from nutgraf.sources import limits
from nutgraf.sources.files import FileAccessError, SourceFile, split_suffixes
from nutgraf.sources.remote.address_guard import GuardedTransport, PrivateAddressError
from nutgraf.sources.remote.secrets import create_redactor

_RETRY_DELAYS_SECONDS = (1.0, 4.0)
_MAX_RETRY_AFTER_SECONDS = 120
_MAX_REDIRECTS = 5
_RELIABLE_SUFFIXES = (
    *(".csv", ".tsv", ".tab", ".jsonl", ".ndjson", ".txt"),
    *(".parquet", ".pq", ".xlsx", ".warc", ".tar"),
)
_SUFFIX_BY_SIGNATURE = {
    b"\x1f\x8b": ".gz",
    b"BZh": ".bz2",
    b"\xfd7zXZ": ".xz",
    b"\x28\xb5\x2f\xfd": ".zst",
}
_ZIP_SIGNATURE = b"PK\x03\x04"
_PAGE_START = re.compile(
    rb"(?:\xef\xbb\xbf|\s|<!--.*?-->|<\?xml.*?>)*+<(?:!doctype html|html)",
    re.IGNORECASE | re.DOTALL,
)


class _TransientHttpError(Exception):
    """The response status indicates that a retry may succeed."""

    def __init__(self, message: str, retry_after_seconds: float) -> None:
        super().__init__(message)
        self.retry_after_seconds = retry_after_seconds


def create_http_file(source_url: str, day: date | None = None) -> SourceFile:
    """Return a SourceFile that downloads `source_url`, in which `{date}` was expanded to `day`."""
    try:
        url = httpx.URL(source_url)
        location = f"{url.scheme}://{url.netloc.decode()}/…{f' ({day})' if day else ''}"
    except (httpx.InvalidURL, ValueError):
        raise InputError("The source is not a valid URL.") from None

    def download() -> SourceFile:
        return _Downloader(url, location, day).download_file(url)

    return SourceFile(
        location, "download", None, lambda: download().open(), day=day, download=download
    )


class _Downloader:
    """Downloads one source URL, and the subsequent pages of a paginated response."""

    def __init__(self, source_url: httpx.URL, location: str, day: date | None) -> None:
        self._source_url, self._location, self._day = source_url, location, day
        self._redact = create_redactor(source_url)
        self._transport = GuardedTransport(source_url.host, allow_private_redirects=True)

    def download_file(self, url: httpx.URL, referrer: httpx.URL | None = None) -> SourceFile:
        response, body = self._fetch_with_retries(url, referrer)
        name = _build_file_name(body, url, response.url)
        suffix, compression_suffix = split_suffixes(name)
        is_text = not compression_suffix and suffix not in (".zip", ".tar")
        # A web page's path is its permalink, which often has a random id.
        redact = create_redactor(self._source_url, is_path_public=bool(_PAGE_START.match(body)))
        return SourceFile(
            location=self._location,
            name=name,
            revision=None,
            open=lambda: io.BytesIO(body),
            day=self._day,
            charset=response.charset_encoding if is_text else None,
            base_url=redact(str(response.url.copy_with(userinfo=b"", query=None, fragment=None))),
            redact=redact,
            download_link=cache(lambda link: self._download_link(response.url, link)),
        )

    def _download_link(self, referrer: httpx.URL, link: str) -> SourceFile:
        try:
            url = referrer.join(link)
        except (httpx.InvalidURL, ValueError):
            raise FileAccessError("the link to the next page is not a valid URL") from None
        return self.download_file(url, referrer)

    def _fetch_with_retries(
        self, url: httpx.URL, referrer: httpx.URL | None
    ) -> tuple[httpx.Response, bytes]:
        timeout_seconds = limits.DOWNLOAD_TIMEOUT_SECONDS
        deadline, delays = monotonic() + timeout_seconds, list(_RETRY_DELAYS_SECONDS)
        headers = {"User-Agent": f"nutgraf/{version('nutgraf')}", "Accept-Encoding": "gzip"}
        client = httpx.Client(
            headers=headers, timeout=timeout_seconds / 3, transport=self._transport
        )
        with _suppress_httpx_logs(), client:
            while True:
                try:
                    return self._fetch_url(client, url, referrer, deadline)
                except (_TransientHttpError, httpx.HTTPError) as error:
                    requested_seconds = getattr(error, "retry_after_seconds", 0.0)
                    deadline += requested_seconds
                    if not delays or monotonic() + delays[0] > deadline:
                        raise self._build_error(error) from None
                    sleep(max(delays.pop(0), requested_seconds))
                except (ValueError, httpx.InvalidURL) as error:
                    raise self._build_error(error) from None

    def _build_error(self, error: Exception) -> FileAccessError:
        cause = self._redact(str(error)) or type(error).__name__
        return FileAccessError(f"download failed: {cause}")

    def _fetch_url(
        self, client: httpx.Client, url: httpx.URL, referrer: httpx.URL | None, deadline: float
    ) -> tuple[httpx.Response, bytes]:
        source_url = self._source_url
        for _ in range(_MAX_REDIRECTS + 1):
            if referrer and url.scheme not in (referrer.scheme, "https"):
                raise self._build_blocked_url_error(
                    url, f"it changes the scheme from {referrer.scheme}"
                )
            auth = None
            if not _is_same_site(source_url, url):
                url = self._remove_credentials(url)
            elif source_url.userinfo:
                auth = (source_url.username, source_url.password)
            try:
                with client.stream("GET", url, auth=auth) as response:
                    if response.next_request is None:
                        return response, _read_body(response, deadline)
                    referrer, url = url, response.next_request.url
            except PrivateAddressError as error:
                raise self._build_blocked_url_error(url, str(error)) from None
        raise ValueError(f"the server redirects more than {_MAX_REDIRECTS} times")

    def _remove_credentials(self, url: httpx.URL) -> httpx.URL:
        """Remove the source's secret parameters, which a redirect often copies to its target."""
        parameters = [part for part in url.query.decode().split("&") if self._redact(part) == part]
        return url.copy_with(userinfo=b"", query="&".join(parameters).encode() or None)

    def _build_blocked_url_error(self, url: httpx.URL, reason: str) -> ValueError:
        address = create_redactor(url)(str(url.copy_with(userinfo=b"")))
        return ValueError(
            f"the server refers to {address}, which is not followed because {reason}; "
            "if it is trusted, use it as the source"
        )


def _is_same_site(source_url: httpx.URL, url: httpx.URL) -> bool:
    is_same_host = url.host.removeprefix("www.") == source_url.host.removeprefix("www.")
    return is_same_host and url.port == source_url.port


def _build_file_name(body: bytes, *urls: httpx.URL) -> str:
    """Return a name whose suffixes select the decompressor and the reader for `body`.

    Feeds are served under arbitrary suffixes, so format and compression are detected from `body`.
    For example, with `Content-Encoding: gzip`, the body of "feed.xml.gz" arrives decompressed.
    """
    suffixes = (split_suffixes(url.path)[0] for url in urls)
    suffix = next((suffix for suffix in suffixes if suffix in _RELIABLE_SUFFIXES), "")
    if body.startswith(_ZIP_SIGNATURE) and suffix != ".xlsx":
        return "download.zip"
    for signature, compression_suffix in _SUFFIX_BY_SIGNATURE.items():
        if body.startswith(signature):
            return f"download{suffix}{compression_suffix}"
    return f"download{suffix}"


@contextmanager
def _suppress_httpx_logs() -> Iterator[None]:
    """Drop httpx's log records, which contain the full URL of each request."""
    logger, reject_all = logging.getLogger("httpx"), logging.Filter("no logger has this name")
    logger.addFilter(reject_all)
    try:
        yield
    finally:
        logger.removeFilter(reject_all)


def _read_body(response: httpx.Response, deadline: float) -> bytes:
    _validate_status(response)
    body = bytearray()
    for chunk in response.iter_bytes():
        body += chunk
        if len(body) > limits.MAX_DOCUMENT_BYTES:
            raise ValueError(limits.DOCUMENT_SIZE_MESSAGE)
        if monotonic() > deadline:
            raise ValueError(
                f"the download exceeded the timeout of {limits.DOWNLOAD_TIMEOUT_SECONDS:g} seconds"
            )
    return bytes(body)


def _validate_status(response: httpx.Response) -> None:
    if response.is_success:
        return
    status = response.status_code
    message = f"HTTP status {status} {httpx.codes.get_reason_phrase(status)}"
    if status not in (408, 429) and status < 500:
        raise ValueError(message)
    retry_after_seconds = _parse_retry_after(response.headers.get("Retry-After", ""))
    if retry_after_seconds > _MAX_RETRY_AFTER_SECONDS:
        raise ValueError(
            f"{message}; its Retry-After of {retry_after_seconds:,.0f} seconds exceeds the limit "
            f"of {_MAX_RETRY_AFTER_SECONDS}"
        )
    raise _TransientHttpError(message, retry_after_seconds)


def _parse_retry_after(value: str) -> float:
    """Return the delay in seconds for a number of seconds or an HTTP date, or 0 if invalid."""
    if re.fullmatch(r"[0-9]+(?:\.[0-9]+)?", value):
        return float(value)
    with suppress(ValueError, OverflowError):
        retry_time = parsedate_to_datetime(value)
        retry_time = retry_time.replace(tzinfo=retry_time.tzinfo or UTC)
        return max((retry_time - datetime.now(UTC)).total_seconds(), 0.0)
    return 0.0
