"""Read a store's summaries, articles and source sentences. Nothing is written."""

from collections.abc import Iterable, Sequence
from datetime import date as Date
from typing import Literal, NamedTuple, Self

import pandas as pd
import pyarrow as pa

from nutgraf.api.arguments import AnyPath, parse_date
from nutgraf.api.frames import convert_to_data_frame
from nutgraf.errors import InputError
from nutgraf.storage.batches import Batches
from nutgraf.storage.editions import Editions, add_date_column
from nutgraf.storage.schemas import ARTICLES, SUMMARIES
from nutgraf.storage.store import Store
from nutgraf.tasks.cache import Cache
from nutgraf.tasks.editions.sentences import SOURCE_SENTENCES, read_source_sentences
from nutgraf.tasks.stage import Pass


class _DateRange(NamedTuple):
    first_day: Date
    last_day: Date
    is_single_date: bool

    @classmethod
    def from_arguments(
        cls, date: Date | str | None, start: Date | str | None, end: Date | str | None
    ) -> Self:
        if date and (start or end):
            raise InputError(
                f"Invalid date={date}, start={start}, end={end}: "
                "pass either `date`, or `start` and `end`."
            )
        first_day, last_day = parse_date(date or start), parse_date(date or end)
        return cls(first_day or Date.min, last_day or Date.max, bool(date))

    def list_edition_dates(self, editions: Editions) -> list[Date]:
        """List the edition dates in range. A single date is unchecked, so `read` can raise."""
        if self.is_single_date:
            return [self.first_day]
        return [day for day in editions.list_dates(self.first_day) if day <= self.last_day]


def read_summaries(
    store: AnyPath,
    date: Date | str | None = None,
    *,
    start: Date | str | None = None,
    end: Date | str | None = None,
    columns: Sequence[str] | None = None,
    name: str | None = None,
) -> pd.DataFrame:
    """Return a store's summaries, by date and rank, reading only the requested data.

    Args:
        store: A directory or an s3:// prefix.
        date: The date of one existing edition. By default, all editions from `start` to `end`.
        start: The first date to read.
        end: The last date to read.
        columns: The columns to return, in this order. By default, `date` and all the others.
        name: The name of an ad-hoc result to read instead of the editions.

    Raises:
        nutgraf.errors.NutgrafError: The store, a date or a column does not exist.
    """
    date_range = _DateRange.from_arguments(date, start, end)
    empty_table = _select_columns(
        "Summaries", add_date_column(SUMMARIES.empty_table(), None), columns
    )
    editions = Editions(Store.open_existing(store), name)
    column_names = None if columns is None else empty_table.column_names
    tables = (editions.read(day, column_names) for day in date_range.list_edition_dates(editions))
    return _concatenate_tables(empty_table, tables)


def read_sentences(
    store: AnyPath,
    date: Date | str | None = None,
    *,
    start: Date | str | None = None,
    end: Date | str | None = None,
    columns: Sequence[str] | None = None,
    name: str | None = None,
    pass_name: Literal["summary", "whats_new"] = "summary",
) -> pd.DataFrame:
    """Return the source sentences of published editions, by date, rank and `sentence_id`.

    Each row has the sentence's `text`, `span`, `ranks`, `cluster` and `vector`, and whether it was
    `selected`. `pass_name` chooses between the computation of `summary` and that of `whats_new`.
    The other arguments are those of `read_summaries`.

    Raises:
        nutgraf.errors.NutgrafError: The store, a date or a column does not exist, or an edition's
            intermediates were deleted.
    """
    date_range = _DateRange.from_arguments(date, start, end)
    empty_table = _select_columns("Sentences", SOURCE_SENTENCES.to_schema().empty_table(), columns)
    if pass_name not in tuple(Pass):
        raise InputError(f"Invalid pass_name={pass_name!r}: expected {' or '.join(Pass)}.")
    opened_store = Store.open_existing(store)
    opened_store.blobs.check_takedowns()
    cache, editions = Cache(opened_store.blobs), Editions(opened_store, name)
    tables = (
        read_source_sentences(cache, editions, day, Pass(pass_name), empty_table.column_names)
        for day in date_range.list_edition_dates(editions)
    )
    return _concatenate_tables(empty_table, tables)


def read_articles(
    store: AnyPath,
    date: Date | str | None = None,
    *,
    start: Date | str | None = None,
    end: Date | str | None = None,
    columns: Sequence[str] | None = None,
) -> pd.DataFrame:
    """Return the current version of each stored article, by date and publication time.

    The arguments are those of `read_summaries`, but dates refer to articles, not editions.

    Raises:
        nutgraf.errors.NutgrafError: The store or a column does not exist.
    """
    first_day, last_day, _ = _DateRange.from_arguments(date, start, end)
    empty_table = _select_columns(
        "Articles", add_date_column(ARTICLES.empty_table(), None), columns
    )
    batches = Batches(Store.open_existing(store))
    sort_keys = [("published", "ascending"), ("version", "ascending")]
    tables = (
        add_date_column(
            batches.read_articles(batches.select_window(day, 1)).sort_by(sort_keys), day
        )
        for day in batches.list_dates()
        if first_day <= day <= last_day
    )
    return _concatenate_tables(empty_table, tables)


def _select_columns(table_name: str, table: pa.Table, columns: Sequence[str] | None) -> pa.Table:
    if columns is None:
        return table
    columns = [columns] if isinstance(columns, str) else list(dict.fromkeys(columns))
    if unknown_columns := [column for column in columns if column not in table.column_names]:
        raise InputError(
            f"{table_name} have no column {unknown_columns[0]!r}. "
            f"Available columns: {', '.join(table.column_names)}."
        )
    return table.select(columns)


def _concatenate_tables(empty_table: pa.Table, tables: Iterable[pa.Table]) -> pd.DataFrame:
    """Return the columns of `empty_table` from `tables`."""
    selections = (table.select(empty_table.column_names) for table in tables)
    return convert_to_data_frame(pa.concat_tables([empty_table, *selections]))
