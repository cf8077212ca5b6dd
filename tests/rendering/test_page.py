from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nutgraf.rendering.excerpts import build_excerpt
from nutgraf.rendering.page import render_page

DAY = date(2020, 1, 15)
FIRST_SENTENCE, SECOND_SENTENCE = (
    "A storm closed the port of Alby.",
    "Ferries will sail again on Monday.",
)
TEXT = f"🌊🌊 𝒜lby news.\r\n{FIRST_SENTENCE} Nobody was hurt. 🚢 {SECOND_SENTENCE} More follows."


@pytest.fixture
def open_page(page, tmp_path):
    """Yield a function that opens rows as a page; assert no other requests and no errors."""
    requests, errors = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: errors.append(message.text))
    path = tmp_path / "edition.html"

    def load_rows(rows, texts):
        coverage = {row["thread_id"]: {date(2020, 1, 14): 2, DAY: 1} for row in rows}
        path.write_text(render_page(rows, DAY, 1, "News", texts, coverage), "utf-8", newline="")
        page.goto(path.as_uri())

    yield load_rows
    assert (requests, errors) == ([path.as_uri()], [])


def test_page_supports_keyboard_navigation(page, open_page, make_row):
    open_page(
        [make_row(1, TEXT, [FIRST_SENTENCE, SECOND_SENTENCE], url="https://example.org/a")],
        {"v1": TEXT},
    )
    page.keyboard.press("/")
    for key, passage in (("Enter", FIRST_SENTENCE), ("Space", SECOND_SENTENCE)):
        page.keyboard.press("Tab")
        page.keyboard.press(key)
        assert page.inner_text("mark") == passage  # preceding emoji do not shift the offsets
        assert "Nobody was hurt." in page.inner_text("#text")
        assert page.get_attribute("#source a", "href") == "https://example.org/a"
        page.keyboard.press("Escape")
        assert page.is_hidden("#source")
        assert page.inner_text(":focus > span") == passage
    for key in ("Shift+Tab", "Enter", "Tab"):
        page.keyboard.press(key)
    assert (page.inner_text("mark"), page.inner_text(":focus > span")) == (
        FIRST_SENTENCE,
        SECOND_SENTENCE,
    )


def test_page_shows_sentence_kind_and_all_cited_passages(page, open_page, make_row):
    row = make_row(1, TEXT, [FIRST_SENTENCE], kind="generated", title="Storm")
    second_row = make_row(2, SECOND_SENTENCE, [SECOND_SENTENCE], kind="rewritten", title="Ferries")
    row["sentences"][0]["citations"] += second_row["sentences"][0]["citations"]
    row |= {"whats_new": SECOND_SENTENCE, "whats_new_sentences": second_row["sentences"]}
    row["articles"] += second_row["articles"]
    open_page([row, make_row(3, TEXT, [FIRST_SENTENCE])], {"v1": TEXT, "v2": SECOND_SENTENCE})
    marks = [" ".join(mark.split()) for mark in page.locator("sup").all_text_contents()]
    assert marks == ["1,2 generated", "2 rewritten", "1"]
    assert page.text_content("svg title") == "Articles by day: 2 on 14 Jan, 1 on 15 Jan"
    page.click(".sentence")
    assert page.text_content("#source-kind").startswith("Generated")
    page.click("text=Also drawn on")
    assert (page.inner_text("#source-title"), page.inner_text("mark")) == (
        "Ferries",
        SECOND_SENTENCE,
    )
    page.click(".new .sentence")
    assert page.text_content("#source-kind").startswith("Rewritten")
    page.click("#topic-t3 .sentence")
    assert page.inner_text("#text") == "This article is no longer in the store."


def test_page_escapes_article_text(page, open_page, make_row, markup_text):
    fields = dict.fromkeys(("title", "source", "headline", "topic_id"), markup_text)
    open_page(
        [make_row(1, markup_text, [markup_text], url="javascript:alert(1)", **fields)],
        {"v1": markup_text},
    )
    page.click(".sentence")
    for selector in ("article h2", ".outlets", ".sentence > span", "#source-title", "mark"):
        assert page.text_content(selector) == markup_text
    assert page.locator("img, a").count() == 0


def test_page_shows_sentence_and_passage_on_narrow_dark_viewport(page, open_page, make_row):
    page.set_viewport_size({"width": 320, "height": 640})
    page.emulate_media(color_scheme="dark")
    text = "Filler comes first. " * 300 + TEXT
    open_page([make_row(1, text, [FIRST_SENTENCE, SECOND_SENTENCE], title="x" * 300)], {"v1": text})
    page.click(".sentence >> nth=1")
    sentence, panel, mark = (
        page.locator(selector).bounding_box() for selector in ("[aria-expanded]", "#source", "mark")
    )
    assert 0 < sentence["y"] < panel["y"] - sentence["height"]
    assert panel["y"] < mark["y"] < 640 - mark["height"]
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(22, 22, 21)"


def test_page_filter_finds_one_topic_among_5000(page, open_page, make_row):
    rows = [make_row(number, TEXT, [FIRST_SENTENCE]) for number in range(1, 5001)]
    rows[4321] = make_row(4322, TEXT, [SECOND_SENTENCE], source="Le Télégramme")
    open_page(rows, {f"v{number}": TEXT for number in range(1, 5001)})
    page.fill("#filter", "TELEGRAMME ferries")
    assert page.inner_text("#status") == "1 of 5,000 topics"
    page.click("article:not([hidden]) .sentence")
    assert page.inner_text("mark") == SECOND_SENTENCE
    page.fill("#filter", "nobody")  # occurs only in the article text, which the filter ignores
    assert page.inner_text("#status") == "No topic matches"
    assert page.is_hidden("#source")
    page.fill("#filter", "")
    assert page.evaluate("document.querySelectorAll('main [hidden]').length") == 0


def test_page_reports_empty_edition(page, open_page):
    open_page([], {})
    assert "no summaries" in page.inner_text("main")


@given(st.text("ab \n🌊", min_size=1, max_size=300), st.integers(0, 400), st.data())
def test_build_excerpt_preserves_every_passage(text, context_characters, data):
    spans = st.lists(st.integers(0, len(text)), min_size=2, max_size=2, unique=True).map(sorted)
    passages = set(map(tuple, data.draw(st.lists(spans, min_size=1, max_size=4))))
    segments, segment_ranges = build_excerpt(text, passages, context_characters)
    for (start, end), (start_index, end_index) in segment_ranges.items():
        assert "".join(segments[start_index:end_index]) == text[start:end]
    assert segment_ranges.keys() == passages
    assert None in segments or "".join(segments) == text
    assert None not in segments or context_characters < len(text)
