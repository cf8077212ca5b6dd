"""Regression tests for readability defects, each on a synthetic topic that triggers one."""

import json
import re

import pandas as pd
import pytest

import nutgraf

pytestmark = pytest.mark.parametrize("method", ["brief", "quick"])
LEAD = "A ferry carrying 200 passengers sank off the island of Tarnsey after it struck a reef."
OVERLONG_SENTENCE = "Islanders listed " + "boats and nets and " * 25 + "ropes."


def summarize_topic(method, *articles, words=100):
    """Summarize one topic; each article is a text or a (date, text) pair."""
    rows = [
        {"topic_id": "one", "article_id": str(index), "published": day, "text": text}
        for index, article in enumerate(articles)
        for day, text in [(None, article) if isinstance(article, str) else article]
    ]
    (row,) = nutgraf.summarize(pd.DataFrame(rows), method=method, words=words).to_dict("records")
    assert len(row["summary"].split()) <= words
    return row


def test_summarize_opens_with_main_event(method):
    detail = "Divers searched a ferry wreck near Tarnsey in cold and rough water for six hours."
    row = summarize_topic(
        method, f"Mornings are quiet on small islands. {detail}", LEAD, f"{LEAD} {detail}"
    )
    assert row["summary"].startswith(LEAD)


def test_summarize_uses_full_name_at_first_mention(method):
    text = (
        f"{LEAD} Capt. Maria Okafor can be reached at okafor@ferry.example today.\n\n"
        "Okafor steered the ferry toward Tarnsey through "
        "thick fog, investigators said."
    )
    row = summarize_topic(method, text)
    assert "Maria Okafor steered" in row["summary"]
    assert [
        text[citation["start"] : citation["end"]] for citation in row["sentences"][1]["citations"]
    ][1] == "Maria Okafor"
    assert row["sentences"][1]["kind"] == "rewritten"


@pytest.mark.parametrize(
    "dependent_sentence",
    [
        "The alleged attempt came as ferry passengers waited near Tarnsey for boats.",
        "He blamed ferry owners and Tarnsey officials for years of neglect and delay.",
        "Another ferry had brushed a Tarnsey reef in similar weather four years earlier.",
        "The lighthouse keeper saw ferry passengers swimming toward Tarnsey before dawn.",
    ],
)
def test_summarize_adds_no_context_dependent_sentence(method, dependent_sentence):
    other_article = (
        f"A Tarnsey ferry struck a reef and sank. {OVERLONG_SENTENCE} {dependent_sentence}"
    )
    assert summarize_topic(method, LEAD, other_article)["summary"] == LEAD


def test_summarize_keeps_connective_only_after_previous_sentence(method):
    clause = "ferry services to Tarnsey ran as usual for the whole of a stormy winter."
    assert summarize_topic(method, f"{LEAD} But {clause}")["summary"] == f"{LEAD} But {clause}"
    summary = summarize_topic(method, f"{LEAD} {OVERLONG_SENTENCE} But {clause}")["summary"]
    assert summary == f"{LEAD} F{clause[1:]}"


def test_summarize_excludes_definite_reference_to_different_event(method):
    row = summarize_topic(
        method,
        "Gunmen attacked a police station in Northport, wounding several officers on duty.",
        "Why did southern farmers lose their whole grain harvest? Rebels, perhaps? "
        "The attack destroyed warehouses belonging to a police cooperative.",
    )
    assert "The attack" not in row["summary"]


@pytest.mark.parametrize("words", range(14, 27, 3))
def test_summarize_preserves_attribution_negation_and_hedges(method, words):
    claim = "Rebels probably did not sink a ferry off Tarnsey, the government said."
    summary = summarize_topic(method, claim, f"{claim} Tarnsey has one port.", words=words)[
        "summary"
    ]
    assert summary.startswith(claim)


def test_summarize_resolves_weekdays_when_article_dates_differ(method):
    sinking_text = "A ferry sank off the island of Tarnsey on Tuesday after it struck a reef."
    salvage_text = "Salvage crews raised a ferry near Tarnsey yesterday with two floating cranes."
    summary = summarize_topic(method, ("2020-03-04", sinking_text), ("2020-03-11", salvage_text))[
        "summary"
    ]
    assert "on March 3 " in summary or "on March 10 " in summary
    assert "Tuesday" not in summary and "yesterday" not in summary
    assert summarize_topic(method, ("2020-03-04", sinking_text))["summary"] == sinking_text


def test_summarize_prefers_latest_death_toll(method):
    early_text = "An earthquake struck the city of Alby and killed 12 people, officials said."
    late_text = "The death toll from an earthquake in the city of Alby rose to 31, officials said."
    summary = summarize_topic(
        method,
        ("2020-03-04", early_text),
        ("2020-03-04", f"{early_text} Roads shut."),
        ("2020-03-06", late_text),
    )["summary"]
    assert "31" in summary
    assert "12" not in summary


def test_summarize_excludes_outdated_plan(method):
    plan = "Voters in Alby will choose a mayor from among three candidates in a runoff election."
    result = "Voters in Alby chose a retired teacher as mayor by a narrow margin."
    assert (
        summarize_topic(method, ("2020-03-01", plan), ("2020-03-09", result))["summary"] == result
    )


def test_summarize_excludes_redundant_sentence(method):
    paraphrase = "A Tarnsey ferry with 200 passengers on board struck a reef and sank in minutes."
    assert len(summarize_topic(method, LEAD, paraphrase)["sentences"]) == 1


def test_summarize_excludes_boilerplate(method):
    boilerplate = (
        "This site uses cookies to improve your experience of our Tarnsey ferry coverage.\n"
        "Rescuers tow a ferry lifeboat to Tarnsey harbour. (AP Photo/Jo Ruiz)\n"
        "Click here to subscribe and get Tarnsey ferry news in your inbox.\n"
    )
    summary = summarize_topic(
        method, *(f"{boilerplate}{LEAD}\nPage {number}." for number in range(4))
    )["summary"]
    assert summary == LEAD


@pytest.mark.parametrize("words", [40, 100])
def test_summarize_adds_no_uncited_words_except_dates(method, sample, words):
    texts = {
        article["article_id"]: article["text"]
        for article in map(json.loads, sample.read_text().splitlines())
    }
    date_word_pattern = re.compile(
        r"\d+|on|in|of|the|s|"
        + "|".join(pd.date_range("2020", periods=12, freq="MS").month_name()),
        re.I,
    )
    for row in nutgraf.summarize(sample, method=method, words=words).to_dict("records"):
        assert 0 < len(row["summary"].split()) <= words
        for sentence in row["sentences"]:
            cited_text = " ".join(
                texts[citation["article_id"]][citation["start"] : citation["end"]]
                for citation in sentence["citations"]
            )
            uncited_words = set(re.findall(r"\w+", sentence["text"].lower())) - set(
                re.findall(r"\w+", cited_text.lower())
            )
            assert all(map(date_word_pattern.fullmatch, uncited_words))


def test_summarize_keeps_appositive_of_minor_person(method):
    witness_sentence = (
        "Maria Solberg, a baker on Tarnsey, rowed out and saved ferry passengers from the reef."
    )
    for words in (30, 32):
        summary = summarize_topic(method, f"{LEAD} {witness_sentence}", words=words)["summary"]
        assert ("Solberg" in summary) == ("a baker" in summary) == (words == 32)


def test_summarize_excludes_sentence_of_unselected_digression(method):
    continuation = "Tarnsey divers pulled ferry passengers to dry land."
    for opening, is_printed in [("In 1987, islanders", False), ("Islanders", True)]:
        text = f"{LEAD} {OVERLONG_SENTENCE.replace('Islanders', opening)} {continuation}"
        assert ("divers" in summarize_topic(method, text)["summary"]) == is_printed


def test_summarize_includes_simple_facts_from_short_article(method):
    facts = "About 40 islanders were moved to a school as a precaution."
    assert summarize_topic(method, f"{LEAD} {facts}")["summary"] == f"{LEAD} {facts}"


def test_summarize_expands_no_name_in_contiguous_opening(method):
    opening = (
        'Anton "The Eel" Marlek, the head of the Orsin crime family, died in prison on Monday, '
        "officials said. Marlek had served eight years of a sentence for racketeering."
    )
    relatives = "His brother, the Rev. Paul Marlek, said that Victor Orsin had recruited him."
    assert summarize_topic(method, f"{opening} {relatives}")["summary"].startswith(opening)
