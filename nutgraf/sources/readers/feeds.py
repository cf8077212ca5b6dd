"""Read RSS and Atom feeds. The text comes from the feed itself; entry links are not fetched."""

import io
import re
import sys
import warnings
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import urljoin

import feedparser

from nutgraf.sources.files import FileContent
from nutgraf.sources.limits import UnreadableFileError
from nutgraf.sources.readers.rows import RawRow
from nutgraf.sources.text.markup import (
    PlainText,
    convert_html_to_text,
    remove_control_characters,
)

_ENTRY_END_TAG = re.compile(r"</(?:\w+:)?(?:item|entry)\s*>")
_FEED_END_TAG = re.compile(r"</(?:\w+:)?(?:rss|feed|RDF)\s*>")
_MEDIA_PREFIX = re.compile(r"""xmlns:(\w{1,30})\s*=\s*["']https?://search\.yahoo\.com/mrss""")
_CAPTION_TAG = re.compile(r"<(/?)(\w{1,30}):(?:description|title)(?=[\s/>])")
_CHARACTER_REFERENCE = re.compile(r"&#([0-9]+|[xX][0-9a-fA-F]+);")
_REFERENCE_RUN = re.compile(rf"(?:{_CHARACTER_REFERENCE.pattern})+")
_READ_MORE_LABEL = r"(?i:continue\ reading|read\ more|read\ the\ full\ (?:story|article))"
# The label follows the end of a sentence, or is capitalized and does not end a sentence itself.
_READ_MORE_LINK = re.compile(
    rf"""(?: (?:(?<=[.!?…\]”"])\s*|\n\n)[(\[]?{_READ_MORE_LABEL}\W{{0,4}}
           | \s[(\[]?(?=[CR]){_READ_MORE_LABEL}(?![.!?]\Z)\W{{0,4}} )\Z""",
    re.VERBOSE,
)
_READ_MORE_SEARCH_CHARACTERS = 60
_TITLE_SEPARATOR = re.compile(r" [-–—|] ")


def read_rows(content: FileContent) -> Iterator[RawRow]:
    # A control character makes the XML malformed, and feedparser's fallback is less accurate.
    text = remove_control_characters(content.read_bytes().decode(content.encoding, "replace"))
    if "<!ENTITY" in re.split(r"<\w", text, maxsplit=1)[0]:
        raise UnreadableFileError("feed declares XML entities, which are not supported")
    with warnings.catch_warnings(action="ignore"):
        # Pass a stream, because feedparser may open a string argument as a URL or path.
        feed = feedparser.parse(
            io.BytesIO(_replace_invalid_references(_rename_caption_tags(text)).lstrip().encode()),
            response_headers={"content-type": "application/xml; charset=utf-8"},
            sanitize_html=False,
            resolve_relative_uris=False,
        )
    is_truncated = not _FEED_END_TAG.search(text)
    entries = feed.entries[: len(_ENTRY_END_TAG.findall(text))] if is_truncated else feed.entries
    feed_title = _extract_text(feed.feed.get("title_detail"))
    for row_number, entry in enumerate(entries, 1):
        values = _extract_values(dict(entry), feed_title, content.file.base_url)
        yield RawRow(row_number, values, is_feed_item=True)
    if is_truncated:
        raise UnreadableFileError(f"feed is truncated after {len(entries)} entries")


def _rename_caption_tags(xml: str) -> str:
    """Rename Media RSS caption tags, which feedparser parses as the entry's text and title."""
    prefixes = {"media", *_MEDIA_PREFIX.findall(xml)}
    return _CAPTION_TAG.sub(
        lambda tag: f"<{tag[1]}{tag[2]}:caption" if tag[2] in prefixes else tag[0], xml
    )


def _replace_invalid_references(xml: str) -> str:
    """Combine UTF-16 surrogate references and replace invalid ones, which crash feedparser."""

    def replace_run(match: re.Match[str]) -> str:
        numbers = (
            int(digits.lower().lstrip("x")[:20], 16 if digits[0] in "xX" else 10)
            for digits in _CHARACTER_REFERENCE.findall(match[0])
        )
        text = "".join(chr(number) if number <= sys.maxunicode else "\ufffd" for number in numbers)
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        return "".join(f"&#{ord(character)};" for character in remove_control_characters(text))

    return _REFERENCE_RUN.sub(replace_run, xml)


def _extract_values(
    entry: dict[str, Any], feed_title: str, base_url: str | None
) -> dict[str, object]:
    bodies = map(_extract_text, [*entry.get("content", []), entry.get("summary_detail")])
    text = _remove_read_more_link(max(bodies, key=len))
    title, source = _extract_text(entry.get("title_detail")), entry.get("source", {}).get("title")
    if separators := list(_TITLE_SEPARATOR.finditer(title)):
        # An aggregator's title is "HEADLINE - OUTLET", and its text lists "HEADLINE OUTLET" lines.
        separator = next(
            (match for match in separators if title[match.end() :] == source), separators[-1]
        )
        headline, outlet = title[: separator.start()], title[separator.end() :]
        if text.partition("\n")[0] == f"{headline} {outlet}":
            title = text = headline
        elif outlet == source:
            title = headline
    url = entry.get("feedburner_origlink") or entry.get("link")
    if url and base_url:
        with suppress(ValueError):
            url = urljoin(base_url, url)
    return {
        "text": PlainText(text),
        "article_id": entry.get("id"),
        "title": PlainText(title),
        "published": entry.get("published") or entry.get("updated"),
        "updated": entry.get("updated"),
        "url": url,
        "source": source or feed_title,
        "author": entry.get("author"),
    }


def _extract_text(detail: Mapping[str, str] | None) -> str:
    if not detail:
        return ""
    if "html" in detail["type"]:
        return convert_html_to_text(detail["value"])
    return remove_control_characters(detail["value"]).strip()


def _remove_read_more_link(text: str) -> str:
    match = _READ_MORE_LINK.search(text, max(len(text) - _READ_MORE_SEARCH_CHARACTERS, 0))
    return text[: match.start()].rstrip() if match else text
