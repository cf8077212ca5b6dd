import io
import json
import shutil
from datetime import date
from itertools import count

import pandas as pd
import pyarrow.parquet as pq
import pytest
from prefect import get_client

from nutgraf.errors import TakedownError
from nutgraf.flows.ask import ask
from nutgraf.flows.nightly import nightly
from nutgraf.sources.discovery import find_files
from nutgraf.storage.backends.disk import DiskBackend
from nutgraf.storage.backends.factory import open_backend
from nutgraf.storage.batches import Batches
from nutgraf.storage.editions import Editions
from nutgraf.storage.search.index import open_combined_index
from nutgraf.storage.store import Store
from nutgraf.tasks.ingestion.ingest import ingest_files
from nutgraf.tasks.maintenance.forget import erase_targets, find_takedown_targets
from nutgraf.tasks.maintenance.verify import Verifier

pytestmark = pytest.mark.usefixtures("prefect")
DAYS = [date(2020, 1, day) for day in (15, 16, 17)]
QUICK_SETTINGS = {"method": "quick", "days": 2}
URL = "https://example.org/zzyzx-bridge"
SECRET = "Inspector Zzyzx said that the flood had broken the old stone bridge at Alby on Monday."
PUBLIC_TEXT = "Floods closed the main road into the town of Alby for a second week."


def make_record(article_id, day, text, topic_id="floods", **values):
    return {"id": article_id, "topic_id": topic_id, "published": str(day), "text": text, **values}


RETAINED_RECORDS = [
    make_record("road", DAYS[0], PUBLIC_TEXT),
    make_record("vote", DAYS[0], "Voters in Corby chose a new mayor after a close count.", "vote"),
    make_record(
        "boats", DAYS[2], "Boats brought food to Alby while the floods kept the road shut."
    ),
]
ERASED_RECORDS = [
    make_record("bridge", DAYS[0], SECRET, title="Zzyzx inspects the bridge", url=URL, by="Zzyzx"),
    make_record("bridge", DAYS[0], f"{SECRET} Nobody was hurt.", url=URL, updated="2020-01-16"),
    make_record(
        "bridge", DAYS[0], f"{SECRET} Nobody was hurt.", "alone", url=URL, updated="2020-01-16"
    ),
    make_record("bridge", "soon", SECRET),  # rejected for its invalid date
    # Rejected, with a reason that quotes the invalid `published` value.
    make_record("shifted", SECRET, "A row whose columns have slipped."),
]


def read_files(directory):
    paths = (path for path in directory.rglob("*") if path.is_file())
    return {path.relative_to(directory).as_posix(): path.read_bytes() for path in paths}


def decode_parquet(data):
    if not data.startswith(b"PAR1"):
        return b""
    file = pq.ParquetFile(io.BytesIO(data))
    if "term" in file.schema.names:  # the search index compresses its terms, so query it
        with open_combined_index([file.read()]) as index:
            return b"zzyzx" * index.searcher().doc_freq("text", "zzyzx")
    return repr((file.read().to_pylist(), file.metadata.metadata)).encode()


def find_keys_with_secret(files):
    """Return the keys of the `files` whose raw or decoded content contains "zzyzx"."""
    return {key for key, data in files.items() if b"zzyzx" in (data + decode_parquet(data)).lower()}


def write_jsonl(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return str(path)


def read_edition_rows(store_url):
    editions = Editions(Store(store_url))
    return [editions.read(day).to_pylist() for day in editions.list_dates()]


@pytest.fixture(scope="module")
def template_directory(prefect, tmp_path_factory):
    """A directory with `a.jsonl` and a `store` that contains `SECRET` in every file type."""
    directory = tmp_path_factory.mktemp("forget")
    source = write_jsonl(directory / "a.jsonl", RETAINED_RECORDS + ERASED_RECORDS)
    store_url = str(directory / "store")
    nightly(source, store_url, settings=QUICK_SETTINGS)
    nightly(source, store_url, DAYS[1])  # includes `bridge` only because `days` is 2
    nightly(source, store_url, DAYS[0], name="trial")
    ask("Who broke the bridge at Alby?", store_url)
    ask("Who is the mayor of Corby?", store_url)
    (directory / "store/.drafts/abandoned").write_text(SECRET)
    articles_path = next(directory.glob("store/articles/date=2020-01-15/*"))
    shutil.copy(articles_path, directory / "store/pending/2-0.articles")
    return directory


@pytest.fixture
def store_path(template_directory, tmp_path):
    return shutil.copytree(template_directory / "store", tmp_path / "store")


def find_artifacts_with_secret():
    artifacts = get_client(sync_client=True).read_artifacts(limit=200)
    return [artifact for artifact in artifacts if "Zzyzx" in str(artifact.data)]


def test_forget_erases_all_copies_and_republishes_editions(
    template_directory, store_url, cli, jsonl
):
    blobs, original_files = open_backend(store_url), read_files(template_directory / "store")
    for key, data in original_files.items():
        blobs.write(key, data)
    assert {key.partition("/")[0] for key in find_keys_with_secret(original_files)} == {
        *("articles", "pending", "rejects", "summaries", "adhoc", "answers"),
        *("search", "intermediates", "runs", ".drafts"),
    }
    if is_on_disk := not store_url.startswith("s3://"):
        # Prefect's events would retain a copy of an artifact that has a key.
        assert {artifact.key for artifact in find_artifacts_with_secret()} == {None}
    arguments = ["bridge", "--workers", "2"] if is_on_disk else [URL]
    result = cli("forget", *arguments, "--store", store_url)
    assert result.exit_code == 0
    assert "Erased bridge: 2 versions." in result.stderr
    assert "published again: 2020-01-15, 2020-01-16." in result.stderr
    assert "linked again: 1." in result.stderr

    def read_store_files():
        entry_names = {key.partition("/")[0] for key in original_files}
        keys = [*entry_names, *(key for name in entry_names for key in blobs.list_keys(name))]
        return {key: blobs.read(key) or b"" for key in keys if key in original_files or "/" in key}

    assert not find_keys_with_secret(read_store_files())
    assert not find_artifacts_with_secret()
    assert len(blobs.list_keys("answers")) == 1
    assert not list(Verifier(store_url).find_issues())
    trial_rows = Editions(Store(store_url), "trial").read(DAYS[0]).to_pylist()
    assert {row["topic_id"]: row["skipped_reason"] for row in trial_rows} == {
        "floods": "an article was taken down",
        "vote": None,
    }
    copies = [
        {"url": URL, "text": "Zzyzx again."},
        {"text": SECRET},
        make_record("bridge", "?", "Zzyzx"),
    ]
    source = jsonl([*RETAINED_RECORDS, *ERASED_RECORDS, *copies])
    counts = ingest_files(Store(store_url), find_files([source]), "UTC", None)
    assert (counts.stored, counts.rejected) == (0, 8)
    assert not find_keys_with_secret(read_store_files())
    if is_on_disk:
        reference_url, source = f"{store_url}-reference", str(jsonl(RETAINED_RECORDS))
        nightly(source, reference_url, settings=QUICK_SETTINGS)
        nightly(source, reference_url, DAYS[1])
        assert read_edition_rows(store_url) == read_edition_rows(reference_url)
        assert len(pd.read_parquet(f"{store_url}/articles")) == len(RETAINED_RECORDS)
        repeat_result = cli("forget", "bridge", "--store", store_url)
        assert repeat_result.exit_code == 0 and "taken down before" in repeat_result.stderr


def inject_crash(method, remaining_steps):
    """Wrap `method` to raise KeyboardInterrupt once `remaining_steps` is exhausted."""

    def call_or_crash(*args):
        if next(remaining_steps, None) is None:
            raise KeyboardInterrupt
        method(*args)

    return call_or_crash


def test_ingest_files_completes_takedown_interrupted_at_any_step(
    template_directory, tmp_path, monkeypatch
):
    targets = find_takedown_targets(Store(template_directory / "store"), ["bridge"])
    source_files = find_files([template_directory / "a.jsonl"])

    def ignore_most_intermediates(directory, names):
        ignore_names = shutil.ignore_patterns("*[1-9a-f].parquet")
        return ignore_names(directory, names) if "/intermediates" in directory else []

    for step_count in count(1):
        store_path, remaining_steps = tmp_path / str(step_count), iter(range(step_count))
        shutil.copytree(template_directory / "store", store_path, ignore=ignore_most_intermediates)
        with monkeypatch.context() as patch:
            patch.setattr(DiskBackend, "write", inject_crash(DiskBackend.write, remaining_steps))
            patch.setattr(DiskBackend, "delete", inject_crash(DiskBackend.delete, remaining_steps))
            try:
                erase_targets(Store(store_path), targets)
                break
            except KeyboardInterrupt:
                pass
        with pytest.raises(TakedownError, match="nutgraf forget"):
            Batches(Store(store_path))
        ingest_files(Store(store_path), source_files, "UTC", None)
        assert not find_keys_with_secret(read_files(store_path))
    assert step_count > 15
    assert not list(Verifier(str(tmp_path / "1")).find_issues())


@pytest.mark.parametrize(
    "directory", ["pending", "articles", "search", "intermediates", "summaries"]
)
def test_nightly_erases_write_that_overlaps_takedown(store_path, jsonl, monkeypatch, directory):
    correction = make_record(
        "bridge", "2020-01-20", f"{SECRET} It is shut.", url=URL, updated="2020-01-20"
    )
    original_write, concurrent_store = DiskBackend.write, Store(store_path)
    pending_targets = [find_takedown_targets(Store(store_path), ["bridge"])]

    def erase_before_write(self, key, data):
        if key.startswith(directory) and pending_targets and find_keys_with_secret({key: data}):
            erase_targets(concurrent_store, pending_targets.pop())
        original_write(self, key, data)

    monkeypatch.setattr(DiskBackend, "write", erase_before_write)
    # Disable locking to simulate S3, where a takedown can complete while a write is in flight.
    monkeypatch.setattr("nutgraf.storage.backends.disk.FileLock", lambda _: io.BytesIO())
    with pytest.raises(TakedownError):
        nightly(str(jsonl([correction])), str(store_path), date(2020, 1, 20))
    assert not pending_targets and not find_keys_with_secret(read_files(store_path))
    assert Batches(Store(store_path)).list_dates() == [DAYS[0], DAYS[2]]


def test_forget_erases_nothing_for_invalid_identifier_or_dry_run(store_path, jsonl, cli):
    records = [
        make_record("7", DAYS[0], PUBLIC_TEXT, source=source, title="Vote")
        for source in ("AP", "AFP")
    ]
    ingest_files(Store(store_path), find_files([jsonl(records)]), "UTC", None)
    original_files = read_files(store_path)
    for arguments, expected_exit_code, expected_message in [
        (["bridge", "bridg"], 1, "has the id or URL 'bridg'. Nothing was erased"),
        (["7"], 1, "'AFP', 'AP'. Nothing was erased. Add --source"),
        ([], 2, "expected an article's id or URL"),
        (["7", "--source", "AP", "--dry-run"], 0, "Would erase 7 of AP: 1 version.\n  Vote\n"),
    ]:
        result = cli("forget", *arguments, "--store", store_path)
        assert (result.exit_code, expected_message in result.stderr) == (expected_exit_code, True)
    assert read_files(store_path) == original_files
    erase_targets(Store(store_path), find_takedown_targets(Store(store_path), ["7"], "AP"))
    assert pd.read_parquet(store_path / "articles")["source"].dropna().tolist() == ["AFP"]


def test_erase_targets_erases_article_present_only_in_rejects(tmp_path, jsonl):
    source_files = find_files([jsonl([*RETAINED_RECORDS, {"id": "late", "text": SECRET}])])
    store_path = tmp_path / "store"
    ingest_files(Store(store_path), source_files, "UTC", None, is_backfill=True)
    assert find_keys_with_secret(read_files(store_path))
    erase_targets(Store(store_path), find_takedown_targets(Store(store_path), ["late"]))
    assert ingest_files(Store(store_path), source_files, "UTC", DAYS[0]).stored == 0
    assert not find_keys_with_secret(read_files(store_path))
