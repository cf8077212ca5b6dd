"""A stage maps one topic's input tables to rows. `Stage.run_topics` applies it to many topics."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from enum import StrEnum
from itertools import pairwise
from typing import Any, Generic, NamedTuple, TypeVar

import pyarrow as pa
import pyarrow.compute as pc
from pydantic_core import to_jsonable_python

from nutgraf.config import Settings, compute_digest
from nutgraf.errors import NutgrafError
from nutgraf.tasks.tables import build_schema, build_table

ParametersT = TypeVar("ParametersT")

EDITION_DATE = "edition_date"
"""An optional partition column, so that a table can contain one topic for several editions."""

log = logging.getLogger(__name__)


class Pass(StrEnum):
    """The column of an edition that a run of the pipeline computes."""

    SUMMARY = "summary"
    WHATS_NEW = "whats_new"


class TopicKey(NamedTuple):
    """Identifies a partition of a stage table."""

    edition_date: date | None  # None if the table has no `EDITION_DATE` column
    topic_id: str

    def __str__(self) -> str:
        return f"{self.edition_date} {self.topic_id}" if self.edition_date else self.topic_id


@dataclass(frozen=True)
class StageResult:
    table: pa.Table
    failures: Mapping[TopicKey, str] = field(default_factory=dict)  # error message by topic
    pass_name: Pass | None = None  # None for a table that is not specific to a pass


@dataclass(frozen=True)
class Stage(Generic[ParametersT]):
    name: str
    version: int  # increment when the output changes, including through a model change
    row_type: type  # a dataclass from `schemas.py`
    compute: Callable[..., Sequence[Any]]  # maps the parameters and input tables to a list of rows
    get_parameters: Callable[[Settings], ParametersT]  # the only settings that `compute` receives
    get_fingerprint: Callable[[ParametersT], object] = lambda _: None  # of files and models
    is_batched: bool = False  # `compute` maps a list of topics' inputs to a list of outputs

    def compute_key(self, settings: Settings, input_digests: Mapping[str, str]) -> str:
        """Return a digest of everything that determines the stage's output."""
        parameters = self.get_parameters(settings)
        return compute_digest(
            self.name,
            self.version,
            to_jsonable_python(parameters),
            self.get_fingerprint(parameters),
            input_digests,
        )

    def run_topics(self, settings: Settings, inputs: Mapping[str, StageResult]) -> StageResult:
        """Compute each topic that occurs in `inputs`, and record exceptions in `failures`.

        If any input has the `EDITION_DATE` column, every non-empty input must have it. The column
        is hidden from `compute` and added to the output.
        """
        parameters = self.get_parameters(settings)
        failures = {
            key: message for result in inputs.values() for key, message in result.failures.items()
        }
        partitions = {name: split_by_topic_key(result.table) for name, result in inputs.items()}
        empty_tables = {
            name: _drop_edition_date(result.table.slice(0, 0)) for name, result in inputs.items()
        }
        keys = sorted({key for tables in partitions.values() for key in tables} - failures.keys())

        def compute_batch(batch: list[TopicKey]) -> list[pa.Table]:
            topic_inputs = [
                {name: partitions[name].get(key, empty_tables[name]) for name in inputs}
                for key in batch
            ]
            try:
                if self.is_batched:
                    outputs = self.compute(parameters, topic_inputs)
                else:
                    outputs = [self.compute(parameters, **topic_inputs[0])]
                return list(map(self._build_partition, batch, outputs))
            except NutgrafError:
                raise  # a missing model or an invalid rule file would fail every topic
            except Exception as error:
                if len(batch) > 1:
                    return [table for key in batch for table in compute_batch([key])]
                failures[batch[0]] = f"{self.name} failed: {type(error).__name__}: {error}"
                log.warning("Topic %s: %s", batch[0], failures[batch[0]])
                return []

        empty_output = build_schema(self.row_type).empty_table()
        if any(EDITION_DATE in result.table.column_names for result in inputs.values()):
            empty_output = add_edition_date(empty_output, date.min)
        batches = [keys] if self.is_batched and keys else [[key] for key in keys]
        tables = [empty_output, *(table for batch in batches for table in compute_batch(batch))]
        pass_names = (result.pass_name for result in inputs.values() if result.pass_name)
        return StageResult(
            pa.concat_tables(tables).combine_chunks(), failures, next(pass_names, Pass.SUMMARY)
        )

    def _build_partition(self, key: TopicKey, rows: Sequence[object]) -> pa.Table:
        table = build_table(key.topic_id, rows, self.row_type)
        return add_edition_date(table, key.edition_date) if key.edition_date else table


def add_edition_date(table: pa.Table, edition_date: date) -> pa.Table:
    """Return `table` with a constant `EDITION_DATE` column."""
    return table.append_column(EDITION_DATE, pa.repeat(edition_date, len(table)))


def split_by_topic(table: pa.Table) -> dict[str, pa.Table]:
    """Partition `table` by `topic_id`. Each topic's rows must be contiguous."""
    return _split_by_column(table, "topic_id")


def split_by_topic_key(table: pa.Table) -> dict[TopicKey, pa.Table]:
    """Partition `table` by `TopicKey`, and drop `EDITION_DATE` from the partitions.

    Rows must be contiguous by date, and by topic within each date.
    """
    has_dates = EDITION_DATE in table.column_names
    tables_by_date = _split_by_column(table, EDITION_DATE) if has_dates else {None: table}
    return {
        TopicKey(edition_date, topic_id): partition
        for edition_date, date_table in tables_by_date.items()
        for topic_id, partition in split_by_topic(_drop_edition_date(date_table)).items()
    }


def get_column_values(table: pa.Table, column_name: str) -> list[Any]:
    return list(table[column_name].to_pylist())


def build_lookup(table: pa.Table, key_column: str, value_column: str) -> dict[Any, Any]:
    keys, values = get_column_values(table, key_column), get_column_values(table, value_column)
    return dict(zip(keys, values, strict=True))


def ignore_settings(_: Settings) -> None:
    """Serve as `Stage.get_parameters` for a stage that has no parameters."""


def _split_by_column(table: pa.Table, column_name: str) -> dict[Any, pa.Table]:
    runs = pc.run_end_encode(table[column_name].combine_chunks())
    bounds = pairwise([0, *runs.run_ends.to_pylist()])
    partitions = (table.slice(start, end - start) for start, end in bounds)
    return dict(zip(runs.values.to_pylist(), partitions, strict=True))


def _drop_edition_date(table: pa.Table) -> pa.Table:
    return table.drop_columns(EDITION_DATE) if EDITION_DATE in table.column_names else table
