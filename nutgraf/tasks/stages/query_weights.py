"""Increase the weights of the concepts in sentences that match a question.

The learned weights favour content that many articles share. The answer to a narrow question often
has a low document frequency, so its weight is increased. For a broad question, few sentences reach
`_MIN_COVERAGE`, and the weights are mostly unchanged.
"""

from collections import Counter, defaultdict
from itertools import pairwise
from math import log

import pyarrow as pa

from nutgraf.models.retrieval.query import extract_keywords
from nutgraf.models.text.tokens import extract_stems, get_stop_stems
from nutgraf.tasks.schemas import ConceptRow
from nutgraf.tasks.stage import Stage, build_lookup, get_column_values, ignore_settings
from nutgraf.tasks.stages.focus import read_query
from nutgraf.tasks.stages.segment import drop_excluded_sentences

_MIN_COVERAGE = 0.45  # fraction of the question's term weight that a matching sentence contains
_MAX_MATCHES = 12  # above this match count, each bonus is scaled by `_MAX_MATCHES` / match count
_BIGRAM_BONUS = 1.0  # approximately the highest concept weight in a topic


def add_query_weights(
    _: None, *, concepts: pa.Table, sentences: pa.Table, queries: pa.Table
) -> list[ConceptRow]:
    texts = dict.fromkeys(get_column_values(drop_excluded_sentences(sentences), "text"))
    stemmed_sentences = list(map(extract_stems, texts))
    document_frequency = Counter(stem for stems in stemmed_sentences for stem in set(stems))
    # Weight by inverse document frequency, since the subject's terms occur in every article.
    term_weights = {
        stem: weight * log((1 + len(stemmed_sentences)) / (1 + document_frequency[stem])) ** 2
        for keyword, weight in extract_keywords(" ".join(read_query(queries)))
        for stem in extract_stems(keyword)
        if document_frequency[stem]
    }
    total_weight = sum(term_weights.values()) or 1
    matches = []
    for stems in stemmed_sentences:
        matched_weight = sum(weight for stem, weight in term_weights.items() if stem in stems)
        if (coverage := matched_weight / total_weight) >= _MIN_COVERAGE:
            matches.append((stems, coverage))

    weights = defaultdict(float, build_lookup(concepts, "concept", "weight"))
    stop_stems = get_stop_stems()
    for stems, coverage in matches:
        bonus = _BIGRAM_BONUS * coverage * min(1, _MAX_MATCHES / len(matches))
        for bigram in dict.fromkeys(pairwise(stems)):
            if not stop_stems.issuperset(bigram):
                weights[" ".join(bigram)] += bonus
        # Without a high-weight unigram, the shortlist would reject the sentence as off-topic.
        for stem in filter(stems.__contains__, term_weights):
            weights[stem] = max(weights[stem], 1)
    return [ConceptRow(concept, weight) for concept, weight in weights.items()]


ADD_QUERY_WEIGHTS = Stage("aim", 1, ConceptRow, add_query_weights, ignore_settings)
