"""A source file on any backend, and access to its decompressed bytes or decoded text."""

import bz2
import gzip
import io
import lzma
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from pathlib import PurePosixPath
from typing import IO, Any

from nutgraf.errors import InputError, NutgrafError
from nutgraf.sources import limits
from nutgraf.sources.limits import UnreadableFileError
from nutgraf.sources.options import InputOptions
from nutgraf.sources.text.encodings import DETECTION_BYTES, detect_encoding

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_DECOMPRESSORS: dict[str, Callable[[IO[bytes]], io.BufferedIOBase]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": zstd.open,
}


class FileAccessError(InputError):
    """A remote file is unavailable. The message becomes `Reject.reason`; the read is retried."""


@dataclass(frozen=True)
class SourceFile:
    location: str  # written to messages and the store, so it must not contain secrets
    name: str  # path relative to the source directory
    revision: str | None  # changes with the content; None if changes cannot be detected
    open: Callable[[], AbstractContextManager[IO[bytes]]] = field(compare=False, repr=False)
    subdirectory: str = ""  # relative to the source directory; the topic id for some formats
    day: date | None = None  # the value of `{date}` that matched this file
    source_digest: str = ""  # identifies the source argument that matched this file
    charset: str | None = None  # declared by the HTTP Content-Type header
    base_url: str | None = field(default=None, repr=False)  # for relative links; has no secrets
    # Returns the file with the name, charset and other fields that only the response determines.
    download: Callable[[], "SourceFile"] | None = field(default=None, compare=False, repr=False)
    # Downloads a subsequent page of a paginated response, given the page's link.
    download_link: Callable[[str], "SourceFile"] | None = field(
        default=None, compare=False, repr=False
    )
    # Removes the secrets of the source's URL from a value that was read from the file.
    redact: Callable[[str], str] | None = field(default=None, compare=False, repr=False)


def split_suffixes(name: str) -> tuple[str, str]:
    """Return the format suffix and the compression suffix of `name`, such as (".csv", ".gz")."""
    path = PurePosixPath(name.lower().replace(".tgz", ".tar.gz"))
    is_compressed = path.suffix in _DECOMPRESSORS
    return (PurePosixPath(path.stem).suffix, path.suffix) if is_compressed else (path.suffix, "")


class FileContent:
    """Decompressed file content. Corrupt data ends the stream and sets `decompression_error`."""

    def __init__(self, file: SourceFile, options: InputOptions) -> None:
        self.file, self.options = file, options
        self.suffix, self._compression_suffix = split_suffixes(file.name)
        self.decompression_error: str | None = None

    @contextmanager
    def open_stream(self) -> Iterator[IO[bytes]]:
        with self.file.open() as raw_stream:
            if not self._compression_suffix:
                yield raw_stream
                return
            with _DECOMPRESSORS[self._compression_suffix](raw_stream) as decompressed_stream:
                yield io.BufferedReader(_DecompressionReader(raw_stream, decompressed_stream, self))

    @contextmanager
    def open_seekable_stream(self) -> Iterator[IO[bytes]]:
        with self.open_stream() as stream:
            if not self._compression_suffix:
                yield stream
                return
            with tempfile.TemporaryFile() as temporary_file:
                shutil.copyfileobj(stream, temporary_file)
                temporary_file.seek(0)
                yield temporary_file

    @contextmanager
    def open_text(self, newline: str | None = None) -> Iterator[IO[str]]:
        # With "surrogateescape", undecodable bytes reject only the record that contains them.
        with self.open_stream() as stream:
            yield io.TextIOWrapper(stream, self.encoding, "surrogateescape", newline)

    def iter_lines(self, newline: str | None = None) -> Iterator[str | None]:
        """Yield each line, or None for a line longer than `MAX_RECORD_CHARACTERS`."""
        limit = limits.MAX_RECORD_CHARACTERS
        with self.open_text(newline) as stream:
            while line := stream.readline(limit):
                if line[-1] in "\r\n" or (len(line) < limit and not self.decompression_error):
                    yield line
                elif len(line) == limit:
                    while (line := stream.readline(limit)) and line[-1] not in "\r\n":
                        pass
                    yield None

    def read_bytes(self) -> bytes:
        data = self._head_bytes
        if len(data) == DETECTION_BYTES:
            with self.open_stream() as stream:
                data = stream.read(limits.MAX_DOCUMENT_BYTES + 1)
        if len(data) > limits.MAX_DOCUMENT_BYTES:
            raise UnreadableFileError(limits.DOCUMENT_SIZE_MESSAGE)
        if self.decompression_error:
            raise UnreadableFileError(self.decompression_error)
        return data

    def read_text(self) -> str:
        stream = io.BytesIO(self.read_bytes())
        return io.TextIOWrapper(stream, self.encoding, "surrogateescape").read()

    @cached_property
    def encoding(self) -> str:
        return self.options.encoding or detect_encoding(self._head_bytes, self.file.charset)

    @cached_property
    def head_text(self) -> str:
        """The first `DETECTION_BYTES` bytes as text, for format detection."""
        return self._head_bytes.decode(self.encoding, "replace").lstrip("\ufeff")

    @cached_property
    def _head_bytes(self) -> bytes:
        with self.open_stream() as stream:
            return stream.read(DETECTION_BYTES)


class _DecompressionReader(io.RawIOBase):
    """Enforces the compression ratio limit, and converts decompression errors to end of file."""

    def __init__(
        self,
        compressed_stream: IO[bytes],
        decompressed_stream: io.BufferedIOBase,
        content: FileContent,
    ) -> None:
        self._compressed, self._decompressed, self._content = (
            compressed_stream,
            decompressed_stream,
            content,
        )
        self._position, self._has_failed = 0, False

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def readinto(self, buffer: Any) -> int:
        if self._has_failed:
            return 0
        try:
            data = self._decompressed.read1(min(len(buffer), 65_536))
            limits.check_compression_ratio(self._compressed.tell(), self._position + len(data))
        except NutgrafError:
            raise
        except Exception as error:  # The decompressors share no exception base class.
            self._content.decompression_error = _format_decompression_error(error)
            self._has_failed = True
            return 0
        self._position += len(data)
        buffer[: len(data)] = data
        return len(data)


def _format_decompression_error(error: Exception) -> str:
    if isinstance(error, EOFError):
        return "file is truncated; if it is still being written, a later run reads the remainder"
    if isinstance(error, UnreadableFileError):
        return str(error)
    return f"file cannot be decompressed: {error}"
