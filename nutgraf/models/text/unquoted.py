"""Tokenize the part of a sentence that is outside quotations."""

import re
from functools import lru_cache

from nutgraf.models.text.edits import Edit, Span, apply_edits
from nutgraf.models.text.quotations import find_quotations

QUOTATION_PLACEHOLDER = "quoted_"
_TOKEN_PATTERN = re.compile(
    r"(?:[A-Za-z]\.){2,}+|\w++(?:(?:-|'(?=t\b|\w{3})|[.,:](?=\d))\w++)*+|'s\b|[,.;:?!()—–]|--"
)


@lru_cache(maxsize=256)
def tokenize_unquoted_text(sentence: str) -> list[str]:
    """Return the tokens of `sentence`, with `QUOTATION_PLACEHOLDER` for each quotation.

    The list is cached, so callers must not modify it.
    """
    sentence_span = Span(0, len(sentence))
    edits = [
        Edit(max(start, 0), end, f" {QUOTATION_PLACEHOLDER} ")
        for start, end in find_quotations(sentence, [sentence_span])
    ]
    return _TOKEN_PATTERN.findall(apply_edits(sentence, sentence_span, edits).replace("’", "'"))
