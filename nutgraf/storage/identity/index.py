"""Find the stored version records that a commit depends on, reading only their batches."""

from collections.abc import Callable, Collection, Iterable
from datetime import date
from functools import lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from nutgraf.storage.identity.version_records import VersionRecord, parse_record_table

_DIGEST_COLUMNS = ("id_digest", "url_digest", "raw_digest", "row_id", "place")
_CACHED_BATCH_COUNT = 8
_LATEST_MATCH_COUNT = 32
_NEARBY_DAYS = 7


class RecordIndex:
    """A multimap from the digests of each record to its position in the log of all batches."""

    def __init__(self, read_batch: Callable[[int], pa.Table]) -> None:
        self._read_batch = lru_cache(_CACHED_BATCH_COUNT)(read_batch)
        self._sorted_digests: NDArray[np.int64] = np.empty(0, np.int64)
        self._positions: NDArray[np.int32] = np.empty(0, np.int32)
        self._batch_starts = [0]
        # By position: the digest of the record's key, its `place` and its date.
        self._key_digests: NDArray[np.int64] = np.empty(0, np.int64)
        self._record_ids: NDArray[np.int64] = np.empty(0, np.int64)
        self._dates: NDArray[np.datetime64] = np.empty(0, "datetime64[D]")
        self.min_rank = self.max_rank = 0

    @property
    def batch_count(self) -> int:
        return len(self._batch_starts) - 1

    def add_batches(self, records: pa.Table, row_counts: Iterable[int]) -> None:
        """Index the concatenated `records` of the next batches, which have `row_counts` rows."""
        start = self._batch_starts[-1]
        for row_count in row_counts:
            self._batch_starts.append(self._batch_starts[-1] + row_count)
        columns = {name: records[name].fill_null(-1).to_numpy() for name in _DIGEST_COLUMNS}
        self._record_ids = np.concatenate([self._record_ids, columns["place"]])
        self._dates = np.concatenate([self._dates, records["date"].to_numpy()])
        key_digests = _digest_keys(records["key"].to_numpy())
        self._key_digests = np.concatenate([self._key_digests, key_digests])
        columns["row_id"] = np.where(columns["row_id"] == columns["place"], -1, columns["row_id"])
        digests = np.concatenate([*columns.values(), key_digests])
        order = np.argsort(digests)[np.count_nonzero(digests < 0) :]
        offsets = np.searchsorted(self._sorted_digests, digests[order])
        self._sorted_digests = np.insert(self._sorted_digests, offsets, digests[order])
        self._positions = np.insert(self._positions, offsets, start + order % max(len(records), 1))
        ranks = records["file_modified_ns"].to_numpy()
        self.min_rank = int(ranks.min(initial=self.min_rank))
        self.max_rank = int(ranks.max(initial=self.max_rank))

    def find_records(
        self,
        digests: Collection[int],
        keys: Collection[str],
        dates: Collection[date | None] = (None,),
    ) -> list[VersionRecord]:
        """Return all records of the articles that have any of `digests` or `keys`, in log order.

        A record superseded by a later record with the same `place` is omitted. Every file may
        repeat a digest, such as an id that is a row number. Unless `dates` contains None, a digest
        therefore matches only its latest records and those dated near any of `dates`.
        """
        key_digests = _digest_keys(np.array(list(keys), object))
        positions, recency = self._find_matches(np.fromiter(digests, np.int64))
        if None not in dates:
            offsets = np.arange(-_NEARBY_DAYS, _NEARBY_DAYS + 1)
            nearby_dates = np.array(list(dates), "datetime64[D]")[:, None] + offsets
            is_nearby = np.isin(self._dates[positions], nearby_dates)
            positions = positions[is_nearby | (recency < _LATEST_MATCH_COUNT)]
        positions = np.union1d(positions, self._find_positions(key_digests))
        positions = np.union1d(positions, self._find_positions(self._key_digests[positions]))
        successors = self._find_positions(self._record_ids[positions])
        is_last = ~pd.Index(self._record_ids[successors]).duplicated(keep="last")
        positions = np.intersect1d(positions, successors[is_last])
        batch_numbers = np.searchsorted(self._batch_starts, positions, "right")
        numbers, starts = np.unique(batch_numbers, return_index=True)
        tables = [
            self._read_batch(number).take(batch_positions - self._batch_starts[number - 1])
            for number, batch_positions in zip(
                numbers.tolist(), np.split(positions, starts)[1:], strict=True
            )
        ]
        return parse_record_table(pa.concat_tables(tables)) if tables else []

    def _find_positions(self, digests: NDArray[np.int64]) -> NDArray[np.int32]:
        return np.unique(self._find_matches(digests)[0])

    def _find_matches(
        self, digests: NDArray[np.int64]
    ) -> tuple[NDArray[np.int32], NDArray[np.intp]]:
        """Return the position of each match, and the number of later matches of its digest."""
        digests = np.unique(digests)
        starts = np.searchsorted(self._sorted_digests, digests)
        counts = np.searchsorted(self._sorted_digests, digests, "right") - starts
        recency = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
        match_starts = np.repeat(starts, counts)
        positions = self._positions[match_starts + recency]
        return positions[np.lexsort((-positions, match_starts))], recency


def _digest_keys(keys: NDArray[np.object_]) -> NDArray[np.int64]:
    return (pd.util.hash_array(keys, categorize=False) >> np.uint64(1)).astype(np.int64)
