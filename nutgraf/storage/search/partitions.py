"""The stored search index: one Parquet file of segments for each calendar month.

A file's name contains the last indexed batch number. An update adds the later batches' articles,
writes the result under a new name, and then deletes the old file. Files with the same name are
equivalent, so concurrent updates are safe, and a missing file is rebuilt from the articles.
"""

import calendar
from collections import defaultdict
from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

import pyarrow as pa

from nutgraf.storage import layout
from nutgraf.storage.batches import Batches
from nutgraf.storage.parquet import serialize_table, try_deserialize_table
from nutgraf.storage.search.index import INDEX_FORMAT, IndexedArticle, extend_segments
from nutgraf.storage.store import Store

_INDEX_DIRECTORY = layout.build_search_directory(INDEX_FORMAT)
_INDEXED_COLUMNS = ["version", "title", "text", "skipped_reason"]


class Partition(NamedTuple):
    segments: pa.Table
    is_stored: bool  # false if articles had to be indexed


class IndexPartitions:
    """The partitions that overlap a date range. A month is represented by its first day."""

    def __init__(
        self,
        store: Store,
        batches: Batches,
        first_date: date = date.min,
        last_date: date = date.max,
    ) -> None:
        self._blobs, self._batches = store.blobs, batches
        _, last_day = calendar.monthrange(last_date.year, last_date.month)
        self._files_by_month = defaultdict[date, list[tuple[int, date]]](list)
        for day, batch_number in batches.list_article_files(
            first_date.replace(day=1), last_date.replace(day=last_day)
        ):
            self._files_by_month[day.replace(day=1)].append((batch_number, day))
        self.months = sorted(self._files_by_month)
        self._stored_batches = self._list_stored_batches()

    def list_outdated_months(self) -> list[date]:
        return [
            month
            for month in self.months
            if self._stored_batches.get(month, 0) < self._get_last_batch(month)
        ]

    def read(self, month: date) -> Partition:
        """Return the segments of all articles of `month`, indexing any unindexed articles."""
        segments, stored_batch = self._read_stored_segments(month)
        if segments is not None and stored_batch >= self._get_last_batch(month):
            return Partition(segments, is_stored=True)
        segments = extend_segments(segments, self._iter_articles(month, stored_batch))
        return Partition(segments, is_stored=False)

    def write(self, month: date, segments: pa.Table) -> None:
        """Write the index `segments` of `month`, as returned by `read`."""
        key = layout.build_search_key(_INDEX_DIRECTORY, month, self._get_last_batch(month))
        self._blobs.write(key, serialize_table(segments))

    def delete_superseded_files(self) -> None:
        partitions = {
            key: partition
            for key in self._blobs.list_keys(_INDEX_DIRECTORY)
            if (partition := layout.parse_search_key(key))
        }
        last_batches = dict(sorted(partitions.values()))
        for key, (month, batch_number) in partitions.items():
            if batch_number < last_batches[month]:
                self._blobs.delete(key)

    def _read_stored_segments(self, month: date) -> tuple[pa.Table | None, int]:
        """Return the segments and last batch of the month's file, or (None, 0) if it has none."""
        while batch_number := self._stored_batches.get(month):
            key = layout.build_search_key(_INDEX_DIRECTORY, month, batch_number)
            if stored_table := try_deserialize_table(self._blobs.read(key)):
                return stored_table.table, batch_number
            self._stored_batches = self._list_stored_batches()  # a run may have replaced the file
            if self._stored_batches.get(month) == batch_number:
                break
        return None, 0

    def _iter_articles(self, month: date, after_batch: int) -> Iterator[IndexedArticle]:
        for batch_number, day in self._files_by_month[month]:
            if batch_number > after_batch:
                table = self._batches.read_article_file(day, batch_number).select(_INDEXED_COLUMNS)
                yield from (IndexedArticle(day, **row) for row in table.to_pylist())

    def _get_last_batch(self, month: date) -> int:
        batch_number, _ = max(self._files_by_month[month])
        return batch_number

    def _list_stored_batches(self) -> dict[date, int]:
        """Return the last batch of each month's latest file."""
        keys = self._blobs.list_keys(_INDEX_DIRECTORY)
        return dict(sorted(filter(None, map(layout.parse_search_key, keys))))
