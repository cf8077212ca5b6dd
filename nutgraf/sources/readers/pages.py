"""Extract the text, title and date of a web page. Index pages and paywall stubs are rejected."""

import re
import warnings
from collections.abc import Iterator
from typing import Any
from urllib.parse import urljoin, urlsplit

from nutgraf.sources import limits
from nutgraf.sources.files import FileContent
from nutgraf.sources.paywalls import MAX_STUB_CHARACTERS, PAYWALL_MESSAGE, has_paywall_notice
from nutgraf.sources.readers.plain import derive_article_id, derive_topic_id
from nutgraf.sources.readers.rows import RawRow
from nutgraf.sources.text.markup import (
    PlainText,
    extract_text,
    iter_text_blocks,
    remove_document_end_tags,
)
from nutgraf.sources.text.page_dates import (
    find_displayed_date,
    find_story_objects,
    find_timestamp,
)
from nutgraf.sources.text.story import Story, extract_story, is_sentence
from nutgraf.storage.records import replace_surrogates

# The import warns about a missing SOCKS module, which only trafilatura's crawler uses.
with warnings.catch_warnings(action="ignore"):
    import trafilatura

_JSON_LD_ARTICLE = re.compile(r'"@type"\s*:[\s\[]*"\w*(?:Article|BlogPosting)"')
_JSON_LD_PAYWALL = re.compile(r'"isAccessibleForFree"\s*:\s*"?false', re.IGNORECASE)
_HOME_PATH = re.compile(r"/*(?:(?:index|home|default)\.\w+)?")
_LINKED_HEADING_COUNT_XPATH = "count((//h2|//h3|//h4)[.//a[@href] or ancestor::a])"
_DIRECT_TEXT_XPATH = "(p//text()[not(parent::a)]|text())[normalize-space()]"
_MIN_WORDS = 30
_MAX_NOTICE_DISTANCE_CHARACTERS = 600
_BINARY_CHARACTER = re.compile("[\x01-\x08\x0e-\x1a]")
_MAX_BINARY_FRACTION = 0.03  # Compressed data has about 0.08.
_MAX_TEASER_CHARACTERS = 600


def read_rows(content: FileContent) -> Iterator[RawRow]:
    file = content.file
    row = read_page(1, content.read_text(), base_url=file.base_url)
    path_values = {
        "article_id": None if row.values.get("url") else derive_article_id(file),
        "topic_id": derive_topic_id(file),
    }
    yield row._replace(values={**row.values, **path_values})


def read_page(
    row_number: int, html: str, url: str | None = None, base_url: str | None = None
) -> RawRow:
    """Extract the article at `url`, if known; `base_url` only resolves its canonical link."""
    try:
        return RawRow(row_number, _extract_article(replace_surrogates(html), url, base_url))
    except (ValueError, RecursionError) as error:
        return RawRow(row_number, error=str(error), raw_text=url or "")


def _extract_article(html: str, url: str | None, base_url: str | None) -> dict[str, object]:
    if len(_BINARY_CHARACTER.findall(head := html[:100_000])) > _MAX_BINARY_FRACTION * len(head):
        raise ValueError("content is binary data, not HTML")
    if html.count("<") - html.count("</") > limits.MAX_PAGE_ELEMENTS:
        raise ValueError(f"page exceeds the limit of {limits.MAX_PAGE_ELEMENTS:,} elements")
    # trafilatura treats a fragment without an <html> element as plain text.
    tree = trafilatura.load_html(
        remove_document_end_tags(html if re.search("(?i)<html", html) else f"<html>{html}")
    )
    if tree is None:
        raise ValueError("content cannot be parsed as HTML")
    for link in tree.xpath("//link[@rel='canonical'][@href]") if base_url else ():
        link.set("href", urljoin(str(base_url), link.get("href")))
    page: Any = trafilatura.extract_metadata(tree, url, extensive=False)
    # Some templates set either `page.url` or the canonical link to the home page URL.
    declared_urls = [page.url, *tree.xpath("//link[@rel='canonical']/@href[contains(., '://')]")]
    url = url or next(
        (str(link) for link in declared_urls if link and not _is_home_url(link)), page.url
    )
    has_article_metadata = bool(page.pagetype == "article" or _JSON_LD_ARTICLE.search(html))
    is_home_page = bool(url) and _is_home_url(str(url))
    if not has_article_metadata and (is_home_page or _is_index_page(tree)):
        raise ValueError("page is a front page or an index, not an article")
    title, headline = _select_headline(tree, page.title or "")
    story_objects = find_story_objects(tree, title)
    published_time, updated_time = (
        find_timestamp(tree, story_objects, event) for event in ("published", "modified")
    )
    published_time = published_time or find_displayed_date(tree, headline, url)
    story = extract_story(tree, headline)
    text = "\n\n".join(paragraph for paragraph in story.paragraphs if paragraph != title)
    if len(text) < MAX_STUB_CHARACTERS and _is_paywall_stub(story, html):
        raise ValueError(PAYWALL_MESSAGE)
    # Chinese and Japanese have no word separators, so the count is also estimated from bytes.
    word_count = max(len(text.split()), len(text.encode()) // 8)
    min_words = 1 if has_article_metadata else _MIN_WORDS
    if word_count < min_words:
        raise ValueError(f"page has too little body text: the minimum word count is {min_words}")
    return {
        "text": PlainText(text),
        "title": PlainText(title),
        "published": published_time,
        "updated": updated_time,
        "url": None if is_home_page else url,
        "source": page.sitename or page.hostname,
        "author": page.author,
    }


def _is_paywall_stub(story: Story, html: str) -> bool:
    """Return whether a short `story` ends at a paywall notice or is only a paywalled teaser."""
    text = "\n".join(story.paragraphs)
    if has_paywall_notice(f"{text}\n{story.following_text[:_MAX_NOTICE_DISTANCE_CHARACTERS]}"):
        return True
    # Metered sites also mark complete articles as paywalled. A multi-paragraph excerpt is accepted,
    # like a feed excerpt: it contains the main facts and never supersedes the full text.
    return len(story.paragraphs) <= 1 and _JSON_LD_PAYWALL.search(html) is not None


def _is_home_url(url: str) -> bool:
    parts = urlsplit(url)
    return not parts.query and _HOME_PATH.fullmatch(parts.path) is not None


def _is_index_page(tree: Any) -> bool:
    """Return whether `tree` has several linked headings and only teasers between its links."""
    if tree.xpath(_LINKED_HEADING_COUNT_XPATH) < 4:
        return False
    run_character_count = 0
    for block in iter_text_blocks(tree):
        if 2 * block.link_characters > len(block.text):
            run_character_count = 0
        elif is_sentence(block):
            run_character_count += len(block.text)
        if run_character_count > _MAX_TEASER_CHARACTERS:
            return False
    parents = {child.getparent() for child in tree.iter("p", "br")}
    return all(
        len("".join(parent.xpath(_DIRECT_TEXT_XPATH)).strip()) <= _MAX_TEASER_CHARACTERS
        for parent in parents
    )


def _select_headline(tree: Any, title: str) -> tuple[str, Any | None]:
    """Return the title without a trailing site name, and the heading element that displays it."""
    texts = {element: " ".join(extract_text(element).split()) for element in tree.iter("h1", "h2")}
    prefixes = [
        element
        for element, text in texts.items()
        if len(text) * 2 > len(title) and title.startswith(text)
    ]
    if prefixes:
        heading = max(prefixes, key=lambda element: (len(texts[element]), element.tag == "h1"))
        return texts[heading], heading
    title_words = set(title.casefold().split())
    return title, max(
        (element for element, text in texts.items() if text and element.tag == "h1"),
        key=lambda element: len(title_words.intersection(texts[element].casefold().split())),
        default=None,
    )
