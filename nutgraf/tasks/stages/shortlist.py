"""Limit the number of sentences that reach the expensive stages."""

import heapq
from collections.abc import Sequence
from math import ceil
from typing import NamedTuple

import pyarrow as pa

from nutgraf.config import Settings
from nutgraf.tasks.schemas import ShortlistRow
from nutgraf.tasks.stage import Stage, get_column_values, ignore_settings
from nutgraf.tasks.stages.segment import drop_excluded_sentences
from nutgraf.tasks.stages.weigh import ConceptIndex

MAX_SENTENCES = 3000
"""Bounds quadratic ranking and clustering. Sentences with the lowest `position` are kept."""

_WORDS_PER_SHORTLIST = 125  # the shortlist's size is multiplied by ceil(words / this value)
_CONCEPT_DECAY = 0.9  # applied each time a concept is shortlisted, to diversify the shortlist


class ShortlistParameters(NamedTuple):
    sentence_count: int

    @classmethod
    def from_settings(cls, settings: Settings) -> "ShortlistParameters":
        sentence_count = settings.shortlist.sentences * ceil(settings.words / _WORDS_PER_SHORTLIST)
        return cls(min(sentence_count, MAX_SENTENCES))


def shortlist_best_sentences(
    parameters: ShortlistParameters, *, sentences: pa.Table, concepts: pa.Table
) -> list[ShortlistRow]:
    sentences = _filter_selectable_sentences(sentences)
    texts, sentence_ids = (get_column_values(sentences, name) for name in ("text", "sentence_id"))
    indices = choose_by_concept_weight(texts, ConceptIndex(concepts), parameters.sentence_count)
    return [ShortlistRow(sentence_ids[index]) for index in indices]


def shortlist_all_sentences(_: None, *, sentences: pa.Table) -> list[ShortlistRow]:
    """Return every selectable sentence, up to `MAX_SENTENCES`."""
    sort_keys = [("position", "ascending"), ("sentence_id", "descending")]
    sentences = _filter_selectable_sentences(sentences).sort_by(sort_keys).slice(0, MAX_SENTENCES)
    return list(map(ShortlistRow, sorted(get_column_values(sentences, "sentence_id"))))


def choose_by_concept_weight(
    texts: Sequence[str], concept_index: ConceptIndex, count: int
) -> list[int]:
    """Return the indices of `count` texts with high concept weight per word, by lazy greedy."""
    concept_indices = list(map(concept_index.find_concept_indices, texts))
    word_counts = [len(text.split()) for text in texts]
    weights = list(concept_index.weights)

    def compute_priority(index: int) -> tuple[float, int]:
        weight_sum = sum(map(weights.__getitem__, concept_indices[index]))
        return -weight_sum / (word_counts[index] + 8), index

    heap = sorted(map(compute_priority, range(len(texts))))
    selected_indices: list[int] = []
    while heap and len(selected_indices) < count:
        _, index = heapq.heappop(heap)
        priority = compute_priority(index)
        if heap and priority > heap[0]:  # its concepts have decayed since it was pushed
            heapq.heappush(heap, priority)
            continue
        selected_indices.append(index)
        for concept in concept_indices[index]:
            weights[concept] *= _CONCEPT_DECAY
    return sorted(selected_indices)


def _filter_selectable_sentences(sentences: pa.Table) -> pa.Table:
    sentences = drop_excluded_sentences(sentences)
    return sentences.filter(sentences["is_complete"])


SHORTLIST_BEST = Stage(
    "shortlist", 4, ShortlistRow, shortlist_best_sentences, ShortlistParameters.from_settings
)
SHORTLIST_ALL = Stage("every-sentence", 2, ShortlistRow, shortlist_all_sentences, ignore_settings)
