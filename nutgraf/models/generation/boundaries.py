"""Sentence boundary detection during decoding, without lookahead."""

import re
from collections.abc import Iterable
from enum import IntEnum

from nutgraf.models.generation.beams import PartialSummary
from nutgraf.models.generation.mmr import extract_terms

_CLOSERS = "\"”’')]"
_TERMINATOR_PATTERN = re.compile(rf"[.!?][{re.escape(_CLOSERS)}]*$")


class TokenEnding(IntEnum):
    """How a token affects whether a draft ends in a terminator."""

    OTHER = 0
    CLOSER = 1  # inherits the `TokenEnding` of the previous token
    TERMINATOR = 2


def classify_token_text(text: str) -> TokenEnding:
    # U+FFFD is the text of a token that holds only some of a character's bytes.
    stripped_text = text.rstrip(f"{_CLOSERS} \ufffd")
    if not stripped_text:
        return TokenEnding.CLOSER
    is_terminator = _TERMINATOR_PATTERN.search(stripped_text)
    return TokenEnding.TERMINATOR if is_terminator else TokenEnding.OTHER


def is_draft_complete(
    draft: str, summary: PartialSummary, *, is_finished: bool, is_at_length_limit: bool
) -> bool:
    """Return whether to add `draft` to `summary`. `is_finished` means that no token follows."""
    sources = (summary.sentences[index] for index in summary.attention_weights)
    return is_at_length_limit or (is_finished and bool(draft)) or is_sentence_end(draft, sources)


def is_sentence_end(draft: str, sources: Iterable[str]) -> bool:
    """Return whether `draft` ends in a terminator after which `sources` do not continue.

    A source continues after "Gov." or the "3." of "3.5". If the last word occurs both inside and
    at the end of a source, the occurrence that matches the longer suffix of `draft` is used.
    """
    if not _TERMINATOR_PATTERN.search(draft) or not extract_terms(draft):
        return False
    words = draft.lower().split()
    max_final_overlap = max_internal_overlap = 0
    for source in map(str.lower, sources):
        for match in re.finditer(rf"(?<!\w){re.escape(words[-1])}", source):
            preceding_words = source[: match.start()].split()
            overlap = 1
            while overlap < len(words) and preceding_words[-overlap:][:1] == [words[-overlap - 1]]:
                overlap += 1
            if source[match.end() :].strip():
                max_internal_overlap = max(max_internal_overlap, overlap)
            else:
                max_final_overlap = max(max_final_overlap, overlap)
    return max_final_overlap >= max_internal_overlap
