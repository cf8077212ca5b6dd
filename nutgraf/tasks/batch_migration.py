"""Resolve the version records of format 1 again, by the identity rules of format 2.

The batches are replayed in order, and each is rewritten atomically. A rewritten batch depends only
on the batches before it, so a migration is resumable and concurrent migrations are equivalent.
"""

from dataclasses import replace
from datetime import date, datetime
from typing import TypedDict
from zoneinfo import ZoneInfo

import pandas as pd
import pyarrow as pa

from nutgraf.progress import track_progress
from nutgraf.sources.paywalls import validate_article_text
from nutgraf.sources.text.markup import convert_field
from nutgraf.storage import layout
from nutgraf.storage.backends.base import BlobBackend
from nutgraf.storage.batches import REJECT_DIGESTS_KEY, Batches, compute_reject_digest
from nutgraf.storage.identity.index import RecordIndex
from nutgraf.storage.identity.resolver import Resolver
from nutgraf.storage.identity.signatures import TextKind, build_signature
from nutgraf.storage.identity.version_records import (
    VersionRecord,
    build_record_table,
    compute_version_time,
)
from nutgraf.storage.parquet import serialize_table, try_deserialize_table
from nutgraf.storage.records import to_utc_time
from nutgraf.storage.rows import ArticleRow
from nutgraf.storage.store import Store, read_marker


class _Observation(TypedDict):
    """A version record of format 1, which stored a record for every read of a source row."""

    key: str
    version: str
    topic_id: str | None
    date: date
    updated: datetime | None
    file_modified_ns: int
    row: int
    place: int | None
    stored_in_batch: int


def migrate_batches(store: Store) -> None:
    """Rewrite each batch of format 1. No version is deleted, and no text is changed."""
    batches, blobs = Batches(store), store.blobs
    batch_numbers = range(1, batches.last_batch + 1)
    marker = read_marker(blobs)
    assert marker is not None
    timezone = ZoneInfo(marker["timezone"])
    last_batch_by_member: dict[tuple[str, str | None], int] = {}
    for number in batch_numbers:
        table, footer = batches.read_batch(number)
        if REJECT_DIGESTS_KEY not in footer:
            members = zip(table["version"].to_pylist(), table["topic_id"].to_pylist(), strict=True)
            last_batch_by_member |= dict.fromkeys(members, number)
    index = RecordIndex(lambda number: batches.read_batch(number).table)
    records_by_version: dict[str, VersionRecord] = {}
    for number in track_progress(batch_numbers, "resolving articles"):
        table, footer = batches.read_batch(number)
        if REJECT_DIGESTS_KEY not in footer:
            observations: list[_Observation] = table.select(
                _Observation.__annotations__
            ).to_pylist()
            records_by_version = _load_versions(batches, observations, timezone, records_by_version)
            final_members = {
                member
                for row in observations
                if last_batch_by_member[member := (row["version"], row["topic_id"])] == number
            }
            table = _replay_batch(index, observations, records_by_version, final_members)
            footer[REJECT_DIGESTS_KEY] = _list_reject_digests(blobs, number)
            data = serialize_table(table, footer)
            blobs.write_if(layout.build_batch_key(number), data, _is_format_1)
        index.add_batches(table, [len(table)])


def _is_format_1(data: bytes | None) -> bool:
    stored_table = try_deserialize_table(data)
    return stored_table is not None and REJECT_DIGESTS_KEY not in stored_table.footer_metadata


def _replay_batch(
    index: RecordIndex,
    observations: list[_Observation],
    records_by_version: dict[str, VersionRecord],
    final_members: set[tuple[str, str | None]],
) -> pa.Table:
    """Return the records that ingesting `observations` would append.

    A version's `rank` is the modification time of its first source file. Its `row_id` is from its
    last observation, so that a later parse of that observation's file supersedes the version.
    """
    records = [
        replace(
            records_by_version[row["version"]],
            topic_id=row["topic_id"],
            rank=row["file_modified_ns"],
            row=row["row"],
            row_id=row["place"],
        )
        for row in observations
    ]
    digests = {digest for record in records for digest in record.signature.link_digests}
    digests.update(record.row_id for record in records if record.row_id is not None)
    keys, dates = {record.key for record in records}, {record.date for record in records}
    resolver = Resolver(index.find_records(digests, keys, dates))
    members = {(record.version, record.topic_id) for record in records}
    for record in records:
        previous_parse = resolver.find_previous_parse(record.row_id, excluded_pairs=members)
        known_record = resolver.find_record(record.version, record.topic_id)
        if previous_parse or not known_record:
            resolver.add_record(record, previous_parse=previous_parse)
        elif record.row_id is not None and (record.version, record.topic_id) in final_members:
            resolver.set_row_id(known_record, record.row_id)
    return build_record_table(resolver.finalize_records())


def _load_versions(
    batches: Batches,
    observations: list[_Observation],
    timezone: ZoneInfo,
    loaded_records: dict[str, VersionRecord],
) -> dict[str, VersionRecord]:
    """Return a record for each observed version, reusing the entries of `loaded_records`."""
    missing_rows = {
        row["version"]: row for row in observations if row["version"] not in loaded_records
    }
    locations = pd.DataFrame(
        list(missing_rows.values()), columns=["version", "date", "stored_in_batch"]
    )
    records = loaded_records | {
        article["version"]: _build_record(missing_rows[article["version"]], article, timezone)
        for article in batches.read_articles(locations).to_pylist()
    }
    return {row["version"]: records[row["version"]] for row in observations}


def _build_record(row: _Observation, article: ArticleRow, timezone: ZoneInfo) -> VersionRecord:
    title, text = convert_field(article["title"] or ""), convert_field(article["text"])
    try:
        validate_article_text(text)
    except ValueError:  # Ingestion would reject it, so it must not be the current version.
        title = text = ""
    published = to_utc_time(article["published"], timezone)
    signature = build_signature(
        article["article_id"], article["url"], article["source"], title, text, published
    )
    return VersionRecord(
        key=row["key"],
        version=row["version"],
        topic_id=row["topic_id"],
        date=row["date"],
        has_text=signature.text_kind != TextKind.BLANK,
        updated=compute_version_time(article["updated"], published),
        rank=row["file_modified_ns"],
        row=row["row"],
        place=None,
        stored_in_batch=row["stored_in_batch"],
        row_id=row["place"],
        raw_digest=None,
        signature=signature,
    )


def _list_reject_digests(blobs: BlobBackend, batch_number: int) -> list[int]:
    key = layout.build_batch_key(batch_number, layout.REJECTS_DIRECTORY)
    stored_table = try_deserialize_table(blobs.read(key))
    return (
        [compute_reject_digest(**row) for row in stored_table.table.to_pylist()]
        if stored_table
        else []
    )
