"""Local temporary directories, locked while in use so that `forget` and `gc` skip them."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

_DIRECTORY_PREFIX = "nutgraf-scratch-"


@contextmanager
def create_scratch_directory() -> Iterator[Path]:
    with (
        tempfile.TemporaryDirectory(prefix=_DIRECTORY_PREFIX, ignore_cleanup_errors=True) as parent,
        FileLock(Path(parent, "lock")),
    ):
        (directory := Path(parent, "files")).mkdir()
        yield directory


def delete_abandoned_scratch_directories() -> None:
    """Delete the current user's scratch directories that no process has locked."""
    for parent in Path(tempfile.gettempdir()).glob(f"{_DIRECTORY_PREFIX}*"):
        with suppress(OSError):  # locked, or deleted concurrently
            # On Windows, each user has a separate temporary directory.
            is_owned = sys.platform == "win32" or parent.lstat().st_uid == os.getuid()
            if is_owned and not parent.is_symlink() and (parent / "files").exists():
                with FileLock(parent / "lock", blocking=False):
                    shutil.rmtree(parent / "files")
                shutil.rmtree(parent)  # Windows cannot delete the lock file while it is open
