"""Release 0.1.0 wrote `format-1/store` from `identity/` and `format-1/sources/`.

That release re-ingested `1-export.csv` after its correction, ingested `teaser.csv` with
`--column text=story_body`, and ingested `read-more.rss` twice. Then article `g2` was taken down.
Never regenerate `format-1/store`.
"""

import shutil
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

from nutgraf.errors import InputError
from nutgraf.sources.discovery import find_files
from nutgraf.storage.backends.disk import DiskBackend
from nutgraf.storage.batches import Batches
from nutgraf.storage.store import Store
from nutgraf.tasks.maintenance.verify import Verifier
from nutgraf.tasks.migration import migrate_store

DIRECTORY = Path(__file__).parent
FORMAT_1_STORE = DIRECTORY / "format-1" / "store"
EXPECTED_IDS = sorted(
    [
        *"112233",
        *["courier-news"] * 3,
        *("https://f.example/bus#1", "https://courier.example/fire", "n1", "g1", "g3", "h"),
        *("https://example.org/a0", "https://post.example/40"),
    ]
)


@pytest.fixture(scope="module")
def migrated_path(tmp_path_factory):
    path = shutil.copytree(FORMAT_1_STORE, tmp_path_factory.mktemp("migrated") / "store")
    migrate_store(Store(path))
    return path


@pytest.fixture
def store(store, migrated_path):
    shutil.copytree(migrated_path, store.path)
    return store


def find_file(name, revision="1"):
    """Return the source file `name` at its recorded location. `revision` "1" means unchanged."""
    return [
        replace(file, location=name, revision=revision) for file in find_files([DIRECTORY / name])
    ]


def test_migrate_batches_restores_articles_and_keeps_every_version(store):
    assert [
        value for value in store.read_current_values("article_id") if len(value) != 32
    ] == EXPECTED_IDS
    assert store.query_current_texts() == store.read_current_values()
    current_text = " ".join(store.read_current_values())
    assert "Osric Velden" in current_text and "Forty firefighters" in current_text
    versions = pd.read_parquet(FORMAT_1_STORE / "articles")["version"]
    batches = Batches(Store(store.path))
    assert len(batches.read_articles(batches.locate_versions(versions))) == len(versions)
    assert not list(Verifier(str(store.path)).find_issues())


@pytest.mark.parametrize("last_batch", [2, 13])
def test_migrate_batches_resumes_after_kill(migrated_path, tmp_path, monkeypatch, last_batch):
    path, original_write = shutil.copytree(FORMAT_1_STORE, tmp_path / "store"), DiskBackend.write

    def write_and_interrupt(self, key, data):
        original_write(self, key, data)
        if key == f"batches/batch-{last_batch:08}.parquet":
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(DiskBackend, "write", write_and_interrupt)
        migrate_store(Store(path))
    assert Batches(Store(path)).list_dates()
    migrate_store(Store(path))
    for expected in (migrated_path / "batches").iterdir():
        assert (path / "batches" / expected.name).read_bytes() == expected.read_bytes()


def test_takedown_of_format_1_blocks_renamed_feed(store, jsonl):
    assert store.ingest(find_file("identity/feed-title/night2.rss")).rejected == 1
    assert len(store.read_current_values()) == len(EXPECTED_IDS) + 1
    with pytest.raises(InputError, match="taken down"):
        store.ingest(jsonl([{"url": "http://www.lantern.example/arrest?utm_id=1", "text": "X."}]))


@pytest.mark.parametrize("is_backfill", [False, True])
def test_ingest_replaces_format_1_version_but_not_its_correction(store, is_backfill):
    store.ingest(find_file("format-1/sources/read-more.rss"), is_backfill=is_backfill)
    store.ingest(find_file("format-1/sources/html.jsonl"), is_backfill=is_backfill)
    assert_articles_reparsed(store)
    assert any(text.endswith("could spread more.") for text in store.read_current_values())


@pytest.mark.parametrize("is_backfill", [False, True])
def test_ingest_replaces_format_1_version_in_changed_file(store, is_backfill):
    store.ingest(find_file("format-1/sources/html.jsonl", "2"), is_backfill=is_backfill)
    assert_articles_reparsed(store)


def assert_articles_reparsed(store):
    texts = store.read_current_values()
    assert len(texts) == len(EXPECTED_IDS) + 1
    assert "Snow closed the Tarn pass & two schools." in texts
    assert "Mayor Ida Thorne resigned on Tuesday after a vote." in texts
    assert len(pd.read_parquet(store.path / "rejects")) == 1


def test_ingest_files_skips_file_whose_options_were_not_recorded(store, caplog):
    assert store.ingest(find_file("identity/column/teaser.csv")).unchanged_files == 1
    assert "Pass those options once" in caplog.text
