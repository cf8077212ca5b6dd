"""Read Excel workbooks. Each worksheet is a separate table."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from datetime import datetime, time
from itertools import chain, islice, zip_longest
from typing import Any

from openpyxl import load_workbook
from openpyxl.utils.escape import unescape

from nutgraf.sources.columns import TextColumnError
from nutgraf.sources.files import FileContent
from nutgraf.sources.limits import check_compression_ratio
from nutgraf.sources.options import InputOptions
from nutgraf.sources.readers.headers import HEADER_SEARCH_ROWS, build_column_names, score_header
from nutgraf.sources.readers.rows import RawRow
from nutgraf.storage.records import RejectCode

_MAX_EXCEL_ROWS = 1_048_576


def read_rows(content: FileContent) -> Iterator[RawRow]:
    with content.open_seekable_stream() as stream:
        zip_entries = zipfile.ZipFile(stream).infolist()
        check_compression_ratio(stream.seek(0, 2), sum(entry.file_size for entry in zip_entries))
        with warnings.catch_warnings(action="ignore"):  # openpyxl warns about unsupported styles.
            workbook = load_workbook(stream, read_only=True, data_only=True, keep_links=False)
        for sheet in workbook.worksheets:
            suffix = f", sheet {sheet.title}" if len(workbook.worksheets) > 1 else ""
            try:
                for row in _read_sheet(sheet, content.options):
                    yield row._replace(location_suffix=suffix)
            except TextColumnError as error:
                yield RawRow(
                    0,
                    error=str(error),
                    error_code=RejectCode.UNREADABLE_FILE,
                    location_suffix=suffix,
                )


def _read_sheet(sheet: Any, options: InputOptions) -> Iterator[RawRow]:
    sheet.reset_dimensions()  # Some writers record the dimensions incorrectly as A1:A1.
    row_values = (
        list(map(_get_display_value, row)) for row in islice(sheet.iter_rows(), _MAX_EXCEL_ROWS)
    )
    rows = (
        (row_number, values)
        for row_number, values in enumerate(row_values, 1)
        if any(str(value).strip() for value in values)
    )
    head_rows = list(islice(rows, HEADER_SEARCH_ROWS))
    if not head_rows:
        return
    header = max(head_rows, key=lambda row: score_header(list(map(str, row[1])), options))
    names = build_column_names(list(map(str, header[1])), options)
    for row_number, values in chain(head_rows[head_rows.index(header) + 1 :], rows):
        cells = enumerate(zip_longest(names, values), 1)
        yield RawRow(
            row_number, {name or f"column {index}": value for index, (name, value) in cells}
        )


def _get_display_value(cell: Any) -> object:
    """Return the value as Excel displays it: unescaped, zero-padded, or a date without a time."""
    value = cell.value
    if value is None or cell.data_type == "e":
        return ""
    if isinstance(value, str):
        return unescape(value)
    if isinstance(value, datetime) and value.time() == time():
        return value.date()
    if isinstance(value, int) and re.fullmatch("0+", cell.number_format):
        return str(value).zfill(len(cell.number_format))
    return value
