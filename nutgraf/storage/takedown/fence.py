"""Prevent a run that overlaps a takedown from writing erased text back to the store.

A takedown is registered before anything is erased, and a writer checks the registry before and
after each write. So either the erasure follows the write, or the writer detects the takedown and
erases the text from the file itself.
"""

from collections.abc import Callable
from typing import IO

from nutgraf.errors import TakedownError
from nutgraf.storage.backends.base import BlobBackend, T, UpdateFunction
from nutgraf.storage.layout import LEASES_DIRECTORY, TAKEDOWNS_KEY
from nutgraf.storage.takedown.erasure import Eraser
from nutgraf.storage.takedown.registry import TakedownRegistry
from nutgraf.storage.takedown.text_matching import QuotationMatcher

_CHECKSUM_TAIL_BYTES = 80  # length of the registry file suffix that contains the checksum


class FencedBackend(BlobBackend):
    def __init__(self, backend: BlobBackend, completed_takedown_count: int) -> None:
        self.unfenced, self.url = backend, backend.url
        self.completed_takedown_count = completed_takedown_count
        self._last_checked_tail: bytes | None = b"?"  # matches no file, to force the first check

    def read(self, key: str, *, last_bytes: int | None = None) -> bytes | None:
        return self.unfenced.read(key, last_bytes=last_bytes)

    def read_parts(self, key: str, reader: Callable[[IO[bytes]], T]) -> T | None:
        return self.unfenced.read_parts(key, reader)

    def list_modified_times(self, directory: str, start_after: str = "") -> dict[str, float]:
        return self.unfenced.list_modified_times(directory, start_after)

    def delete(self, key: str) -> None:
        self.unfenced.delete(key)

    def write(self, key: str, data: bytes) -> None:
        if key.startswith(LEASES_DIRECTORY):
            return self.unfenced.write(key, data)
        self.check_takedowns()
        self.unfenced.write(key, data)
        return self._check_after_write(key)

    def update(self, key: str, update_function: UpdateFunction) -> bool:
        is_write_attempted = False

        def check_and_update(current_data: bytes | None) -> bytes | None:
            nonlocal is_write_attempted
            self.check_takedowns()
            data = update_function(current_data)
            is_write_attempted |= data is not None
            return data

        try:
            return self.unfenced.update(key, check_and_update)
        finally:
            if is_write_attempted:  # the write may have succeeded even if its response was lost
                self._check_after_write(key)

    def check_takedowns(self) -> None:
        """Raise TakedownError if any takedown was not complete when the store was opened."""
        tail = self.unfenced.read(TAKEDOWNS_KEY, last_bytes=_CHECKSUM_TAIL_BYTES)
        if tail != self._last_checked_tail:
            registry = TakedownRegistry.read(self.unfenced)
            if registry.started_count != self.completed_takedown_count:
                instructions = (
                    f"let `nutgraf forget --store {self.url}` finish, and then rerun it"
                    if registry.is_pending
                    else "rerun it"
                )
                raise TakedownError(
                    "An article is being taken down, and this command may have loaded its text. "
                    f"No other data was lost: {instructions}."
                )
            self._last_checked_tail = tail

    def _check_after_write(self, key: str) -> None:
        """If a takedown started during the write, erase its articles from `key` and raise."""
        try:
            self.check_takedowns()
        except TakedownError:
            registry = TakedownRegistry.read(self.unfenced)
            Eraser(self.unfenced, registry, QuotationMatcher()).erase_from_file(key)
            raise
