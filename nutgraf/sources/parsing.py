"""Parse a source file into articles and rejects. Malformed input never raises an exception."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache
from typing import Any
from zoneinfo import ZoneInfo

from nutgraf.config import compute_digest
from nutgraf.errors import NutgrafError
from nutgraf.sources import limits
from nutgraf.sources.articles import SourceRecord, iter_timestamp_values, parse_article
from nutgraf.sources.columns import TextColumnError
from nutgraf.sources.excerpts import drop_api_excerpts
from nutgraf.sources.files import FileAccessError, FileContent, SourceFile
from nutgraf.sources.limits import UnreadableFileError
from nutgraf.sources.options import DEFAULT_INPUT_OPTIONS, InputOptions
from nutgraf.sources.readers.archives import ARCHIVE_SUFFIXES, iter_archive_files
from nutgraf.sources.readers.registry import get_reader
from nutgraf.sources.readers.rows import RawRow
from nutgraf.sources.timestamps import find_date_in_path, infer_day_order
from nutgraf.storage.records import Article, Reject, RejectCode, build_reject


def read_file(
    file: SourceFile, timezone: ZoneInfo, options: InputOptions = DEFAULT_INPUT_OPTIONS
) -> Iterator[Article | Reject]:
    """Yield the records of `file`, or of each of its members if it is an archive."""
    content = FileContent(file, options)
    try:
        if file.download:
            yield from read_file(replace(file.download(), day=file.day), timezone, options)
        elif content.suffix in ARCHIVE_SUFFIXES:
            for member in iter_archive_files(content):
                member = replace(member, location=_redact_value(file, member.location))
                yield from read_file(member, timezone, options)
        else:
            yield from parse_rows(
                file, lambda: _read_raw_rows(FileContent(file, options)), timezone, options
            )
    except FileAccessError as error:
        yield build_reject(RejectCode.OPEN_FAILED, file.location, 0, str(error))
    except NutgrafError:
        raise
    except Exception as error:
        code, reason = _classify_error(content, error)
        yield build_reject(code, file.location, 0, _redact_value(file, reason))
    else:
        if content.decompression_error:
            yield build_reject(
                RejectCode.UNREADABLE_FILE, file.location, 0, content.decompression_error
            )


def parse_rows(
    file: SourceFile,
    read_rows: Callable[[], Iterable[RawRow]],
    timezone: ZoneInfo,
    options: InputOptions,
) -> Iterator[Article | Reject]:
    """Convert rows to records. `read_rows` is called again if a date's day order is ambiguous."""

    @cache
    def get_day_order() -> str | None:
        return infer_day_order(
            value for row in read_rows() for value in iter_timestamp_values(row.values, options)
        )

    path_date = file.day or find_date_in_path(file.location)
    first_row_id = int(compute_digest(file.location, file.revision)[:15], 16)
    consecutive_reject_count = 0
    for index, row in enumerate(read_rows()):
        if file.redact:  # Redact after parsing, when values are decompressed and decoded.
            row = RawRow._make(_redact_value(file, value) for value in row)
        location = f"{file.location}{row.location_suffix}"
        result: Article | Reject
        if row.error:
            result = build_reject(row.error_code, location, row.number, row.error, row.raw_text)
        else:
            row_id = first_row_id + index if file.revision else None
            values = drop_api_excerpts(row.values, options)
            record = SourceRecord(location, row.number, values, path_date, row_id, row.is_feed_item)
            result = parse_article(record, timezone, options, get_day_order)
        yield result
        consecutive_reject_count = consecutive_reject_count + 1 if isinstance(result, Reject) else 0
        if consecutive_reject_count == limits.MAX_CONSECUTIVE_REJECTS:
            reason = (
                "remainder of the file skipped after "
                f"{consecutive_reject_count:,} consecutive rejects"
            )
            yield build_reject(RejectCode.UNREADABLE_FILE, location, 0, reason)
            return


def _redact_value(file: SourceFile, value: Any, max_depth: int = limits.MAX_NESTING_DEPTH) -> Any:
    """Apply `file.redact` to the strings in `value`. A record deeper than the limit is rejected."""
    if not file.redact or max_depth < 0:
        return value
    if isinstance(value, str):
        return type(value)(file.redact(value))  # A subclass of str may mark converted text.
    if isinstance(value, bytes):
        return file.redact(value.decode(errors="surrogateescape")).encode(errors="surrogateescape")
    if isinstance(value, dict):
        return dict(_redact_value(file, item, max_depth) for item in value.items())
    if isinstance(value, list | tuple):
        return type(value)(_redact_value(file, item, max_depth - 1) for item in value)
    return value


def _read_raw_rows(content: FileContent) -> Iterator[RawRow]:
    """Yield the rows of `content`, followed by an error row if reading ended prematurely."""
    try:
        yield from get_reader(content)(content)
    except NutgrafError:
        raise
    except Exception as error:  # Parser libraries raise arbitrary exception types on corrupt input.
        code, reason = _classify_error(content, error)
        yield RawRow(0, error=reason, error_code=code)
    else:
        if content.decompression_error:
            yield RawRow(
                0, error=content.decompression_error, error_code=RejectCode.UNREADABLE_FILE
            )


def _classify_error(content: FileContent, error: Exception) -> tuple[RejectCode, str]:
    """Return the reject code and reason for an exception raised while reading `content`."""
    if content.decompression_error:  # This is the root cause of the parser's exception.
        return RejectCode.UNREADABLE_FILE, content.decompression_error
    if isinstance(error, UnreadableFileError | TextColumnError):
        return RejectCode.UNREADABLE_FILE, str(error)
    if isinstance(error, ImportError | MemoryError):
        return RejectCode.OPEN_FAILED, f"file cannot be opened: {error!r}"
    if isinstance(error, OSError) and error.errno:
        return RejectCode.OPEN_FAILED, f"file cannot be opened: {error.strerror}"
    return (
        RejectCode.UNREADABLE_FILE,
        f"file is corrupt, truncated, or not in the format of its suffix ({str(error)[:200]})",
    )
