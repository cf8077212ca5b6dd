"""Read CSV and TSV with the `csv` module, recovering from rows with unbalanced quotes.

By default, `csv.reader` consumes the rows after an unclosed quote as part of the malformed row.
"""

import csv
import re
from collections import deque
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from nutgraf.sources import limits
from nutgraf.sources.files import FileContent
from nutgraf.sources.limits import UnreadableFileError
from nutgraf.sources.readers.headers import HEADER_SEARCH_ROWS, build_column_names, score_header
from nutgraf.sources.readers.rows import RawRow

_DELIMITERS = ",;\t|"
_SINGLE_COLUMN_DELIMITER = "\x1f"  # a control character that does not occur in text
_QUOTING_MESSAGE = "row has unbalanced quotes: it is truncated, or a quote in a cell is not doubled"


class _RecordTooLongError(csv.Error):
    """A row exceeds `limits.MAX_RECORD_CHARACTERS`."""


class _Header(NamedTuple):
    line_number: int
    column_names: list[str]
    delimiter: str
    skip_initial_space: bool


class _PushbackLines:
    """An iterator over lines that can replay the lines consumed by a malformed row."""

    def __init__(self, numbered_lines: Iterator[tuple[int, str | None]]) -> None:
        self._numbered_lines = numbered_lines
        self._replay_queue: deque[tuple[int, str | None]] = deque()
        self._last_replayed_line_number = self._row_character_count = 0
        self.row_lines: list[tuple[int, str | None]] = []

    def __iter__(self) -> "_PushbackLines":
        return self

    def __next__(self) -> str:
        line_number, line = (
            self._replay_queue.popleft() if self._replay_queue else next(self._numbered_lines)
        )
        self.row_lines.append((line_number, line))
        self._row_character_count += len(line or "")
        if line is None or self._row_character_count > limits.MAX_RECORD_CHARACTERS:
            raise _RecordTooLongError
        return line

    def start_row(self) -> None:
        self.row_lines, self._row_character_count = [], 0

    def push_back_row(self) -> int:
        """Queue the current row's lines after the first for replay; return its last line number."""
        # Each line is replayed at most once; otherwise many unclosed quotes take quadratic time.
        self._replay_queue.extend(
            (line_number, line)
            for line_number, line in self.row_lines[1:]
            if line_number > self._last_replayed_line_number
        )
        last_line_number = self.row_lines[-1][0]
        self._last_replayed_line_number = max(self._last_replayed_line_number, last_line_number)
        return last_line_number


def read_rows(content: FileContent) -> Iterator[RawRow]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_RECORD_CHARACTERS + 1))
    header = _detect_header(content)
    column_count, delimiter = len(header.column_names), header.delimiter
    numbered_lines = enumerate(content.iter_lines(newline=""), 1)
    lines = _PushbackLines(islice(numbered_lines, header.line_number, None))
    reader = csv.reader(
        lines, strict=True, delimiter=delimiter, skipinitialspace=header.skip_initial_space
    )
    malformed_end_line = 0  # Lines up to this number may be fragments of a rejected row.
    row_number = header.line_number  # as in a spreadsheet, where a cell can span several lines
    while True:
        lines.start_row()
        try:
            cells, error = next(reader), None
        except StopIteration:
            return
        except _RecordTooLongError:
            cells, error = [], limits.RECORD_SIZE_MESSAGE
        except csv.Error:
            cells, error = [], _QUOTING_MESSAGE
        line_number, first_line = lines.row_lines[0][0], lines.row_lines[0][1] or ""
        is_possible_fragment = line_number <= malformed_end_line
        if error and column_count > 1:
            last_line_number = lines.push_back_row()
            if delimiter == "\t" and first_line.count("\t") == column_count - 1:
                # Quotes are literal characters in unquoted TSV.
                cells, error = first_line.rstrip("\r\n").split("\t"), None
            else:
                malformed_end_line = max(malformed_end_line, last_line_number)
                if is_possible_fragment and first_line.count(delimiter) < column_count - 1:
                    continue
        elif not error and not any(map(str.strip, cells)):
            row_number += not is_possible_fragment
            continue
        elif not error and (len(cells) < column_count or any(map(str.strip, cells[column_count:]))):
            if is_possible_fragment:
                continue  # The malformed row that contains this line is already rejected.
            error = f"row has {len(cells)} cells, but the header has {column_count}"
        elif is_possible_fragment and cells[1].startswith(" "):
            continue  # A space after the delimiter indicates prose inside the malformed row.
        row_number += 1
        if error:
            raw_text = "".join(line or "" for _, line in lines.row_lines[:99])
            yield RawRow(row_number, error=error, raw_text=raw_text)
        else:
            yield RawRow(row_number, dict(zip(header.column_names, cells, strict=False)))


def _detect_header(content: FileContent) -> _Header:
    """Return the line and delimiter with the highest header score among the first lines."""
    head_lines = re.split(r"\r\n?|\n", content.head_text, maxsplit=HEADER_SEARCH_ROWS)
    lines = [line[:20_000] for line in head_lines[:HEADER_SEARCH_ROWS]]
    candidates = [
        (
            line_number,
            delimiter,
            next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)),
        )
        for line_number, line in enumerate(lines, 1)
        for delimiter in _DELIMITERS
        if line.strip()
    ]
    if not candidates:
        raise UnreadableFileError(f"file has no header in its first {HEADER_SEARCH_ROWS} lines")
    scores = [score_header(cells, content.options) for _, _, cells in candidates]
    # If no column name is recognized, the error message reports the first multi-column row.
    scores = [
        (field_score, width if field_score else min(width, 2)) for field_score, width in scores
    ]
    line_number, delimiter, cells = candidates[scores.index(max(scores))]
    return _Header(
        line_number=line_number,
        column_names=build_column_names(cells, content.options),
        delimiter=delimiter if len(cells) > 1 else _SINGLE_COLUMN_DELIMITER,
        skip_initial_space=f"{delimiter} " in lines[line_number - 1],
    )
