"""Source locations of summary sentences, as in Figure 2 of the PG-MMR paper."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from nutgraf.evaluation.metrics import extract_sentence_ngrams
from nutgraf.evaluation.unchecked import split_sentence_texts

MAX_SUMMARY_SENTENCES = 5
NGRAM_LENGTH = 3


class LocationQuartiles(NamedTuple):
    """Quartiles of source sentence numbers. All sentence numbers start at 1."""

    summary_sentence: int
    lower: float
    median: float
    upper: float


def compute_location_quartiles(
    systems: Mapping[str, Mapping[str, str]],  # system, topic id, summary
    sources: Mapping[str, Sequence[str]],  # topic id, article texts in publication order
) -> dict[str, list[LocationQuartiles]]:
    """Locate each summary n-gram's first occurrence; n-grams absent from `sources` are ignored."""
    locations: dict[str, dict[int, list[int]]] = {system: defaultdict(list) for system in systems}
    for topic_id, texts in sources.items():
        first_locations = _index_ngrams(texts)
        for system, summaries in systems.items():
            sentences = extract_sentence_ngrams(summaries.get(topic_id) or "", NGRAM_LENGTH)
            for sentence_number, ngrams in enumerate(sentences[:MAX_SUMMARY_SENTENCES], 1):
                locations[system][sentence_number] += filter(None, map(first_locations.get, ngrams))
    return {
        system: [
            LocationQuartiles(sentence_number, *np.percentile(values, [25, 50, 75]).tolist())
            for sentence_number, values in sorted(system_locations.items())
            if values
        ]
        for system, system_locations in locations.items()
    }


def _index_ngrams(texts: Sequence[str]) -> dict[tuple[str, ...], int]:
    first_locations: dict[tuple[str, ...], int] = {}
    sentences = (sentence for text in texts for sentence in split_sentence_texts(text))
    for sentence_number, sentence in enumerate(sentences, 1):
        for ngrams in extract_sentence_ngrams(sentence, NGRAM_LENGTH):
            for ngram in ngrams:
                first_locations.setdefault(ngram, sentence_number)
    return first_locations
