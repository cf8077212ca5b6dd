"""Sentence edits, stored separately from the text so that citation offsets remain valid."""

import re
from collections.abc import Sequence
from typing import NamedTuple

_WIRE_PUNCTUATION_REPLACEMENTS = {"``": '"', "''": '"', "`": "'", " _ ": " — "}
_WIRE_PUNCTUATION = re.compile("|".join(_WIRE_PUNCTUATION_REPLACEMENTS))


class Span(NamedTuple):
    """The half-open character range [`start`, `end`) of an article's text."""

    start: int
    end: int

    def contains_span(self, other: "Span | Edit") -> bool:
        return self.start <= other.start and other.end <= self.end


class Edit(NamedTuple):
    """A replacement of the character range [`start`, `end`) by `text`."""

    start: int
    end: int
    text: str = ""
    evidence: Span | None = None  # source span of `text`, if it was copied from the article


def apply_edits(text: str, sentence: Span, edits: Sequence[Edit] = ()) -> str:
    """Return the `sentence` span of `text` with `edits` applied and whitespace normalized.

    An edit that starts inside another edit is ignored.
    """
    if not edits:
        return " ".join(text[sentence.start : sentence.end].split())
    segments, position = [], sentence.start
    for edit in sorted(edits, key=lambda edit: (edit.start, -edit.end)):
        if edit.start >= position:
            segments += [text[position : edit.start], edit.text]
            position = edit.end
    return " ".join("".join([*segments, text[position : sentence.end]]).split())


def normalize_wire_punctuation(text: str) -> str:
    """Replace the ASCII quotation marks and dashes of newswire text with standard punctuation."""
    return _WIRE_PUNCTUATION.sub(lambda match: _WIRE_PUNCTUATION_REPLACEMENTS[match[0]], text)
