"""Mutual exclusion between runs and `gc`, and between `serve` processes.

Leases are empty files, so they can be written to a full disk.
Each process writes its lease before it lists the leases, so at least one detects the conflict.
"""

import os
import re
import socket
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from nutgraf.errors import StoreError
from nutgraf.storage.backends.base import BlobBackend
from nutgraf.storage.layout import LEASES_DIRECTORY

LEASE_TIMEOUT_SECONDS = 300
"""A run whose lease has not been renewed within this timeout is assumed to have been killed."""
_RENEWAL_INTERVAL_SECONDS = 30
_GC_CHECK_INTERVAL_SECONDS = 1  # how often `gc` renews its lease and checks for run leases
_GC_LEASE_TIMEOUT_SECONDS = 15
_SERVE_RENEWAL_INTERVAL_SECONDS = 10.0
_SERVE_LEASE_PREFIX = f"{LEASES_DIRECTORY}/serve"
_RUN_LEASE_PREFIX = f"{LEASES_DIRECTORY}/run"
_GC_LEASE_PREFIX = f"{LEASES_DIRECTORY}/gc"


@contextmanager
def hold_run_lease(blobs: BlobBackend) -> Iterator[None]:
    """Prevent `gc` from deleting intermediates while the context is active."""
    with _hold_lease(blobs, f"{_RUN_LEASE_PREFIX}-{uuid.uuid4().hex}", _RENEWAL_INTERVAL_SECONDS):
        deadline = time.monotonic() + _GC_LEASE_TIMEOUT_SECONDS
        while (
            _find_active_leases(blobs, _GC_LEASE_PREFIX, _GC_LEASE_TIMEOUT_SECONDS)
            and time.monotonic() < deadline
        ):
            time.sleep(0.1)
        yield


@contextmanager
def hold_serve_lease(blobs: BlobBackend) -> Iterator[None]:
    """Raise StoreError if another process serves the store. Wait for a stale lease to expire."""
    host = re.sub(r"[^\w.-]", "_", socket.gethostname())
    lease_key = f"{_SERVE_LEASE_PREFIX}-{uuid.uuid4().hex}-{os.getpid()}-{host}"
    timeout_seconds = 3 * _SERVE_RENEWAL_INTERVAL_SECONDS
    with _hold_lease(blobs, lease_key, _SERVE_RENEWAL_INTERVAL_SECONDS):
        first_renewal_times: dict[str, float] = {}
        deadline = time.monotonic() + timeout_seconds
        while time.monotonic() < deadline:
            renewal_times = _find_active_leases(blobs, _SERVE_LEASE_PREFIX, timeout_seconds)
            renewal_times.pop(lease_key, None)
            if not renewal_times:
                break
            for key, renewal_time in renewal_times.items():
                if first_renewal_times.setdefault(key, renewal_time) != renewal_time:
                    *_, other_pid, other_host = key.split("-", 3)
                    raise StoreError(
                        f"{blobs.url} is already served by `nutgraf serve`, process {other_pid} "
                        f"on {other_host}. Stop that process first."
                    )
            time.sleep(_SERVE_RENEWAL_INTERVAL_SECONDS / 10)
        yield


@contextmanager
def _hold_lease(blobs: BlobBackend, lease_key: str, renewal_seconds: float) -> Iterator[None]:
    stop_event = threading.Event()

    def renew_lease() -> None:
        while not stop_event.wait(renewal_seconds):
            with suppress(StoreError):  # the holder's next request raises the same error
                blobs.write(lease_key, b"")

    blobs.write(lease_key, b"")
    renewal_thread = threading.Thread(target=renew_lease, daemon=True)
    renewal_thread.start()
    try:
        yield
    finally:
        stop_event.set()
        renewal_thread.join()
        with suppress(StoreError):  # an undeleted lease expires
            blobs.delete(lease_key)


def delete_keys_while_idle(blobs: BlobBackend, keys: list[str]) -> int:
    """Delete `keys` until a run holds a lease. Return the number of keys deleted."""
    lease_key, next_check_time = f"{_GC_LEASE_PREFIX}-{uuid.uuid4().hex}", 0.0
    try:
        for deleted_count, key in enumerate(keys):
            if time.monotonic() > next_check_time:
                with suppress(StoreError):  # if the store is full, no run can write a lease either
                    blobs.write(lease_key, b"")
                if _find_active_leases(blobs, _RUN_LEASE_PREFIX, LEASE_TIMEOUT_SECONDS):
                    return deleted_count
                next_check_time = time.monotonic() + _GC_CHECK_INTERVAL_SECONDS
            blobs.delete(key)
        return len(keys)
    finally:
        blobs.delete(lease_key)


def _find_active_leases(
    blobs: BlobBackend, key_prefix: str, timeout_seconds: float
) -> dict[str, float]:
    """Return the renewal times of the unexpired leases that start with `key_prefix`, by key."""
    renewal_times = blobs.list_modified_times(LEASES_DIRECTORY)
    cutoff_time = time.time() - timeout_seconds
    return {
        key: renewal_time
        for key, renewal_time in renewal_times.items()
        if key.startswith(key_prefix) and renewal_time > cutoff_time
    }
