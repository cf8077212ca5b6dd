"""Cache of stage results in the store, addressed by key and verified by checksum on every read."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import date
from typing import Any

import pyarrow as pa

from nutgraf.config import Settings, compute_digest
from nutgraf.errors import StoreError
from nutgraf.storage.backends.base import BlobBackend
from nutgraf.storage.layout import build_intermediate_key
from nutgraf.storage.leases import hold_run_lease
from nutgraf.storage.parquet import (
    deserialize_table,
    read_footer_metadata,
    serialize_table,
    verify_checksum,
)
from nutgraf.tasks.stage import EDITION_DATE, Pass, Stage, StageResult, TopicKey

_FORMAT_VERSION = 5
"""Increment when a cached table's columns or footer change.

Older files then become cache misses. Unlike a stage's version, it marks no edition as outdated.
"""


@dataclass(frozen=True)
class CacheReference:
    """A pointer to a cached result, which is cheap to pass between tasks and processes."""

    path: str
    digest: str  # of the file's content
    cached: bool  # True for a cache hit
    lineage: tuple[str, ...] = ()  # for a shard's drafts, the path of each stage's result


class Cache:
    def __init__(self, blobs: BlobBackend) -> None:
        self.blobs = blobs
        self.url = blobs.url

    def hold_lease(self) -> AbstractContextManager[None]:
        """Prevent `gc`, in any process, from deleting cached results until the block exits."""
        return hold_run_lease(self.blobs)

    @staticmethod
    def compute_key(
        stage: Stage[Any], settings: Settings, inputs: Mapping[str, CacheReference]
    ) -> str:
        input_digests = {name: reference.digest for name, reference in inputs.items()}
        return stage.compute_key(settings, input_digests)

    def get_or_compute(
        self, name: str, key: str, compute: Callable[[], StageResult]
    ) -> CacheReference:
        """Return a reference to the cached result. On a miss, cache the result of `compute`."""
        return self.find_reference(name, key) or self.write_result(name, key, compute())

    def run_stage(
        self, stage: Stage[Any], settings: Settings, inputs: Mapping[str, CacheReference]
    ) -> CacheReference:
        def compute_result() -> StageResult:
            results = {name: self.read_result(reference) for name, reference in inputs.items()}
            return stage.run_topics(settings, results)

        key = self.compute_key(stage, settings, inputs)
        return self.get_or_compute(stage.name, key, compute_result)

    def find_reference(
        self, name: str, key: str, *, allow_failures: bool = False
    ) -> CacheReference | None:
        """Return a reference to the cached result, or None if it is missing or corrupt.

        A result with a failed topic or a deleted `lineage` file is a cache miss, so that it is
        recomputed. Pass `allow_failures` for a result that another process computed for this run.
        """
        path = _build_path(name, key)
        data = self.blobs.read(path) or b""
        digest = verify_checksum(data)
        if digest is None:
            return None
        if allow_failures:
            return CacheReference(path, digest, cached=False)
        footer_metadata = read_footer_metadata(lambda size: data[-size:])
        if footer_metadata is None or footer_metadata["failures"]:
            return None
        lineage = tuple(footer_metadata["lineage"])
        if not all(map(self.blobs.has_key, lineage)):
            return None
        return CacheReference(path, digest, cached=True, lineage=lineage)

    def write_result(
        self, name: str, key: str, result: StageResult, lineage: Sequence[str] = ()
    ) -> CacheReference:
        failures = [
            [edition_date and edition_date.isoformat(), topic_id, message]
            for (edition_date, topic_id), message in sorted(result.failures.items())
        ]
        footer_metadata = {
            "failures": failures,
            "has_edition_date": EDITION_DATE in result.table.column_names,
            "lineage": lineage,
            "pass": result.pass_name,
        }
        path = _build_path(name, key)
        data = serialize_table(_add_key_columns(result), footer_metadata)
        self.blobs.write(path, data)
        return CacheReference(path, verify_checksum(data) or "", False, tuple(lineage))

    def read_result(self, reference: CacheReference) -> StageResult:
        data, url = self.blobs.read(reference.path), f"{self.url}/{reference.path}"
        if data is None or verify_checksum(data) != reference.digest:
            self.blobs.check_takedowns()
            raise StoreError(f"{url} changed while this run used it. Run the command again.")
        table, footer_metadata = deserialize_table(data, url)
        failures = {
            TopicKey(date.fromisoformat(iso_date) if iso_date else None, topic_id): message
            for iso_date, topic_id, message in footer_metadata["failures"]
        }
        if "pass" in table.column_names:
            dates, table = table["date"], table.drop_columns(["date", "pass"])
            if footer_metadata["has_edition_date"]:
                table = table.append_column(EDITION_DATE, dates)
        return StageResult(
            table, failures, footer_metadata["pass"] and Pass(footer_metadata["pass"])
        )


def _add_key_columns(result: StageResult) -> pa.Table:
    """Return the stored form of a stage's table, which starts with `date`, `topic_id`, `pass`.

    In memory, and in the stored input articles, `date` is an article's date instead.
    """
    table = result.table
    if result.pass_name is None or "date" in table.column_names:
        return table
    dates = pa.nulls(len(table), pa.date32())
    if EDITION_DATE in table.column_names:
        dates, table = table[EDITION_DATE], table.drop_columns(EDITION_DATE)
    pass_names = pa.repeat(result.pass_name.value, len(table))
    return table.add_column(0, "date", dates).add_column(2, "pass", pass_names)


def _build_path(name: str, key: str) -> str:
    return build_intermediate_key(name, compute_digest(_FORMAT_VERSION, key))
