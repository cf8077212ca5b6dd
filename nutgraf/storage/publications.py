"""The revision number and publication time of each edition.

Both are stored in the edition's footer, so they change atomically with its rows. `editions.parquet`
and `merges/` are copies of the footers for SQL queries. A crash leaves them stale until a rerun.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import TypedDict, cast

import pyarrow as pa

from nutgraf.storage import layout
from nutgraf.storage.backends.base import BlobBackend
from nutgraf.storage.parquet import (
    StoredTable,
    read_footer_metadata,
    serialize_table,
    try_deserialize_table,
)
from nutgraf.storage.schemas import EDITIONS, MERGES


class ProvenanceMetadata(TypedDict):
    """The serialized fields of `editions.Provenance` that are read without parsing all of it."""

    last_batch: int
    merges: Sequence[Sequence[str]]


class PublicationMetadata(TypedDict):
    revision: int
    published_at: str  # ISO 8601
    topics: int


class EditionMetadata(TypedDict):
    provenance: ProvenanceMetadata
    publication: PublicationMetadata


@dataclass(frozen=True)
class _PublicationRow:
    date: date
    revision: int
    published_at: datetime
    topics: int


def fetch_footer_metadata(blobs: BlobBackend, edition_key: str) -> EditionMetadata | None:
    """Download only an edition's footer. Return None if it is missing or unreadable."""
    metadata = read_footer_metadata(lambda size: blobs.read(edition_key, last_bytes=size) or b"")
    return cast("EditionMetadata | None", metadata)


def serialize_edition(
    previous_table: StoredTable | None,
    rows: pa.Table,
    provenance: Mapping[str, object],
    fallback_revision: int = 0,
) -> bytes:
    """Serialize an edition, updating its revision and publication time only if `rows` changed.

    `fallback_revision` is the revision to increment if `previous_table` is None.
    """
    if previous_table and previous_table.table.equals(rows):
        publication = previous_table.footer_metadata["publication"]
    else:
        previous_revision = (
            previous_table.footer_metadata["publication"]["revision"]
            if previous_table
            else fallback_revision
        )
        publication = PublicationMetadata(
            revision=previous_revision + 1,
            published_at=datetime.now(UTC).isoformat(),
            topics=len(rows),
        )
    return serialize_table(rows, {"provenance": provenance, "publication": publication})


def read_publications_table(blobs: BlobBackend) -> pa.Table:
    return _parse_publications(blobs.read(layout.PUBLICATIONS_KEY)).table


def sync_publications(blobs: BlobBackend, day: date | None = None) -> None:
    """Copy the footer of the edition of `day`, or of every edition modified since its last copy."""
    directory = layout.build_edition_directory(day) if day else layout.SUMMARIES_DIRECTORY
    modified_times = blobs.list_modified_times(directory)
    synced_times = (
        {} if day else _parse_publications(blobs.read(layout.PUBLICATIONS_KEY)).footer_metadata
    )
    unsynced_times = {
        key: modified_time
        for key, modified_time in modified_times.items()
        if layout.parse_edition_date(key) and synced_times.get(key) != modified_time
    }

    # Read the footers inside the atomic update, so that the last writer copies current values.
    def update_publications(current_data: bytes | None) -> bytes:
        table, recorded_times = _parse_publications(current_data)
        rows_by_date = {row["date"]: _PublicationRow(**row) for row in table.to_pylist()}
        for key in unsynced_times:
            edition_date = layout.parse_edition_date(key)
            if edition_date and (metadata := fetch_footer_metadata(blobs, key)):
                publication = metadata["publication"]
                rows_by_date[edition_date] = _PublicationRow(
                    date=edition_date,
                    revision=publication["revision"],
                    published_at=datetime.fromisoformat(publication["published_at"]),
                    topics=publication["topics"],
                )
                _write_merges(blobs, edition_date, metadata["provenance"]["merges"])
        rows = [vars(row) for _, row in sorted(rows_by_date.items())]
        updated_table = pa.Table.from_pylist(rows, EDITIONS)
        return serialize_table(updated_table, recorded_times | unsynced_times)

    if unsynced_times:
        blobs.update(layout.PUBLICATIONS_KEY, update_publications)


def _write_merges(blobs: BlobBackend, day: date, merges: Sequence[Sequence[str]]) -> None:
    key = layout.build_merges_key(day)
    if merges:
        blobs.write(key, serialize_table(pa.table(list(zip(*merges, strict=True)), schema=MERGES)))
    else:
        blobs.delete(key)


def _parse_publications(data: bytes | None) -> StoredTable:
    return try_deserialize_table(data) or StoredTable(EDITIONS.empty_table(), {})
