"""Regression tests on the synthetic inputs in cases/, which release 0.1.0 parsed incorrectly."""

import json
from pathlib import Path

import pytest

CASES_DIRECTORY = Path(__file__).parent / "cases"
# File name -> (required substrings, forbidden substrings) of its headlines and summaries.
EXPECTED_SUMMARIES = {
    "live-blog.html": (["found alive"], ["are missing"]),
    "html.jsonl": (["cleared Mayor Aldo Renwick", "Sparrow’s", "£400"], ["&amp;", "<", "Quennel"]),
    "entities.jsonl": (["Velmora’s council", "Marrow & Sons"], ["&#"]),
    "comment.jsonl": (["cut 500 jobs"], ["Quennel"]),
    "struck-text.rss": (["injured nine people"], ["twelve", "arrested"]),
    "wrapped-div.html": (["police said, in the largest blaze"], []),
    "lead-outside-body.html": (["A fire destroyed a grain store"], []),
    "story-in-aside.html": (["A fire destroyed a grain store"], ["your choice", "our partners"]),
    "trailing-links.html": (["A fire destroyed a grain store"], ["our guide", "chess"]),
    "read-more.rss": (["could spread more."], []),
    "media-caption-replaces-story.rss": (["closed its northern pier"], ["Holidaymakers"]),
    "aggregator-outlet-glued-to-headline.rss": (["warehouse fire"], ["Lantern", "Courier"]),
    "control-char.rss": (["pier on Monday", "Marsh & Sons opened a café"], ["\b", "\x1e"]),
    "time-element-drops-words.html": (["pier until December after"], []),
    "brotli-read-as-text.warc": (["closed its northern pier"], []),
    "latin1-label-cp1252-body.warc": (["Dunmere’s", "“unsafe”"], []),
}


@pytest.mark.parametrize("file_name", EXPECTED_SUMMARIES)
def test_summarize_uses_only_visible_text(cli, file_name):
    result = cli("summarize", CASES_DIRECTORY / file_name, "--method", "quick", "--format", "jsonl")
    rows = list(map(json.loads, result.stdout.splitlines()))
    text = " ".join(f"{row['headline']} {row['summary']}" for row in rows)
    expected_strings, unexpected_strings = EXPECTED_SUMMARIES[file_name]
    assert [string for string in expected_strings if string not in text] == []
    assert [string for string in unexpected_strings if string in text] == []


@pytest.mark.parametrize(
    ("file_name", "expected_paragraph_count"),
    [
        ("wrapped-div.html", 3),
        ("trailing-links.html", 3),
        ("story-in-aside.html", 4),
        ("live-blog.html", 4),
        ("lead-outside-body.html", 6),
    ],
)
def test_read_page_keeps_each_paragraph_whole(read_source, file_name, expected_paragraph_count):
    (text,) = read_source(CASES_DIRECTORY / file_name).texts
    assert [paragraph[-1] for paragraph in text.split("\n\n")] == ["."] * expected_paragraph_count


@pytest.mark.parametrize(
    ("file_name", "expected_days", "expected_article_count"),
    [
        ("local-date.rss", {"2026-02-10", "2026-03-10"}, 3),
        ("zone-names-rejected.rss", {"2024-03-10", "2024-03-11", "2024-03-12"}, 17),
        ("date-of-related-story.html", {"2024-03-11"}, 1),
    ],
)
def test_read_file_dates_every_article(
    read_source, file_name, expected_days, expected_article_count
):
    articles = read_source(CASES_DIRECTORY / file_name).articles
    assert {str(article.date) for article in articles} == expected_days
    assert len(articles) == expected_article_count
