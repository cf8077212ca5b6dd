import json

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import nutgraf
from nutgraf.errors import InputError, SettingsError, StoreError

METHODS = ["brief", "quick", "fuzzy"]
EDGE_CASE_TOPICS = {
    "empty": ["", None],
    "one sentence": ["A storm closed the port of Alby for three days."],
    "short": ["Snow fell."],
    "stop words": ["It is what it is. And so it was."],
    "nothing in common": ["Bees pollinate almond trees.", "Markets rallied after lunch."],
    "too long": ["Rain " + "and more rain " * 60 + "fell."],
    "no words": ["*** --- ..."],
}


@pytest.mark.parametrize("method", METHODS)
def test_summarize_returns_summary_or_reason_for_edge_cases(method):
    frame = pd.DataFrame(
        [(topic, text) for topic in EDGE_CASE_TOPICS for text in EDGE_CASE_TOPICS[topic]],
        columns=["topic_id", "text"],
    )
    rows = nutgraf.summarize(frame, method=method).set_index("topic_id")
    assert set(rows.index) == set(EDGE_CASE_TOPICS)
    assert (rows["summary"].isna() != rows["skipped_reason"].isna()).all()
    assert not rows["skipped_reason"].str.contains("failed").any()
    assert rows.loc["empty", "skipped_reason"] == "the articles have no text"
    assert rows.loc["too long", "skipped_reason"] == "no sentence fits in 100 words"
    for topic in ("one sentence", "short"):
        assert rows.loc[topic, "summary"] == EDGE_CASE_TOPICS[topic][0]


@pytest.mark.parametrize(
    "config",
    [
        {"select": {"strategy": "top_rank"}, "rank": {"rankers": ["fuzzy"]}},
        {"select": {"strategy": "one_per_cluster"}, "rank": {"rankers": ["textrank"]}},
        {"rank": {"without": ["title_similarity"]}},
    ],
)
def test_summarize_output_differs_for_each_fuzzy_variant(sample, config):
    base_config = {"method": "fuzzy", "embed": {"model": "tfidf"}}
    baseline, variant = (
        nutgraf.summarize(sample, config=base_config | overrides)["summary"]
        for overrides in ({}, config)
    )
    assert variant.str.split().str.len().between(60, 100).all()
    assert variant.tolist() != baseline.tolist()


@pytest.mark.parametrize("method", METHODS)
def test_summarize_follows_query(sample, method):
    frame = pd.read_json(sample, lines=True).query("topic_id == 'hong-kong-protests'")
    for query, expected_word in (
        ("police shot a student with a live round", "live"),
        ("bill withdrawn", "withdraw"),
    ):
        (row,) = nutgraf.summarize(frame, query=query, words=60, method=method).to_dict("records")
        assert expected_word in row["summary"]
        assert row["query"] == query


def test_summarize_gives_same_rows_for_frame_and_file(sample):
    frame = pd.DataFrame(map(json.loads, sample.read_text().splitlines()))
    config = {"embed": {"model": "tfidf"}}
    pd.testing.assert_frame_equal(
        nutgraf.summarize(frame, config=config), nutgraf.summarize(sample, config=config)
    )


@pytest.mark.parametrize("convert", [list, iter, pa.Table.from_pylist, pl.DataFrame])
def test_summarize_gives_same_rows_for_each_table_type(sample, convert):
    records = list(map(json.loads, sample.read_text().splitlines()))[:3]
    for record in records:
        record |= {
            "published": pd.Timestamp(record["published"]),
            "tags": ["a"],
            "score": float("nan"),
        }
    records[1]["title"] = None
    expected = nutgraf.summarize(pd.DataFrame(records), method="quick")
    assert expected["summary"].notna().all()
    pd.testing.assert_frame_equal(nutgraf.summarize(convert(records), method="quick"), expected)


@pytest.mark.parametrize(
    "articles",
    [
        None,
        7,
        b"a.csv",
        {"text": "Snow fell."},
        [{"text": "Snow fell."}, "a.csv"],
        pl.Series(["a"]),
    ],
)
def test_summarize_rejects_unsupported_input_type(articles):
    with pytest.raises(InputError, match="Invalid `articles` of type"):
        nutgraf.summarize(articles, method="quick")


def test_read_articles_returns_current_versions_of_format_1_store(tmp_path, copy_format_1_store):
    copy_format_1_store(tmp_path)
    articles = nutgraf.read_articles(tmp_path)
    assert articles["article_id"].is_unique and articles["date"].is_monotonic_increasing
    assert articles["text"].str.len().all() and len(articles) == 5
    selection = nutgraf.read_articles(tmp_path, "2020-01-15", columns=["version", "date"])
    expected = articles.loc[articles["date"].astype(str) == "2020-01-15", ["version", "date"]]
    pd.testing.assert_frame_equal(selection, expected.reset_index(drop=True))
    assert nutgraf.read_articles(tmp_path, end="2019-01-01").empty
    with pytest.raises(StoreError, match="intermediates of the edition of 2020-01-14 are not"):
        nutgraf.read_sentences(tmp_path)


def test_api_errors_state_their_cause(tmp_path, sample):
    with pytest.raises(InputError, match=r"no text column.*story_words"):
        nutgraf.summarize(pd.DataFrame({"story_words": ["x"]}))
    with pytest.raises(StoreError, match="no store at"):
        nutgraf.read_summaries(tmp_path)
    with pytest.raises(SettingsError, match="Cannot load the embedding model"):
        nutgraf.summarize(sample, config={"embed": {"model": str(tmp_path)}})
