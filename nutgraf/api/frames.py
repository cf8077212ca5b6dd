"""Read articles from the caller's tables, and convert results to pandas."""

import io
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Protocol
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa

from nutgraf.api.arguments import AnyPath
from nutgraf.errors import InputError
from nutgraf.sources.discovery import find_files
from nutgraf.sources.files import SourceFile
from nutgraf.sources.options import InputOptions
from nutgraf.sources.parsing import parse_rows
from nutgraf.sources.readers.rows import RawRow
from nutgraf.storage.records import Article, Reject
from nutgraf.tasks.ingestion.validation import read_files


class ArrowStream(Protocol):
    """An Arrow table, a Polars frame, or another implementer of Arrow's PyCapsule interface."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


ArticleInput = (
    pd.DataFrame | ArrowStream | Iterable[Mapping[str, object]] | AnyPath | Iterable[AnyPath]
)


def read_records(
    articles: ArticleInput, timezone: str, options: InputOptions
) -> Iterator[Article | Reject]:
    def parse_values(
        iter_values: Callable[[], Iterable[Mapping[Any, object]]],
    ) -> Iterator[Article | Reject]:
        def iter_rows() -> Iterator[RawRow]:
            for row_index, values in enumerate(iter_values()):
                yield RawRow(
                    row_index, {str(name): _convert_value(values[name]) for name in values}
                )

        file = SourceFile("The frame", "", None, io.BytesIO)
        return parse_rows(file, iter_rows, ZoneInfo(timezone), options)

    if isinstance(articles, pd.DataFrame):
        rows = articles.astype(object).itertuples
        return parse_values(
            lambda: (
                dict(zip(articles.columns, row, strict=True))
                for row in rows(index=False, name=None)
            )
        )
    if hasattr(articles, "__arrow_c_stream__"):
        try:
            table = pa.table(articles)
        except pa.ArrowException as error:
            raise InputError(
                f"Invalid `articles` of type {type(articles).__name__}: {error}"
            ) from error
        return parse_values(
            lambda: (row for batch in table.to_batches(1000) for row in batch.to_pylist())
        )
    is_collection = isinstance(articles, Iterable) and not isinstance(articles, str | Mapping)
    items: list[Any] = list(articles) if is_collection else [articles]  # type: ignore[arg-type]
    if all(isinstance(item, str | os.PathLike) for item in items):
        return read_files(find_files(items), timezone, options)
    if is_collection and all(isinstance(item, Mapping) for item in items):
        return parse_values(lambda: items)
    type_names = " and ".join(sorted({type(item).__name__ for item in items}))
    raise InputError(
        f"Invalid `articles` of type {'list of ' * is_collection}{type_names}: expected a "
        "pandas or Polars DataFrame, an Arrow table, a list of dicts, a path or a list of paths."
    )


def _convert_value(value: Any) -> object:
    """Convert NumPy values to Python values, and the missing values of pandas to None."""
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return None
    if isinstance(value, np.datetime64):  # `tolist` would return nanoseconds
        return pd.Timestamp(value)
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def convert_to_data_frame(table: pa.Table) -> pd.DataFrame:
    """Convert `table` to pandas, with Python lists instead of NumPy arrays in list columns.

    Vectors, which are large lists, remain NumPy arrays.
    """
    frame: pd.DataFrame = table.to_pandas()
    for field in table.schema:
        if pa.types.is_list(field.type):
            frame[field.name] = pd.Series(table[field.name].to_pylist(), dtype=object)
    return frame
