"""Reason codes for topics without a summary, and their `skipped_reason` messages.

Stores contain only the messages, so changing a template breaks the parsing of existing rows.
"""

import re
from enum import Enum


class SkipReason(Enum):
    """Each value is a message template whose placeholders are integers."""

    TOO_FEW_ARTICLES = "fewer than {min_articles} articles"
    NO_SENTENCE_FITS = "no sentence fits in {max_words} words"
    NO_STANDALONE_SENTENCE = "no sentence can be printed on its own"
    NOT_ENGLISH = "the articles are not in English"
    NO_TEXT = "the articles have no text"
    TAKEN_DOWN = "an article was taken down"

    def format_message(self, **values: int) -> str:
        return self.value.format(**values)


_MESSAGE_PATTERNS = {
    reason: re.compile(r"\d+".join(map(re.escape, re.split(r"\{\w+\}", reason.value))))
    for reason in SkipReason
}


def parse_skip_reason(message: str | None) -> SkipReason | None:
    """Return the code of a stored `skipped_reason`, or None for null or free-form text."""
    for reason, pattern in _MESSAGE_PATTERNS.items():
        if message is not None and pattern.fullmatch(message):
            return reason
    return None
