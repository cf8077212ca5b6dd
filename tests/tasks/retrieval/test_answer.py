import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import pyarrow as pa
import pytest

from nutgraf.config import Settings
from nutgraf.errors import StoreError
from nutgraf.models.retrieval.reranker import has_answering_passage
from nutgraf.sources.discovery import find_files
from nutgraf.storage.backends.disk import DiskBackend
from nutgraf.storage.batches import Batches
from nutgraf.storage.search.index import Searcher, open_combined_index
from nutgraf.storage.search.partitions import IndexPartitions
from nutgraf.storage.store import Store
from nutgraf.tasks.ingestion.ingest import ingest_files
from nutgraf.tasks.retrieval.answer import Question, find_articles
from nutgraf.tasks.retrieval.search import iter_index_segments, update_index
from nutgraf.tasks.stages.query_weights import add_query_weights

QUICK_SETTINGS = Settings.from_overrides({"method": "quick"})
FLOOD = "Floods closed the main road into the town of Alby for a second week, the council said."
STRIKE = "Nurses at the hospital in Bray went on strike over their pay, and the wards were closed."
JANUARY = date(2020, 1, 1)
SAMOA_QUESTION = "What did Samoa do about measles?"


def make_article(article_id, text, day="2020-01-15", **values):
    return {"article_id": article_id, "published": day, "text": text, **values}


def ingest_into_store(url, *paths):
    store = Store(url)
    for path in paths:
        ingest_files(store, find_files([path]), "UTC", None)
    return store


def count_indexed_articles(store):
    segments, is_stored = IndexPartitions(store, Batches(store)).read(JANUARY)
    assert is_stored
    return sum(segments["articles"].to_pylist())


def retrieve_column(store, question, *date_range, settings=QUICK_SETTINGS, column="article_id"):
    return (
        find_articles(store, Question.from_text(question, *date_range), settings.embed)
        .articles[column]
        .to_pylist()
    )


@pytest.fixture(scope="module")
def news_store(tmp_path_factory, sample):
    store = ingest_into_store(tmp_path_factory.mktemp("news"), sample)
    update_index(store)
    return store


@pytest.fixture
def batch_files(jsonl):
    return jsonl([make_article("flood", FLOOD)], "a.jsonl"), jsonl(
        [make_article("pay", STRIKE)], "b.jsonl"
    )


def test_ask_command_cites_relevant_articles(news_store, sample, cli):
    options = ("--method", "quick", "--words", 60, "--format", "jsonl")
    row = json.loads(cli("ask", SAMOA_QUESTION, "--store", news_store.url, *options).stdout)
    assert (row["query"], row["date"], row["article_count"]) == (SAMOA_QUESTION, "2020-01-01", 2)
    assert "measles" in row["summary"] and len(row["summary"].split()) <= 60
    texts = {
        record["title"]: record["text"]
        for record in map(json.loads, sample.read_text().splitlines())
    }
    titles = {article["version"]: article["title"] for article in row["articles"]}
    assert all(title.startswith("Samoan") for title in titles.values())
    for sentence in row["sentences"]:
        citation = sentence["citations"][0]
        passage = texts[titles[citation["version"]]][citation["start"] : citation["end"]]
        assert (passage == sentence["text"]) == (sentence["kind"] == "copied")


def test_add_query_weights_boosts_only_matching_sentence():
    sentences = pa.table(
        {
            "text": ["Floods closed roads.", "Nurses left."],
            "exclusion_reason": pa.nulls(2, pa.string()),
        }
    )
    queries = pa.table({"query_title": ["Which roads?"], "query_description": [""]})
    concepts = pa.table({"concept": ["flood close", "nurs left"], "weight": [0.5, 0.5]})
    rows = add_query_weights(None, concepts=concepts, sentences=sentences, queries=queries)
    weights = {row.concept: row.weight for row in rows}
    assert weights == {"flood close": 1.5, "close road": 1, "road": 1, "nurs left": 0.5}


def test_find_articles_filters_by_embedding_similarity(news_store):
    default_settings = Settings()
    assert (
        retrieve_column(
            news_store, "How do I wash a house party's floor?", settings=default_settings
        )
        == []
    )
    assert all(
        "Samoan" in title
        for title in retrieve_column(
            news_store, SAMOA_QUESTION, settings=default_settings, column="title"
        )
    )
    assert retrieve_column(news_store, "Who is Soleimani?", settings=default_settings)


def test_has_answering_passage_rejects_unrelated_passage():
    question, reranker_name = "Why are the nurses on strike?", Settings().embed.judge
    assert has_answering_passage(question, [FLOOD, STRIKE], reranker_name)
    assert not has_answering_passage(question, [FLOOD], reranker_name)


def test_find_articles_applies_reranker_to_question_but_not_similar_subject(
    news_store, monkeypatch
):
    monkeypatch.setattr("nutgraf.tasks.retrieval.retrieve.has_answering_passage", lambda *_: False)
    assert retrieve_column(news_store, SAMOA_QUESTION, settings=Settings()) == []
    assert retrieve_column(
        news_store, SAMOA_QUESTION, settings=Settings.from_overrides({"embed": {"judge": ""}})
    )
    assert retrieve_column(news_store, "Measles in Samoa", settings=Settings())


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["What did the government do about cholera in Haiti?"], "no stored article bears on"),
        (["zzyzx"], "no stored article bears on"),
        ([SAMOA_QUESTION, "--to", "2019-10-01"], "no stored article in that range bears on"),
        (
            [SAMOA_QUESTION, "--from", "2021-01-01"],
            "its articles run from 2019-06-23 to 2020-01-15",
        ),
        (["What happened?"], "names nothing to search for"),
        (["*:*"], "names nothing to search for"),
    ],
)
def test_ask_command_reports_skipped_reason(news_store, cli, arguments, reason):
    result = cli(
        "ask", *arguments, "--store", news_store.url, "--method", "quick", "--format", "jsonl"
    )
    row = json.loads(result.stdout)
    assert (result.exit_code, row["summary"], row["articles"]) == (0, None, [])
    assert reason in row["skipped_reason"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([" "], "is empty"),
        (["why " * 2000], "at most 5,000"),
        ([SAMOA_QUESTION, "--from", "2020-01-02", "--to", "2020-01-01"], "before it starts"),
        ([SAMOA_QUESTION, "--from", "May"], "not a date"),
        ([SAMOA_QUESTION, "--words", "0"], "Invalid setting"),
    ],
)
def test_ask_command_rejects_invalid_input(news_store, cli, arguments, message):
    result = cli("ask", *arguments, "--store", news_store.url)
    assert result.exit_code and message in result.stderr and not result.stdout


@pytest.mark.parametrize(
    "question", ['-measles AND NOT "samoan', "measles:[* TO samoan)^", "measles\0samoan\udc80"]
)
def test_find_articles_treats_query_syntax_as_text(news_store, question):
    assert (
        retrieve_column(news_store, question) == retrieve_column(news_store, "measles samoan") != []
    )


def test_find_articles_returns_only_current_english_versions_in_range(store_url, jsonl):
    french_text = (
        "Les floods ont fermé la route principale du village pendant une deuxième semaine."
    )
    initial_records = [
        make_article("corrected", FLOOD, title="Bulletin"),
        make_article("french", french_text),
        make_article("early", FLOOD, "2020-01-14"),
        *(make_article("twice", FLOOD, topic_id=topic) for topic in "ab"),
    ]
    correction_path = jsonl([make_article("corrected", STRIKE, title="Bulletin")], "later.jsonl")
    store = ingest_into_store(store_url, jsonl(initial_records), correction_path)
    update_index(store)
    assert retrieve_column(store, "floods") == ["early", "twice"]
    assert retrieve_column(store, "floods", date(2020, 1, 15), date(2020, 1, 15)) == ["twice"]
    assert retrieve_column(store, "nurses") == ["corrected"]


def test_search_versions_is_independent_of_batch_order(tmp_path, jsonl):
    records = [make_article(f"copy-{number}", FLOOD) for number in range(30)]
    batch_paths = jsonl(records[:9], "a.jsonl"), jsonl(records[9:], "b.jsonl")
    stores = (
        ingest_into_store(tmp_path / "a", *batch_paths),
        ingest_into_store(tmp_path / "b", *reversed(batch_paths)),
    )
    current_versions = sorted(retrieve_column(stores[0], "floods", column="version"))[20:]
    for store in stores:
        with open_combined_index(iter_index_segments(store, Batches(store))) as index:
            scores = Searcher(index, date.min, date.max, current_versions).search_versions(
                {"flood": 1}, 3
            )
        assert list(scores) == current_versions[:3]


def test_update_index_reads_only_new_batch(tmp_path, batch_files, monkeypatch):
    store = ingest_into_store(tmp_path / "store", batch_files[0])
    assert update_index(store)
    ingest_into_store(store.url, batch_files[1])
    keys, original_read = [], DiskBackend.read

    def record_read(self, key, **options):
        keys.append(key)
        return original_read(self, key, **options)

    monkeypatch.setattr(DiskBackend, "read", record_read)
    assert update_index(store) and not update_index(store)
    assert [key[-10:] for key in keys if key.startswith("articles")] == ["02.parquet"]


def test_update_index_merges_segments_without_changing_scores(tmp_path, jsonl):
    store = Store(tmp_path / "store")
    for number in range(9):
        records = [make_article(f"a{number}", f"{FLOOD} {'More rain fell. ' * number}")]
        update_index(ingest_into_store(store.url, jsonl(records, f"{number}.jsonl")))

    def search_index():
        batches = Batches(store)
        [segments] = iter_index_segments(store, batches)
        versions = set(batches.select_period(date.min, date.max)["version"])
        with open_combined_index([segments]) as index:
            searcher = Searcher(index, date.min, date.max, versions)
            return len(segments), searcher.search_versions({"rain": 1, "flood": 1}, 9)

    [key], (segment_count, scores) = store.blobs.list_keys("search"), search_index()
    assert segment_count < 8 and len(scores) == 9
    store.blobs.delete(key)
    assert search_index() == (1, scores)


def test_iter_index_segments_reads_only_months_in_range(tmp_path, jsonl):
    days = ["2019-12-31", "2020-01-01", "2020-01-31", "2020-02-01", "2020-03-01"]
    store = ingest_into_store(
        tmp_path / "store", jsonl([make_article(day, FLOOD, day) for day in days])
    )
    update_index(store)
    date_range = date(2020, 1, 20), date(2020, 2, 1)
    tables = iter_index_segments(store, Batches(store), *date_range)
    assert [table["articles"].to_pylist() for table in tables] == [[2], [1]]
    assert retrieve_column(store, "floods", *date_range) == days[2:4]


def test_read_partition_follows_concurrent_update(tmp_path, batch_files):
    store = ingest_into_store(tmp_path / "store", batch_files[0])
    update_index(store)
    partitions = IndexPartitions(store, Batches(store))
    update_index(ingest_into_store(store.url, batch_files[1]))
    assert partitions.read(JANUARY).is_stored


@pytest.mark.parametrize("write_index", [0, 1])
def test_update_index_resumes_after_kill(tmp_path, batch_files, kill_at_write, write_index):
    update_index(ingest_into_store(tmp_path / "store", batch_files[0]))
    store = ingest_into_store(tmp_path / "store", batch_files[1])
    assert kill_at_write(write_index, lambda: update_index(store))
    assert retrieve_column(store, "nurses") == ["pay"]
    update_index(store)
    assert count_indexed_articles(store) == 2 and len(store.blobs.list_keys("search")) == 1


def test_update_index_is_safe_under_concurrency(store_url, batch_files):
    store = ingest_into_store(store_url, *batch_files)
    with ThreadPoolExecutor(2) as pool:
        assert any(list(pool.map(update_index, [store, Store(store_url)])))
    assert count_indexed_articles(store) == 2


def test_update_index_indexes_batch_after_interrupted_move(tmp_path, batch_files, monkeypatch):
    write = DiskBackend.write

    def interrupt_article_write(self, key, data):
        if key.startswith("articles/"):
            raise KeyboardInterrupt
        write(self, key, data)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(DiskBackend, "write", interrupt_article_write)
        ingest_into_store(tmp_path / "store", batch_files[0])
    store = Store(tmp_path / "store")
    assert update_index(store)
    assert count_indexed_articles(store) == 1


def test_find_articles_tolerates_incomplete_or_corrupt_index(store_url, batch_files, monkeypatch):
    store = ingest_into_store(store_url, batch_files[0])
    update_index(store)
    store.blobs.write(store.blobs.list_keys("search")[0], b"half a file")
    ingest_into_store(store_url, batch_files[1])

    def raise_read_only_error(*_):
        raise StoreError("read-only")

    with monkeypatch.context() as patch:
        for method_name in ("write", "write_if", "delete"):
            patch.setattr(store.blobs, method_name, raise_read_only_error)
        assert (retrieve_column(store, "floods"), retrieve_column(store, "nurses")) == (
            ["flood"],
            ["pay"],
        )
    find_articles(store, Question.from_text("floods"), QUICK_SETTINGS.embed, repair_index=True)
    assert count_indexed_articles(store) == 2


def test_ask_command_inherits_settings_without_importing_prefect(tmp_path, batch_files):
    store = ingest_into_store(tmp_path / "store", *batch_files)
    store.record_settings(QUICK_SETTINGS, adopt=True)
    script = (
        "import atexit, sys; from nutgraf.cli.main import main;"
        "atexit.register(lambda: print({'prefect', 'sentence_transformers'} & set(sys.modules)));"
        "main()"
    )
    command = [sys.executable, "-c", script, "ask", "floods", "--store", store.url, "--words", "30"]
    process = subprocess.run(command, capture_output=True, text=True, check=True)
    assert FLOOD in process.stdout and process.stdout.endswith("set()\n")
    assert "incomplete or damaged for 1 of 1 months" in process.stderr
