"""Complete-linkage clustering at a similarity threshold."""

import numpy as np
from numpy.typing import NDArray


def cluster_by_complete_linkage(
    similarity: NDArray[np.float32],  # (sentences, sentences)
    threshold: float,
) -> list[int]:
    """Label sentences so that any two in a cluster have a similarity >= `threshold`."""
    from scipy.cluster.hierarchy import fcluster, linkage

    if len(similarity) < 2:
        return [0] * len(similarity)
    distances = np.maximum(1 - similarity[np.triu_indices(len(similarity), 1)], 0)
    tree = linkage(distances, "complete")
    # The margin keeps identical sentences together at a threshold of 1.
    return [int(label) for label in fcluster(tree, 1 - threshold + 1e-5, "distance")]
