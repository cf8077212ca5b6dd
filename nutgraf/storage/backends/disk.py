"""A backend that stores files in a local directory."""

import errno
import os
import sys
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO

from filelock import FileLock

from nutgraf.errors import StoreError
from nutgraf.storage.backends.base import BlobBackend, T, UpdateFunction
from nutgraf.storage.layout import LOCK_KEY, TEMPORARY_DIRECTORY

_SHARING_RETRY_DELAYS_SECONDS = (0.01, 0.05, 0.2, 1, 4)


class DiskBackend(BlobBackend):
    def __init__(self, path: str) -> None:
        self._root = Path(path).expanduser().absolute()
        self.url = str(self._root)

    def read(self, key: str, *, last_bytes: int | None = None) -> bytes | None:
        def read_file(file: IO[bytes]) -> bytes:
            if last_bytes:
                file.seek(max(0, file.seek(0, os.SEEK_END) - last_bytes))
            return file.read()

        return self.read_parts(key, read_file)

    def read_parts(self, key: str, reader: Callable[[IO[bytes]], T]) -> T | None:
        with (
            self._translate_errors(),
            suppress(FileNotFoundError),
            _retry_sharing_violation(lambda: (self._root / key).open("rb")) as file,
        ):
            return reader(file)
        return None

    def write(self, key: str, data: bytes) -> None:
        target_path = self._root / key
        temporary_path = self._root / TEMPORARY_DIRECTORY / uuid.uuid4().hex
        with self._translate_errors():
            for directory in (temporary_path.parent, target_path.parent):
                directory.mkdir(parents=True, exist_ok=True)
            try:
                with temporary_path.open("wb") as file:
                    file.write(data)
                    file.flush()
                    os.fsync(file.fileno())
                _retry_sharing_violation(partial(temporary_path.replace, target_path))
            except FileNotFoundError:  # `gc` or `forget` deleted the temporary file
                return self.write(key, data)
            finally:
                temporary_path.unlink(missing_ok=True)
            return _sync_directory(target_path.parent)

    def update(self, key: str, update_function: UpdateFunction) -> bool:
        with self._translate_errors(), FileLock(self._root / LOCK_KEY):
            if (data := update_function(self.read(key))) is not None:
                self.write(key, data)
            return data is not None

    def list_modified_times(self, directory: str, start_after: str = "") -> dict[str, float]:
        modified_times, directories = {}, [directory]
        with self._translate_errors():
            while directories:
                parent = directories.pop()
                with suppress(FileNotFoundError, NotADirectoryError):
                    for entry in list(os.scandir(self._root / parent)):
                        key = f"{parent}/{entry.name}"
                        if entry.is_dir(follow_symlinks=False):
                            if f"{key}/" >= start_after[: len(key) + 1]:
                                directories.append(key)
                        elif key > start_after and entry.is_file():
                            with suppress(FileNotFoundError):  # deleted concurrently
                                modified_times[key] = entry.stat().st_mtime
        return dict(sorted(modified_times.items()))

    def delete(self, key: str) -> None:
        with self._translate_errors():
            _retry_sharing_violation(partial((self._root / key).unlink, missing_ok=True))

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        """Convert an OSError to a StoreError."""
        try:
            yield
        except OSError as error:
            message = f"Cannot use the store at {self.url}: {error.strerror}."
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                message += " Free disk space, for example with `nutgraf gc`, and rerun the command."
            raise StoreError(message) from error


def _sync_directory(directory: Path) -> None:
    """Fsync `directory`, so that a rename in it is durable before any later write."""
    if sys.platform == "win32":  # `os.open` cannot open a directory
        return
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _retry_sharing_violation(operation: Callable[[], T]) -> T:
    """Call `operation`, retrying on Windows while another process has the file open."""
    if sys.platform == "win32":
        for delay_seconds in _SHARING_RETRY_DELAYS_SECONDS:
            with suppress(PermissionError):
                return operation()
            time.sleep(delay_seconds)
    return operation()
