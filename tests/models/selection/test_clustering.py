import numpy as np

from nutgraf.models.selection.clustering import cluster_by_complete_linkage


def test_complete_linkage_does_not_chain_neighbours():
    similarity = np.array([[1, 0.9, 0.2], [0.9, 1, 0.8], [0.2, 0.8, 1]])
    first_label, second_label, third_label = cluster_by_complete_linkage(similarity, 0.7)
    assert first_label == second_label != third_label
    assert len(set(cluster_by_complete_linkage(similarity, 0.2))) == 1
    assert len(set(cluster_by_complete_linkage(similarity, 0.95))) == 3
