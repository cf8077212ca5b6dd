import json
from datetime import date
from pathlib import Path

import pandas as pd
import pytest

import nutgraf
from nutgraf.flows.nightly import nightly
from nutgraf.tasks.editions import vectors

pytestmark = pytest.mark.usefixtures("prefect")
QUICK_SETTINGS = {"method": "quick"}
MONDAY, TUESDAY, WEDNESDAY = (date(2020, 1, day) for day in (13, 14, 15))
EVENTS_PATH = Path(__file__).parents[1] / "tasks" / "editions" / "events.jsonl"
ARTICLES = {
    article["article_id"]: article
    for article in map(json.loads, EVENTS_PATH.read_text().splitlines())
}


def make_article(name, day, death_count="five"):
    text = ARTICLES[name]["text"].replace("five", death_count)
    return ARTICLES[name] | {"article_id": f"{name} {day}", "published": str(day), "text": text}


def test_nightly_links_threads_regardless_of_run_order(tmp_path, jsonl, cli):
    articles = [
        make_article("chile-1", MONDAY),
        *(make_article("chile-1", day, "12") for day in (TUESDAY, WEDNESDAY)),
    ]
    source = str(jsonl([*articles, make_article("japan-1", TUESDAY)]))
    forward_store, reverse_store = str(tmp_path / "forward"), str(tmp_path / "backward")
    nightly(source, forward_store, settings=QUICK_SETTINGS)
    rows = nutgraf.read_summaries(forward_store)
    chile_rows = rows[rows["headline"].str.contains("Chile")]
    assert rows["thread_id"].nunique() == 2
    assert set(chile_rows["thread_id"]) == {chile_rows["topic_id"].iloc[0]}
    expected_whats_new = "At least 12 people were killed, and landslides blocked roads."
    assert chile_rows["whats_new"].fillna("first").tolist() == ["first", expected_whats_new, ""]
    citation = chile_rows["whats_new_sentences"].iloc[1][0]["citations"][0]
    assert articles[1]["text"][citation["start"] : citation["end"]] == expected_whats_new
    assert (
        "What's new: Sentence 3 of the summary."
        in cli("show", "--store", forward_store, "--date", TUESDAY).stdout
    )

    runs = [
        nightly(source, reverse_store, day, QUICK_SETTINGS) for day in (WEDNESDAY, TUESDAY, MONDAY)
    ]
    assert [run.relinked for run in runs] == [[], [WEDNESDAY], [TUESDAY, WEDNESDAY]]
    pd.testing.assert_frame_equal(nutgraf.read_summaries(reverse_store), rows)
    merges = pd.read_parquet(f"{reverse_store}/merges/date={WEDNESDAY}")
    assert set(merges["old_id"]) == set(chile_rows["topic_id"].iloc[1:])
    assert set(merges["new_id"]) == set(chile_rows["thread_id"])
    rerun = nightly(source, reverse_store)
    assert (rerun.editions, rerun.relinked) == ([], [])


def test_nightly_keeps_topic_ids_after_late_article(store_url, jsonl):
    source = str(jsonl([make_article("chile-2", TUESDAY), make_article("rates", TUESDAY)]).parent)
    nightly(source, store_url, TUESDAY, QUICK_SETTINGS | {"days": 2, "min_articles": 2})
    original_ids = nutgraf.read_summaries(store_url).set_index("headline")["topic_id"]
    jsonl([make_article("chile-1", MONDAY)], "late.jsonl")
    nightly(source, store_url, TUESDAY)
    updated_rows = nutgraf.read_summaries(store_url)
    assert updated_rows["article_count"].tolist() == [2, 1]
    assert updated_rows["summary"].notna().tolist() == [True, False]
    expected = original_ids[
        ["Nine dead after tremor near Iquique", "Central bank holds interest rates"]
    ]
    assert updated_rows["topic_id"].tolist() == expected.tolist()


def test_nightly_relinks_later_editions_after_repair(tmp_path, jsonl):
    source, store = str(jsonl([make_article("chile-1", MONDAY)]).parent), tmp_path / "store"
    nightly(source, str(store), settings=QUICK_SETTINGS)
    edition = store / f"summaries/date={MONDAY}/summaries.parquet"
    edition.write_bytes(b"?" + edition.read_bytes()[1:])
    jsonl([make_article("chile-1", TUESDAY, "12")], "next.jsonl")
    nightly(source, str(store))
    assert nightly(source, str(store), MONDAY).relinked == [TUESDAY]
    assert nutgraf.read_summaries(store)["thread_id"].nunique() == 1


def test_nightly_links_supplied_topic_to_thread_with_same_id(tmp_path, jsonl):
    first_day, middle_day, last_day = (date(2020, 1, day) for day in (1, 6, 10))
    supplied_topic_articles = [
        make_article("chile-1", day) | {"topic_id": "quake", "article_id": str(day)}
        for day in (first_day, last_day)
    ]
    source = jsonl(
        [
            *supplied_topic_articles,
            make_article("chile-1", middle_day, "12"),
            make_article("chile-1", last_day, "20"),
        ]
    )
    nightly(str(source), str(tmp_path / "store"), settings=QUICK_SETTINGS)
    rows = nutgraf.read_summaries(tmp_path / "store", last_day).set_index("topic_id")
    assert rows["thread_id"].is_unique
    assert rows["whats_new"].notna()["quake"]


def test_nightly_reuses_cached_vectors_without_changing_topics(tmp_path, jsonl, monkeypatch):
    early_articles, late_articles = (
        [make_article(name, MONDAY) for name in names]
        for names in ([*ARTICLES][1:], [*ARTICLES][:1])
    )
    source, store = jsonl(early_articles).parent, str(tmp_path / "store")
    monkeypatch.setattr(vectors, "MIN_CACHED_ARTICLES", 2)
    nightly(str(source), store, MONDAY, QUICK_SETTINGS)
    jsonl(late_articles, "late.jsonl")
    article_counts, original_compute = [], vectors.compute_article_vectors

    def count_and_compute(articles):
        article_counts.append(len(articles))
        return original_compute(articles)

    monkeypatch.setattr(vectors, "compute_article_vectors", count_and_compute)
    nightly(str(source), store, MONDAY)
    assert sum(article_counts) == 1

    def get_topic_members(rows):
        return {
            frozenset(article["article_id"] for article in articles)
            for articles in rows["articles"]
        }

    assert get_topic_members(nutgraf.read_summaries(store)) == get_topic_members(
        nutgraf.summarize(source, **QUICK_SETTINGS)
    )
