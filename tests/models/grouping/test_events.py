import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.sparse import csr_matrix

from nutgraf.models.grouping.events import cluster_by_average_linkage


@pytest.mark.parametrize("seed", range(4))
def test_cluster_by_average_linkage_matches_scipy(seed):
    points = np.random.default_rng(seed).random((60, 12)) ** 4
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    edges = np.column_stack(np.triu_indices(60, 1))
    actual = cluster_by_average_linkage(
        csr_matrix(points), np.zeros(60), np.full(60, np.nan), edges, 0.55
    )
    expected = fcluster(linkage(points, "average", "cosine"), 0.45, "distance")
    assert 1 < len(set(actual)) < 40
    assert ((actual == actual[:, None]) == (expected == expected[:, None])).all()
