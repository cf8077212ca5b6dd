"""Rapid Automatic Keyword Extraction (Rose, Engel, Cramer and Cowley, 2010)."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import groupby

from nutgraf.models.text.tokens import get_stop_words, tokenize_words

MAX_PHRASE_WORDS = 10
_PUNCTUATION = re.compile(r"[^\w\s-]|--|_| - ")


def score_keyphrases(sentences: Iterable[str]) -> dict[str, float]:
    """Score each run of content words: the sum of its words' degree over frequency."""
    phrases = [
        phrase
        for sentence in sentences
        for clause in _PUNCTUATION.split(sentence)
        for is_stop_word, run in groupby(tokenize_words(clause), get_stop_words().__contains__)
        if not is_stop_word and len(phrase := tuple(run)) <= MAX_PHRASE_WORDS
    ]
    frequency, degree = Counter[str](), Counter[str]()
    for phrase in phrases:
        for word in phrase:
            frequency[word] += 1
            degree[word] += len(phrase)
    return {
        " ".join(phrase): sum(degree[word] / frequency[word] for word in phrase)
        for phrase in phrases
    }
