"""The rows of `batches/`, as objects."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from datetime import UTC, date, datetime
from typing import Self

import pyarrow as pa

from nutgraf.storage.identity.signatures import Signature, TextKind, build_signature
from nutgraf.storage.records import Article
from nutgraf.storage.schemas import VERSION_RECORDS
from nutgraf.storage.versions import build_table_from_attributes

_EARLIEST_TIME = datetime.min.replace(tzinfo=UTC)
_RANK_COLUMN = "file_modified_ns"  # users' queries of format 1 sort by this name


@dataclass(eq=False, slots=True)
class VersionRecord:
    """One version of an article in one topic. `storage/schemas.py` describes the fields."""

    key: str
    version: str
    topic_id: str | None
    date: date | None
    has_text: bool
    updated: datetime | None
    rank: int
    row: int
    place: int | None  # None until the record is added to a resolver
    stored_in_batch: int
    row_id: int | None
    raw_digest: int | None  # None if the record was migrated from format 1
    signature: Signature

    @classmethod
    def from_article(cls, article: Article, batch_number: int) -> Self:
        signature = build_article_signature(article)
        return cls(
            key=article.key,
            version=article.version,
            topic_id=article.topic_id,
            date=article.date,
            has_text=signature.text_kind != TextKind.BLANK,
            updated=compute_version_time(article.updated, article.published_time),
            rank=article.rank,
            row=article.row,
            place=None,
            stored_in_batch=batch_number,
            row_id=article.row_id,
            raw_digest=article.raw_digest,
            signature=signature,
        )

    @property
    def dates(self) -> tuple[datetime, datetime]:
        return self.updated or _EARLIEST_TIME, self.signature.published or _EARLIEST_TIME

    @property
    def precedence(self) -> tuple[bool, tuple[datetime, datetime], int, int]:
        return self.has_text, self.dates, self.rank, self.row


def compute_version_time(updated: datetime | None, published: datetime | None) -> datetime | None:
    """Return the later time, because an `updated` without a time of day precedes `published`."""
    return max(filter(None, (updated, published)), default=None)


def build_article_signature(article: Article) -> Signature:
    # A feed's title can change, so it does not limit the scope of the feed's ids.
    source = None if article.is_feed_item else article.source
    return build_signature(
        article.article_id, article.url, source, article.title, article.text, article.published_time
    )


def build_record_table(records: Sequence[VersionRecord]) -> pa.Table:
    columns = {
        name: [record.signature[index] for record in records]
        for index, name in enumerate(Signature._fields)
    }
    columns[_RANK_COLUMN] = [record.rank for record in records]
    return build_table_from_attributes(records, VERSION_RECORDS, **columns)


def parse_record_table(table: pa.Table) -> list[VersionRecord]:
    table = table.rename_columns({_RANK_COLUMN: "rank"})
    signatures = map(Signature, *(table[name].to_pylist() for name in Signature._fields))
    columns = [table[field.name].to_pylist() for field in fields(VersionRecord)[:-1]]
    return list(map(VersionRecord, *columns, signatures))
