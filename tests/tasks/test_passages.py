"""End-to-end tests of passage selection on the synthetic topics in `summaries/`."""

import json
from itertools import groupby
from pathlib import Path

import pandas as pd
import pytest

import nutgraf

pytestmark = pytest.mark.parametrize("method", ["brief", "quick"])
CASES_DIRECTORY = Path(__file__).with_name("summaries")


def summarize_case(name, method):
    return nutgraf.summarize(CASES_DIRECTORY / f"{name}.jsonl", method=method).set_index("topic_id")


def read_case_texts(name):
    lines = (CASES_DIRECTORY / f"{name}.jsonl").read_text("utf-8").splitlines()
    return [json.loads(line)["text"] for line in lines]


@pytest.mark.parametrize(
    "name", ["apostrophe", "et-al", "lead-dropped", "not-a-caption", "quoted-statement-lost"]
)
def test_summarize_prints_whole_short_article(method, name):
    assert sorted(summarize_case(name, method)["summary"]) == sorted(read_case_texts(name))


def test_summarize_opens_with_latest_state(method):
    [row] = summarize_case("stale-missing", method).itertuples()
    assert row.headline == "Mount Orrel hikers found alive"
    assert "found alive" in row.sentences[0]["text"]
    assert "are missing" not in row.summary and "are searching" not in row.summary


def test_summarize_replaces_revised_toll_and_separates_events(method):
    rows = summarize_case("tolls", method)
    fire_row, crashes_row = rows.loc["toll-down"], rows.loc["tolls"]
    assert (
        "25" in fire_row["headline"]
        and "25" in fire_row["summary"]
        and "40" not in fire_row["summary"]
    )
    assert (
        "Cusco killed 12" in crashes_row["summary"]
        and "Arequipa killed 30" in crashes_row["summary"]
    )
    assert {sentence["role"] for sentence in crashes_row["sentences"]} == {"anchor", "event"}
    assert fire_row["disputes"] == crashes_row["disputes"] == []


def test_summarize_gives_each_disputed_claim_with_its_source(method):
    rows = summarize_case("disputes", method)
    clash_row, ferry_row = rows.loc["clash"], rows.loc["ferry"]
    for phrase in ("45", "hospital doctors", "20", "Red Cross", "Three", "Ministry", "denied"):
        assert phrase in clash_row["summary"]
    sources = [claim["source"] for claim in clash_row["disputes"][0]["claims"]]
    assert sources == ["Harbour Post", "World Wire", "State News Agency"]
    assert "64" in ferry_row["headline"] and "120" not in ferry_row["summary"]
    assert ferry_row["disputes"] == []


def test_summarize_excludes_captions(method):
    rows = summarize_case("caption", method)
    assert rows.loc["caption", "summary"].startswith("The River Aire stayed below flood level")
    assert "burst" not in rows.loc["caption", "summary"]
    assert rows.loc["caption2", "summary"].startswith("Swedish Transport Minister")


def test_summarize_excludes_truncated_sentences(method):
    rows = summarize_case("cut-teaser", method)
    assert rows["summary"].dropna().to_dict() == {
        "bracket": "A fire destroyed a grain store in Velmora on Tuesday, police said."
    }


def test_summarize_fills_word_limit_with_marked_passages(method):
    rows = summarize_case("budget-unused", method)
    assert "4 million pounds" in rows.loc["budget", "summary"]
    strait = rows.loc["karsk"]
    assert len(strait["summary"].split()) > 60
    passages = [
        list(sentences)
        for _, sentences in groupby(
            strait["sentences"], lambda sentence: sentence["citations"][0]["version"]
        )
    ]
    assert strait["summary"].split("\n\n") == [
        " ".join(sentence["text"] for sentence in passage) for passage in passages
    ]
    assert [passage[0]["role"] == "anchor" for passage in passages] == [
        index == 0 for index in range(len(passages))
    ]


def test_summarize_keeps_order_of_anchor_article(method, sample):
    for sentences in nutgraf.summarize(sample, method=method)["sentences"]:
        starts = [
            sentence["citations"][0]["start"]
            for sentence in sentences
            if sentence["role"] == "anchor"
        ]
        assert starts and starts == sorted(starts)


@pytest.mark.parametrize(
    "boilerplate",
    [
        "Storm leaves thousands without power Full Article Ferry sinks off island ALBY | "
        "Mon Mar 11, 2024 9:15 pm GMT ALBY (Reuters) - ",
        "By Jo Ruiz, Harbour Post Staff Writer ",
        "Rescuers searched the water through the night ",
    ],
)
def test_summarize_cuts_boilerplate_prepended_to_lead(method, boilerplate):
    lead = "A ferry carrying 200 passengers sank off the island of Tarnsey on Monday, police said."
    frame = pd.DataFrame(
        {"text": [f"{boilerplate}{lead}\nAll of them were rescued by fishing boats."]}
    )
    [row] = nutgraf.summarize(frame, method=method).itertuples()
    assert row.sentences[0]["text"] == lead
    assert "ferry" in row.headline.lower() and len(row.headline.split()) <= 14
