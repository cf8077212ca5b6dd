"""Select the backend for a store URL."""

import os

from nutgraf.errors import StoreError
from nutgraf.storage.backends.base import BlobBackend


def open_backend(
    url: str | os.PathLike[str], *, retry_initial_connection: bool = False
) -> BlobBackend:
    """Return the disk or S3 backend for `url`.

    An S3 endpoint that has never responded may be misconfigured, so it gets the full retry
    schedule only if `retry_initial_connection` is true.
    """
    url = os.fspath(url)
    if url.startswith("s3://"):
        from nutgraf.storage.backends.s3 import S3Backend

        return S3Backend(url, retry_initial_connection)
    if "://" in url or not url:
        raise StoreError(
            f"Unsupported store URL scheme {url.partition('://')[0]!r}: "
            "expected a directory path or an s3://bucket/prefix URL."
        )
    from nutgraf.storage.backends.disk import DiskBackend

    return DiskBackend(url)
