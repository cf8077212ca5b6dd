"""Word tokenization, stemming and extraction of concepts (stem n-grams)."""

import re
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from itertools import chain
from threading import get_ident

import Stemmer

from nutgraf.models.english.patterns import CONTRACTION_FRAGMENTS

WORD_PATTERN = re.compile(r"[^\W_]+")


@cache
def get_stop_words() -> frozenset[str]:
    from spacy.lang.en.stop_words import STOP_WORDS

    return frozenset(STOP_WORDS | CONTRACTION_FRAGMENTS)


def get_word_frequency(word: str) -> float:
    """Return the relative frequency of the lower-case `word` in general English."""
    return _load_word_frequencies().get(word, 1e-7)


@cache
def _load_word_frequencies() -> dict[str, float]:
    from wordfreq import get_frequency_dict

    return get_frequency_dict("en", "small")


def tokenize_words(text: str) -> list[str]:
    return WORD_PATTERN.findall(text.lower())


@lru_cache(maxsize=200_000)
def stem_word(word: str) -> str:
    return str(_get_stemmer(get_ident()).stemWord(word)) if len(word) > 3 else word


@lru_cache(maxsize=32)
def _get_stemmer(thread_id: int) -> Stemmer.Stemmer:
    """Return the stemmer for `thread_id`; Stemmer instances are not thread-safe."""
    return Stemmer.Stemmer("porter", 0)


@cache
def get_stop_stems() -> frozenset[str]:
    return frozenset(map(stem_word, get_stop_words()))


def extract_stems(text: str) -> list[str]:
    return list(map(stem_word, tokenize_words(text)))


def extract_content_stems(text: str) -> list[str]:
    stop_words = get_stop_words()
    return [stem_word(word) for word in tokenize_words(text) if word not in stop_words]


@lru_cache(maxsize=4096)  # several stages extract concepts from the same sentences
def extract_concepts(text: str, max_length: int) -> tuple[str, ...]:
    """Return the distinct space-joined n-grams of up to `max_length` stems in `text`."""
    return tuple(dict.fromkeys(chain.from_iterable(_iter_ngrams(extract_stems(text), max_length))))


def _iter_ngrams(tokens: Sequence[str], max_length: int) -> Iterator[Iterator[str]]:
    for length in range(1, max_length + 1):
        yield map(" ".join, zip(*(tokens[start:] for start in range(length)), strict=False))
