from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import date
from itertools import permutations
from zoneinfo import ZoneInfo

import pytest

from nutgraf.errors import StoreError
from nutgraf.sources.articles import SourceRecord, parse_article
from nutgraf.storage.batches import Batches
from nutgraf.storage.parquet import deserialize_table
from nutgraf.storage.store import Store

DAY = date(2020, 1, 15)


def make_article(text, rank=0, row=1, **values):
    values = {"article_id": "a", "topic_id": "t", "title": "Storm", "text": text, **values}
    return replace(parse_article(SourceRecord("file", row, values), ZoneInfo("UTC")), rank=rank)


def commit_articles(store_url, *articles, default_date=DAY):
    return Batches(Store(store_url)).commit(articles, [], {}, default_date).version_count


def read_current_texts(store_url):
    """Return a sorted (topic_id, text) pair for each current version record."""
    batches = Batches(Store(store_url))
    records = batches.select_window(date.max, 10**7)
    texts = {row["version"]: row["text"] for row in batches.read_articles(records).to_pylist()}
    return sorted(zip(records["topic_id"], records["version"].map(texts), strict=True))


def read_stored_texts(store_url):
    blobs = Store(store_url).blobs
    tables = (deserialize_table(blobs.read(key), key).table for key in blobs.list_keys("articles"))
    return sorted(text for table in tables for text in table["text"].to_pylist())


def test_commit_stores_version_once_across_topics(store_url):
    assert commit_articles(store_url, make_article("x"), make_article("x", topic_id="u")) == 1
    assert commit_articles(store_url, make_article("x", rank=5)) == 0
    assert read_stored_texts(store_url) == ["x"]
    assert read_current_texts(store_url) == [("t", "x"), ("u", "x")]


@pytest.mark.parametrize(
    "versions",
    [
        [make_article("old", 1), make_article("first", 0), make_article("new", 2)],
        [
            make_article("old", 9, updated="2020-01-01"),
            make_article("new", 1, updated="2020-01-02T00:00"),
        ],
        [
            make_article("old", 9, updated="2020-01-02", published="2020-01-01T09:00"),
            make_article("new", 1, updated="2020-01-02", published="2020-01-01T10:00"),
        ],
        [make_article("old", 1, row=1), make_article("new", 1, row=2)],
        [make_article("new", 1), make_article("", 2)],
    ],
    ids=["rank", "updated", "published", "appended", "failed download"],
)
def test_select_window_is_independent_of_commit_order(tmp_path, versions):
    for index, permutation in enumerate(permutations(versions)):
        for version in permutation:
            commit_articles(tmp_path / str(index), version)
        assert read_current_texts(tmp_path / str(index)) == [("t", "new")]


def test_commit_keeps_same_id_from_two_sources(store_url):
    commit_articles(store_url, make_article("x", source="AP"), make_article("y", source="AFP"))
    assert read_current_texts(store_url) == [("t", "x"), ("t", "y")]


def test_commit_keeps_same_id_in_two_topics(store_url):
    commit_articles(store_url, make_article("x", row=1), make_article("y", row=2, topic_id="u"))
    assert read_current_texts(store_url) == [("t", "x"), ("u", "y")]


def test_commit_keeps_first_date_of_undated_article(store_url):
    commit_articles(store_url, make_article("x"))
    commit_articles(store_url, make_article("corrected", 1), default_date=date(2021, 1, 1))
    assert Batches(Store(store_url)).list_dates() == [DAY]


def test_commit_stores_each_article_once_under_concurrency(store_url):
    def commit_shared_and_unique(index):
        unique_article = make_article(str(index), article_id=str(index))
        return commit_articles(store_url, make_article("all"), unique_article)

    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(commit_shared_and_unique, range(4))) == 5
    assert read_stored_texts(store_url) == ["0", "1", "2", "3", "all"]
    assert Store(store_url).blobs.list_keys("pending") == []


@pytest.mark.parametrize("allowed_write_count", range(5))
def test_commit_recovers_from_interrupted_commit(store_url, allowed_write_count):
    articles = [make_article("x"), make_article("y", article_id="b", published="2020-01-16")]
    store, remaining_writes = Store(store_url), iter(range(allowed_write_count))

    class CrashingBackend:
        def __getattr__(self, name, blobs=store.blobs):
            if name.startswith("write") and next(remaining_writes, None) is None:
                raise KeyboardInterrupt
            return getattr(blobs, name)

    store.blobs = CrashingBackend()
    with pytest.raises(KeyboardInterrupt):
        Batches(store).commit(articles, [], {}, DAY)
    commit_articles(store_url, *articles)
    assert read_stored_texts(store_url) == ["x", "y"]


def test_batches_reports_missing_batch(store_url):
    commit_articles(store_url, make_article("x"))
    commit_articles(store_url, make_article("y", 1))
    Store(store_url).blobs.delete("batches/batch-00000001.parquet")
    with pytest.raises(StoreError, match=r"batch-00000001\.parquet is missing"):
        Batches(Store(store_url))


def test_select_window_keeps_topics_of_correction_without_topic(tmp_path):
    commit_articles(tmp_path, make_article("x", 1), make_article("x", 1, topic_id="u"))
    commit_articles(tmp_path, make_article("corrected", 2, topic_id=None))
    assert read_current_texts(tmp_path) == [("t", "corrected"), ("u", "corrected")]
