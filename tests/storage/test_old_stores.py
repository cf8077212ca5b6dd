"""Backward compatibility. Never regenerate `format-1/`, which release 0.1.0 wrote."""

import itertools
import json
import shutil
from functools import partial
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import pytest

import nutgraf
from nutgraf.config import DATA_DIRECTORY, PRESETS, Settings, merge_overrides
from nutgraf.flows.nightly import nightly
from nutgraf.storage import layout
from nutgraf.storage.backends.disk import DiskBackend
from nutgraf.storage.batches import Batches
from nutgraf.storage.editions import Editions
from nutgraf.storage.json_files import serialize_json
from nutgraf.storage.parquet import deserialize_table
from nutgraf.storage.store import Store
from nutgraf.storage.takedown.registry import TakedownRegistry
from nutgraf.tasks.maintenance.verify import Verifier
from nutgraf.tasks.migration import SCHEMAS_BY_DIRECTORY, migrate_store

FIXTURE_DIRECTORY = Path(__file__).parent / "format-1"
FORMAT_1_SETTINGS = json.loads((DATA_DIRECTORY / "format_1_settings.json").read_text())


def drop_nulls(value):
    if isinstance(value, dict):
        return {name: drop_nulls(item) for name, item in value.items() if item is not None}
    return list(map(drop_nulls, value)) if isinstance(value, list) else value


@pytest.fixture
def store_path(tmp_path):
    return shutil.copytree(FIXTURE_DIRECTORY / "store", tmp_path / "store")


def test_store_reads_every_format_1_file(store_path, cli):
    verifier = Verifier(str(store_path))
    assert not list(verifier.find_issues())
    assert verifier.file_count == sum(path.is_file() for path in store_path.rglob("*"))
    for expected in map(json.loads, (FIXTURE_DIRECTORY / "rows.jsonl").read_text().splitlines()):
        result = cli("show", "--store", store_path, "--date", expected["date"], "--format", "jsonl")
        actual = json.loads(result.stdout.splitlines()[expected["rank"] - 1])
        assert drop_nulls(actual) == drop_nulls(expected)
    store = Store.open_existing(store_path)
    assert store.resolve_settings({}, allow_changes=False).words == 60
    assert Editions(store).read_publications()["revision"].to_pylist() == [1, 4]
    assert len(Editions(store, "short").read()) == 2
    batches = Batches(store)
    assert len(batches.read_articles(batches.select_window(max(batches.list_dates()), 2))) == 5
    assert "Hong Kong" in cli("ask", "Where did protesters gather?", "--store", store_path).stdout


def test_takedown_registry_round_trips_format_1_bytes(store_path):
    registry = TakedownRegistry.read(Store(store_path).blobs)
    assert registry.to_bytes() == (store_path / "forgotten.json").read_bytes()


def read_stored_files(blobs):
    keys = [
        key
        for entry in layout.ENTRIES
        if entry.repair
        for key in (blobs.list_keys(entry.name) if entry.is_directory else [entry.name])
    ]
    return {key: blobs.read(key) for key in keys}


def read_values(data):
    table, footer_metadata = deserialize_table(data, "")
    return drop_nulls(table.to_pylist()), footer_metadata


def test_readers_never_write_to_format_1_store(store_path, cli, monkeypatch):
    for method in ("write", "update", "delete"):
        monkeypatch.setattr(DiskBackend, method, lambda *_: pytest.fail("The store was written."))
    for arguments in (["show", "--format", "html"], ["ask", "Who protested?"], ["verify"]):
        assert cli(*arguments, "--store", store_path).exit_code == 0
    assert nutgraf.read_summaries(store_path, columns=["timeline"]).shape == (4, 1)


def test_migrate_store_adds_columns_and_changes_no_value(store_path):
    store = Store(store_path)
    original_files = read_stored_files(store.blobs)
    migrate_store(store)
    assert not Store(store_path).needs_migration
    for key, data in original_files.items():
        if schema := SCHEMAS_BY_DIRECTORY.get(layout.get_entry_name(key)):
            assert pq.read_schema(store_path / key).equals(schema)
            assert read_values(store.blobs.read(key)) == read_values(data)
    store.record_run()
    publications = read_values(store.blobs.read(layout.PUBLICATIONS_KEY))[0]
    assert publications == read_values(original_files[layout.PUBLICATIONS_KEY])[0]


def test_migrate_store_resumes_after_kill_at_every_write(
    copy_format_1_store, store_url, kill_at_write
):
    def create_store(name):
        blobs = copy_format_1_store(f"{store_url}/{name}")
        # Release 0.1.0 was killed before it moved the last batch's articles.
        moves = deserialize_table(blobs.read(layout.build_batch_key(2)), "")[1]["moves"]
        for pending_key, key in moves.items():
            blobs.write(pending_key, blobs.read(key))
            blobs.delete(key)
        return blobs

    reference = create_store("reference")
    expected_rows = nutgraf.read_summaries(reference.url)
    migrate_store(Store(reference.url))
    for write_index in itertools.count(step=6 if store_url.startswith("s3://") else 1):
        blobs = create_store(write_index)
        if not kill_at_write(write_index, partial(migrate_store, Store(blobs.url))):
            break
        pd.testing.assert_frame_equal(nutgraf.read_summaries(blobs.url), expected_rows)
        assert not list(Verifier(blobs.url).find_issues())
        migrate_store(Store(blobs.url))
        assert read_stored_files(blobs) == read_stored_files(reference)
    assert write_index > 10


def test_migrate_converts_file_restored_from_backup(store_path, cli):
    key = "articles/date=2020-01-14/batch-00000001.parquet"
    (store_path / key).write_bytes(b"damaged")
    assert "damaged" in cli("migrate", "--store", store_path).stderr
    shutil.copy(FIXTURE_DIRECTORY / "store" / key, store_path / key)
    assert cli("migrate", "--store", store_path).exit_code == 0
    shutil.copy(FIXTURE_DIRECTORY / "store" / key, store_path / key)
    assert "`nutgraf migrate" in cli("verify", "--store", store_path).stdout
    cli("migrate", "--store", store_path)
    assert cli("verify", "--store", store_path).exit_code == 0


@pytest.mark.parametrize("method", FORMAT_1_SETTINGS["presets"])
def test_migrate_store_keeps_only_customized_settings(store_path, method, monkeypatch):
    preset = merge_overrides(FORMAT_1_SETTINGS["defaults"], FORMAT_1_SETTINGS["presets"][method])
    Settings.from_overrides(preset)  # a removed setting or value needs a mapping in the migration
    overrides = {"words": 60, "cluster": {"threshold": 0.9}}
    overrides |= {} if method == "brief" else {"method": method}
    document = {"settings": merge_overrides(preset, overrides), "files": {}}
    (store_path / layout.SETTINGS_KEY).write_bytes(serialize_json(document))
    monkeypatch.setitem(PRESETS, method, {"group": {"threshold": 0.5}})
    settings = Store(store_path).resolve_settings({}, allow_changes=False)
    assert (settings.words, settings.group.threshold) == (60, 0.5)
    migrate_store(Store(store_path))
    assert json.loads((store_path / layout.SETTINGS_KEY).read_text())["settings"] == overrides


def test_nightly_extends_format_1_store(prefect, store_path, jsonl):
    text = "Protesters in Hong Kong marched again on Thursday, and police closed two stations."
    new_record = {"topic_id": "hong-kong-protests", "published": "2020-01-16", "text": text}
    blocked_record = json.loads((FIXTURE_DIRECTORY / "taken-down.jsonl").read_text())
    report = nightly(str(jsonl([new_record, blocked_record])), str(store_path))
    assert (report.ingested.stored, report.ingested.rejected) == (1, 1)
    assert [str(edition.date) for edition in report.editions] == ["2020-01-16"]
    assert pd.read_parquet(store_path / "summaries/date=2020-01-16")["whats_new"].notna().all()
    assert not list(Verifier(str(store_path)).find_issues())
    assert pd.read_parquet(store_path / "summaries")["timeline"].isna().all()
