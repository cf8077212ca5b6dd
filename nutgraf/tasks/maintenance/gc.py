"""Delete old intermediates and abandoned temporary files. Published data is never deleted."""

import time
from typing import NamedTuple

from nutgraf.errors import InputError
from nutgraf.storage import layout
from nutgraf.storage.backends.scratch import delete_abandoned_scratch_directories
from nutgraf.storage.leases import LEASE_TIMEOUT_SECONDS, delete_keys_while_idle
from nutgraf.storage.store import Store

_SECONDS_PER_DAY = 86_400


class CollectionCounts(NamedTuple):
    """Numbers of intermediate files, by outcome."""

    removed_count: int
    recent_count: int  # kept because they are newer than the cutoff
    in_use_count: int  # expired, but kept because a run holds a lease


def collect_garbage(store: Store, older_than_days: float) -> CollectionCounts:
    """Delete intermediates older than `older_than_days`, and transient files of killed runs."""
    if not older_than_days >= 0:  # also rejects NaN
        raise InputError(f"Invalid --older-than {older_than_days}: expected 0 or more days.")
    blobs, now = store.blobs, time.time()
    for directory in (entry.name for entry in layout.ENTRIES if entry.repair is None):
        for key, modified_time in blobs.list_modified_times(directory).items():
            if modified_time < now - LEASE_TIMEOUT_SECONDS:
                blobs.delete(key)
    delete_abandoned_scratch_directories()
    modified_times = blobs.list_modified_times(layout.INTERMEDIATES_DIRECTORY)
    cutoff_time = now - older_than_days * _SECONDS_PER_DAY
    expired_keys = [
        key for key, modified_time in modified_times.items() if modified_time <= cutoff_time
    ]
    removed_count = delete_keys_while_idle(blobs, expired_keys)
    return CollectionCounts(
        removed_count=removed_count,
        recent_count=len(modified_times) - len(expired_keys),
        in_use_count=len(expired_keys) - removed_count,
    )
