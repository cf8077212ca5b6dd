"""The `best_opening` baseline: the first `max_words` words of one article, with its title."""

from collections.abc import Mapping
from itertools import accumulate, groupby
from typing import NamedTuple

import pyarrow as pa

from nutgraf.config import Settings
from nutgraf.sources.topics import Topic
from nutgraf.tasks.pipeline import build_query_table, limit_blas_threads
from nutgraf.tasks.schemas import SentenceRow
from nutgraf.tasks.stage import StageResult, build_lookup, split_by_topic
from nutgraf.tasks.stages.segment import SEGMENT, drop_excluded_sentences
from nutgraf.tasks.stages.weigh import WEIGH, ConceptIndex
from nutgraf.tasks.tables import read_rows

BEST_OPENING = "best_opening"
_RECENCY_BONUS = 0.25  # the newest article's score is multiplied by 1 + _RECENCY_BONUS


class Opening(NamedTuple):
    title: str | None
    text: str


def choose_best_openings(
    articles: pa.Table, topics: Mapping[str, Topic], max_words: int
) -> dict[str, Opening]:
    """Return each topic's opening with the highest concept weight; the lead is counted twice."""
    inputs = {"articles": StageResult(articles)}
    with limit_blas_threads():
        inputs["sentences"] = SEGMENT.run_topics(Settings(), inputs)
        inputs["queries"] = StageResult(build_query_table(articles, topics))
        concepts = split_by_topic(WEIGH.run_topics(Settings(), inputs).table)
    titles = build_lookup(articles, "version", "title")
    return {
        topic_id: _choose_opening(sentences, ConceptIndex(concepts[topic_id]), titles, max_words)
        for topic_id, sentences in split_by_topic(
            drop_excluded_sentences(inputs["sentences"].table)
        ).items()
        if topic_id in concepts
    }


def _choose_opening(
    sentences: pa.Table, concepts: ConceptIndex, titles: Mapping[str, str | None], max_words: int
) -> Opening:
    openings, weights = [], []
    for version, group in groupby(read_rows(sentences, SentenceRow), lambda row: row.version):
        rows = list(group)
        sentence_count = sum(
            word_total <= max_words for word_total in accumulate(row.word_count for row in rows)
        )
        text = " ".join(
            " ".join(row.text for row in rows[: sentence_count or 1]).split()[:max_words]
        )
        openings.append(Opening(titles[version], text))
        weights.append(concepts.sum_weights(text) + concepts.sum_weights(rows[0].text))
    last_index = max(len(openings) - 1, 1)
    scores = [
        weight * (1 + _RECENCY_BONUS * index / last_index) for index, weight in enumerate(weights)
    ]
    return openings[scores.index(max(scores))]
