"""Conversion between dataclass rows and Arrow tables.

Each field of a row class declares its column type as `Annotated[python_type, arrow_type]`.
Unlike `pyarrow.Table.from_pylist`, this never turns a missing or misspelled field into null.
"""

from collections.abc import Sequence
from enum import StrEnum
from functools import cache
from types import NoneType, UnionType
from typing import NamedTuple, TypeVar, Union, cast, get_args, get_origin, get_type_hints

import pyarrow as pa

RowT = TypeVar("RowT")


class _Column(NamedTuple):
    name: str
    arrow_type: pa.DataType
    is_nullable: bool
    enum_type: type[StrEnum] | None


def build_schema(row_type: type) -> pa.Schema:
    """Return the schema of a stage table: `topic_id`, followed by the fields of `row_type`."""
    fields = [(column.name, column.arrow_type) for column in _get_columns(row_type)]
    return pa.schema([("topic_id", pa.string()), *fields])


def build_table(topic_id: str, rows: Sequence[object], row_type: type) -> pa.Table:
    """Convert one topic's `rows` to a table.

    Raises:
        TypeError: A row is not a `row_type`, or has None in a field that is not optional.
    """
    for row in rows:
        if not isinstance(row, row_type):
            raise TypeError(f"Invalid row type {type(row).__name__}: expected {row_type.__name__}.")
    arrays = {"topic_id": pa.repeat(topic_id, len(rows))}
    for column in _get_columns(row_type):
        array = pa.array([getattr(row, column.name) for row in rows], column.arrow_type)
        if array.null_count and not column.is_nullable:
            raise TypeError(f"{row_type.__name__}.{column.name} is None, but is not optional.")
        arrays[column.name] = array
    return pa.table(arrays)


def read_rows(table: pa.Table, row_type: type[RowT]) -> list[RowT]:
    """Convert `table` to `row_type` rows, ignoring other columns.

    Raises:
        KeyError: `table` has no column for a field of `row_type`.
    """
    columns = []
    for column in _get_columns(cast("type", row_type)):
        values = table[column.name].to_pylist()
        if column.enum_type:
            values = [None if value is None else column.enum_type(value) for value in values]
        columns.append(values)
    return list(map(row_type, *columns))


@cache
def _get_columns(row_type: type) -> list[_Column]:
    columns = []
    for name, annotation in get_type_hints(row_type, include_extras=True).items():
        python_type, arrow_type = get_args(annotation)
        is_union = get_origin(python_type) in (Union, UnionType)
        member_types = get_args(python_type) if is_union else (python_type,)
        enum_type = member_types[0] if isinstance(member_types[0], type(StrEnum)) else None
        columns.append(_Column(name, arrow_type, NoneType in member_types, enum_type))
    return columns
