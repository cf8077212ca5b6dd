from datetime import date
from pathlib import Path

import pandas as pd
import pytest

import nutgraf
from nutgraf.flows.nightly import nightly
from nutgraf.tasks.editions import boilerplate, vectors

pytestmark = pytest.mark.usefixtures("prefect")
QUICK = {"method": "quick"}
FEED = Path(__file__).with_name("repeated_footer.rss")
MONDAY, TUESDAY = date(2020, 1, 13), date(2020, 1, 14)
TEASER = "Skiers spent the night in a chapel after an avalanche blocked the Arven pass."
STORIES = {
    "Pier closed": "The harbour authority closed its northern pier after engineers found cracks in "
    "six supporting columns near the lighthouse.",
    "Violinist wins prize": "Violinist Mara Oste won the Halden music prize for her recording of "
    "three sonatas by Nordic composers.",
    "Measles cases rise": "Measles cases in Tolland rose to 48, and clinics offered vaccines "
    "to pupils and their teachers.",
}


def make_articles(day, stories):
    return [
        {"title": title, "text": f"{TEASER} {story}", "published": str(day), "source": "Post"}
        for title, story in stories.items()
    ]


def test_summarize_and_nightly_ignore_footer_template(tmp_path):
    rows = nutgraf.summarize(FEED, **QUICK)
    assert rows["article_count"].tolist() == [1, 1, 1]
    assert not rows["summary"].str.contains("appeared first on").any()
    nightly(str(FEED), str(tmp_path / "store"), settings=QUICK)
    stored_rows = nutgraf.read_summaries(tmp_path / "store")
    pd.testing.assert_frame_equal(
        stored_rows[["topic_id", "summary"]], rows[["topic_id", "summary"]]
    )


def test_nightly_recomputes_cached_results_when_late_article_reveals_boilerplate(
    tmp_path, jsonl, monkeypatch
):
    for module in (boilerplate, vectors):
        monkeypatch.setattr(module, "MIN_CACHED_ARTICLES", 2)
    articles = make_articles(MONDAY, STORIES)
    source, store = str(jsonl(articles[:2]).parent), str(tmp_path / "store")
    nightly(source, store, MONDAY, QUICK)
    assert nutgraf.read_summaries(store)["summary"].str.contains("avalanche").all()

    jsonl(articles[2:], "late.jsonl")
    nightly(source, store, MONDAY)
    rows = nutgraf.read_summaries(store)
    assert set(rows["summary"]) == set(STORIES.values())
    assert {sentences[0]["citations"][0]["start"] for sentences in rows["sentences"]} == {
        len(TEASER) + 1
    }


def test_nightly_ignores_boilerplate_in_threads_and_whats_new(tmp_path, jsonl):
    update = (
        "Measles cases in Tolland rose to 95, and the governor closed every school and nursery."
    )
    tuesday_stories = {
        "Bakery chain sold": "Investors bought the Korva bakery chain, with its ovens, vans and "
        "recipes, from the founders.",
        "Striker retires": "Striker Ivo Brandt retired from football after a knee injury ended his "
        "twelfth season at the club.",
        "Measles cases double": update,
    }
    articles = make_articles(MONDAY, STORIES) + make_articles(TUESDAY, tuesday_stories)
    nightly(str(jsonl(articles)), str(tmp_path / "store"), settings=QUICK)
    rows = nutgraf.read_summaries(tmp_path / "store")
    assert rows["thread_id"].nunique() == 5
    assert rows["whats_new"].dropna().tolist() == [update]
