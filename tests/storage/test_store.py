import json

import pytest

from nutgraf.config import PRESETS, Settings
from nutgraf.errors import SettingsError, StoreError
from nutgraf.storage.layout import MARKER_KEY, SETTINGS_KEY
from nutgraf.storage.store import Store


def test_store_rejects_newer_format_version(store_url):
    Store(store_url).blobs.write(MARKER_KEY, b'{"format_version": 99}')
    with pytest.raises(StoreError, match="format version 99"):
        Store(store_url)


@pytest.mark.parametrize("key", ["intermediates/draft.csv", "search/notes.txt", "editions.parquet"])
def test_create_rejects_location_with_conflicting_files(store_url, key):
    store = Store(store_url)
    store.blobs.write("inbox/articles.csv", b"user data")
    store.validate_location()
    store.blobs.write(key, b"user data")
    with pytest.raises(StoreError, match=f"not a store.*{key.partition('/')[0]}"):
        store.create("UTC")
    assert store.blobs.read(MARKER_KEY) is None


def test_create_restores_missing_marker(store_url):
    store = Store(store_url)
    store.create("UTC")
    store.record_run()
    store.blobs.delete(MARKER_KEY)
    Store(store_url).create("UTC")
    assert store.blobs.read(MARKER_KEY)


def test_resolve_settings_inherits_recorded_settings_and_rejects_changes(store_url):
    store, recorded_settings = (
        Store(store_url),
        Settings.from_overrides({"words": 60, "method": "fuzzy"}),
    )
    store.record_settings(recorded_settings, adopt=False)
    assert store.resolve_settings({}, allow_changes=False) == recorded_settings
    with pytest.raises(SettingsError, match=r'"words": 60.*\n.*--adopt-settings'):
        store.resolve_settings({"words": 61}, allow_changes=False)
    with pytest.raises(SettingsError):
        store.record_settings(Settings.from_overrides({}), adopt=False)
    changed_settings = store.resolve_settings({"method": "quick"}, allow_changes=True)
    assert changed_settings == Settings.from_overrides({"words": 60, "method": "quick"})


def test_record_settings_pins_only_values_that_were_set(tmp_path, monkeypatch):
    store = Store(tmp_path / "store")
    store.create("UTC")
    overrides = {"method": "quick", "words": 100, "resolve": {"trim": False}}
    store.record_settings(store.resolve_settings(overrides, allow_changes=False), adopt=False)
    assert json.loads(store.blobs.read(SETTINGS_KEY))["settings"] == overrides
    monkeypatch.setitem(PRESETS, "quick", {"words": 80, "cluster": {"threshold": 0.9}})
    settings = store.resolve_settings({}, allow_changes=False)
    assert (settings.words, settings.resolve.trim, settings.cluster.threshold) == (100, False, 0.9)


def test_resolve_settings_detects_edited_rule_file(tmp_path):
    store, rules_path = Store(tmp_path / "store"), tmp_path / "rules.toml"
    rules_path.write_text("one")
    store.record_settings(Settings.from_overrides({"rank": {"rules": rules_path}}), adopt=False)
    rules_path.write_text("two")
    with pytest.raises(SettingsError, match="another rule or weights file"):
        store.resolve_settings({}, allow_changes=False)


def test_resolve_settings_rejects_timezone_change(store_url):
    Store(store_url).create("Asia/Tokyo")
    assert Store(store_url).resolve_settings({}, allow_changes=False).timezone == "Asia/Tokyo"
    with pytest.raises(SettingsError, match="Asia/Tokyo"):
        Store(store_url).resolve_settings({"timezone": "UTC"}, allow_changes=True)
