"""Sparse vectors of an article's main entities, which distinguish events of the same type."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from nutgraf.models.english.patterns import NON_ENTITY_WORDS
from nutgraf.models.grouping.term_vectors import (
    IndexArray,
    build_sparse_matrix,
    compute_pair_dot_products,
    encode_term,
)
from nutgraf.models.text.tokens import WORD_PATTERN, tokenize_words

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

_MAX_CHARACTERS = 2500
_CAPITALIZED_PATTERN = re.compile(r"(?<!\w)[A-ZÀ-Þ][^\W\d_]+")
_MID_SENTENCE_CAPITALIZED_PATTERN = re.compile(r"(?<=[\w,][ -])[A-ZÀ-Þ][^\W\d_]+")
_MIN_NAME_RARITY = 8.0  # above this rarity, even a sentence-initial word counts as a name


def build_entity_vectors(articles: Iterable[tuple[str, str]]) -> csr_matrix:
    """Return a binary row per (title, text), for title names and the first and top-scoring name."""
    rows = [np.array(sorted(_find_entity_columns(*article)), np.int32) for article in articles]
    return build_sparse_matrix([(columns, np.ones(len(columns), np.float32)) for columns in rows])


def have_conflicting_entities(
    entities: csr_matrix, vectors: csr_matrix, left: IndexArray, right: IndexArray
) -> NDArray[np.bool_]:
    """Return, per (`left`, `right`) pair, whether both rows have entities but share none.

    An entity is shared if it occurs among the terms of the other row in `vectors`.
    """
    has_entities = np.diff(entities.indptr) > 0
    overlap = compute_pair_dot_products(entities, left, vectors, right) + compute_pair_dot_products(
        entities, right, vectors, left
    )
    return np.asarray(has_entities[left] & has_entities[right] & (overlap == 0))


def _find_entity_columns(title: str, text: str) -> set[int]:
    text = text[:_MAX_CHARACTERS]
    excluded_words, mid_sentence_words = set(NON_ENTITY_WORDS), set[str]()
    if text.islower():  # in a lower-cased archive, rarity is the only indicator of a name
        counts = Counter(tokenize_words(text))
    else:
        counts = Counter(word.lower() for word in _CAPITALIZED_PATTERN.findall(text))
        mid_sentence_words = {
            word.lower() for word in _MID_SENTENCE_CAPITALIZED_PATTERN.findall(text)
        }
        excluded_words.update(WORD_PATTERN.findall(text))
    names = {
        word: term
        for word in counts
        if word not in excluded_words
        and (term := encode_term(word))
        and (word in mid_sentence_words or term[1] > _MIN_NAME_RARITY)
    }
    if not names:
        return set()
    most_salient_name = max(names, key=lambda word: counts[word] * names[word][1])
    return {
        names[word][0]
        for word in (next(iter(names)), most_salient_name, *tokenize_words(title))
        if word in names
    }
