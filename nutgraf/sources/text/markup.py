"""Extract visible text from HTML or SGML. The parser ignores DTDs and expands no custom entity."""

import html
import re
from collections.abc import Iterator
from html.entities import html5
from typing import Any, NamedTuple

from lxml import etree

from nutgraf.storage.records import replace_surrogates

_UNRENDERED_TAGS = "script style noscript template head title iframe object svg canvas rp rt"
_CONTROL_TAGS = "button select textarea datalist"
_MEDIA_TAGS = "figcaption audio video"
_STRUCK_TAGS = "del s strike"
# <annotation> holds a wire service's note to editors.
_SKIPPED_TAGS = frozenset(
    f"{_UNRENDERED_TAGS} {_CONTROL_TAGS} {_MEDIA_TAGS} {_STRUCK_TAGS} annotation".split()
)
HEADING_TAGS = frozenset(f"h{level}" for level in range(1, 7))
_BLOCK_TAGS = HEADING_TAGS | frozenset(
    re.split(
        r"\s+",
        """address article aside blockquote body caption center dd details dialog div dl dt
        fieldset figcaption figure footer form header hr legend li main menu nav ol p pre section
        summary table tr ul""",
    )
)
_INLINE_TAGS = """a abbr b bdi big cite code em font i img ins mark picture q small source span
    strong sub sup td th time tt u wbr"""
_KNOWN_TAG = "|".join(sorted({*_SKIPPED_TAGS, *_BLOCK_TAGS, *_INLINE_TAGS.split(), "html"}))
# Plain text may contain "a<b", "<AAPL.O>" or "the <p> element", so a bare start tag is not enough.
_HTML_SIGNATURE = re.compile(
    rf"""</(?:{_KNOWN_TAG})\s*> | <(?:br|hr)\s*/?> | <!-- | <!\[CDATA\[
      | <(?:{_KNOWN_TAG})\s+[\w-]+\s*=\s*["'\w/\#][^<>]*+>
      | (?:\A|(?<=[.!?"”\n]))[ \t]{{0,9}}<p\s*/?>""",
    re.IGNORECASE | re.VERBOSE,
)
_BLOCK_START_TAG = re.compile(r"<(?:p|div|li)[\s>]", re.IGNORECASE)
_BLANK_LINE = re.compile(r"\n[ \t\r]*+\n")
_CDATA_DELIMITER = re.compile(r"<!\[CDATA\[|\]\]>")
# `html.unescape` alone also converts names without a semicolon, such as "&copy" in a URL.
_ENTITY = re.compile(r"&(?:amp;)?(#\d{1,7};|#[xX][0-9a-fA-F]{1,6};|[A-Za-z]\w{1,31};)")
_HIDING_STYLE = re.compile(
    r"display\s*:\s*none|visibility\s*:\s*hidden|text-decoration[\w\s:-]{1,40}line-through",
    re.IGNORECASE,
)
_SCREEN_READER_CLASS = re.compile(r"sr-only|screen-?reader|visually-?hidden", re.IGNORECASE)
# A class such as "has-caption" describes a container, and not the caption itself.
_CAPTION_CLASS = re.compile(
    r"(?<!has[_-])(?<!with[_-])(?<!no[_-])caption|(?:photo|image|img|media)[_-]{0,2}credit",
    re.IGNORECASE,
)
_CAPTION_SHORTCODE = re.compile(r"\[caption\b[^\[\]]*+\][^\[]*+\[/caption\]")  # WordPress
_EXPONENT = re.compile(r"[-−+]?[0-9]+")
_SUPERSCRIPTS = str.maketrans("-−+0123456789", "⁻⁻⁺⁰¹²³⁴⁵⁶⁷⁸⁹")
_MAX_CAPTION_CHARACTERS = 1000
_CONTROL_CHARACTER = re.compile("[\0-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u200b\ufeff]")
_RESERVED_HTML_TAG = re.compile(r"(</?)(?=(?:head|body|title|s)[\s>])", re.IGNORECASE)
_DOCUMENT_END_TAG = re.compile(r"</(?:body|html)\s*>", re.IGNORECASE)


class PlainText(str):
    """Text that is known not to be markup, so ingestion does not convert it again."""

    __slots__ = ()


class TextBlock(NamedTuple):
    """One rendered paragraph."""

    text: str
    element: Any  # the innermost block-level element that contains the text
    link_characters: int  # the number of characters of `text` that are inside links


def parse_html(markup: str) -> Any:
    # Without `huge_tree`, libxml2 silently drops everything after 255 nested elements.
    parser = etree.HTMLParser(
        encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True
    )
    body = remove_document_end_tags(replace_surrogates(markup).replace("\0", ""))
    return etree.fromstring(f"<html><body>{body}".encode(), parser)


def remove_document_end_tags(markup: str) -> str:
    """Remove </body> and </html>. Browsers append what follows to the body; libxml2 does not."""
    return _DOCUMENT_END_TAG.sub("", markup)


def parse_sgml(markup: str) -> Any:
    """Parse `markup` with <head>, <body>, <title> and <s> renamed to <sgml-head> and so on."""
    return parse_html(_RESERVED_HTML_TAG.sub(r"\1sgml-", markup))


def find_tag_text(element: Any, *tags: str) -> str:
    """Return the whitespace-normalized text of the first of `tags` present in `element`, or ""."""
    nodes = (node for tag in tags for node in element.iter(tag, f"sgml-{tag}"))
    return next((" ".join(extract_text(node).split()) for node in nodes), "")


def convert_field(value: str) -> str:
    """Return the visible text of `value`; a value without HTML or entities is unchanged."""
    if not _is_html(value):
        text = _ENTITY.sub(_decode_entity, value)
        # Some exports escape a whole HTML fragment, whereas prose only mentions a tag.
        if not (text.lstrip().startswith("<") and _is_html(text)):
            return text
        value = text
    return convert_html_to_text(_CDATA_DELIMITER.sub("", value))


def convert_html_to_text(markup: str) -> PlainText:
    """Return the paragraphs of an HTML fragment, separated by blank lines."""
    markup = _CAPTION_SHORTCODE.sub("", markup)
    if not _BLOCK_START_TAG.search(markup):
        # WordPress and other editors store inline tags, with blank lines between paragraphs.
        markup = _BLANK_LINE.sub("\n<br>", markup)
    return extract_text(parse_html(markup))


def extract_text(element: Any) -> PlainText:
    """Return the paragraphs of `element`, separated by blank lines."""
    return PlainText("\n\n".join(block.text for block in iter_text_blocks(element)))


def iter_text_blocks(root: Any) -> Iterator[TextBlock]:
    """Yield the visible paragraphs of `root` in document order."""
    fragments: list[str] = []
    open_blocks, link_depth, link_characters = [root], 0, 0
    walker = etree.iterwalk(root, ("start", "end"))
    for event, node in walker:
        is_start = event == "start"
        if node.tag in _BLOCK_TAGS or node.tag == "br" or node is root:
            if text := normalize_text("".join(fragments)):
                yield from _split_block(
                    TextBlock(text, open_blocks[-1], link_characters), fragments
                )
            fragments, link_characters = [], 0
            if node.tag != "br" and is_start:
                open_blocks.append(node)
            elif node.tag != "br":
                open_blocks.pop()
        elif node.tag in ("td", "th"):
            fragments.append(" ")
        elif node.tag == "q" and not is_hidden(node):
            fragments.append("“" if is_start else "”")
        elif node.tag == "a" and node.get("href") is not None:
            link_depth += 1 if is_start else -1
        if is_start and node is not root and is_hidden(node):
            walker.skip_subtree()
        elif fragment := node.text if is_start else node.tail:
            follows_digit = bool(fragments) and fragments[-1][-1].isdigit()
            if is_start and node.tag == "sup" and follows_digit and _EXPONENT.fullmatch(fragment):
                fragment = fragment.translate(_SUPERSCRIPTS)  # 10<sup>6</sup> is not 106.
            fragments.append(fragment)
            link_characters += len(normalize_text(fragment)) if link_depth else 0


def _split_block(block: TextBlock, fragments: list[str]) -> Iterator[TextBlock]:
    """Yield `block`, or each of its paragraphs if it is preformatted text with blank lines."""
    if block.element.tag != "pre":
        yield block
        return
    paragraphs = map(normalize_text, _BLANK_LINE.split("".join(fragments)))
    yield from (TextBlock(text, block.element, 0) for text in paragraphs if text)


def is_hidden(element: Any) -> bool:
    """Return whether `element` is not displayed, is struck out, or is a media caption."""
    if element.tag in _SKIPPED_TAGS:
        return True
    if element.tag == "figure":  # A figure may contain a table or a quotation that is body text.
        return next(element.iter("table", "blockquote"), None) is None
    if not element.attrib:
        return False
    if element.get("hidden") is not None or _HIDING_STYLE.search(element.get("style", "")):
        return True
    class_names = element.get("class", "")
    # A layout wrapper of the whole story may have a class such as "captions-below".
    return bool(
        _SCREEN_READER_CLASS.search(class_names) or _CAPTION_CLASS.search(class_names)
    ) and (len(normalize_text("".join(element.itertext()))) <= _MAX_CAPTION_CHARACTERS)


def normalize_text(text: str) -> str:
    """Return `text` without control or zero-width characters, and with single spaces."""
    return " ".join(remove_control_characters(text).split())


def remove_control_characters(text: str) -> str:
    return _CONTROL_CHARACTER.sub("", text)


def _is_html(text: str) -> bool:
    return "<" in text and _HTML_SIGNATURE.search(text) is not None


def _decode_entity(match: re.Match[str]) -> str:
    name = match[1]
    if name.startswith("#") or name in html5:
        return html.unescape(f"&{name}").replace("\xa0", " ")
    return match[0].replace("&amp;", "&")
