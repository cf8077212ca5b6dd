"""List and open source files on S3."""

import io
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from fnmatch import fnmatchcase
from functools import partial
from typing import IO, Any

import boto3
import smart_open.s3
from botocore import exceptions
from botocore.config import Config

from nutgraf.errors import InputError, StoreUnavailableError
from nutgraf.sources.files import FileAccessError, SourceFile
from nutgraf.storage.backends.s3 import is_transient_error

_BUFFER_BYTES = 1 << 20
_WILDCARD = re.compile(r"[*?\[]")


class Bucket:
    def __init__(self, name: str) -> None:
        if "@" in name:
            raise InputError("The source URL must not contain credentials: set AWS_ACCESS_KEY_ID.")
        self._name, self._url = name, f"s3://{name}"
        with _translate_errors(self._url):
            config = Config(retries={"mode": "standard"}, connect_timeout=10)
            self._client = boto3.session.Session().client("s3", config=config)

    def list_files(self, pattern: str) -> Iterator[SourceFile]:
        """Yield the objects whose key, or a parent directory of whose key, matches `pattern`."""
        prefix = _WILDCARD.split(pattern)[0]
        with _translate_errors(f"{self._url}/{prefix}"):
            paginator = self._client.get_paginator("list_objects_v2")
            for page in paginator.paginate(Bucket=self._name, Prefix=prefix):
                for item in page.get("Contents", []):
                    key, modified_ns = item["Key"], round(item["LastModified"].timestamp() * 1e9)
                    if key.endswith("/"):  # S3 consoles create such keys as directory markers.
                        continue
                    is_literal_match = not pattern or f"{key}/".startswith(f"{pattern}/")
                    if is_literal_match or _is_glob_match(key.split("/"), pattern.split("/")):
                        yield SourceFile(
                            location=f"{self._url}/{key}",
                            name=key,
                            revision=f"{item['ETag']}:{modified_ns}",
                            open=partial(self._open_object, key),
                        )

    def _open_object(self, key: str) -> IO[bytes]:
        stream = smart_open.s3.open(self._name, key, "rb", client=self._client, defer_seek=True)
        reader = _ErrorTranslatingReader(stream, f"{self._url}/{key}")
        return io.BufferedReader(reader, _BUFFER_BYTES)


def _is_glob_match(key_segments: Sequence[str], pattern_segments: Sequence[str]) -> bool:
    """Return whether the pattern matches the key or one of its parent directories.

    `fsspec.utils.glob_translate` differs from `glob` on disk: it rejects `**.txt`, and its
    negated character classes match "/".
    """
    if not pattern_segments or not key_segments:
        return not pattern_segments
    if pattern_segments[0] == "**":
        return _is_glob_match(key_segments, pattern_segments[1:]) or _is_glob_match(
            key_segments[1:], pattern_segments
        )
    return fnmatchcase(key_segments[0], pattern_segments[0]) and _is_glob_match(
        key_segments[1:], pattern_segments[1:]
    )


class _ErrorTranslatingReader(io.RawIOBase):
    """Raises network errors as NutgrafError, so that they are not reported as a corrupt file."""

    def __init__(self, stream: io.BufferedIOBase, url: str) -> None:
        self._stream, self._url = stream, url

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._stream.tell()

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        with _translate_errors(self._url, is_object=True):
            return self._stream.seek(offset, whence)

    def readinto(self, buffer: Any) -> int:
        with _translate_errors(self._url, is_object=True):
            return self._stream.readinto(buffer)

    def close(self) -> None:
        self._stream.close()
        super().close()


@contextmanager
def _translate_errors(url: str, *, is_object: bool = False) -> Iterator[None]:
    """Raise transient S3 errors as StoreUnavailableError and all others as InputError.

    If `is_object` is true, a permanent error raises FileAccessError, which rejects only that file.
    """
    try:
        yield
    except (exceptions.ClientError, exceptions.BotoCoreError, OSError, ValueError) as error:
        cause = getattr(error, "backend_error", error)  # smart_open wraps botocore's exception.
        if is_transient_error(cause):
            raise StoreUnavailableError(f"Cannot read {url}: {cause}") from error
        if is_object:
            raise FileAccessError(f"object cannot be read: {cause}") from error
        raise InputError(f"Cannot read {url}: {cause}") from error
