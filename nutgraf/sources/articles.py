"""Convert a source record to an Article: validate its fields and derive its key and date."""

import json
import math
import re
import reprlib
import unicodedata
from collections.abc import Iterator, Mapping
from datetime import UTC, date, datetime, timedelta
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from nutgraf.config import MAX_FUTURE_DAYS, compute_digest
from nutgraf.sources import limits
from nutgraf.sources.columns import find_candidate_columns, map_columns
from nutgraf.sources.options import DEFAULT_INPUT_OPTIONS, InputOptions
from nutgraf.sources.paywalls import validate_article_text
from nutgraf.sources.text.markup import PlainText, convert_field
from nutgraf.sources.timestamps import DayOrderGetter, parse_timestamp
from nutgraf.storage.identity.signatures import compute_short_digest
from nutgraf.storage.records import (
    SURROGATE,
    Article,
    Reject,
    RejectCode,
    build_reject,
    replace_surrogates,
    to_utc_time,
)

_UNDECODED_BYTE = re.compile("[\udc80-\udcff]")
# Null markers of common export tools. Treating one as an id would merge unrelated articles.
_NULL_VALUES = frozenset(
    ("NA", "N/A", "n/a", "#N/A", "NULL", "null", "None", "nan", "NaN", "\\N", "-")
)
_SCIENTIFIC_NOTATION = re.compile(r"\d\.\d+E\+\d+")


class SourceRecord(NamedTuple):
    """The unvalidated values of one row, with its provenance."""

    file: str
    row: int
    values: Mapping[str, object]
    path_date: date | None = None
    row_id: int | None = None  # stable while the file is unchanged
    is_feed_item: bool = False


def parse_article(
    record: SourceRecord,
    timezone: ZoneInfo,
    options: InputOptions = DEFAULT_INPUT_OPTIONS,
    get_day_order: DayOrderGetter = lambda: None,
) -> Article | Reject:
    """Return `record` as an Article, or as a Reject if it fails validation."""
    try:
        if not _exceeds_max_depth(record.values, limits.MAX_NESTING_DEPTH):
            return _build_article(
                record, timezone, options, lambda: options.day_order or get_day_order()
            )
        reason, raw_text = limits.NESTING_DEPTH_MESSAGE, reprlib.repr(record.values)
    except (ValueError, OverflowError) as error:
        reason, raw_text = str(error), json.dumps(record.values, default=str, ensure_ascii=False)
    return build_reject(RejectCode.INVALID_ARTICLE, record.file, record.row, reason, raw_text)


def iter_timestamp_values(values: Mapping[str, object], options: InputOptions) -> Iterator[object]:
    """Yield the values of the columns that map to `published` or `updated`."""
    cells = flatten_values(values)
    for field, name in find_candidate_columns(tuple(cells), options):
        if field in ("published", "updated"):
            yield cells[name]


def flatten_values(values: Mapping[str, object], max_depth: int = 3) -> dict[str, object]:
    """Flatten nested objects into dotted keys such as `source.name`."""
    cells: dict[str, object] = {}
    for name, value in values.items():
        if max_depth and isinstance(value, dict) and value:
            for nested_name, nested_value in flatten_values(value, max_depth - 1).items():
                cells[f"{name}.{nested_name}"] = nested_value
        else:
            cells[name] = value
    return cells


def _build_article(
    record: SourceRecord, timezone: ZoneInfo, options: InputOptions, get_day_order: DayOrderGetter
) -> Article:
    cells = flatten_values(record.values)
    columns = map_columns(tuple(cells), options)
    column_by_field = {
        field: name for field, name in reversed(columns) if not _is_missing(cells[name])
    }
    fields = {field: cells[name] for field, name in column_by_field.items()}
    original_text = _coerce_text("text", fields.get("text", ""), limits.MAX_ARTICLE_CHARACTERS)
    text = _convert_markup(fields.get("text"), original_text)
    validate_article_text(text)
    article_id, topic_id, title, url, source = (
        _normalize_field(field, fields[field]) if field in fields else None
        for field in ("article_id", "topic_id", "title", "url", "source")
    )
    title = title and (_convert_markup(fields["title"], title) or None)
    timestamp = parse_timestamp("published", fields.get("published"), timezone, get_day_order)
    published = timestamp.isoformat() if timestamp else None
    timestamp = parse_timestamp("updated", fields.get("updated"), timezone, get_day_order)
    updated_time = to_utc_time(timestamp, timezone)
    published_time = to_utc_time(published or record.path_date, timezone)
    _validate_not_future("published", published_time)
    _validate_not_future("updated", updated_time)
    used_columns = set(column_by_field.values())
    extra_values = {
        name: value
        for name, value in record.values.items()
        if name not in used_columns and not _is_missing(value)
    }
    extra_json = json.dumps(extra_values, sort_keys=True, default=str) if extra_values else None
    # `key` must not depend on markup conversion, because takedown markers refer to it.
    key = _compute_article_key(source, article_id, url, original_text)
    return Article(
        key=key,
        # `topic_id` is excluded because one version may belong to several topics.
        version=compute_digest(
            key, text, title, url, source, published, str(updated_time), extra_json
        ),
        article_id=article_id or url or key,
        topic_id=topic_id,
        title=title,
        url=url,
        source=source,
        published=published,
        updated=updated_time,
        text=text,
        extra=extra_json,
        date=date.fromisoformat(published[:10]) if published else record.path_date,
        published_time=published_time,
        file=record.file,
        row=record.row,
        row_id=record.row_id,
        raw_digest=compute_short_digest(dict(record.values)),
        is_feed_item=record.is_feed_item,
        columns=columns,
    )


def _convert_markup(value: object, text: str) -> str:
    """Return the visible text of `text`, unless a reader has already extracted `value`."""
    return text if isinstance(value, PlainText) else str(convert_field(text))


def _validate_not_future(field: str, timestamp: datetime | None) -> None:
    """Reject a future `timestamp`, whose edition would remain the latest despite corrections."""
    if timestamp and timestamp > datetime.now(UTC) + timedelta(MAX_FUTURE_DAYS):
        raise ValueError(
            f"{field} {timestamp.date()} is more than {MAX_FUTURE_DAYS} days in the future"
        )


def _compute_article_key(
    source: str | None, article_id: str | None, url: str | None, text: str
) -> str:
    if article_id:
        return compute_digest(source, article_id)
    return compute_digest(url) if url else compute_digest([text])


def _exceeds_max_depth(container: Any, max_depth: int) -> bool:
    children = container.values() if isinstance(container, dict) else container
    return not max_depth or any(
        _exceeds_max_depth(child, max_depth - 1)
        for child in children
        if isinstance(child, dict | list)
    )


def _is_missing(value: object) -> bool:
    is_blank = isinstance(value, str) and (not value or value.isspace() or value in _NULL_VALUES)
    return value is None or is_blank or (isinstance(value, float) and math.isnan(value))


def _normalize_field(field: str, value: object) -> str:
    if isinstance(value, float):
        is_rounded = abs(value) > 2**53
    else:
        is_rounded = _SCIENTIFIC_NOTATION.fullmatch(str(value)) is not None
    if is_rounded and field.endswith("_id"):
        raise ValueError(
            f"{field} {value} has lost precision as a floating-point number; "
            "save the column as text"
        )
    # NFC makes composed and decomposed accents compare equal across files.
    text = _coerce_text(field, value, limits.MAX_FIELD_CHARACTERS)
    return unicodedata.normalize("NFC", text).strip()


def _coerce_text(field: str, value: object, max_characters: int) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)  # pandas converts an integer column with nulls to floats.
    elif isinstance(value, bytes):
        value = value.decode(errors="surrogateescape")
    elif (
        field == "text" and isinstance(value, list) and all(isinstance(item, str) for item in value)
    ):
        value = "\n\n".join(value)
    if isinstance(value, bool | list | dict | tuple):
        raise ValueError(f"{field} has type {type(value).__name__}; expected a string")
    text = str(value)
    if len(text) > max_characters:
        raise ValueError(f"{field} is longer than the limit of {max_characters:,} characters")
    if text.isascii() or not SURROGATE.search(text):
        return text
    if _UNDECODED_BYTE.search(text):
        raise ValueError(
            f"{field} contains bytes that are invalid in the file's encoding.\n"
            "Specify the encoding, for example --encoding cp1252"
        )
    return replace_surrogates(text)
