"""The records that ingestion writes to a store: articles and rejects."""

import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, tzinfo
from enum import Enum, auto
from typing import NamedTuple

ColumnMapping = tuple[tuple[str, str], ...]
"""Pairs of an article field and a source column name, in order of preference."""

SURROGATE = re.compile("[\ud800-\udfff]")
_MAX_REJECT_RECORD_CHARACTERS = 10_000


class RejectCode(Enum):
    """The category of a reject. Code branches on this value, never on `Reject.reason`."""

    OPEN_FAILED = auto()  # an environment error: the file is retried even if it is unchanged
    UNREADABLE_FILE = auto()  # the file, or the remainder of it, cannot be parsed
    UNREADABLE_RECORD = auto()  # the reader could not extract the record's values
    INVALID_ARTICLE = auto()  # the extracted values failed validation
    UNDATED = auto()  # the file is retried by a run that supplies a date
    TAKEN_DOWN = auto()


class Reject(NamedTuple):
    file: str
    row: int  # 0 for the whole file or the remainder of it
    reason: str
    record: str
    code: RejectCode  # not a column of the rejects table

    def __str__(self) -> str:
        location = f"{self.file}, row {self.row}" if self.row else self.file
        return f"{location}: {self.reason.rstrip('.')}."


@dataclass(frozen=True, slots=True)
class Article:
    """One version of an article. Attribute names match the store's column names."""

    key: str  # digest of the id, URL or text; unrelated stories may share it
    version: str
    article_id: str
    topic_id: str | None
    title: str | None
    url: str | None
    source: str | None
    published: str | None  # ISO 8601 date, or datetime in the store's time zone
    updated: datetime | None
    text: str
    extra: str | None
    date: date | None  # from `published` if set, otherwise from the file path
    published_time: datetime | None  # `published` or the start of `date`, in UTC
    file: str
    row: int
    row_id: int | None  # stable while the source file is unchanged
    raw_digest: int  # of the source record's values, before column mapping
    is_feed_item: bool
    columns: ColumnMapping  # the candidate source columns of each field
    rank: int = 0  # among versions with equal dates, the highest rank is current
    skipped_reason: str | None = None
    language: str | None = None
    section: str | None = None


def to_utc_time(value: str | date | None, timezone: tzinfo) -> datetime | None:
    """Convert a date, a datetime or its ISO 8601 form. A date means its start in `timezone`."""
    if value is None:
        return None
    timestamp = datetime.fromisoformat(str(value))
    return timestamp.replace(tzinfo=timestamp.tzinfo or timezone).astimezone(UTC)


def build_reject(code: RejectCode, file: str, row: int, reason: str, record: str = "") -> Reject:
    """Return a Reject whose strings are encodable as UTF-8, with `record` truncated."""
    return Reject(
        file=replace_surrogates(file),
        row=row,
        reason=replace_surrogates(reason),
        record=replace_surrogates(record[:_MAX_REJECT_RECORD_CHARACTERS]),
        code=code,
    )


def replace_surrogates(text: str) -> str:
    """Replace lone surrogates, which UTF-8 cannot encode, with U+FFFD. Offsets are preserved."""
    return SURROGATE.sub("\ufffd", text)
