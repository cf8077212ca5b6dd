from datetime import date

import pytest

from nutgraf.models.dates.reference import DatedText
from nutgraf.models.dates.rewriting import build_date_edits, find_relative_dates
from nutgraf.models.text.edits import Edit, apply_edits
from nutgraf.models.text.sentences import split_sentences

WEDNESDAY = date(2005, 3, 16)


def rewrite_dates(text, published=WEDNESDAY, include_year=False, other_articles=()):
    sentence = split_sentences(text)[0]
    edits = build_date_edits(
        text, sentence, published, include_year=include_year, other_articles=other_articles
    )
    return None if edits is None else apply_edits(text, sentence.span, edits)


@pytest.mark.parametrize(
    ("template", "relative_date", "absolute_date"),
    [
        ("The mine closed {}.", "Tuesday", "on March 15"),
        ("The mine closed {}.", "Wednesday", "on March 16"),
        ("The mine closed {}.", "on Monday morning", "on March 14"),
        ("The mine closed {}.", "Monday", "on March 14"),
        ("The mine will close {}.", "Friday", "on March 18"),
        ("The mine will be closed {}.", "Friday", "on March 18"),
        ("The mine will close, its owner said {}.", "Monday", "on March 14"),
        ("A panel was set up on {}.", "Monday", "March 14"),
        ("The vote is scheduled for {}.", "Sunday", "March 20"),
        ("The mine closed {}.", "last Friday", "on March 11"),
        ("The mine will close {}.", "next Monday", "on March 21"),
        ("The mine closed {}.", "today", "on March 16"),
        ("The mine closed {}.", "last night", "on March 15"),
        ("The mine closes {}.", "tomorrow", "on March 17"),
        ("The mine closed {}.", "two days ago", "on March 14"),
        ("{}, the mine closed.", "Yesterday", "On March 15"),
        ("The mine closed late {}.", "Monday night", "on March 14"),
        ("The mine closed late {}.", "Monday morning", "on the morning of March 14"),
        ("It has rained since {}.", "Sunday", "March 13"),
        ("{} attack closed the port.", "Monday's", "The March 14"),
        ("Nobody claimed the {} attack.", "Monday", "March 14"),
        ("{} marked a turning point.", "Monday", "March 14"),
        ("The mine closed {}.", "last year", "in 2004"),
        ("The mine closed in May {}.", "last year", "2004"),
        ("Output is down from {}.", "last year", "2004"),
        ("Output is lower than {}.", "last year", "in 2004"),
        ("It has been shut since late {}.", "last year", "2004"),
        ("They recalled {} flood.", "last year's", "the 2004"),
        ("The mine closed {}.", "last month", "in February"),
        ("The mine closed {}.", "last week", "in March"),
        ("The mine closed {}.", "last October", "in October 2004"),
        ("The mine will close {}.", "next year", "in 2006"),
    ],
)
def test_build_date_edits_writes_absolute_date(template, relative_date, absolute_date):
    assert rewrite_dates(template.format(relative_date)) == template.format(absolute_date)


def test_build_date_edits_formats_year_without_commas():
    assert rewrite_dates("Monday's blast hurt two, police said Tuesday.", include_year=True) == (
        "The 14 March 2005 blast hurt two, police said on 15 March 2005."
    )
    assert (
        rewrite_dates("It shut last month.", date(2005, 1, 12), True) == "It shut in December 2004."
    )


@pytest.mark.parametrize(
    "text",
    [
        "USA Today and The Sunday Times ran the story.",
        "Sales rose on Black Friday.",
        "The mine closed on Tuesday, March 8.",
        "The market opens every Sunday.",
        "Today, most homes have a phone.",
        "The mine closed in the last week of June.",
        "The lake dried up 4,000 years ago.",
    ],
)
def test_build_date_edits_keeps_proper_names_and_absolute_dates(text):
    assert rewrite_dates(text) == text
    assert find_relative_dates(text, split_sentences(text)[0]) == []


@pytest.mark.parametrize(
    "text",
    [
        '"We closed it on Monday," she said.',
        "They agreed to meet Saturday.",
        "Both parties campaigned for Sunday's election.",
        "The mine closed Thursday.",  # ambiguous: 6 days earlier, or a timezone offset
        "The mine closed last Monday.",  # ambiguous: 2 or 9 days earlier
        "The method is widely used today.",
        "The planned Monday visit angered them.",
        "The president declared Monday a day of mourning.",
        "The office is open Monday through Friday.",
        "The mine closed three weeks ago.",
        "The files were handed in last year.",
        "It was the third strike this week.",
        "The mine closed last summer.",
        "The files were handed in this month.",
        "It is the deal that they agreed to Monday.",
    ],
)
def test_build_date_edits_rejects_ambiguous_dates(text):
    assert rewrite_dates(text) is None


def test_build_date_edits_uses_dateline_as_reference_date():
    text = "OSLO, March 15 (Agency) -- The mine closed today."
    assert rewrite_dates(text) == "The mine closed on March 15."


def test_build_date_edits_rejects_today_if_article_names_weekday():
    assert rewrite_dates("The mine will close today. Its owner spoke Wednesday.") is None


def test_build_date_edits_rejects_period_at_boundary():
    assert rewrite_dates("The mine closed last month.", date(2005, 3, 1)) is None
    assert rewrite_dates("The mine closed last year.", date(2005, 1, 1)) is None


def test_apply_edits_skips_date_edit_inside_cut():
    text = "The mine closed Monday, police said on Tuesday."
    sentence = split_sentences(text)[0]
    assert [text[start:end] for start, end in find_relative_dates(text, sentence)] == [
        "Monday",
        "Tuesday",
    ]
    cut = Edit(text.index(" on Tuesday"), len(text) - 1)
    edits = [cut, *build_date_edits(text, sentence, WEDNESDAY, include_year=False)]
    assert apply_edits(text, sentence.span, edits) == "The mine closed on March 14, police said."


def test_build_date_edits_ignores_weekday_in_page_header():
    text = "Monday, August 19, 2019\nYesterday, the mine closed."
    (sentence,) = split_sentences(text)
    edits = build_date_edits(text, sentence, date(2019, 8, 19), include_year=False)
    assert apply_edits(text, sentence.span, edits) == "On August 18, the mine closed."


SATURDAY = date(2005, 3, 19)


def rewrite_last_sentence(text, published):
    sentence = split_sentences(text)[-1]
    edits = build_date_edits(text, sentence, published, include_year=False)
    return None if edits is None else apply_edits(text, sentence.span, edits)


@pytest.mark.parametrize(
    "opening",
    [
        "The mine closed on Monday after a flood.",
        "The owner said Tuesday that the mine had flooded.",
        "The mine flooded early Sunday, trapping nobody.",
        "Inspectors will visit the mine on Friday.",
        "OSLO, March 2 (Agency) -- The mine has flooded.",
        "Published: March 2, 2005\nThe mine has flooded.",
        "Friday 19 March 2004 10.15 GMT\nThe mine has flooded.",
    ],
)
def test_build_date_edits_rejects_publication_date_that_article_contradicts(opening):
    assert rewrite_last_sentence(f"{opening} Pumps arrived yesterday.", SATURDAY) is None


@pytest.mark.parametrize(
    "opening",
    [
        "The mine closed on Thursday after a flood.",
        "The mine flooded on Tuesday, its owner said Friday.",
        "Divers searched the mine after Tuesday's flood.",
        "The mine, which opened on March 2, 1999, has flooded.",
        "Published: March 19, 2005\nThe mine has flooded.",
    ],
)
def test_build_date_edits_accepts_publication_date_that_article_supports(opening):
    text = f"{opening} Pumps arrived yesterday."
    assert rewrite_last_sentence(text, SATURDAY) == "Pumps arrived on March 18."


def test_build_date_edits_rejects_weekday_of_article_written_before_publication():
    assert rewrite_dates("The mine closed on Monday.", SATURDAY) is None
    text = "Miners have long feared the river. The owner resigned on Monday."
    assert rewrite_last_sentence(text, SATURDAY) is None


def test_build_date_edits_counts_from_local_date_of_statement():
    text = "The mine has flooded, police said Sunday. Pumps arrived on Sunday."
    assert rewrite_last_sentence(text, SATURDAY) == "Pumps arrived on March 20."


@pytest.mark.parametrize(
    ("day_word", "other_text", "other_day", "is_rewritten"),
    [
        ("on Tuesday", "Floods closed the Orla copper mine on Tuesday.", 8, False),
        ("yesterday", "The Orla copper mine closed after floods on Thursday.", 10, False),
        ("on Tuesday", "Floods closed the Orla copper mine on Tuesday.", 15, True),
        ("on Tuesday", "Heavy rain fell on the Orla valley on Tuesday.", 8, True),
    ],
)
def test_build_date_edits_compares_event_day_with_other_articles(
    day_word, other_text, other_day, is_rewritten
):
    rewritten_text = rewrite_dates(
        f"The Orla copper mine closed {day_word} after floods.",
        other_articles=[DatedText(other_text, date(2005, 3, other_day))],
    )
    expected = "The Orla copper mine closed on March 15 after floods."
    assert rewritten_text == (expected if is_rewritten else None)
