"""Read JSON and JSON Lines: top-level records, arrays, API responses and JSON Feeds.

The `json` module decodes each record, and this module locates the next one after a syntax error.
Streaming parsers such as ijson cannot resume after an error, and they reject the NaN values and
unescaped control characters that exports contain.
"""

import json
import re
import reprlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import IO

from nutgraf.sources import limits
from nutgraf.sources.articles import flatten_values
from nutgraf.sources.columns import find_candidate_columns, normalize_column_name
from nutgraf.sources.files import FileContent
from nutgraf.sources.limits import UnreadableFileError
from nutgraf.sources.options import InputOptions
from nutgraf.sources.readers.rows import RawRow
from nutgraf.storage.records import RejectCode

_RECORD_ARRAY_KEYS = (
    "articles",
    "items",
    "data",
    "results",
    "docs",
    "records",
    "posts",
    "entries",
    "news",
)
# Normalized names of a response's result count, at the top level or in an object such as `meta`.
_TOTAL_COUNT_KEY = re.compile(r"total(?:results|articles|count|items|hits)?|(?:num)?found|hits")
_NEXT_LINK_KEYS = ("next_url", "next", "links.next", "next_page_url")
_RECORD_ARRAY_START = re.compile(rf'"(?:{"|".join(_RECORD_ARRAY_KEYS)})"\s*:\s*\[(?=\s*\{{)')
_DOCUMENT_START = re.compile(r"\s*(?:\[\s*\{|\{[ \t]*[\r\n])")
_TOP_LEVEL_SEPARATOR = re.compile(r"(?:[\s,\[\]\ufeff]++|(?://|```).*)*+")
_ELEMENT_SEPARATOR = re.compile(r"[\s,]*+")
_FIRST_KEY = re.compile(r'\{\s{0,99}"[^"]{1,99}"')
_UNTERMINATED_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+\\?\Z', re.DOTALL)
_MAX_SYNTAX_ERRORS = 200  # Recovery from each error scans the whole buffer.
_decoder = json.JSONDecoder(strict=False)  # Accepts unescaped tabs and newlines in strings.


@dataclass
class _Pagination:
    """Pagination state accumulated from the responses read so far."""

    record_count: int = 0
    total_count: int = 0
    next_link: str | None = None

    def add_response(self, response: Mapping[str, object], record_count: int) -> None:
        cells = flatten_values(response, 2)
        self.record_count += record_count
        for name, value in cells.items():
            key = normalize_column_name(name.rpartition(".")[2])
            if _TOTAL_COUNT_KEY.fullmatch(key) and re.fullmatch("[0-9]{1,18}", str(value)):
                self.total_count = max(self.total_count, int(str(value)))
        # Under a key other than JSON Feed's `next_url`, the value may be a cursor.
        links = (
            link
            for name in _NEXT_LINK_KEYS
            if isinstance(link := cells.get(name), str)
            and (name == "next_url" or link.startswith(("http://", "https://", "/", "?")))
        )
        self.next_link = next(links, None)


def read_rows(content: FileContent) -> Iterator[RawRow]:
    """Yield the rows of every page of `content`, then an error row if results are missing."""
    pagination, followed_links, row_offset = _Pagination(), set[str](), 0
    while True:
        last_row_number = 0
        for row in _read_page(content, pagination):
            last_row_number = row.number
            yield row._replace(number=row_offset + row.number) if row_offset else row
        link = pagination.next_link if last_row_number else None
        if link in followed_links:  # The last page links to itself or to an earlier one.
            link = None
        is_at_limit = len(followed_links) + 1 >= limits.MAX_DOWNLOAD_PAGES
        if not link or not content.file.download_link or is_at_limit:
            break
        followed_links.add(link)
        pagination.next_link, row_offset = None, row_offset + last_row_number
        content = FileContent(content.file.download_link(link), content.options)
    if pagination.record_count < pagination.total_count:
        message = (
            f"response has only {pagination.record_count:,} of its stated "
            f"{pagination.total_count:,} results; request the other pages or narrow the query"
        )
    elif link and content.file.download_link:
        message = f"pages after the limit of {limits.MAX_DOWNLOAD_PAGES} were not downloaded"
    elif link:
        message = "response has a next page, which is downloaded only if the source is a URL"
    else:
        return
    yield RawRow(0, error=message, error_code=RejectCode.UNREADABLE_FILE)


def _read_page(content: FileContent, pagination: _Pagination) -> Iterator[RawRow]:
    has_lines_suffix = content.suffix in (".jsonl", ".ndjson")
    is_json_lines = has_lines_suffix and not _DOCUMENT_START.match(content.head_text)
    row_number = 0
    for decoded_value in _decode_lines(content) if is_json_lines else _decode_document(content):
        for row in (
            [decoded_value]
            if decoded_value.error
            else _extract_records(decoded_value.values, content.options, pagination)
        ):
            row_number = decoded_value.number if is_json_lines else row_number + 1
            yield row._replace(number=row_number)


def _decode_lines(content: FileContent) -> Iterator[RawRow]:
    for line_number, line in enumerate(content.iter_lines(), 1):
        if line is None:
            yield RawRow(line_number, error=limits.RECORD_SIZE_MESSAGE)
        # Concatenated files have byte-order marks at the start of interior lines.
        elif (text := line.strip().strip("\ufeff,")) and not text.startswith(("//", "```")):
            try:
                yield RawRow(line_number, _decoder.decode(text))
            except (ValueError, RecursionError) as error:
                yield RawRow(line_number, error=_format_decode_error(error), raw_text=line)


def _decode_document(content: FileContent) -> Iterator[RawRow]:
    """Decode values one at a time, to recover all valid records of a long or malformed array."""
    with content.open_text() as stream:
        buffer, error_count, response_error_count, array_start = _TextBuffer(stream), 0, 0, ""
        # Not None while decoding the record array of an oversized or malformed API response.
        wrap_element: Callable[[Mapping[str, object]], Mapping[str, object]] | None = None
        while character := buffer.skip_pattern(
            _ELEMENT_SEPARATOR if wrap_element else _TOP_LEVEL_SEPARATOR
        ):
            start = buffer.position
            if character == "]":  # The record array ends here; another response may follow.
                next_line = buffer.text.find("\n{", start) + 1
                next_array = buffer.text.find(array_start, start, next_line or None)
                if next_array >= 0:  # The responses are in an array, or on one line.
                    buffer.position = next_array + len(array_start)
                elif next_line:
                    buffer.position, wrap_element = next_line, None
                else:
                    return
                continue
            try:
                value, end = _decoder.raw_decode(buffer.text, start)
                if end - start > limits.MAX_RECORD_CHARACTERS:
                    raise UnreadableFileError(limits.RECORD_SIZE_MESSAGE)
            except (ValueError, RecursionError) as error:
                next_start = buffer.find_next_record()
                search_end = next_start + 1 if next_start else start + 100_000
                array_match = _RECORD_ARRAY_START.search(buffer.text, start, search_end)
                if array_match and not wrap_element and response_error_count < _MAX_SYNTAX_ERRORS:
                    response_error_count += _is_malformed(error, start)
                    buffer.position, array_start = array_match.end(), array_match[0]
                    wrap_element = _create_element_wrapper(buffer.text[start : array_match.end()])
                    continue
                if array_match and wrap_element and array_match[0] == array_start:
                    next_start = array_match.end()  # The record was the last of its response.
                error_count += 1
                end = next_start or len(buffer.text)
                if end - start > limits.MAX_RECORD_CHARACTERS and not _is_malformed(error, start):
                    message = limits.RECORD_SIZE_MESSAGE
                else:
                    message = _format_decode_error(error)
                is_fatal = not next_start or error_count == _MAX_SYNTAX_ERRORS
                if is_fatal:
                    message += "; the remainder of the file is skipped"
                yield RawRow(
                    0, error=message, raw_text=buffer.text[start : min(start + 10_000, end)]
                )
                if is_fatal:
                    return
                buffer.position = next_start
            else:
                buffer.position = end
                yield RawRow(0, wrap_element(value) if wrap_element else value)
        is_array = content.head_text.lstrip().startswith("[")
        is_unclosed = wrap_element or (is_array and buffer.text.rstrip()[-1:] in "[,}")
        if is_unclosed and not content.decompression_error:
            raise UnreadableFileError("file is truncated: the JSON array is not closed")


def _create_element_wrapper(
    response_prefix: str,
) -> Callable[[Mapping[str, object]], Mapping[str, object]]:
    """Return a function that wraps a JSON Feed item in its feed; the feed title is `source`."""
    with suppress(ValueError, RecursionError):
        feed = _decoder.decode(f"{response_prefix}]}}")
        if isinstance(feed, dict) and _is_json_feed(feed):
            return lambda item: {**feed, "items": [item]}
    return lambda element: element


def _is_json_feed(response: Mapping[str, object]) -> bool:
    return "jsonfeed.org" in str(response.get("version"))


class _TextBuffer:
    """A sliding window that extends `MAX_RECORD_CHARACTERS` past `position`, or to end of file."""

    def __init__(self, stream: IO[str]) -> None:
        self._stream, self._is_exhausted = stream, False
        self.text, self.position = "", 0

    def skip_pattern(self, pattern: re.Pattern[str]) -> str:
        """Advance past a match of `pattern`; return the next character, or "" at end of file."""
        while True:
            if match := pattern.match(self.text, self.position):
                self.position = match.end()
            if self._is_exhausted or len(self.text) - self.position > limits.MAX_RECORD_CHARACTERS:
                return self.text[self.position : self.position + 1]
            chunk = self._stream.read(limits.MAX_RECORD_CHARACTERS)
            offset = max(self.position - 100, 0)  # `find_next_record` needs the line's indentation.
            self.text, self.position = self.text[offset:] + chunk, self.position - offset
            self._is_exhausted = not chunk

    def find_next_record(self) -> int:
        """Return the offset of the next object with the same indentation or first key, or 0."""
        line_prefix = self.text[max(self.position - 100, 0) : self.position].rpartition("\n")[2]
        if not line_prefix.strip():
            return self.text.find(f"\n{line_prefix}{{", self.position) + 1
        # Within a line, only the first key distinguishes a record from a nested object.
        if first_key := _FIRST_KEY.match(self.text, self.position):
            sibling_start = re.compile(rf",\s*(?={re.escape(first_key[0])})")
            if match := sibling_start.search(self.text, self.position):
                return match.end()
        return self.text.find("\n{", self.position) + 1


def _is_malformed(error: Exception, record_start: int) -> bool:
    """Return whether `error` was caused by the record itself, not by the end of the buffer."""
    if isinstance(error, json.JSONDecodeError):
        is_within_limit = error.pos - record_start < limits.MAX_RECORD_CHARACTERS
        return is_within_limit and not _UNTERMINATED_STRING.match(error.doc, error.pos)
    return isinstance(error, RecursionError)


def _format_decode_error(error: Exception) -> str:
    if isinstance(error, RecursionError):
        return limits.NESTING_DEPTH_MESSAGE
    return f"record is not valid JSON, or is truncated ({getattr(error, 'msg', error)})"


def _extract_records(
    value: object, options: InputOptions, pagination: _Pagination, max_depth: int = 2
) -> Iterator[RawRow]:
    """Yield the records in a decoded value: a single record, a data frame or an API response."""
    if not isinstance(value, dict):
        yield RawRow(0, error="record is not a JSON object", raw_text=reprlib.repr(value))
        return
    if "content_html" in value or "content_text" in value:
        yield RawRow(0, _convert_feed_item(value), is_feed_item=True)
        return
    candidates = find_candidate_columns(tuple(value), options)
    text_columns = [name for field, name in candidates if field == "text"]
    if text_columns and all(isinstance(column, dict) for column in value.values()):
        # `DataFrame.to_json` writes {column: {index: value}} by default.
        for index in value[text_columns[0]]:
            yield RawRow(0, {name: column.get(index) for name, column in value.items()})
    elif set(text_columns) - {"description"} or not max_depth:  # Feeds also have a `description`.
        yield RawRow(0, value)
    elif (elements := _find_record_array(value)) is not None:
        is_feed = _is_json_feed(value)
        pagination.add_response(value, len(elements))
        for element in elements:
            for row in _extract_records(element, options, pagination, max_depth - 1):
                if is_feed:
                    yield row._replace(values={"source": value.get("title"), **row.values})
                else:
                    yield row
    elif message := _find_api_error(value):
        yield RawRow(0, error=f"record is an API error response: {message}")
    else:
        yield RawRow(0, value)


def _find_record_array(response: Mapping[str, object]) -> list[object] | None:
    for name, value in flatten_values(response, 1).items():
        if name.rpartition(".")[2] not in _RECORD_ARRAY_KEYS or not isinstance(value, list):
            continue
        if not value:
            return None if _find_api_error(response) else []
        if any(isinstance(element, dict) for element in value):
            return value
    return None


def _find_api_error(response: Mapping[str, object]) -> str | None:
    """Return the error message if `response` has an error key or a failure status."""
    cells = {name.lower(): value for name, value in flatten_values(response).items() if value}
    is_error = any(re.match(r"(?:errors?|fault)\b", name) for name in cells) or any(
        name.endswith("status") and str(value).lower().startswith(("error", "fail"))
        for name, value in cells.items()
    )
    details = [str(value) for name, value in cells.items() if not name.endswith("status")]
    return (": ".join(details)[:300] or "no error message") if is_error else None


def _convert_feed_item(item: Mapping[str, object]) -> dict[str, object]:
    from nutgraf.sources.text.markup import PlainText, convert_html_to_text

    text = item.get("content_text") or convert_html_to_text(str(item.get("content_html") or ""))
    metadata = {
        name: value for name, value in item.items() if name not in ("content_text", "content_html")
    }
    text = text or item.get("summary")
    # JSON Feed defines `content_text` and `summary` as plain text, even if they contain tags.
    return {"text": PlainText(text) if isinstance(text, str) else text, **metadata}
