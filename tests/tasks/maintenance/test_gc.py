import os
import tempfile
import threading
import time

import pyarrow as pa

from nutgraf.storage import leases
from nutgraf.storage.backends.scratch import create_scratch_directory
from nutgraf.storage.store import Store
from nutgraf.tasks.cache import Cache
from nutgraf.tasks.maintenance.gc import collect_garbage
from nutgraf.tasks.stage import StageResult

RESULT = StageResult(pa.table({"topic_id": ["t"]}))


def set_file_age(path, age_days):
    os.utime(path, (time.time() - age_days * 86_400,) * 2)


def test_gc_deletes_only_old_intermediates_and_transient_files(tmp_path, cli):
    store = Store(tmp_path)
    store.create("UTC")
    kept_ages = {"articles/a": 99, "pending/9-a": 99, "answers/a": 99, "intermediates/s/new": 13}
    deleted_ages = {"intermediates/s/old": 15, ".drafts/a": 1, "leases/run-killed": 1}
    ages = kept_ages | deleted_ages
    for key, age_days in ages.items():
        store.blobs.write(key, b"")
        set_file_age(tmp_path / key, age_days)
    assert "removed: 1. Kept as recent: 1." in cli("gc", "--store", tmp_path).stderr
    assert {key for key in ages if (tmp_path / key).exists()} == kept_ages.keys()
    assert cli("gc", "--store", tmp_path, "--older-than", "nan").exit_code == 1


def test_collect_garbage_keeps_intermediates_while_lease_is_held(store_url):
    cache = Cache(Store(store_url).blobs)
    cache.write_result("stage", "old", RESULT)
    with cache.hold_lease():
        reference = cache.find_reference("stage", "old")
        assert collect_garbage(Store(store_url), 0) == (0, 0, 1)
        assert cache.read_result(reference) == RESULT
    assert collect_garbage(Store(store_url), 0) == (1, 0, 0)
    assert not cache.blobs.list_keys("leases")


def test_collect_garbage_stops_when_run_acquires_lease(tmp_path, monkeypatch):
    store, cache, cache_hits = Store(tmp_path), Cache(Store(tmp_path).blobs), []
    stage_names = "abc"
    for stage_name in stage_names:
        cache.write_result(stage_name, "key", RESULT)
    original_delete, gc_finished = store.blobs.delete, threading.Event()

    def check_cache_under_lease():
        with cache.hold_lease():
            cache_hits.extend(cache.find_reference(name, "key") is not None for name in stage_names)
            gc_finished.wait()

    def start_run_and_delete(key):
        if key.startswith("intermediates/a/"):
            run_thread.start()
            while len(store.blobs.list_keys("leases")) < 2:
                time.sleep(0.01)
            run_thread.join(0.2)
        original_delete(key)

    run_thread = threading.Thread(target=check_cache_under_lease, daemon=True)
    monkeypatch.setattr(leases, "_GC_CHECK_INTERVAL_SECONDS", 0)
    monkeypatch.setattr(store.blobs, "delete", start_run_and_delete)
    assert collect_garbage(store, 0) == (1, 0, 2)
    gc_finished.set()
    run_thread.join()
    assert cache_hits == [False, True, True]


def test_collect_garbage_deletes_only_unlocked_scratch_directories(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    (tmp_path / "nutgraf-scratch-killed" / "files").mkdir(parents=True)
    with create_scratch_directory() as locked_directory:
        collect_garbage(Store(tmp_path / "store"), 14)
        assert list(tmp_path.glob("nutgraf-*")) == [locked_directory.parent]
