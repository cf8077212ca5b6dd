import itertools
import random
import shutil
from dataclasses import replace
from datetime import date, timedelta
from zoneinfo import ZoneInfo

import pytest

from nutgraf.sources.articles import SourceRecord, parse_article
from nutgraf.storage import batch_log, layout
from nutgraf.storage.backends.disk import DiskBackend
from nutgraf.storage.batches import Batches
from nutgraf.storage.checkpoints import FileCheckpoint
from nutgraf.storage.store import Store
from nutgraf.tasks.maintenance.forget import erase_targets, find_takedown_targets
from nutgraf.tasks.maintenance.verify import IssueReason, Verifier

DAY = date(2020, 1, 15)


@pytest.fixture(autouse=True)
def use_small_snapshots(monkeypatch):
    monkeypatch.setattr(batch_log, "MIN_SNAPSHOT_BATCHES", 2)


def commit_batches(url, numbers, article_count=100):
    """Commit one batch per item of `numbers`; a number >= `article_count` is a correction."""
    store = Store(url)
    store.create("UTC")
    batches = Batches(store)
    for number in numbers:
        values = {
            "article_id": f"story-{number % article_count}",
            "title": "Storm",
            "text": f"The storm closed {number} roads.",
            "published": str(DAY + timedelta(random.Random(number).randrange(4))),
        }
        article = parse_article(SourceRecord("file", 1, values), ZoneInfo("UTC"))
        checkpoints = {f"file-{number % 3}": FileCheckpoint(str(number), None)}
        batches.commit([replace(article, rank=number)], [], checkpoints, DAY)
    return batches


def read_state(url):
    batches = Batches(Store(url))
    records = batches.select_window(date.max, 10**7)
    return batches.last_batch, batches.checkpoints, records.to_dict("records")


def list_snapshots(url):
    keys = Store(url).blobs.list_keys(layout.SNAPSHOTS_DIRECTORY)
    return [
        (batch_range[0], batch_range[-1]) for batch_range in map(layout.parse_batch_range, keys)
    ]


@pytest.fixture
def batch_reads(monkeypatch):
    numbers, original_read = [], DiskBackend.read

    def record_read(self, key, **options):
        if key.startswith(layout.BATCHES_DIRECTORY):
            numbers.append(layout.parse_batch_number(key))
        return original_read(self, key, **options)

    monkeypatch.setattr(DiskBackend, "read", record_read)
    return numbers


def test_compact_reduces_reads_and_preserves_state(tmp_path, batch_reads):
    batches = commit_batches(tmp_path, range(11), article_count=4)
    expected_state = read_state(tmp_path)
    batches.compact_snapshots()
    assert list_snapshots(tmp_path) == [(1, 8), (9, 10)]
    batch_reads.clear()
    assert read_state(tmp_path) == expected_state
    assert batch_reads == [8, 10, 11]


def test_compact_resumes_after_kill_at_every_write(store_url, kill_at_write):
    for write_index in itertools.count():
        url = f"{store_url}/{write_index}"
        commit_batches(url, range(2)).compact_snapshots()
        batches = commit_batches(url, range(2, 6))
        expected_state = read_state(url)
        if not kill_at_write(write_index, batches.compact_snapshots):
            break
        assert read_state(url) == expected_state
        assert not list(Verifier(url).find_issues())
        Batches(Store(url)).compact_snapshots()
        assert list_snapshots(url) == [(1, 4), (5, 6)]
    assert write_index == 3


def test_batches_follows_snapshot_replaced_while_reading(tmp_path, batch_reads, monkeypatch):
    commit_batches(tmp_path, range(4)).compact_snapshots()
    writers, original_read = [commit_batches(tmp_path, range(4, 8))], DiskBackend.read

    def compact_and_read(self, key, **options):
        if layout.parse_batch_range(key) and writers:
            writers.pop().compact_snapshots()
            batch_reads.clear()
        return original_read(self, key, **options)

    monkeypatch.setattr(DiskBackend, "read", compact_and_read)
    assert len(read_state(tmp_path)[2]) == 8
    assert batch_reads == [8]


def test_compact_replaces_corrupt_snapshot(tmp_path):
    commit_batches(tmp_path, range(2)).compact_snapshots()
    expected_state = read_state(tmp_path)
    (tmp_path / layout.build_batch_snapshot_key(range(1, 3))).write_bytes(b"damaged")
    assert read_state(tmp_path) == expected_state
    Batches(Store(tmp_path)).compact_snapshots()
    assert not list(Verifier(str(tmp_path)).find_issues())


def test_batches_ignores_snapshot_that_is_newer_than_restored_backup(tmp_path):
    store_path, backup_path = tmp_path / "store", tmp_path / "backup"
    commit_batches(store_path, range(2))
    shutil.copytree(store_path, backup_path)
    commit_batches(store_path, range(2, 4)).compact_snapshots()
    shutil.copytree(store_path / ".snapshots", backup_path / ".snapshots")
    assert read_state(backup_path)[0] == 2
    commit_batches(backup_path, range(12, 14))
    assert read_state(backup_path)[1]["file-1"].fingerprint == "13"
    issues = Verifier(str(backup_path)).find_issues()
    assert [issue.reason for issue in issues] == [IssueReason.SNAPSHOT_MISMATCH]


def test_batches_ignores_snapshot_from_before_takedown(tmp_path):
    commit_batches(tmp_path, range(2)).compact_snapshots()
    snapshot_path = tmp_path / layout.build_batch_snapshot_key(range(1, 3))
    snapshot_data, store = snapshot_path.read_bytes(), Store(tmp_path)
    erase_targets(store, find_takedown_targets(store, ["story-0"]))
    assert not snapshot_path.exists()
    snapshot_path.write_bytes(snapshot_data)  # simulates a run killed before its rollback
    assert len(read_state(tmp_path)[2]) == 1


def test_select_period_matches_select_window(tmp_path):
    batches = commit_batches(tmp_path, range(12), article_count=5)
    for first_offset, last_offset in itertools.combinations_with_replacement(range(-1, 4), 2):
        last_day = DAY + timedelta(last_offset)
        expected = batches.select_window(last_day, last_offset - first_offset + 1)
        actual = batches.select_period(DAY + timedelta(first_offset), last_day)
        assert actual.to_dict("records") == expected.to_dict("records")


def test_commit_reads_bounded_batches_if_every_file_has_the_same_id(
    tmp_path, batch_reads, monkeypatch
):
    monkeypatch.setattr("nutgraf.storage.identity.index._LATEST_MATCH_COUNT", 2)

    def commit_story(week, suffix=""):
        text = " ".join(f"week{week}word{number}" for number in range(30)) + suffix
        values = {"article_id": "1", "text": text, "published": str(DAY + timedelta(8 * week))}
        article = parse_article(SourceRecord("file", 1, values), ZoneInfo("UTC"))
        batches = Batches(Store(tmp_path))
        batch_reads.clear()
        return batches.commit([article], [], {}, DAY).correction_count

    assert [commit_story(week) for week in range(8)] == [0] * 8
    assert commit_story(3, " corrected") == 1
    assert set(batch_reads) == {1, 4, 7, 8, 9}  # first with the key, same date, and most recent
