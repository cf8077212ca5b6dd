"""Read the version records and footers of all batches with few requests.

A snapshot is an immutable copy of a range of batches. The ranges are the binary digits of the batch
count, so there are at most log2(n) snapshots, and a batch is copied at most log2(n) times. Batch
files are never deleted, because their creation is the commit. A snapshot is therefore optional:
a crash, a concurrent compaction or a takedown can only cause more batch files to be read.
"""

import json
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.compute as pc

from nutgraf.errors import StoreError
from nutgraf.storage import layout
from nutgraf.storage.parquet import (
    StoredTable,
    deserialize_table,
    serialize_table,
    try_deserialize_table,
    verify_checksum,
)
from nutgraf.storage.schemas import VERSION_RECORDS, widen_table
from nutgraf.storage.takedown.fence import FencedBackend

MIN_SNAPSHOT_BATCHES = 8
_READER_THREAD_COUNT = 8
_RECORD_SCHEMA = pa.schema(field for field in VERSION_RECORDS if not field.name.endswith("_sketch"))
_LOG_SCHEMA = pa.schema(
    [
        ("footer", pa.large_string()),
        ("records", pa.large_list(pa.struct(_RECORD_SCHEMA))),
    ]
)
"""One row for each batch. `footer` is JSON."""


class BatchLog:
    """The batches that were committed before the last call of `refresh`."""

    def __init__(self, blobs: FencedBackend) -> None:
        self._blobs = blobs
        self.last_batch = 0
        self._cached_rows = _LOG_SCHEMA.empty_table()  # from the most recent batches
        self._valid_snapshots: set[range] = set()

    def read_new_batches(self) -> None:
        """Read the batches that were committed since the last call."""
        known_batch = self.last_batch or max(
            (batch_range[-1] for batch_range in self._list_snapshots()), default=0
        )
        # List `known_batch` too, because a restored backup may end before a snapshot does.
        last_batch = self._find_last_batch(max(known_batch - 1, 0)) or self._find_last_batch(0)
        new_rows = self._fetch_rows(range(self.last_batch + 1, last_batch + 1))
        self._cached_rows = pa.concat_tables([self._cached_rows, new_rows])
        self.last_batch += len(new_rows)

    def read_records(self, first_batch: int = 1) -> pa.Table:
        """Return the version records from `first_batch` on, without their sketches."""
        records = pc.list_flatten(self._read_rows(first_batch)["records"])
        return pa.Table.from_arrays(records.flatten(), schema=_RECORD_SCHEMA)

    def count_records(self, first_batch: int) -> list[int]:
        """Return the number of version records of each batch from `first_batch` on."""
        return list(pc.list_value_length(self._read_rows(first_batch)["records"]).to_pylist())

    def read_footers(self, first_batch: int) -> list[str]:
        """Return the footer of each batch from `first_batch` on, as JSON without its `moves`."""
        return list(self._read_rows(first_batch)["footer"].to_pylist())

    def clear_cache(self) -> None:
        self._cached_rows = _LOG_SCHEMA.empty_table()

    def compact_snapshots(self) -> None:
        """Write the missing snapshots, and then delete the superseded snapshots."""
        ranges = _list_snapshot_ranges(self.last_batch)
        if not ranges:
            return
        stored_ranges = self._list_snapshots()
        for batch_range in ranges:
            if batch_range not in self._valid_snapshots or batch_range not in stored_ranges:
                rows = self._read_rows(batch_range[0])[: len(batch_range)].combine_chunks()
                footer = self._build_snapshot_footer(batch_range)
                key = layout.build_batch_snapshot_key(batch_range)
                self._blobs.write(key, serialize_table(rows, footer))
                self._valid_snapshots.add(batch_range)
        for batch_range in stored_ranges:
            # A snapshot that ends later belongs to a concurrent run.
            if batch_range not in ranges and batch_range[-1] <= ranges[-1][-1]:
                self._blobs.delete(layout.build_batch_snapshot_key(batch_range))

    def _read_rows(self, first_batch: int) -> pa.Table:
        first_cached_batch = self.last_batch + 1 - len(self._cached_rows)
        if first_batch < first_cached_batch:
            rows = self._fetch_rows(range(first_batch, first_cached_batch))
            self._cached_rows = pa.concat_tables([rows, self._cached_rows])
        return self._cached_rows[max(first_batch - first_cached_batch, 0) :]

    def _fetch_rows(self, batch_numbers: range) -> pa.Table:
        tables = [_LOG_SCHEMA.empty_table()]
        invalid_ranges = set[range]()
        ranges = self._list_snapshots() if len(batch_numbers) >= MIN_SNAPSHOT_BATCHES else []
        while batch_numbers:
            usable_ranges = [
                batch_range for batch_range in ranges if batch_range not in invalid_ranges
            ]
            batch_range = max(
                (batch_range for batch_range in usable_ranges if batch_numbers[0] in batch_range),
                key=len,
                default=None,
            )
            if batch_range is None:
                starts = [
                    batch_range[0]
                    for batch_range in usable_ranges
                    if batch_range[0] in batch_numbers
                ]
                stop = min(starts, default=batch_numbers.stop)
                rows = self._fetch_batch_files(range(batch_numbers[0], stop))
            elif (snapshot := self._fetch_snapshot(batch_range)) is not None:
                rows = snapshot[batch_numbers[0] - batch_range[0] :][: len(batch_numbers)]
            else:  # a concurrent compaction may have merged the snapshot into a larger range
                invalid_ranges.add(batch_range)
                ranges = self._list_snapshots()
                continue
            tables.append(rows)
            batch_numbers = batch_numbers[len(rows) :]
        # Callers store row indices, which a takedown invalidates.
        self._blobs.check_takedowns()
        return pa.concat_tables(tables)

    def _fetch_snapshot(self, batch_range: range) -> pa.Table | None:
        """Return None if the snapshot is missing, corrupt, or a copy of other batch files."""
        key = layout.build_batch_snapshot_key(batch_range)
        stored_table = try_deserialize_table(self._blobs.read(key))
        if (
            stored_table is None
            or stored_table.table.schema != _LOG_SCHEMA
            or stored_table.footer_metadata != self._build_snapshot_footer(batch_range)
        ):
            return None
        self._valid_snapshots.add(batch_range)
        return stored_table.table

    def _build_snapshot_footer(self, batch_range: range) -> dict[str, object]:
        last_batch_data = self._blobs.read(layout.build_batch_key(batch_range[-1]))
        return {
            "last_batch_checksum": verify_checksum(last_batch_data or b""),
            "takedown_count": self._blobs.completed_takedown_count,
        }

    def _fetch_batch_files(self, batch_numbers: range) -> pa.Table:
        def fetch_row(batch_number: int) -> pa.Table:
            table, footer = read_committed_table(self._blobs, layout.build_batch_key(batch_number))
            del footer["moves"]
            records = widen_table(table, _RECORD_SCHEMA).to_struct_array().combine_chunks()
            record_lists = pa.LargeListArray.from_arrays([0, len(records)], records)
            return pa.table([[json.dumps(footer)], record_lists], schema=_LOG_SCHEMA)

        with ThreadPoolExecutor(_READER_THREAD_COUNT) as executor:
            return pa.concat_tables(executor.map(fetch_row, batch_numbers)).combine_chunks()

    def _find_last_batch(self, after_batch: int) -> int:
        keys = self._blobs.list_keys(layout.BATCHES_DIRECTORY, layout.build_batch_key(after_batch))
        return max((layout.parse_batch_number(key) or 0 for key in keys), default=0)

    def _list_snapshots(self) -> list[range]:
        keys = self._blobs.list_keys(layout.SNAPSHOTS_DIRECTORY)
        return list(filter(None, map(layout.parse_batch_range, keys)))


def read_committed_table(blobs: FencedBackend, key: str) -> StoredTable:
    """Read a batch file, or a file that a batch references."""
    if (data := blobs.read(key)) is None:
        raise StoreError(f"{blobs.url}/{key} is missing. Restore it from a backup.")
    return deserialize_table(data, f"{blobs.url}/{key}")


def list_snapshot_versions(snapshot: pa.Table) -> list[list[str]]:
    """Return the `version` column of each batch in `snapshot`."""
    return [records.values.field("version").to_pylist() for records in snapshot["records"]]


def _list_snapshot_ranges(batch_count: int) -> list[range]:
    ranges, start = [], 1
    while (remaining_count := batch_count - start + 1) >= MIN_SNAPSHOT_BATCHES:
        size = 1 << (remaining_count.bit_length() - 1)
        ranges.append(range(start, start + size))
        start += size
    return ranges
