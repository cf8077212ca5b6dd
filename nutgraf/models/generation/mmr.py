"""Maximal marginal relevance, with ROUGE-L as the measure of redundancy."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

Scores = NDArray[np.float64]  # (sentence_count,)
_MIN_ATTENTION_WEIGHT = 1e-3


def extract_terms(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def normalize_scores(scores: ArrayLike) -> Scores:
    """Min-max normalize `scores` to [0, 1]; return ones if all values are equal."""
    values = np.asarray(scores, dtype=np.float64)
    value_range = np.ptp(values) if values.size else 0
    return (values - values.min()) / value_range if value_range else np.ones_like(values)


def compute_lcs_lengths(sentences: Sequence[Sequence[str]], text: Sequence[str]) -> Scores:
    """Return the length of the longest common subsequence of each sentence and `text`.

    Bit-parallel (Allison and Dix, 1986): one integer holds a row of the dynamic programming table.
    """
    position_masks: dict[str, int] = {}
    for position, term in enumerate(text):
        position_masks[term] = position_masks.get(term, 0) | 1 << position
    full_mask, lengths = (1 << len(text)) - 1, []
    for sentence in sentences:
        row = full_mask
        for term in sentence:
            if matches := row & position_masks.get(term, 0):
                row = (row + matches) | (row - matches)
        lengths.append(len(text) - (row & full_mask).bit_count())
    return np.array(lengths, dtype=np.float64)


def compute_redundancy(sentences: Sequence[Sequence[str]], summary: str) -> Scores:
    """Return the ROUGE-L precision of each of `sentences` against `summary`."""
    term_counts = np.array([max(len(sentence), 1) for sentence in sentences])
    return np.asarray(compute_lcs_lengths(sentences, extract_terms(summary)) / term_counts)


def weigh_relevance(importance: Scores, redundancy: Scores, balance: float) -> Scores:
    """Return λ × `importance` − (1 − λ) × `redundancy`; λ is `balance`."""
    return np.asarray(balance * importance - (1 - balance) * redundancy)


def compute_marginal_relevance(
    importance: Scores, sentences: Sequence[Sequence[str]], summary: str, *, balance: float
) -> Scores:
    """Return the MMR score of each of `sentences` against `summary`."""
    return weigh_relevance(importance, compute_redundancy(sentences, summary), balance)


def select_attended_sentences(
    relevance: Scores, *, k: int | None, reweight: bool
) -> dict[int, float]:
    """Return the top `k` indices in rank order, with the weights of Eq. 8 (Eq. 9 if `reweight`).

    A `relevance` of -inf excludes a sentence. Eq. 9 as published gives a redundant sentence a
    negative weight, so weights are clamped to `_MIN_ATTENTION_WEIGHT`.
    """
    ranking = np.argsort(-relevance, kind="stable")
    top_indices = [int(index) for index in ranking[:k] if relevance[index] > -np.inf]
    return {
        index: max(float(relevance[index]), _MIN_ATTENTION_WEIGHT) if reweight else 1.0
        for index in top_indices
    }
