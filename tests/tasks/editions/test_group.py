from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest

import nutgraf
from nutgraf.tasks.editions.group import assign_stable_topic_ids, generate_topic_id
from nutgraf.tasks.editions.schemas import GROUPS

CHILE, JAPAN = ["chile-1", "chile-2", "chile-3"], ["japan-1", "japan-2"]


@pytest.fixture
def events():
    return pd.read_json(Path(__file__).with_name("events.jsonl"), lines=True)


def list_article_ids(rows):
    return [sorted(article["article_id"] for article in articles) for articles in rows["articles"]]


def compute_groups(frame):
    return sorted(list_article_ids(nutgraf.summarize(frame, method="quick", min_articles=999)))


def test_group_articles_is_independent_of_input_order(events):
    rows = nutgraf.summarize(events, method="quick", min_articles=2)
    assert list_article_ids(rows) == [CHILE, JAPAN, ["rates"]]
    assert rows["skipped_reason"].fillna("").tolist() == ["", "", "fewer than 2 articles"]
    assert not rows["headline"].str.contains("Herald|Post").any()
    reversed_rows = nutgraf.summarize(events[::-1], method="quick", min_articles=2)
    pd.testing.assert_frame_equal(rows, reversed_rows)


def test_group_articles_handles_one_or_two_articles(events):
    assert compute_groups(events.iloc[[0, 1]]) == [CHILE[:2]]
    assert compute_groups(events.iloc[[0, 3]]) == [["chile-1"], ["japan-1"]]
    assert compute_groups(events.iloc[[0]]) == [["chile-1"]]


def test_group_articles_matches_disjoint_headlines_by_location_and_event_type():
    texts = {
        "chile": "Quake hits northern Chile",
        "iquique": "Nine dead after tremor near Iquique",
        "japan": "Quake hits southern Japan",
        "kumamoto": "Two dead after tremor near Kumamoto",
    }
    frame = pd.DataFrame(texts.items(), columns=["article_id", "text"])
    assert compute_groups(frame) == [["chile", "iquique"], ["japan", "kumamoto"]]
    assert compute_groups(frame[:2]) == [["chile", "iquique"]]
    assert compute_groups(frame[1:3]) == [["iquique"], ["japan"]]


def test_group_articles_is_not_dominated_by_duplicates(events):
    duplicates = [
        events.iloc[[index]].assign(article_id=f"{index}-{copy_number}")
        for index in (0, 1)
        for copy_number in range(40)
    ]
    assert sorted(map(len, compute_groups(pd.concat([events, *duplicates])))) == [1, 2, 83]


def test_group_articles_keeps_empty_articles_separate():
    frame = pd.DataFrame({"article_id": ["a", "b", "c"], "text": ["", "***", "It is."]})
    assert compute_groups(frame) == [["a"], ["b"], ["c"]]


def test_summarize_keeps_supplied_topic_ids_and_ranks_by_outlet_count(events):
    events["topic_id"] = ["mine", None, None, "mine", "mine", None]
    rows = nutgraf.summarize(events, method="quick")
    assert list_article_ids(rows)[0] == CHILE[1:]
    assert list_article_ids(rows[rows["topic_id"] == "mine"]) == [["chile-1", *JAPAN]]


def test_summarize_with_query_groups_only_on_request(events):
    query_options = {"method": "quick", "query": "deaths"}
    assert nutgraf.summarize(events, **query_options)["article_count"].tolist() == [6]
    assert nutgraf.summarize(events, **query_options, group=True)["article_count"].tolist() == [
        3,
        2,
        1,
    ]


def test_assign_stable_topic_ids_follows_majority_of_articles():
    def assign_ids(current_groups, published_groups):
        """Assign topic ids to groups, each given as a string of one-character article ids."""
        rows = [
            {
                "topic_id": generate_topic_id(group[0]),
                "version": article_id,
                "article_id": article_id,
            }
            for group in current_groups
            for article_id in group
        ]
        published_rows = [
            {
                "topic_id": generate_topic_id(group[0]),
                "articles": [{"source": None, "article_id": article_id} for article_id in group],
            }
            for group in published_groups
        ]
        return assign_stable_topic_ids(pa.Table.from_pylist(rows, GROUPS), published_rows, ())

    topic_a, topic_b = generate_topic_id("a"), generate_topic_id("b")
    assert set(assign_ids(["xab"], ["ab"]).topic_by_version.values()) == {topic_a}
    assert assign_ids(["abc"], ["a", "bc"]).merged_topics == {topic_a: topic_b}
    split_topics = assign_ids(["a", "bc"], ["abc"]).topic_by_version
    assert split_topics["b"] == topic_a != split_topics["a"]
