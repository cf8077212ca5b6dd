import json
import time
from dataclasses import replace
from datetime import date

import duckdb
import pandas as pd
import pyarrow.dataset as ds
import pytest
from pyarrow.fs import S3FileSystem

import nutgraf
from nutgraf.errors import InputError, SettingsError, StoreUnavailableError
from nutgraf.flows.nightly import nightly
from nutgraf.storage.backends.disk import DiskBackend
from nutgraf.storage.editions import Editions
from nutgraf.storage.store import Store
from nutgraf.tasks import pipeline

pytestmark = pytest.mark.usefixtures("prefect")
DAY, NEXT_DAY = date(2020, 1, 15), date(2020, 1, 16)
COORDINATOR_TASKS = {"gather", "shard", "collect", "publish"}
FAST_SETTINGS = {"method": "fuzzy", "embed": {"model": "tfidf"}}


def make_article(topic, day=DAY, **values):
    text = f"Floods closed the main road into the town of {topic.title()} for a second week."
    return {"article_id": topic, "topic_id": topic, "published": str(day), "text": text, **values}


def test_nightly_publishes_cited_edition_readable_by_pandas_and_duckdb(store_url, sample, request):
    nightly(str(sample), store_url, DAY, {"days": 365})

    if store_url.startswith("s3://"):
        options = {"filesystem": S3FileSystem(endpoint_override=request.getfixturevalue("minio"))}
        root = store_url.removeprefix("s3://")
        for name in ("summaries", "articles"):
            duckdb.register(name, ds.dataset(f"{root}/{name}", partitioning="hive", **options))
    else:
        options, root = {}, store_url
        for name in ("summaries", "articles"):
            duckdb.register(name, duckdb.read_parquet(f"{root}/{name}/*/*.parquet"))
    frame = pd.read_parquet(f"{root}/summaries", **options)
    assert frame["rank"].tolist() == [1, 2, 3, 4, 5]
    assert set(frame["date"]) == {"2020-01-15"}
    assert frame["article_count"].sum() == 17
    assert all(50 < len(summary.split()) <= 100 for summary in frame["summary"])
    cited_sentences = duckdb.sql(
        """
        WITH sentence AS (SELECT unnest(sentences, recursive := true) FROM summaries)
        SELECT s.text, s.kind, a.text[s.citations[1].start + 1 : s.citations[1].end]
        FROM sentence s JOIN articles a ON a.version = s.citations[1].version
        """
    ).fetchall()
    assert len(cited_sentences) == sum(map(len, frame["sentences"]))
    assert all((text == passage) == (kind == "copied") for text, kind, passage in cited_sentences)
    in_memory = nutgraf.summarize(sample, config={"days": 365}).drop(columns="date")
    pd.testing.assert_frame_equal(nutgraf.read_summaries(store_url).drop(columns="date"), in_memory)


def test_nightly_recomputes_only_changed_stages(store_url, jsonl, monkeypatch):
    monkeypatch.setattr("nutgraf.tasks.editions.shards.MAX_SHARD_ARTICLES", 1)
    monkeypatch.setattr("nutgraf.flows.execution.workers.cpu_count", lambda: 1)
    source = str(jsonl([make_article("alby"), make_article("bray")]).parent)
    first_report = nightly(source, store_url, DAY, FAST_SETTINGS)
    rerun = nightly(source, store_url, DAY)
    assert (first_report.computed["shard"], rerun.cached["shard"], rerun.computed) == (2, 2, {})

    with pytest.raises(SettingsError, match="--name"):
        nightly(source, store_url, DAY, {"words": 5})
    trial_report = nightly(source, store_url, DAY, {"words": 5}, name="short")
    assert trial_report.computed.keys() - COORDINATOR_TASKS == {"select", "headline", "compose"}
    assert nutgraf.read_summaries(store_url, name="short")["summary"].isna().all()
    assert nutgraf.read_summaries(store_url)["summary"].notna().all()

    blobs = Store(store_url).blobs
    blobs.delete(blobs.list_keys("intermediates/segment")[0])
    corrupt_key = blobs.list_keys("intermediates/embed")[0]
    blobs.write(corrupt_key, blobs.read(corrupt_key).replace(b"PAR1", b"PAR2", 1))
    for key in blobs.list_keys("intermediates/drafts"):
        blobs.delete(key)
    recomputed_counts = nightly(source, store_url, DAY).computed
    assert {
        stage: recomputed_counts[stage] for stage in recomputed_counts.keys() - COORDINATOR_TASKS
    } == {"segment": 1, "embed": 1}

    jsonl(
        [make_article("alby", article_id="late", text="Crews reopened the road to Alby.")],
        "late.jsonl",
    )
    late_report = nightly(source, store_url)
    assert (late_report.computed["segment"], late_report.cached["shard"]) == (1, 1)


def test_nightly_reports_cache_hits_as_cached_task_state(tmp_path, jsonl):
    from prefect import get_client
    from prefect.client.schemas.filters import FlowRunFilter

    arguments = (str(jsonl([make_article("alby")])), str(tmp_path / "store"), DAY, FAST_SETTINGS)
    nightly(*arguments)
    rerun = nightly(*arguments, return_state=True)
    # A cached shard and the collection of its drafts are counted, but create no Prefect task.
    task_count = sum(
        count for name, count in rerun.result().cached.items() if name not in ("shard", "collect")
    )
    assert rerun.result().cached["shard"] == 1
    run_filter = FlowRunFilter(id={"any_": [rerun.state_details.flow_run_id]})
    with get_client(sync_client=True) as client:
        for _ in range(100):  # the server records task runs in the background
            states = [task.state_name for task in client.read_task_runs(flow_run_filter=run_filter)]
            if states == ["Cached"] * task_count:
                break
            time.sleep(0.2)
    assert states == ["Cached"] * task_count


def test_nightly_publishes_stale_editions_from_earlier_ingestion(store_url, jsonl):
    source = str(jsonl([make_article("alby"), make_article("bray", NEXT_DAY)], modified=1).parent)

    def publish_dates(*arguments, **options):
        return [
            edition.date for edition in nightly(source, store_url, *arguments, **options).editions
        ]

    assert publish_dates(DAY, FAST_SETTINGS) == [DAY]
    assert publish_dates() == [NEXT_DAY]
    assert publish_dates() == []
    jsonl([make_article("alby", NEXT_DAY)], "redated.jsonl", modified=2)
    assert publish_dates() == [DAY, NEXT_DAY]
    assert nutgraf.read_summaries(store_url)["date"].tolist() == [NEXT_DAY, NEXT_DAY]

    adopted_report = nightly(source, store_url, settings={"words": 50}, adopt_settings=True)
    assert (adopted_report.editions, adopted_report.outdated) == ([], [DAY, NEXT_DAY])
    assert Store(store_url).resolve_settings({}, allow_changes=False).words == 50


def test_nightly_rejects_date_without_articles(store_url, jsonl):
    with pytest.raises(InputError, match="No article is dated 2020-01-16"):
        nightly(str(jsonl([make_article("alby")])), store_url, NEXT_DAY, FAST_SETTINGS)
    assert Editions(Store(store_url)).list_dates() == []
    assert Store(store_url).resolve_settings({"words": 7}, allow_changes=False).words == 7


def test_nightly_isolates_and_retries_failed_topic(tmp_path, jsonl, monkeypatch):
    source, store = (
        str(jsonl([make_article("alby"), make_article("bray")])),
        str(tmp_path / "store"),
    )
    rank_stage = pipeline.RANK

    def fail_for_alby(settings, **tables):
        if tables["candidates"]["topic_id"][0].as_py() == "alby":
            raise MemoryError("out of memory")
        return rank_stage.compute(settings, **tables)

    with monkeypatch.context() as patch:
        patch.setattr(pipeline, "RANK", replace(rank_stage, compute=fail_for_alby))
        nightly(source, store, settings=FAST_SETTINGS)
    rows = nutgraf.read_summaries(store)
    assert rows["skipped_reason"].fillna("").tolist() == [
        "",
        "rank failed: MemoryError: out of memory",
    ]
    assert rows["article_count"].tolist() == [1, 1]
    nightly(source, store)
    assert nutgraf.read_summaries(store)["summary"].notna().all()


def test_nightly_retries_transient_store_error(tmp_path, jsonl, monkeypatch):
    original_function, pending_errors = DiskBackend.write, [StoreUnavailableError("busy")]

    def write_with_fault(self, key, data):
        if key.startswith("intermediates/rank") and pending_errors:
            raise pending_errors.pop()
        original_function(self, key, data)

    monkeypatch.setattr(DiskBackend, "write", write_with_fault)
    report = nightly(
        str(jsonl([make_article("alby")])), str(tmp_path / "store"), settings=FAST_SETTINGS
    )
    assert not pending_errors
    assert report.editions[0].written


def test_nightly_is_independent_of_input_order(tmp_path, jsonl, sample):
    records = [json.loads(line) for line in sample.read_text().splitlines()][:8]
    for name, ordered_records in (("forward", records), ("backward", records[::-1])):
        source = jsonl(ordered_records, f"{name}.jsonl")
        nightly(str(source), str(tmp_path / name), DAY, FAST_SETTINGS | {"days": 365})
    forward_rows, backward_rows = (
        nutgraf.read_summaries(tmp_path / name) for name in ("forward", "backward")
    )
    pd.testing.assert_frame_equal(forward_rows, backward_rows)


def test_nightly_treats_same_filename_on_next_day_as_new_article(tmp_path):
    source_directory, store = tmp_path / "inbox", str(tmp_path / "store")
    source_directory.mkdir()
    for day, town in ((DAY, "Alby"), (DAY, "Albany"), (NEXT_DAY, "Brayford")):
        (source_directory / "1.txt").write_text(make_article(town)["text"])
        nightly(str(source_directory), store, day, FAST_SETTINGS)
    nightly(str(source_directory), store)
    summaries = nutgraf.read_summaries(store)["summary"].tolist()
    assert summaries == [make_article("Albany")["text"], make_article("Brayford")["text"]]


def test_nightly_rejects_trial_with_different_input_options(tmp_path, jsonl):
    source, store = str(jsonl([make_article("alby", title="Floods")])), str(tmp_path / "store")
    nightly(source, store, settings=FAST_SETTINGS)
    with pytest.raises(InputError, match="another store"):
        nightly(source, store, name="try", columns={"text": "title"})
    assert nightly(source, store).editions == []


def test_nightly_uses_topic_id_as_fallback_headline(tmp_path, jsonl):
    store = str(tmp_path / "store")
    nightly(
        str(jsonl([make_article("alby"), make_article("bray", text="")])),
        store,
        settings=FAST_SETTINGS,
    )
    assert nutgraf.read_summaries(store)["headline"].tolist()[1] == "bray"
