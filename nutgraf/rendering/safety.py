"""Escape untrusted article text for terminals, Markdown and links."""

import re
from urllib.parse import quote

# Control characters, bidirectional overrides, and characters that are invalid in XML.
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ufffe\uffff]+")
_MARKDOWN_SYNTAX = re.compile(r"[\\`*_\[\]{}<>&#|~$]|^[-+=]|(?<=\d)[.)](?= |$)")
# GitHub's Markdown autolinks even an escaped address, but not across an empty HTML comment. The
# comment must not start a line, where it would turn the rest of the line into raw HTML.
_AUTOLINK_BREAK = re.compile(r"(?<=\S@)(?=\S)|(?<=:)(?=//)|(?<=www)(?=\.)", re.IGNORECASE)
_HTTP_URL = re.compile(r"https?://[^\s/\\]", re.IGNORECASE)


def strip_control_characters(text: str) -> str:
    """Replace each run of control characters with a space."""
    return _CONTROL_CHARACTERS.sub(" ", text)


def escape_markdown(text: str) -> str:
    """Return one line of Markdown that renders as the literal `text`."""
    return _AUTOLINK_BREAK.sub(
        "<!---->", _MARKDOWN_SYNTAX.sub(r"\\\g<0>", strip_control_characters(text).strip())
    )


def sanitize_url(url: str | None) -> str | None:
    """Return `url` percent-encoded for use in a link, or None unless it is http or https."""
    if url is None or not _HTTP_URL.match(url):
        return None
    return quote(re.sub(r"%(?![0-9A-Fa-f]{2})", "%25", url), safe="%/:?#@!$&+,;=")
