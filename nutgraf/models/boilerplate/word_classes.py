"""Coarse word classes, which replace part-of-speech tags where parsing is too slow."""

import re
from functools import lru_cache
from math import log10
from typing import NamedTuple

from nutgraf.models.english.lexicon import MONTHS, SPEECH_VERB_FORMS, WEEKDAYS
from nutgraf.models.text.morphology import is_finite_verb
from nutgraf.models.text.tokens import get_stop_words, get_word_frequency, stem_word

_TOKEN_PARTS = re.compile(r"(\W*+)(.*\w|)(\W*)", re.DOTALL)
_MAX_TOKEN_CHARACTERS = 40
_SUFFIX = re.compile(r"(?:['’]s|ed|ing|ly|s)$")


class WordClass(NamedTuple):
    word: str  # without the surrounding punctuation
    stem: str  # empty for a stop word
    shape: str  # punctuation and letter case
    tag: str  # `shape`, plus the token if it is a stop word, otherwise its word class
    zipf: float  # log10 of occurrences per billion words
    is_finite: bool
    is_capitalized: bool


@lru_cache(maxsize=100_000)
def classify_token(token: str) -> WordClass:
    """Return the stem, shape, tag and frequency of a whitespace-delimited `token`."""
    match = _TOKEN_PARTS.fullmatch(token[:_MAX_TOKEN_CHARACTERS])
    leading_punctuation, word, trailing_punctuation = match.groups() if match else ("", token, "")
    lowercase_word = word.lower()
    if any(map(str.isdigit, word)):
        case = "9:" if ":" in word else "9"
    else:
        case = "XX" if word[1:].isupper() else "X" if word[:1].isupper() else "x" * bool(word)
    is_stop_word = lowercase_word in get_stop_words()
    if is_stop_word:
        category = lowercase_word
    elif lowercase_word in SPEECH_VERB_FORMS:
        category = "SAY"
    elif lowercase_word in WEEKDAYS or lowercase_word in MONTHS:
        category = "DATE"
    else:
        category = "-" + (suffix[0] if (suffix := _SUFFIX.search(lowercase_word)) else "")
    shape = f"{leading_punctuation[:1]}{case}{trailing_punctuation[-2:]}"
    return WordClass(
        word=word,
        stem="" if is_stop_word else stem_word(lowercase_word),
        shape=shape,
        tag=f"{shape}{category}",
        zipf=log10(1e9 * get_word_frequency(lowercase_word)),
        is_finite=bool(word) and word.islower() and is_finite_verb(word),
        is_capitalized=case.startswith("X"),
    )
