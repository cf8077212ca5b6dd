"""Detect sentences that belong to the web page or the wire service rather than to the story.

For speed, a rule is evaluated only on sentences that contain one of its cue words.
"""

import re
import string
from collections import defaultdict
from functools import cache, lru_cache

from nutgraf.models.english.boilerplate_patterns import (
    ADDRESS_PATTERN,
    CREDIT_OR_NOTICE_CUES,
    CREDIT_OR_NOTICE_PATTERN,
    FULL_DATE_PATTERN,
    NON_PRESENT_TENSE_PATTERN,
    PATTERNS_BY_CUES,
    TELEPHONE_PATTERN,
    TRAILING_DATE_PATTERN,
)

_SHORT_PARAGRAPH_CHARS = 450

_CUE_WORDS = frozenset(cue.encode() for cues in PATTERNS_BY_CUES for cue in cues.split())
_PUNCTUATION_TO_SPACES = bytes.maketrans(
    string.punctuation.encode(), b" " * len(string.punctuation)
)


def is_boilerplate(sentence: str, paragraph: str) -> bool:
    """Return whether `sentence`, which is part of `paragraph`, is a notice, caption or credit."""
    if _has_credit_or_notice(paragraph if len(paragraph) <= _SHORT_PARAGRAPH_CHARS else sentence):
        return True
    if "©" in sentence or sentence.count("|") > 1:
        return True
    if any(marker in sentence for marker in ("@", ".com", "//", "(at)")) and ADDRESS_PATTERN.search(
        sentence
    ):
        return True
    if sentence.count("-") > 1 and TELEPHONE_PATTERN.search(sentence):
        return True
    if "day, " in sentence and (
        TRAILING_DATE_PATTERN.search(sentence)
        or (FULL_DATE_PATTERN.search(sentence) and not NON_PRESENT_TENSE_PATTERN.search(sentence))
    ):
        return True
    text = sentence.lower()
    # bytes.translate is several times faster than str.translate.
    cues = _CUE_WORDS.intersection(
        text.encode("ascii", "replace").translate(_PUNCTUATION_TO_SPACES).split()
    )
    if not cues:
        return False
    text = " ".join(text.split())
    return any(pattern.search(text) for cue in cues for pattern in _compile_rules()[cue])


@lru_cache(maxsize=8)
def _has_credit_or_notice(text: str) -> bool:
    """Return whether `text` has a credit or notice, which makes all its sentences boilerplate."""
    has_cue = any(map(text.__contains__, CREDIT_OR_NOTICE_CUES))
    return has_cue and CREDIT_OR_NOTICE_PATTERN.search(" ".join(text.split())) is not None


@cache
def _compile_rules() -> dict[bytes, list[re.Pattern[str]]]:
    patterns_by_cue: dict[bytes, list[re.Pattern[str]]] = defaultdict(list)
    for cues, patterns in PATTERNS_BY_CUES.items():
        for cue in cues.split():
            patterns_by_cue[cue.encode()] += map(re.compile, patterns)
    return patterns_by_cue
