import networkx
import numpy as np
import pytest

from nutgraf.models.scoring.textrank import compute_textrank


def test_compute_textrank_matches_networkx_pagerank():
    vectors = np.random.default_rng(0).normal(0.3, size=(12, 5))
    similarity = vectors @ vectors.T
    graph = networkx.from_numpy_array(np.maximum(similarity, 0) * (1 - np.eye(12)))
    expected = np.array(list(networkx.pagerank(graph, tol=1e-10).values())) * 12
    assert compute_textrank(similarity) == pytest.approx(expected, abs=1e-5)


def test_compute_textrank_ranks_unrelated_sentences_equally():
    assert compute_textrank(np.eye(3)) == pytest.approx([0.15] * 3)
