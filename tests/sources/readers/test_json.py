import gzip
import json

import pandas as pd
import pytest

from nutgraf.sources import limits

RECORDS = [
    {"id": str(index), "text": f"Story {index}.", "score": float("nan")} for index in range(3)
]
TEXTS = [record["text"] for record in RECORDS]
LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)
LAYOUTS = {
    "lines": LINES,
    "list": json.dumps(RECORDS),
    "indented list": json.dumps(RECORDS, indent=2),
    "indented records": "\n".join(json.dumps(record, indent=2) for record in RECORDS),
    "response": json.dumps({"status": "ok", "articles": RECORDS, "page": 1}),
    "nested response": json.dumps({"response": {"docs": RECORDS}}, indent=1),
    "frame": pd.DataFrame(RECORDS).to_json(),
    "commas": LINES.replace("\n", ",\r\n"),
    "utf-16": LINES.encode("utf-16"),
}


@pytest.mark.parametrize("name", ["a.json", "a.jsonl"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_read_json_supports_all_layouts(read_content, name, layout):
    result = read_content(name, LAYOUTS[layout])
    assert (result.texts, result.rejects) == (TEXTS, [])


@pytest.mark.parametrize("layout", ["list", "indented list", "response", "nested response"])
def test_read_json_streams_document_larger_than_record_limit(read_content, monkeypatch, layout):
    monkeypatch.setattr(limits, "MAX_RECORD_CHARACTERS", 80)
    result = read_content("a.json", LAYOUTS[layout])
    assert (result.texts, result.rejects) == (TEXTS, [])


@pytest.mark.parametrize(
    "layout", ["lines", "list", "indented list", "response", "nested response"]
)
def test_read_json_keeps_complete_records_of_truncated_file(read_content, layout):
    result = read_content("a.json", LAYOUTS[layout].partition("Story 2")[0])
    assert (result.texts, len(result.rejects)) == (TEXTS[:2], 1)


@pytest.mark.parametrize(
    "layout", ["lines", "list", "indented list", "response", "nested response"]
)
def test_read_json_recovers_after_malformed_record(read_content, layout):
    result = read_content("a.json", LAYOUTS[layout].replace('"Story 1."', "Story 1."))
    assert (result.texts, [reject.row for reject in result.rejects]) == (TEXTS[::2], [2])


def test_read_json_reports_unclosed_array(read_content):
    result = read_content("a.json", LAYOUTS["list"][:-1])
    assert (result.texts, "truncated" in result.reasons) == (TEXTS, True)


def test_read_json_recovers_after_malformed_response(read_content):
    result = read_content(
        "a.json", LAYOUTS["response"].replace('"Story 1."', "x") + "\n" + LAYOUTS["response"]
    )
    assert (result.texts, len(result.rejects)) == (TEXTS[::2] + TEXTS, 1)


def test_read_json_keeps_complete_records_of_truncated_gzip(read_content):
    result = read_content("a.jsonl.gz", gzip.compress(LINES.encode(), 0)[:-20])
    assert (result.texts, len(result.rejects)) == (TEXTS[:2], 1)
    assert "truncated" in result.reasons


def test_read_json_reports_row_and_reason_of_each_invalid_line(read_content):
    invalid_lines = [
        "[1]",
        "{",
        '{"text": true}',
        '{"title": "x"}',
        '{"text": "x", "date": "soon"}',
    ]
    result = read_content("a.jsonl", "\n".join([*invalid_lines, "", '{"text": "Half \\ud83d."}']))
    assert result.texts == ["Half \ufffd."]
    expected_reasons = [
        "not a JSON object",
        "not valid JSON",
        "has type bool",
        "no text column",
        "not a date",
    ]
    for row, (reject, expected_reason) in enumerate(
        zip(result.rejects, expected_reasons, strict=True), 1
    ):
        assert (reject.row, expected_reason in reject.reason) == (row, True)


def test_read_json_maps_newsapi_response(read_content):
    shared_fields = {
        "source": {"id": None, "name": "Bugle"},
        "publishedAt": "2020-01-15T23:30:00.1234567Z",
    }
    articles = [
        {**shared_fields, "url": "u", "description": "Teaser.", "content": content}
        for content in ("Body.", None, "[Removed]")
    ]
    result = read_content("a.json", json.dumps({"articles": articles}), timezone="Asia/Tokyo")
    assert (result.texts, result.reasons) == (
        ["Body.", "Teaser."],
        "article was removed by its publisher",
    )
    assert (result.articles[0].source, str(result.articles[0].date)) == ("Bugle", "2020-01-16")


@pytest.mark.parametrize(
    "response",
    [
        {"status": "error", "code": "apiKeyInvalid", "message": "Bad key"},
        {"error": {"message": "Bad key"}},
        {"errors": ["Bad key"], "articles": []},
    ],
)
def test_read_json_reports_api_error_message(read_content, response):
    reasons = read_content("a.json", json.dumps(response)).reasons
    assert "API error" in reasons
    assert "Bad key" in reasons


def test_read_json_maps_news_please_record(read_content):
    record = {"maintext": "Body.", "description": "Teaser.", "source_domain": "bugle.example"}
    (article,) = read_content(
        "a.json", json.dumps(record | {"date_publish": "2020-01-15 17:03:00"})
    ).articles
    assert (article.text, article.source) == ("Body.", "bugle.example")
    assert (article.published, article.extra) == (
        "2020-01-15T17:03:00+00:00",
        '{"description": "Teaser."}',
    )


def test_read_json_maps_json_feed_item(read_content):
    item = {"id": 1, "content_html": "<p>A &amp; B.</p><p>C.</p>", "date_published": "2020-01-15"}
    feed = {"version": "https://jsonfeed.org/version/1.1", "title": "Bugle", "description": "News"}
    (article,) = read_content("a.json", json.dumps(feed | {"items": [item]})).articles
    assert (article.text, article.source, article.article_id) == ("A & B.\n\nC.", "Bugle", "1")
    assert (
        read_content("a.json", json.dumps(feed | {"items": [item]})[:-2]).articles[0].key
        == article.key
    )


def test_read_json_accepts_nested_column_override(read_content):
    result = read_content("a.jsonl", '{"doc": {"words": "One."}}', columns={"text": "doc.words"})
    assert result.texts == ["One."]


@pytest.mark.parametrize(
    ("response", "message"),
    [
        ({"totalResults": 4312, "articles": RECORDS}, "only 3 of its stated 4,312 results"),
        ({"totalArticles": "40", "articles": RECORDS}, "only 3 of its stated 40 results"),
        ({"response": {"meta": {"hits": 9}, "docs": RECORDS}}, "only 3 of its stated 9 results"),
        ({"pagination": {"total": 4}, "data": RECORDS}, "only 3 of its stated 4 results"),
        ({"next_url": "https://bugle.example/2", "items": RECORDS}, "has a next page"),
    ],
)
def test_read_json_reports_missing_results(read_content, response, message):
    result = read_content("a.json", json.dumps(response))
    assert (result.texts, len(result.rejects), message in result.reasons) == (TEXTS, 1, True)


def test_read_json_counts_results_of_concatenated_pages(read_content):
    pages = [{"totalResults": 3, "articles": records} for records in (RECORDS[:2], RECORDS[2:])]
    result = read_content("a.jsonl", "\n".join(map(json.dumps, pages)))
    assert (result.texts, result.rejects) == (TEXTS, [])


def test_read_json_keeps_plain_text_of_json_feed_item(read_content):
    text = "Write <p>A &amp; B</p> for a paragraph."
    assert read_content("a.json", json.dumps({"items": [{"content_text": text}]})).texts == [text]
