"""TextRank over sentence embeddings (Mihalcea and Tarau, 2004)."""

import numpy as np
from numpy.typing import NDArray


def compute_textrank(
    similarity: NDArray[np.float32],  # (sentences, sentences)
    *,
    damping: float = 0.85,
) -> NDArray[np.float64]:
    """Return each sentence's centrality; among connected sentences the values average to 1."""
    weights = np.maximum(similarity, 0, dtype=np.float64)
    np.fill_diagonal(weights, 0)
    transitions = weights / np.maximum(weights.sum(axis=0), 1e-12)
    rank = np.ones(len(weights))
    while True:
        previous_rank, rank = rank, 1 - damping + damping * (transitions @ rank)
        if not np.abs(rank - previous_rank).max(initial=0) > 1e-8:
            return np.asarray(rank, np.float64)
