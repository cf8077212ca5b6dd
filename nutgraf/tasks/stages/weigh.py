"""Assign weights to a topic's concepts: its unigrams and bigrams."""

from collections import defaultdict
from itertools import pairwise

import pyarrow as pa

from nutgraf.config import WeighSettings, compute_file_digest
from nutgraf.models.scoring.concept_features import TopicText
from nutgraf.models.scoring.concept_weights import DEFAULT_WEIGHTS, load_weights
from nutgraf.models.text.tokens import extract_concepts, get_stop_words, stem_word, tokenize_words
from nutgraf.tasks.schemas import ConceptRow
from nutgraf.tasks.stage import Stage, build_lookup, get_column_values
from nutgraf.tasks.stages.focus import read_query
from nutgraf.tasks.stages.segment import drop_excluded_sentences

_MIN_WEIGHT = 0.02  # lower-weight concepts slow the solver without affecting the selection
_MIN_BIGRAM_ARTICLES = 3


class ConceptIndex:
    """Finds a topic's weighted concepts in a text."""

    def __init__(self, concepts: pa.Table) -> None:
        self.names: list[str] = get_column_values(concepts, "concept")
        self.weights: list[float] = get_column_values(concepts, "weight")
        self._index_by_name = {name: index for index, name in enumerate(self.names)}
        self._max_ngram_size = max((name.count(" ") + 1 for name in self.names), default=0)

    def find_concept_indices(self, text: str) -> list[int]:
        indices = map(self._index_by_name.get, extract_concepts(text, self._max_ngram_size))
        return [index for index in indices if index is not None]

    def sum_weights(self, text: str) -> float:
        return sum(map(self.weights.__getitem__, self.find_concept_indices(text)))


def weigh_concepts(
    settings: WeighSettings, *, articles: pa.Table, sentences: pa.Table, queries: pa.Table
) -> list[ConceptRow]:
    topic = build_topic_text(articles, sentences, queries)
    if settings.concepts == "bigrams":
        return _weigh_bigrams_by_article_count(topic)
    if settings.concepts == "learned":
        return [
            ConceptRow(concept, weight * (1 if " " in concept else settings.unigram_share))
            for concept, weight in load_weights(settings.model).predict_weights(topic).items()
            if weight >= _MIN_WEIGHT
        ]
    return []


def build_topic_text(articles: pa.Table, sentences: pa.Table, queries: pa.Table) -> TopicText:
    """Convert one topic's tables to the weight model's input."""
    sentences = drop_excluded_sentences(sentences)
    versions = get_column_values(sentences, "version")
    index_by_version = {version: index for index, version in enumerate(dict.fromkeys(versions))}
    title_by_version = build_lookup(articles, "version", "title")
    query_title, query_description = read_query(queries)
    return TopicText(
        sentences=get_column_values(sentences, "text"),
        article_indices=[index_by_version[version] for version in versions],
        positions=get_column_values(sentences, "position"),
        is_complete=get_column_values(sentences, "is_complete"),
        titles=[title_by_version[version] or "" for version in index_by_version],
        query_title=query_title,
        query_description=query_description,
    )


def _weigh_bigrams_by_article_count(topic: TopicText) -> list[ConceptRow]:
    """Return ICSI's weights (Gillick and Favre, 2009): each bigram's document frequency."""
    articles_by_bigram = defaultdict(set)
    for article_index, text in zip(topic.article_indices, topic.sentences, strict=True):
        for bigram in pairwise(tokenize_words(text)):
            if not get_stop_words().issuperset(bigram):
                articles_by_bigram[" ".join(map(stem_word, bigram))].add(article_index)
    min_articles = min(_MIN_BIGRAM_ARTICLES, max(map(len, articles_by_bigram.values()), default=0))
    return [
        ConceptRow(bigram, len(article_indices))
        for bigram, article_indices in articles_by_bigram.items()
        if len(article_indices) >= min_articles
    ]


def _get_model_fingerprint(settings: WeighSettings) -> str | None:
    if settings.concepts != "learned":
        return None
    return compute_file_digest(settings.model or DEFAULT_WEIGHTS)


WEIGH = Stage(
    "weigh", 1, ConceptRow, weigh_concepts, lambda settings: settings.weigh, _get_model_fingerprint
)
