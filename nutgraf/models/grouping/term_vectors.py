"""Sparse term vectors of articles, and approximate nearest-neighbour search over them.

Term rarity comes from general English rather than from the collection, so the vector of an
article does not depend on the other articles or on the date.
"""

from __future__ import annotations

import math
import re
import zlib
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from nutgraf.models.english.patterns import EVENT_SYNONYMS
from nutgraf.models.grouping.regions import infer_region_words
from nutgraf.models.text.tokens import get_stop_words, stem_word, tokenize_words

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

IndexArray = NDArray[np.int64]

_COLUMN_COUNT = 2**20  # terms are hashed, so vectors built separately are comparable
_MAX_TERMS = 150
_MAX_WORDS = 800
_POSITION_WEIGHTS = [1 / (1 + position / 200) for position in range(_MAX_WORDS)]
_MIN_FREQUENCY, _MAX_FREQUENCY = 1e-6, 1e-2
_COMMON_NUMBER_PATTERN = re.compile(r"\d\d?|(?:19|20)\d\d|0+")
_CANONICAL_STEMS = {
    stem_word(word): stem_word(synonyms[0])
    for synonyms in map(tokenize_words, EVENT_SYNONYMS.split(","))
    for word in synonyms
}
_MAX_SEARCH_TERMS = 40
_MAX_ROWS_PER_TERM = 200  # bounds the work per query row, so search time is linear
_VALUES_PER_BATCH = 4_000_000


def build_term_vectors(texts: Iterable[str]) -> csr_matrix:
    """Return a unit-length row per text, weighting rare and early words highest."""
    rows = []
    for text in texts:
        term_weights: dict[tuple[int, float], float] = {}
        for word, weight in zip(
            tokenize_words(text[: 10 * _MAX_WORDS]), _POSITION_WEIGHTS, strict=False
        ):
            if term := encode_term(word):
                term_weights[term] = term_weights.get(term, 0) + weight
        for term in filter(None, map(encode_term, infer_region_words(text))):
            term_weights.setdefault(term, 1)
        columns = np.array([column for column, _ in term_weights], np.int32)
        values = np.sqrt(list(term_weights.values())) * [rarity for _, rarity in term_weights]
        rows.append((columns, values.astype(np.float32)))
    return normalize_rows(prune_rows(build_sparse_matrix(rows), _MAX_TERMS))


def find_nearest_neighbours(
    queries: csr_matrix, rows: csr_matrix, neighbour_count: int
) -> tuple[IndexArray, IndexArray, NDArray[np.float32]]:
    """Find approximately the `neighbour_count` nearest `rows` of each row of `queries`.

    Return the query index, the row index and the exact dot product of each pair.
    """
    from sparse_dot_topn import sp_matmul_topn  # type: ignore[import-untyped]

    inverted_index = prune_rows(prune_rows(rows, _MAX_SEARCH_TERMS).T.tocsr(), _MAX_ROWS_PER_TERM)
    matches = sp_matmul_topn(
        prune_rows(queries, _MAX_SEARCH_TERMS), inverted_index, top_n=neighbour_count
    ).tocoo()
    query_indices, row_indices = matches.row.astype(np.int64), matches.col.astype(np.int64)
    return (
        query_indices,
        row_indices,
        compute_pair_dot_products(queries, query_indices, rows, row_indices),
    )


def compute_pair_dot_products(
    left_matrix: csr_matrix, left: IndexArray, right_matrix: csr_matrix, right: IndexArray
) -> NDArray[np.float32]:
    """Return the dot product of `left_matrix[left[i]]` and `right_matrix[right[i]]` for each i."""
    if not len(left):
        return np.zeros(0, np.float32)
    cumulative_sizes = np.cumsum(
        np.diff(left_matrix.indptr)[left] + np.diff(right_matrix.indptr)[right]
    )
    batch_starts = np.flatnonzero(np.diff(cumulative_sizes // _VALUES_PER_BATCH)) + 1
    batches = zip(np.split(left, batch_starts), np.split(right, batch_starts), strict=True)
    return np.concatenate(
        [
            compute_row_sums(left_matrix[left_indices].multiply(right_matrix[right_indices]))
            for left_indices, right_indices in batches
        ]
    )


def prune_rows(matrix: csr_matrix, max_values: int) -> csr_matrix:
    """Return a copy of `matrix` with only the `max_values` largest values of each row."""
    matrix = matrix.copy()
    for row in np.flatnonzero(np.diff(matrix.indptr) > max_values):
        values = matrix.data[matrix.indptr[row] : matrix.indptr[row + 1]]
        values[np.argsort(-values, kind="stable")[max_values:]] = 0
    matrix.eliminate_zeros()
    return matrix


def sum_rows_by_label(vectors: csr_matrix, labels: IndexArray) -> csr_matrix:
    """Return the sum of the rows of `vectors` for each label; `labels` are zero-based."""
    from scipy.sparse import csr_matrix

    row_count = len(labels)
    membership = csr_matrix((np.ones(row_count, np.float32), (labels, np.arange(row_count))))
    return (membership @ vectors).sorted_indices()


def normalize_rows(matrix: csr_matrix) -> csr_matrix:
    """Scale each row of `matrix` to unit length, in place."""
    matrix.data /= np.repeat(_compute_row_norms(matrix), np.diff(matrix.indptr))
    return matrix


def _compute_row_norms(matrix: csr_matrix) -> NDArray[np.float32]:
    return np.maximum(np.sqrt(compute_row_sums(matrix.power(2))), np.float32(1e-9))


def compute_row_sums(matrix: csr_matrix) -> NDArray[np.float32]:
    return np.asarray(matrix.sum(axis=1), np.float32).ravel()


def build_sparse_matrix(rows: list[tuple[NDArray[np.int32], NDArray[np.float32]]]) -> csr_matrix:
    """Build a CSR matrix from the (columns, values) pair of each of `rows`."""
    from scipy.sparse import csr_matrix

    columns = np.concatenate([np.zeros(0, np.int32), *(row[0] for row in rows)])
    values = np.concatenate([np.zeros(0, np.float32), *(row[1] for row in rows)])
    row_offsets = np.cumsum([0, *(len(row[0]) for row in rows)])
    matrix = csr_matrix((values, columns, row_offsets), shape=(len(rows), _COLUMN_COUNT))
    matrix.sum_duplicates()
    return matrix


@lru_cache(maxsize=300_000)
def encode_term(word: str) -> tuple[int, float] | None:
    """Return the (column, rarity) of `word`, or None if it is too short or too common."""
    if len(word) < 2 or word in get_stop_words():
        return None
    stem = _CANONICAL_STEMS.get(stem_word(word), stem_word(word))
    if word[0].isdigit():
        frequency = 1e-4 if _COMMON_NUMBER_PATTERN.fullmatch(word) else 1e-5
    else:
        frequency = max(_load_stem_frequencies().get(stem, 0), _MIN_FREQUENCY)
    column = zlib.crc32(stem.encode()) % _COLUMN_COUNT
    return (column, math.log(_MAX_FREQUENCY / frequency)) if frequency < _MAX_FREQUENCY else None


@cache
def _load_stem_frequencies() -> dict[str, float]:
    from wordfreq import get_frequency_dict

    frequencies: dict[str, float] = {}
    for word, frequency in get_frequency_dict("en", "small").items():
        frequencies[stem_word(word)] = frequencies.get(stem_word(word), 0) + frequency
    return frequencies
