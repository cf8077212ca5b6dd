"""The interface that the disk and S3 backends implement."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import IO, TypeVar

T = TypeVar("T")
UpdateFunction = Callable[[bytes | None], bytes | None]
"""Maps a file's current content to its new content, or to None to skip the write.

It is called again after a write conflict.
"""


class BlobBackend(ABC):
    """A key-value store of byte strings. Writes are atomic, even if the writer is killed."""

    url: str

    @abstractmethod
    def read(self, key: str, *, last_bytes: int | None = None) -> bytes | None:
        """Return the content of `key` or its last `last_bytes`; None if `key` does not exist."""

    @abstractmethod
    def read_parts(self, key: str, reader: Callable[[IO[bytes]], T]) -> T | None:
        """Call `reader` with a seekable snapshot of `key`, fetching only the ranges it reads."""

    @abstractmethod
    def write(self, key: str, data: bytes) -> None: ...

    @abstractmethod
    def update(self, key: str, update_function: UpdateFunction) -> bool:
        """Atomically read, modify and write `key`. Return whether it was written."""

    @abstractmethod
    def list_modified_times(self, directory: str, start_after: str = "") -> dict[str, float]:
        """Return the Unix modification time of every key under `directory`, sorted by key.

        Keys up to and including `start_after` are skipped without being visited.
        """

    @abstractmethod
    def delete(self, key: str) -> None: ...

    def check_takedowns(self) -> None:  # noqa: B027
        """Raise TakedownError if a takedown has invalidated data read from this backend."""

    def validate_conditional_writes(self) -> None:  # noqa: B027
        """Raise StoreError if `update` would not detect a concurrent write."""

    def list_keys(self, directory: str, start_after: str = "") -> list[str]:
        return list(self.list_modified_times(directory, start_after))

    def has_key(self, key: str) -> bool:
        return self.read(key, last_bytes=1) is not None

    def write_if(self, key: str, data: bytes, predicate: Callable[[bytes | None], bool]) -> bool:
        """Write `data` if `predicate` accepts the current content. Return whether it did."""
        return self.update(key, lambda current_data: data if predicate(current_data) else None)

    def write_if_absent(self, key: str, data: bytes) -> bool:
        """Write `data` unless `key` exists. Return whether `key` now contains `data`."""
        is_written = self.write_if(key, data, lambda current_data: current_data is None)
        # If the response to a successful write is lost, its retry fails the precondition.
        return is_written or self.read(key) == data
