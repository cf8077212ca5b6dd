import errno
import json
import os
import tempfile
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nutgraf.config import Settings
from nutgraf.errors import InputError
from nutgraf.sources.discovery import find_files
from nutgraf.sources.options import InputOptions
from nutgraf.storage.batches import Batches
from nutgraf.storage.store import Store
from nutgraf.tasks.ingestion import ingest as ingest_module
from nutgraf.tasks.ingestion.ingest import find_run_files, ingest_files
from nutgraf.tasks.topic_table import join_topic_articles

DAY = date(2020, 1, 15)


def ingest_source(source, store, **options):
    input_options = InputOptions.from_arguments(**options)
    return ingest_files(Store(store), find_files([source]), "UTC", DAY, input_options)


def read_current_rows(store, *columns):
    batches = Batches(Store(store))
    members = batches.select_window(date.max, 10**7)
    rows = join_topic_articles(members, batches.read_articles(members)).to_pylist()
    return sorted(tuple(str(row[column]) for column in columns) for row in rows)


def write_file(path, text, modified_seconds):
    path.write_text(text)
    os.utime(path, (modified_seconds, modified_seconds))


VALID_RECORD = st.fixed_dictionaries(
    {"text": st.sampled_from(["One.", "Two.", ""])},
    optional={"id": st.sampled_from("ab"), "date": st.sampled_from(["2020-01-01", "2020-01-02"])},
)
INVALID_LINE = st.sampled_from(['{"text": ', "7", '{"text": "x", "date": "soon"}', '{"id": 1}'])


@settings(max_examples=25)
@given(
    st.lists(st.lists(VALID_RECORD | INVALID_LINE, max_size=6), min_size=1, max_size=3),
    st.booleans(),
)
def test_ingest_files_counts_every_record(files, use_small_batches):
    with tempfile.TemporaryDirectory() as directory, pytest.MonkeyPatch.context() as patch:
        if use_small_batches:
            patch.setattr(ingest_module, "_BATCH_CHARACTERS", 2500)
        store, stored_lines, expected_rejects = Path(directory, "store"), set(), []
        for file_index, records in enumerate(files):
            records, path = [{"text": "First."}, *records], Path(directory, f"{file_index}.jsonl")
            lines = [
                record if isinstance(record, str) else json.dumps(record) for record in records
            ]
            path.write_text("\n".join(lines))
            valid_lines = {
                json.dumps(record, sort_keys=True) for record in records if isinstance(record, dict)
            }
            expected_rejects += [
                (str(path), row) for row, record in enumerate(records, 1) if isinstance(record, str)
            ]
            counts = ingest_source(directory, store)
            assert counts.read == counts.stored + counts.already_stored + counts.rejected
            assert (counts.read, counts.unchanged_files) == (len(records), file_index)
            assert counts.stored == len(valid_lines - stored_lines)
            stored_lines.update(valid_lines)
        assert len(pd.read_parquet(store / "articles")) == len(stored_lines)
        if expected_rejects:
            rejects = pd.read_parquet(store / "rejects")
            assert list(zip(rejects["file"], rejects["row"], strict=True)) == expected_rejects


@pytest.mark.parametrize("truncated_length", range(34, 51, 4))
def test_ingest_files_completes_partially_written_file(tmp_path, truncated_length):
    content = "text,topic\nFirst story.,fire\nSecond story.,storm\nThird.,fire\n"
    source, store = tmp_path / "a.csv", tmp_path / "store"
    write_file(source, content[:truncated_length], 1)
    ingest_source(source, store)
    write_file(source, content, 2)
    ingest_source(source, store)
    assert read_current_rows(store, "text", "topic_id") == [
        ("First story.", "fire"),
        ("Second story.", "storm"),
        ("Third.", "fire"),
    ]


def test_ingest_files_supersedes_truncated_text_but_keeps_overwritten_text(tmp_path):
    source, store = tmp_path / "a.csv", tmp_path / "store"
    for modified_seconds, text in enumerate(["Snow f", "Snow fell.", "Rain fell."]):
        write_file(source, f"text\n{text}", modified_seconds)
        ingest_source(source, store)
    assert read_current_rows(store, "text") == [("Rain fell.",), ("Snow fell.",)]


def test_ingest_files_replaces_rows_when_options_change(tmp_path):
    source, store = tmp_path / "a.csv", tmp_path / "store"
    source.write_text("text,date,desk\nSnow fell.,03/04/2020,weather\n")
    for order, day in (("mdy", "2020-03-04"), ("dmy", "2020-04-03"), ("mdy", "2020-03-04")):
        assert ingest_source(source, store, day_order=order, columns={"topic_id": "desk"}).read == 1
        assert read_current_rows(store, "date", "topic_id") == [(day, "weather")]
    assert ingest_source(source, store, day_order="mdy", columns={"topic_id": "desk"}).read == 0
    assert ingest_source(source, store).unchanged_files == 1
    with pytest.raises(InputError, match="no article has a column 'dsek'"):
        ingest_source(source, store, day_order="mdy", columns={"topic_id": "dsek"})
    assert read_current_rows(store, "date", "topic_id") == [("2020-03-04", "weather")]


def test_ingest_files_stores_correction_as_new_version(jsonl, tmp_path):
    store = tmp_path / "store"
    ingest_source(jsonl([{"url": "u", "text": "Five died."}], modified=1), store)
    counts = ingest_source(jsonl([{"url": "u", "text": "Six died."}], modified=2), store)
    assert counts.corrections == 1
    assert read_current_rows(store, "text") == [("Six died.",)]
    assert pd.read_parquet(store / "articles")["text"].tolist() == ["Five died.", "Six died."]


def test_ingest_files_fails_only_if_source_has_no_usable_article(jsonl, tmp_path):
    store = tmp_path / "store"
    error_path = jsonl([{"status": "error", "message": "Bad key"}], "b.json")
    with pytest.raises(InputError, match="Bad key"):
        ingest_source(error_path, store)
    assert not store.exists()
    counts = ingest_source(jsonl([{"text": "Snow fell."}]).parent, store)
    assert (counts.stored, counts.rejected) == (1, 1)
    assert ingest_source(error_path.parent, store).unchanged_files == 2
    with pytest.raises(InputError, match="Bad key"):
        ingest_source(error_path, store)


def test_ingest_files_retries_unchanged_file_after_open_failure(jsonl, tmp_path):
    jsonl([{"text": "Snow fell."}], "a.jsonl")
    source, store = jsonl([{"text": "Rain fell."}], "b.jsonl").parent, tmp_path / "store"
    first_file, second_file = find_files([source])

    def raise_permission_error():
        raise PermissionError(errno.EACCES, "Permission denied")

    files = [first_file, replace(second_file, open=raise_permission_error)]
    assert ingest_files(Store(store), files, "UTC", DAY).rejected == 1
    counts = ingest_source(source, store)
    assert (counts.unchanged_files, counts.stored) == (1, 1)


def test_find_run_files_lists_only_directories_in_date_range(jsonl, tmp_path):
    recent_day = date.today() - timedelta(3)
    for day in ("2020-01-13", "2020-01-14", "2020-01-15", "2020-01-16", recent_day):
        jsonl([], f"{day}/a.jsonl")
    source = f"{tmp_path}/source/{{date}}"
    files = find_run_files(source, DAY, Settings.from_overrides({"days": 2}))
    assert [file.day.day for file in files] == [14, 15]
    files = find_run_files(source, None, Settings.from_overrides({}))
    assert [file.day for file in files] == [recent_day]


def test_ingest_files_stores_and_flags_non_english_article(jsonl, tmp_path):
    texts = ["El presidente visitó ayer la ciudad para hablar con los vecinos.", "Snow fell."]
    counts = ingest_source(jsonl([{"text": text} for text in texts]), tmp_path / "store")
    assert (counts.stored, counts.not_english) == (2, 1)
    skipped_reasons = pd.read_parquet(tmp_path / "store" / "articles")["skipped_reason"]
    assert skipped_reasons.fillna("").tolist() == ["not in English", ""]


def test_ingest_files_rejects_undated_article_until_run_supplies_date(jsonl, tmp_path):
    path = jsonl(
        [{"id": "a", "text": "Dated.", "date": "2020-01-01"}, {"id": "b", "text": "Six died."}]
    )
    store = tmp_path / "store"

    def ingest_for_backfill():
        return ingest_files(Store(store), find_files([path]), "UTC", None, is_backfill=True)

    counts = ingest_for_backfill()
    assert (counts.stored, counts.rejected) == (1, 1)
    assert "row 2: article has no date" in counts.sample_rejects[0]
    assert ingest_for_backfill().unchanged_files == 1
    assert ingest_source(path, store).stored == 1
    assert ingest_source(path, store).unchanged_files == 1
    assert ingest_for_backfill().unchanged_files == 1
    jsonl([{"id": "b", "text": "Five died."}])
    assert ingest_for_backfill().corrections == 1  # A correction inherits the stored date.
    assert read_current_rows(store, "date", "text") == [
        ("2020-01-01", "Dated."),
        (str(DAY), "Six died."),  # In a backfill, a tie resolves to the stored version.
    ]


def test_ingest_files_stores_each_reject_once_after_interruption(jsonl, tmp_path, monkeypatch):
    path = jsonl([record for index in range(4) for record in ({"text": f"Text {index}."}, "bad")])
    monkeypatch.setattr(ingest_module, "_BATCH_CHARACTERS", 1500)
    original_commit = Batches.commit

    def interrupt_third_commit(batches, *arguments):
        if batches.last_batch == 2:
            raise KeyboardInterrupt
        return original_commit(batches, *arguments)

    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Batches, "commit", interrupt_third_commit)
        ingest_source(path, tmp_path / "store")
    assert ingest_source(path, tmp_path / "store").stored == 2
    assert pd.read_parquet(tmp_path / "store/rejects")["row"].tolist() == [2, 4, 6, 8]
