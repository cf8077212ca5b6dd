"""Filter and rank search hits by their relevance to a question.

BM25 scores are relative, so they cannot show that no hit is relevant. The *evidence* score is
absolute: it is at least 0 if an article has enough query terms and enough semantic similarity.
"""

import numpy as np
from numpy.typing import NDArray

FloatArray = NDArray[np.float64]

_REFERENCE_WORD_COUNT = 400
_HALF_SATURATION_COUNT = 0.5  # term count that gives half coverage at the reference length
_NEUTRAL_COSINE = 0.44
_MAX_SEMANTIC_BONUS = 0.15  # limits false positives from a model with uniformly high cosines
_GATE_SEMANTIC_WEIGHT = 2  # weight of similarity in deciding whether any article is relevant
# Thresholds for the remaining articles, once at least one article is relevant.
_MIN_EVIDENCE = -0.25
_MIN_LEXICAL_EVIDENCE = -0.15
_MIN_RARE_TERM_WEIGHT = 5.0
_SEMANTIC_RANK_WEIGHT = 0.4
_MIN_RELATIVE_RELEVANCE = 0.4  # as a fraction of the highest relevance


def compute_lexical_evidence(
    term_weights: FloatArray,  # (terms,)
    term_counts: FloatArray,  # (articles, terms)
    is_prominent: NDArray[np.bool_],  # (articles, terms); True gives full coverage of the term
    word_counts: FloatArray,  # (articles,), in words
) -> FloatArray:
    """Return each article's weighted coverage of the query terms minus the required coverage."""
    # Normalize by length, because a long article contains many terms incidentally.
    half_saturation = (
        _HALF_SATURATION_COUNT * np.maximum(word_counts / _REFERENCE_WORD_COUNT, 1)[:, None]
    )
    coverage = np.where(is_prominent, 1, term_counts / (term_counts + half_saturation))
    # A single term must be almost fully covered; a long question needs only partial coverage.
    required_coverage = 0.15 + 0.8 / np.sqrt(len(term_weights))
    return np.asarray(coverage @ term_weights / term_weights.sum() - required_coverage)


def select_embedding_candidates(evidence: FloatArray) -> NDArray[np.intp]:
    """Return the indices of the articles that the maximum semantic bonus could make relevant."""
    upper_bounds = evidence + _MAX_SEMANTIC_BONUS
    return np.flatnonzero((upper_bounds >= _MIN_EVIDENCE) & (upper_bounds >= 0).any())


def boost_exact_matches(
    cosines: FloatArray, term_weights: FloatArray, is_prominent: NDArray[np.bool_]
) -> FloatArray:
    """Raise `cosines` to the neutral value where all terms of a rare-term query are prominent.

    Embeddings represent rare names poorly, so a low cosine must not reject such an article.
    """
    is_exact_match = is_prominent.all(axis=1) & (term_weights.max() >= _MIN_RARE_TERM_WEIGHT)
    return np.where(is_exact_match, np.maximum(cosines, _NEUTRAL_COSINE), cosines)


def has_similar_article(cosines: FloatArray) -> bool:
    return bool((cosines >= _NEUTRAL_COSINE).any())


def rank_relevant_articles(
    bm25: FloatArray, evidence: FloatArray, cosines: FloatArray | None
) -> list[int]:
    """Return the indices of the relevant articles, most relevant first; the list may be empty."""
    relevance = bm25 / bm25.max(initial=1e-9)
    gate_evidence = evidence
    if cosines is not None:
        cosine_margins = cosines - _NEUTRAL_COSINE
        gate_evidence = evidence + np.minimum(
            _GATE_SEMANTIC_WEIGHT * cosine_margins, _MAX_SEMANTIC_BONUS
        )
        evidence = evidence + np.minimum(cosine_margins, _MAX_SEMANTIC_BONUS)
        relevance += _SEMANTIC_RANK_WEIGHT * (cosines / cosines.max(initial=1e-9) - relevance)
    if not (gate_evidence >= 0).any():
        return []
    is_relevant = evidence >= (_MIN_LEXICAL_EVIDENCE if cosines is None else _MIN_EVIDENCE)
    is_relevant &= relevance >= _MIN_RELATIVE_RELEVANCE * relevance[is_relevant].max()
    return [int(index) for index in np.argsort(-relevance, kind="stable") if is_relevant[index]]
