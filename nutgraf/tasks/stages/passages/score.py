"""Score the opening sentences of a topic's articles, for passage selection."""

from collections import Counter
from heapq import nlargest
from typing import NamedTuple

import pyarrow as pa

from nutgraf.config import compute_file_digest
from nutgraf.models.discourse.stale_counts import flag_stale_counts
from nutgraf.models.passages.features import TopicArticle, TopicSentence
from nutgraf.models.passages.scorer import SCORER_MODEL_PATH, score_sentences
from nutgraf.tasks.schemas import ScoreRow
from nutgraf.tasks.stage import Stage
from nutgraf.tasks.stages.focus import read_query
from nutgraf.tasks.stages.weigh import ConceptIndex
from nutgraf.tasks.topic_sentences import LocatedSentence, TopicSentences

_OPENING_SENTENCE_COUNT = 8  # for each 100 words of the summary
_MAX_ARTICLES = 40  # the features compare every sentence with every article
_NEWEST_ARTICLE_COUNT = 10  # always included in `_MAX_ARTICLES`
_QUERY_SENTENCE_COUNT = 60  # per 100 summary words, from any position in an article


class ScorerInputs(NamedTuple):
    located_sentences: list[LocatedSentence]
    sentences: list[TopicSentence]
    articles: list[TopicArticle]


def score_topic(
    max_words: int,
    *,
    articles: pa.Table,
    sentences: pa.Table,
    concepts: pa.Table,
    queries: pa.Table,
) -> list[ScoreRow]:
    topic = TopicSentences(articles, sentences)
    has_query = any(read_query(queries))
    inputs = build_scorer_inputs(topic, ConceptIndex(concepts), max_words, has_query=has_query)
    if not inputs.located_sentences:
        return []
    scores = score_sentences(inputs.sentences, inputs.articles)
    return [
        ScoreRow(
            sentence_id=located_sentence.row.sentence_id,
            **sentence_scores._asdict(),
            is_stale=sentence.is_stale,
        )
        for located_sentence, sentence, sentence_scores in zip(*inputs[:2], scores, strict=True)
    ]


def build_scorer_inputs(
    topic: TopicSentences, concept_index: ConceptIndex, max_words: int, *, has_query: bool
) -> ScorerInputs:
    """Choose the sentences to score, and convert them to the scoring model's input."""
    scale = max(max_words, 100) / 100
    story_sentences = [
        sentence for sentence in topic.sentence_by_id.values() if sentence.row.is_story
    ]
    pool = [
        sentence
        for sentence in story_sentences
        if sentence.row.position < _OPENING_SENTENCE_COUNT * scale
    ]
    weights = {
        sentence.row.sentence_id: concept_index.sum_weights(sentence.row.text)
        for sentence in (story_sentences if has_query else pool)
    }
    kept_article_indices = _choose_articles(pool, weights)
    pool = [sentence for sentence in pool if sentence.article_index in kept_article_indices]
    if has_query:
        matches = nlargest(
            round(_QUERY_SENTENCE_COUNT * scale),
            story_sentences,
            key=lambda sentence: weights[sentence.row.sentence_id] / (sentence.row.word_count + 8),
        )
        pool = [
            topic.sentence_by_id[sentence_id]
            for sentence_id in sorted({sentence.row.sentence_id for sentence in [*pool, *matches]})
        ]
    stale_flags = flag_stale_counts(
        [sentence.row.text for sentence in pool],
        [topic.timestamps[sentence.article_index] for sentence in pool],
    )
    article_indices = list(dict.fromkeys(sentence.article_index for sentence in pool))
    scorer_indices = {article_index: index for index, article_index in enumerate(article_indices)}
    sentence_counts = Counter(sentence.article_index for sentence in story_sentences)
    return ScorerInputs(
        pool,
        [
            TopicSentence(
                text=sentence.row.text,
                article_index=scorer_indices[sentence.article_index],
                position=sentence.row.position,
                preceding_text=previous_sentence.row.text if previous_sentence else "",
                concept_weight=weights[sentence.row.sentence_id],
                boilerplate_probability=sentence.row.boilerplate_probability,
                is_stale=is_stale,
            )
            for sentence, previous_sentence, is_stale in zip(
                pool, map(topic.find_previous_sentence, pool), stale_flags, strict=True
            )
        ],
        [
            TopicArticle(
                topic.titles[index] or "", topic.get_publication_days(index), sentence_counts[index]
            )
            for index in article_indices
        ],
    )


def _choose_articles(openings: list[LocatedSentence], weights: dict[int, float]) -> set[int]:
    """Return the indices of the newest articles and of the highest-weighted older articles."""
    article_weights: dict[int, float] = {}
    for sentence in openings:
        weight = weights[sentence.row.sentence_id] / (1 + sentence.row.position)
        article_weights[sentence.article_index] = (
            article_weights.get(sentence.article_index, 0) + weight
        )
    indices = list(article_weights)
    older_indices, newest_indices = (
        indices[:-_NEWEST_ARTICLE_COUNT],
        indices[-_NEWEST_ARTICLE_COUNT:],
    )
    return {
        *newest_indices,
        *nlargest(_MAX_ARTICLES - len(newest_indices), older_indices, article_weights.__getitem__),
    }


SCORE = Stage(
    "score",
    1,
    ScoreRow,
    score_topic,
    lambda settings: settings.words,
    lambda _: compute_file_digest(SCORER_MODEL_PATH),
)
