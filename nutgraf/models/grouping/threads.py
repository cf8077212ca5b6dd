"""Match the topics of one day to the earlier threads that they continue."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from nutgraf.models.grouping.entity_vectors import build_entity_vectors, have_conflicting_entities
from nutgraf.models.grouping.term_vectors import (
    IndexArray,
    build_term_vectors,
    find_nearest_neighbours,
    normalize_rows,
    prune_rows,
    sum_rows_by_label,
)

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

_MAX_TERMS, _MAX_ENTITIES = 300, 6
_NEIGHBOUR_COUNT = 30
_DAILY_DECAY = 0.95  # favours the more recently active of two similar threads


class TopicProfiles(NamedTuple):
    """Term and entity vectors, with one row per topic."""

    terms: csr_matrix
    entities: csr_matrix


def build_topic_profiles(
    articles: Sequence[tuple[str, str]], topic_indices: IndexArray
) -> TopicProfiles:
    """Aggregate the (title, text) `articles` by their zero-based `topic_indices`."""
    terms = sum_rows_by_label(build_term_vectors(map("\n".join, articles)), topic_indices)
    entities = sum_rows_by_label(build_entity_vectors(articles), topic_indices)
    return TopicProfiles(
        normalize_rows(prune_rows(terms, _MAX_TERMS)), prune_rows(entities, _MAX_ENTITIES)
    )


def match_threads(
    current_profiles: TopicProfiles,
    past_profiles: TopicProfiles,
    thread_ids: Sequence[str],  # thread id of each row of `past_profiles`
    ages_days: IndexArray,  # age of each row of `past_profiles`
    threshold: float,
    assigned_thread_ids: Collection[str] = (),
) -> dict[int, str]:
    """Map rows of `current_profiles` to thread ids; each thread matches at most one topic."""
    from scipy.sparse import vstack

    left, right, similarity = find_nearest_neighbours(
        current_profiles.terms, past_profiles.terms, _NEIGHBOUR_COUNT
    )
    terms, entities = (
        vstack(matrices, "csr") for matrices in zip(current_profiles, past_profiles, strict=True)
    )
    is_match = (similarity >= threshold) & ~have_conflicting_entities(
        entities, terms, left, right + current_profiles.terms.shape[0]
    )
    left, right, similarity = left[is_match], right[is_match], similarity[is_match]
    matches, unavailable_ids = dict[int, str](), set(assigned_thread_ids)
    for pair_index in np.lexsort((right, left, -similarity * _DAILY_DECAY ** ages_days[right])):
        topic_index, thread_id = int(left[pair_index]), thread_ids[right[pair_index]]
        if topic_index not in matches and thread_id not in unavailable_ids:
            matches[topic_index] = thread_id
            unavailable_ids.add(thread_id)
    return matches
