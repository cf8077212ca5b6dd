from datetime import UTC, date, datetime

import lxml.html
import pytest
from lxml import etree
from markdown_it import MarkdownIt

from nutgraf.rendering.feed import render_feed
from nutgraf.rendering.layout import build_layout
from nutgraf.rendering.page import render_page
from nutgraf.rendering.text import render_markdown, render_text

DAY = date(2020, 1, 15)
LEAD = "A storm closed the port of Alby on Monday and damaged 45 boats, the harbour master said."
DETAIL, RESPONSE = "Nobody was hurt.", "The mayor promised aid."
OTHER_COUNT, OTHER_EVENT = "Insurers counted 20 damaged boats.", "A fire closed the school."
TEXTS = {"v1": f"{LEAD} {DETAIL}", "v2": f"{RESPONSE} {OTHER_COUNT}", "v3": OTHER_EVENT}


def make_sentence(text, role):
    version = next(version for version in TEXTS if text in TEXTS[version])
    start = TEXTS[version].index(text)
    citation = {"version": version, "start": start, "end": start + len(text)}
    return {"text": text, "kind": "copied", "citations": [citation], "role": role}


def make_claim(text, source):
    return {"text": text, "source": source, "citations": make_sentence(text, None)["citations"]}


def add_whats_new(row, *texts, role="anchor"):
    sentences = [make_sentence(text, role) for text in texts]
    return row | {"whats_new": " ".join(texts), "whats_new_sentences": sentences}


@pytest.fixture
def row(make_row):
    row = make_row(1, TEXTS["v1"], [LEAD], source="Post")
    row["articles"] += make_row(2, "", [], url="https://www.wire.example/a")["articles"]
    row["articles"] += make_row(3, "", [])["articles"]
    roles = {LEAD: "anchor", DETAIL: "anchor", RESPONSE: "addition"}
    return row | {"sentences": [make_sentence(*item) for item in roles.items()]}


@pytest.fixture
def full_row(row):
    row["sentences"].append(make_sentence(OTHER_EVENT, "event"))
    row["disputes"] = [{"claims": [make_claim(LEAD, "Post"), make_claim(OTHER_COUNT, None)]}]
    return add_whats_new(row, LEAD, DETAIL)


def render_feed_entry(row):
    feed = render_feed([row], DAY, datetime(2020, 1, 16, tzinfo=UTC), "News", None)
    return etree.fromstring(feed.encode()).find("{*}entry")


def render_html(row, output_format):
    if output_format == "markdown":
        return lxml.html.fromstring(MarkdownIt().render("\n".join(render_markdown([row]))))
    if output_format == "atom":
        return lxml.html.fromstring(render_feed_entry(row).findtext("{*}content"))
    page = render_page([row], DAY, 1, "News", TEXTS, {row["thread_id"]: {DAY: 0}})
    return lxml.html.fromstring(page).find(".//article")


def extract_texts(html, path):
    """Return the text of each element matching the XPath `path`, without square brackets."""
    texts = (" ".join(element.text_content().split()) for element in html.xpath(path))
    return [text.replace("[", "").replace("]", "") for text in texts]


def test_render_text_labels_later_passages(row):
    assert (
        f"   {LEAD} [1]\n   {DETAIL} [1]\n\n"
        f"   wire.example, 2020-01-15: {RESPONSE} [2]\n\n   [1] a1" in "\n".join(render_text([row]))
    )
    row["articles"][1] |= {"url": None, "published": None}
    assert f"   Another report: {RESPONSE} [2]\n" in render_text([row])


def test_render_text_lists_events_and_disputes(full_row):
    assert "\n".join(render_text([full_row])).split("\n\n")[1:-1] == [
        "   Separate events:",
        "   - Post, 2020-01-15: A storm closed the port of Alby on Monday and damaged 45 boats, "
        "the harbour\n     master said. [1] Nobody was hurt. [1]",
        "     wire.example, 2020-01-15: The mayor promised aid. [2]",
        "   - Report of 2020-01-15: A fire closed the school. [3]",
        "   Reports differ:",
        "   - Post: …on Monday and damaged 45 boats, the harbour… (see above) [1]\n"
        "   - wire.example, 2020-01-15: Insurers counted 20 damaged boats. [2]",
        "   What's new: The summary’s first 2 sentences.",
    ]


@pytest.mark.parametrize("output_format", ["markdown", "atom", "html"])
def test_markup_formats_list_events_and_disputes(full_row, output_format):
    html = render_html(full_row, output_format)
    assert extract_texts(html, "(.//ul)[1]/li[1]/p") == [
        f"Post, 2020-01-15: {LEAD} 1 {DETAIL} 1",
        f"wire.example, 2020-01-15: {RESPONSE} 2",
    ]
    assert extract_texts(html, "(.//ul)[1]/li[2]") == [f"Report of 2020-01-15: {OTHER_EVENT} 3"]
    assert extract_texts(html, "(.//ul)[2]/li")[1] == f"wire.example, 2020-01-15: {OTHER_COUNT} 2"
    assert html.text_content().count(DETAIL) == 1
    assert "The summary’s first 2 sentences." in html.text_content()


@pytest.mark.parametrize("output_format", ["markdown", "atom", "html"])
def test_markup_formats_escape_labels_and_claims(full_row, output_format, markup_text):
    expected_tags = [element.tag for element in render_html(full_row, output_format).iter("*")]
    text = f"* {{0}} {markup_text}"
    full_row["articles"][1]["source"] = text
    full_row["disputes"][0]["claims"][1] |= {"text": text, "source": text}
    html = render_html(full_row, output_format)
    assert [element.tag for element in html.iter("*")] == expected_tags
    assert f"{text}: {text}" in " ".join(html.text_content().split())


def test_render_feed_separates_passages_in_plain_summary(row):
    assert render_feed_entry(row).findtext("{*}summary") == (
        f"{LEAD} {DETAIL}\n\nwire.example, 2020-01-15: {RESPONSE}"
    )


@pytest.mark.parametrize(
    ("texts", "expected_note", "expected_texts"),
    [
        ([LEAD, DETAIL, RESPONSE], "The whole summary.", []),
        ([LEAD], "The summary’s first sentence.", []),
        ([LEAD.removesuffix(", the harbour master said.")], "The summary’s first sentence.", []),
        ([RESPONSE], "Sentence 3 of the summary.", []),
        (
            [LEAD, RESPONSE, OTHER_COUNT],
            "Sentences 1 and 3 of the summary, and the following.",
            [OTHER_COUNT],
        ),
        ([RESPONSE, OTHER_COUNT], None, [RESPONSE, OTHER_COUNT]),
        ([], None, []),
    ],
)
def test_build_layout_refers_to_sentences_that_whats_new_repeats(
    row, texts, expected_note, expected_texts
):
    section = build_layout(add_whats_new(row, *texts)).whats_new
    assert section.note == expected_note
    assert [
        sentence["text"] for passage in section.iter_passages() for sentence in passage.sentences
    ] == expected_texts


def test_build_layout_keeps_one_paragraph_without_roles(row):
    row["sentences"] = [sentence | {"role": None} for sentence in row["sentences"]]
    row = add_whats_new(row, LEAD, role=None)
    layout = build_layout(row)
    assert layout.summary == ([[(None, row["sentences"])]], None)
    assert layout.whats_new == ([[(None, row["whats_new_sentences"])]], None)


def test_page_opens_source_of_claims_and_whats_new(page, full_row, tmp_path):
    row, path = add_whats_new(full_row, LEAD, OTHER_COUNT), tmp_path / "edition.html"
    path.write_text(render_page([row], DAY, 1, "News", TEXTS, {"t1": {DAY: 1}}), "utf-8")
    page.goto(path.as_uri())
    marked_texts = []
    for sentence in page.locator(".sentence").all():
        sentence.click()
        marked_texts.append(page.inner_text("mark"))
    assert marked_texts == [LEAD, DETAIL, RESPONSE, OTHER_EVENT, LEAD, OTHER_COUNT, OTHER_COUNT]
