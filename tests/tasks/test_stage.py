"""Typed rows, partitioning, caching and the pipeline driver."""

from dataclasses import asdict
from datetime import date

import pyarrow as pa
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from nutgraf.config import Settings
from nutgraf.storage.store import Store
from nutgraf.tasks.cache import Cache
from nutgraf.tasks.pipeline import run_pipeline
from nutgraf.tasks.schemas import ConceptRow, ExclusionReason, SentenceRow
from nutgraf.tasks.stage import (
    EDITION_DATE,
    Stage,
    StageResult,
    TopicKey,
    add_edition_date,
    ignore_settings,
)
from nutgraf.tasks.tables import build_table, read_rows

MONDAY, TUESDAY = date(2020, 1, 13), date(2020, 1, 14)


def invert_counts(_, *, counts):
    assert counts.column_names == ["topic_id", "count"]
    return [ConceptRow(row["topic_id"], 1 / row["count"]) for row in counts.to_pylist()]


INVERT = Stage("invert", 1, ConceptRow, invert_counts, ignore_settings)


def build_dated_counts(counts_by_date):
    tables = [
        add_edition_date(pa.table({"topic_id": ["storm"], "count": [count]}), edition_date)
        for edition_date, count in counts_by_date.items()
    ]
    return StageResult(pa.concat_tables(tables))


def test_read_rows_restores_rows_and_enums():
    row = SentenceRow(0, "v", 0, 0.0, 0, [0, 5], [], "Snow.", ExclusionReason.DUPLICATE, True, 0.0)
    [restored_row] = read_rows(build_table("storm", [row], SentenceRow), SentenceRow)
    assert restored_row == row and restored_row.exclusion_reason is ExclusionReason.DUPLICATE


def test_read_rows_rejects_missing_column():
    with pytest.raises(KeyError, match="weight"):
        read_rows(pa.table({"concept": ["snow"], "wieght": [1.0]}), ConceptRow)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (asdict(ConceptRow("snow", 1.0)), "expected ConceptRow"),
        (ConceptRow("snow", None), "ConceptRow.weight is None"),
    ],
)
def test_build_table_rejects_invalid_row(row, message):
    with pytest.raises(TypeError, match=message):
        build_table("storm", [row], ConceptRow)


def test_run_topics_partitions_by_edition_date():
    result = INVERT.run_topics(Settings(), {"counts": build_dated_counts({MONDAY: 0, TUESDAY: 4})})
    assert result.table.to_pylist() == [
        {"topic_id": "storm", "concept": "storm", "weight": 0.25, EDITION_DATE: TUESDAY}
    ]
    assert list(result.failures) == [TopicKey(MONDAY, "storm")]


@pytest.mark.parametrize(("count", "is_cached"), [(4, True), (0, False)])
def test_get_or_compute_reuses_only_results_without_failures(tmp_path, count, is_cached):
    cache = Cache(Store(tmp_path / "store").blobs)
    result = INVERT.run_topics(Settings(), {"counts": build_dated_counts({MONDAY: count})})
    assert not cache.get_or_compute("invert", "key", lambda: result).cached
    reference = cache.get_or_compute("invert", "key", lambda: result)
    assert reference.cached == is_cached
    assert cache.read_result(reference) == result


def test_run_pipeline_limits_blas_threads():
    thread_counts = set()

    def record_thread_counts(stage, /, **inputs):
        pools = [pool for pool in threadpool_info() if pool["user_api"] == "blas"]
        thread_counts.update(pool["num_threads"] for pool in pools)

    with threadpool_limits(2, user_api="blas"):
        run_pipeline(record_thread_counts, Settings(), "articles", "queries")
    assert thread_counts == {1}
