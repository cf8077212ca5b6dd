"""Group articles by the event that they report.

Each article vector is first smoothed with its nearest neighbours, which amplifies the terms that
an event's reports share and separates events of the same type. Average linkage then clusters the
neighbour graph, and clusters with conflicting entities are split.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from nutgraf.models.grouping.entity_vectors import have_conflicting_entities
from nutgraf.models.grouping.term_vectors import (
    IndexArray,
    compute_pair_dot_products,
    compute_row_sums,
    find_nearest_neighbours,
    normalize_rows,
    prune_rows,
    sum_rows_by_label,
)

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

DayArray = NDArray[np.float64]
"""Day numbers; NaN where there is no date."""

_NEIGHBOUR_COUNT = 20
_DUPLICATE_SIMILARITY = 0.85
_SMOOTHING_NEIGHBOUR_COUNT = 5
_BACKGROUND_SIMILARITY = 0.07  # typical similarity of unrelated articles
_MIN_FRACTION_OF_NEAREST = 0.35  # less similar neighbours are assumed to report another event
_MAX_NEAREST_SIMILARITY = 0.5
_SMOOTHING_WEIGHT = 3.0
_DENSITY_PENALTY = 0.5  # raises the merge threshold for articles in dense neighbourhoods
_EVENT_DAYS = 3  # within this many days, articles with conflicting entities are never neighbours
_MIN_ONGOING_ARTICLES = 6
_MAX_TIME_PENALTY, _DECAY_DAYS = 0.3, 365


def group_events(
    vectors: csr_matrix, entities: csr_matrix, days: DayArray, threshold: float
) -> IndexArray:
    """Return an event label for each row of `vectors`."""
    representative_indices = np.arange(len(days))
    while True:
        # Collapse near-duplicates to one row; otherwise they would be each other's only neighbours.
        left, right, similarity = find_nearest_neighbours(vectors, vectors, _NEIGHBOUR_COUNT + 1)
        similarity = similarity * _compute_time_decay(days[left], days[right]) * (left != right)
        edges = np.column_stack([left, right])
        has_conflict = have_conflicting_entities(entities, vectors, left, right)
        labels = _label_components(
            edges[(similarity >= _DUPLICATE_SIMILARITY) & ~has_conflict], len(days)
        )
        first_indices = np.unique(labels, return_index=True)[1]
        if len(first_indices) == len(days):
            break
        vectors, entities, days = (
            vectors[first_indices],
            entities[first_indices],
            days[first_indices],
        )
        representative_indices = labels[representative_indices]
    is_neighbour = (similarity > _BACKGROUND_SIMILARITY) & (
        ~has_conflict | (np.abs(days[left] - days[right]) > _EVENT_DAYS)
    )
    smoothed_vectors, density_penalties = _smooth_vectors(
        vectors, edges[is_neighbour], similarity[is_neighbour]
    )
    labels = cluster_by_average_linkage(
        smoothed_vectors, density_penalties, days, edges[is_neighbour], threshold
    )
    # Split clusters at entity conflicts, except for large clusters that span over `_EVENT_DAYS`.
    is_linked = (
        is_neighbour
        & (labels[left] == labels[right])
        & (~has_conflict | _is_ongoing_story(labels, days)[left])
    )
    return _label_components(edges[is_linked], len(days))[representative_indices]


def cluster_by_average_linkage(
    vectors: csr_matrix,
    penalties: NDArray[np.float32],
    days: DayArray,
    edges: IndexArray,
    min_similarity: float,
) -> IndexArray:
    """Merge clusters joined by `edges`, shape (pairs, 2), down to a mean of `min_similarity`.

    The mean pairwise similarity equals the dot product of the cluster means, so no similarity
    matrix is needed. All mutually nearest clusters merge in one round, which gives the same result
    as merging them sequentially.
    """
    labels = np.arange(len(days))
    row_labels = np.arange(len(days))  # label of each row of `vectors`, which holds cluster sums
    has_date = ~np.isnan(days)
    totals = np.column_stack([np.ones(len(days)), penalties, np.nan_to_num(days), has_date])
    while len(edges):
        edges = np.unique(np.sort(edges, axis=1), axis=0)
        left, right = edges.T
        cluster_sizes, mean_penalties = totals[:, 0], totals[:, 1] / totals[:, 0]
        mean_days = totals[:, 2] / np.where(totals[:, 3], totals[:, 3], np.nan)
        scores = compute_pair_dot_products(vectors, left, vectors, right) / (
            cluster_sizes[left] * cluster_sizes[right]
        )
        scores = (
            scores * _compute_time_decay(mean_days[left], mean_days[right])
            - (mean_penalties[left] + mean_penalties[right]) / 2
        )
        # Discard edges below the threshold: a merged cluster never exceeds its members' maximum.
        edges = edges[
            np.argsort(-scores, kind="stable")[: np.count_nonzero(scores >= min_similarity)]
        ]
        if not len(edges):
            break
        active_rows, best_positions, endpoints = np.unique(
            edges, return_index=True, return_inverse=True
        )
        endpoints = endpoints.reshape(-1, 2)
        mutual_pairs = endpoints[
            (best_positions[endpoints] // 2 == np.arange(len(edges))[:, None]).all(axis=1)
        ]
        merge_targets = np.arange(len(active_rows))
        merge_targets[mutual_pairs[:, 1]] = mutual_pairs[:, 0]
        label_map = np.arange(len(labels))
        label_map[row_labels[active_rows]] = row_labels[active_rows[merge_targets]]
        remaining_rows, merge_targets = np.unique(merge_targets, return_inverse=True)
        labels, row_labels = label_map[labels], row_labels[active_rows[remaining_rows]]
        vectors, previous_totals, totals = (
            sum_rows_by_label(vectors[active_rows], merge_targets),
            totals[active_rows],
            np.zeros((len(remaining_rows), 4)),
        )
        np.add.at(totals, merge_targets, previous_totals)
        edges = merge_targets[endpoints][
            merge_targets[endpoints[:, 0]] != merge_targets[endpoints[:, 1]]
        ]
    return labels


def _smooth_vectors(
    vectors: csr_matrix, edges: IndexArray, similarity: NDArray[np.float64]
) -> tuple[csr_matrix, NDArray[np.float32]]:
    """Return `vectors` smoothed with their neighbours, and the density penalty of each row."""
    from scipy.sparse import csr_matrix

    row_count = vectors.shape[0]
    neighbour_weights = prune_rows(
        csr_matrix((similarity, edges.T), (row_count, row_count), np.float32),
        _SMOOTHING_NEIGHBOUR_COUNT,
    )
    nearest_similarity = np.minimum(
        neighbour_weights.max(axis=1).toarray().ravel(), _MAX_NEAREST_SIMILARITY
    )
    min_similarity = np.maximum(
        _MIN_FRACTION_OF_NEAREST * nearest_similarity, _BACKGROUND_SIMILARITY
    )
    neighbour_weights.data = np.maximum(
        neighbour_weights.data - np.repeat(min_similarity, np.diff(neighbour_weights.indptr)), 0
    )
    neighbour_weights.eliminate_zeros()
    smoothed_vectors = vectors + (_SMOOTHING_WEIGHT * neighbour_weights @ vectors).sorted_indices()
    return normalize_rows(smoothed_vectors), _DENSITY_PENALTY * compute_row_sums(
        neighbour_weights
    ) / _SMOOTHING_NEIGHBOUR_COUNT


def _compute_time_decay(left_days: DayArray, right_days: DayArray) -> NDArray[np.float64]:
    gap_days = np.nan_to_num(np.abs(left_days - right_days))
    return np.asarray(1 + _MAX_TIME_PENALTY * np.expm1(-gap_days / _DECAY_DAYS))


def _is_ongoing_story(labels: IndexArray, days: DayArray) -> NDArray[np.bool_]:
    """Return, per row, whether its cluster is large and spans more than `_EVENT_DAYS` days."""
    first_days, last_days = np.full(len(days), np.inf), np.full(len(days), -np.inf)
    np.fmin.at(first_days, labels, days)
    np.fmax.at(last_days, labels, days)
    is_large = np.bincount(labels)[labels] >= _MIN_ONGOING_ARTICLES
    return np.asarray(is_large & ((last_days - first_days)[labels] > _EVENT_DAYS))


def _label_components(edges: IndexArray, node_count: int) -> IndexArray:
    from scipy.sparse import csr_matrix
    from scipy.sparse.csgraph import connected_components

    graph = csr_matrix((np.ones(len(edges)), edges.T), (node_count, node_count))
    return np.asarray(connected_components(graph, directed=False)[1], np.int64)
