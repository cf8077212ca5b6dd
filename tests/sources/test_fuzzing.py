"""Seeded property tests of the readers and of timestamp parsing."""

import csv
import io
import json
import re
from contextlib import suppress
from datetime import date
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nutgraf.sources.columns import TextColumnError
from nutgraf.sources.files import FileContent, SourceFile
from nutgraf.sources.limits import UnreadableFileError
from nutgraf.sources.options import DEFAULT_INPUT_OPTIONS, InputOptions
from nutgraf.sources.parsing import parse_rows, read_file
from nutgraf.sources.readers.registry import get_reader
from nutgraf.sources.timestamps import parse_timestamp
from nutgraf.storage.records import Article, Reject

UTC = ZoneInfo("UTC")
UTF8_OPTIONS = InputOptions(encoding="utf-8")
RECORDS = [
    {"id": f"a{index}", "text": f"Story {index}.", "date": "2020-01-15", "source": {"name": "B"}}
    for index in range(3)
]
JSON_LAYOUTS = {
    "lines": lambda records: "".join(json.dumps(record) + "\n" for record in records),
    "array": json.dumps,
    "indented array": lambda records: json.dumps(records, indent=2),
    "response": lambda records: json.dumps({"status": "ok", "articles": records}),
    "indented response": lambda records: json.dumps({"response": {"docs": records}}, indent=1),
    "array of responses": lambda records: json.dumps([{"data": [record]} for record in records]),
}
VALID_FILES = {
    "a.jsonl": JSON_LAYOUTS["lines"](RECORDS),
    "a.json": JSON_LAYOUTS["response"](RECORDS),
    "feed.json": '{"version": "jsonfeed.org", "items": [{"id": 1, "content_html": "<p>A</p>"}]}',
    "frame.json": '{"text": {"0": "A", "1": "B"}, "date": {"0": 1579107600, "1": null}}',
    "a.csv": 'id,text,date\n1,"A, ""B""\nC",15/01/2020\n2,D,03/04/2020 12:00 EST\n',
    "a.tsv": 'id\ttext\n1\t"A\n2\tB "C"\n',
    "a.sgml": '<DOC id="AP880115-1"><HEADLINE>H</HEADLINE><TEXT>\n<P>A &amp; B</P></TEXT></DOC>\n',
    "a.rss": "<rss><channel><title>B</title><item><link>/a</link><description>&lt;p&gt;A"
    "</description><pubDate>Wed, 15 Jan 2020 12:00:00 GMT</pubDate></item></channel></rss>",
    "a.txt": "Title\n\nA story.\n",
}
FRAGMENTS = [
    *"\"'{}[],:;\t\n\r\\<>&/ \0\ufeffé",
    *(
        "",
        "null",
        "[]",
        "{}",
        "7",
        "1e999",
        "&#xD800;",
        "&#99999999;",
        "9" * 30,
        "\\ud800",
        "&#233;",
    ),
    *("<DOC>", "</DOC>", "<!--", "<![CDATA[", '"items": [', '"text": '),
]
TIMESTAMP_FRAGMENTS = [
    *"-/:., TZ+",
    *("2020", "15", "01", "0", "99", "9999", "1700", "43845", "1579107600", "²", "٣", "e9"),
    *("Jan", "Wed", "pm", "GMT", "EST", "IST", "ET", "+2400", "-99:99", "h", "inf", "(CET)"),
]
texts = st.text("ab ,;\t\n\"'{}[]\\:é", max_size=20).map("Story {}.".format)


def create_file(name, content):
    return SourceFile(name, name, "1", lambda: io.BytesIO(content.encode()))


def read_texts(name, content):
    """Return the texts of the articles in `content`, and the number of rejects."""
    records = list(read_file(create_file(name, content), UTC, UTF8_OPTIONS))
    article_texts = [record.text for record in records if isinstance(record, Article)]
    return article_texts, len(records) - len(article_texts)


@pytest.mark.parametrize("name", VALID_FILES)
@given(st.lists(st.tuples(st.integers(0, 999), st.integers(0, 2), st.sampled_from(FRAGMENTS))))
def test_reader_raises_only_expected_errors_on_mutated_file(name, mutations):
    tokens = re.findall(r'"\w+"|\w+|\W', VALID_FILES[name])
    for index, length, fragment in mutations[:4]:
        start = index % len(tokens)
        tokens[start : start + length] = [fragment]
    file = create_file(name, "".join(tokens))
    content = FileContent(file, DEFAULT_INPUT_OPTIONS)
    # `read_file` is bypassed because it reports any exception as a corrupt file.
    with suppress(UnreadableFileError, TextColumnError):
        for record in parse_rows(file, lambda: get_reader(content)(content), UTC, content.options):
            strings = [record.reason] if isinstance(record, Reject) else [record.article_id]
            strings.append(record.record if isinstance(record, Reject) else record.text)
            assert strings[0]
            "".join(strings).encode()  # Parquet cannot store a lone surrogate.


@pytest.mark.parametrize("layout", JSON_LAYOUTS)
@settings(max_examples=25)
@given(st.lists(texts, min_size=1, max_size=4), st.integers(0, 9999))
def test_read_json_loses_only_damaged_records(layout, expected, position):
    records = [{"id": index, "text": text} for index, text in enumerate(expected)]
    content = JSON_LAYOUTS[layout](records)
    assert read_texts("a.json", content) == (expected, 0)

    index = position % len(expected)
    corrupt_content = content.replace(f'"id": {index},', f'"id": x{index},')
    assert read_texts("a.json", corrupt_content) == (expected[:index] + expected[index + 1 :], 1)

    prefix = content[: position % len(content)]
    actual, reject_count = read_texts("a.json", prefix)
    assert actual == expected[: len(actual)]
    assert len(actual) >= prefix.count('"id"') - 1
    assert reject_count or actual == expected or layout == "lines"


@given(st.lists(texts, min_size=1, max_size=4), st.sampled_from(",;\t|"), st.booleans())
def test_read_csv_inverts_csv_writer(expected, delimiter, quotes_all):
    stream = io.StringIO()
    quoting = csv.QUOTE_ALL if quotes_all else csv.QUOTE_MINIMAL
    writer = csv.writer(stream, delimiter=delimiter, quoting=quoting)
    writer.writerows([("id", "text"), *enumerate(expected)])
    assert read_texts("a.csv", stream.getvalue()) == (expected, 0)


@settings(max_examples=300)
@given(st.lists(st.sampled_from(TIMESTAMP_FRAGMENTS), max_size=10).map("".join))
def test_parse_timestamp_returns_date_or_names_field(text):
    try:
        timestamp = parse_timestamp("published", text, UTC, lambda: "dmy")
    except ValueError as error:
        assert str(error).startswith("published ")
    else:
        assert timestamp is None or isinstance(timestamp, date)
