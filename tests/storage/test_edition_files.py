import os
import random
from datetime import date, timedelta
from unittest.mock import Mock

import pyarrow as pa
import pytest

from nutgraf.errors import InputError, StoreError
from nutgraf.storage.backends.s3 import S3Backend
from nutgraf.storage.editions import Editions, Provenance
from nutgraf.storage.layout import build_edition_key
from nutgraf.storage.schemas import SUMMARIES
from nutgraf.storage.store import Store

DAY = date(2020, 1, 15)


def make_provenance(last_batch):
    return Provenance(last_batch, "", 1, "", "", 0)


def test_publish_never_replaces_edition_of_later_batch(store_url):
    editions = Editions(Store(store_url))
    results = [
        editions.publish(DAY, SUMMARIES.empty_table(), make_provenance(last_batch))
        for last_batch in (2, 1, 2, 3)
    ]
    assert results == [True, False, False, True]
    assert editions.read_provenance(DAY).last_batch == 3


@pytest.mark.parametrize("name", ["../summaries", "a/b", ""])
def test_editions_rejects_name_outside_adhoc_directory(tmp_path, name):
    with pytest.raises(InputError):
        Editions(Store(tmp_path), name)


def test_read_downloads_only_requested_columns(store_url, monkeypatch):
    store, rng = Store(store_url), random.Random(0)
    rows = [{"rank": rank, "summary": rng.randbytes(500).hex()} for rank in range(2000)]
    editions = Editions(store)
    editions.publish(DAY, pa.Table.from_pylist(rows, SUMMARIES), make_provenance(1))
    full_table, responses, original_get_object = editions.read(DAY), [], S3Backend._get_object

    def record_response(*args, **kwargs):
        responses.append(original_get_object(*args, **kwargs))
        return responses[-1]

    monkeypatch.setattr(S3Backend, "_get_object", record_response)
    assert editions.read(DAY, ["rank", "date"]) == full_table.select(["date", "rank"])
    assert sum(len(response.data) for response in responses) < 100_000  # the file has 1 MB
    assert editions.read(DAY, ["date"]) == full_table.select(["date"])
    assert editions.read(DAY, ["summary"]) == full_table.select(["date", "summary"])
    [key] = store.blobs.list_keys("summaries")
    data = bytearray(store.blobs.read(key))
    data[len(data) // 2] ^= 1
    store.blobs.write(key, bytes(data))
    with pytest.raises(StoreError, match="damaged"):
        editions.read(DAY, ["summary"])


def test_publish_increments_revision_only_when_rows_change(store_url):
    store = Store(store_url)

    def publish_summary(last_batch, summary, name=None):
        rows = pa.Table.from_pylist([{"summary": summary, "sentences": []}], SUMMARIES)
        Editions(store, name).publish(DAY, rows, make_provenance(last_batch))
        return Editions(store).read_publications().to_pylist()

    [first_publication] = publish_summary(1, "One.")
    assert (
        first_publication["date"],
        first_publication["revision"],
        first_publication["topics"],
    ) == (DAY, 1, 1)
    assert (
        publish_summary(2, "One.") == publish_summary(2, "Trial.", "trial") == [first_publication]
    )
    stale_data = store.blobs.read("editions.parquet")
    [second_publication] = publish_summary(3, "Two.")
    assert (
        second_publication["revision"] == 2
        and second_publication["published_at"] > first_publication["published_at"]
    )
    # Simulate a crash between writing the edition and writing the publications table.
    store.blobs.write("editions.parquet", stale_data)
    store.record_run()
    assert Editions(store).read_publications().to_pylist() == [second_publication]
    store.blobs.delete(store.blobs.list_keys("summaries")[0])
    assert publish_summary(3, "Two.")[0]["revision"] == 3


def test_find_latest_date_tolerates_outdated_publications(store_url):
    store, next_day = Store(store_url), DAY + timedelta(1)
    editions = Editions(store)
    assert editions.find_latest_date() is None
    editions.publish(DAY, SUMMARIES.empty_table(), make_provenance(1))
    outdated_data = store.blobs.read("editions.parquet")
    editions.publish(next_day, SUMMARIES.empty_table(), make_provenance(1))
    current_data = store.blobs.read("editions.parquet")
    store.blobs.write("editions.parquet", outdated_data)
    assert editions.find_latest_date() == next_day
    store.blobs.write("editions.parquet", current_data)
    store.blobs.delete(build_edition_key(next_day))
    assert editions.find_latest_date() == DAY


def test_find_latest_date_prefers_edition_that_is_not_far_in_future(tmp_path):
    editions, future_day = Editions(Store(tmp_path)), date.today() + timedelta(365)
    for day in (future_day, DAY):
        editions.publish(day, SUMMARIES.empty_table(), make_provenance(1))
        assert editions.find_latest_date() == day
    assert editions.list_dates() == [DAY, future_day]


def test_read_provenances_reads_only_footers_modified_since_snapshot(tmp_path, monkeypatch):
    editions, days = Editions(Store(tmp_path)), [DAY + timedelta(offset) for offset in range(9)]
    for day in days:
        editions.publish(day, SUMMARIES.empty_table(), make_provenance(1))
        os.utime(editions.get_url(day), (1000, 1000))
    expected = editions.read_provenances(editions.list_modified_times())
    editions.publish(DAY, SUMMARIES.empty_table(), make_provenance(2))
    expected[DAY] = editions.read_provenance(DAY)
    monkeypatch.setattr(editions, "read_provenance", Mock(wraps=editions.read_provenance))
    assert editions.read_provenances(editions.list_modified_times()) == expected
    editions.read_provenance.assert_called_once_with(DAY)
    (tmp_path / ".snapshots/summaries.json").write_text("damaged")
    assert editions.read_provenances(editions.list_modified_times()) == expected
