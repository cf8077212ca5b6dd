"""Choose a summary's opener, and shortlist its continuation and candidate additions."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from heapq import nlargest
from math import ceil
from typing import NamedTuple

import pyarrow as pa

from nutgraf.config import Settings, compute_file_digest
from nutgraf.models.passages.additions import (
    ADDITION_MODEL_PATH,
    AdditionScores,
    ScoredSentence,
    score_additions,
)
from nutgraf.models.passages.events import is_separate_event, is_superseded
from nutgraf.models.passages.redundancy import measure_novelty
from nutgraf.models.passages.shortening.sentence import measure_shortening_cost
from nutgraf.tasks.schemas import AnchorRow, ClaimRow, ExclusionReason, ScoreRow
from nutgraf.tasks.stage import Stage
from nutgraf.tasks.stages.focus import read_query
from nutgraf.tasks.stages.shortlist import ShortlistParameters, choose_by_concept_weight
from nutgraf.tasks.stages.weigh import ConceptIndex
from nutgraf.tasks.tables import read_rows
from nutgraf.tasks.topic_sentences import LocatedSentence, TopicSentences

PASSAGE_WORDS = 45  # additions are compared with the opener and this many words after it
_CONTINUATION_WORD_RATIO = 1.8  # the anchor's shortlisted words, as a multiple of the word limit
_ADDITION_FRACTION = 0.15  # of the shortlist's size, unless there is a query
_CANDIDATES_PER_ADDITION = 4  # candidates that the model scores per shortlisted addition
_MAX_DISPUTES = 3
_MAX_CLAIMS = 4
_MAX_SENTENCE_WORDS = 120  # a longer sentence is usually a list or a transcript
_MIN_RELATIVE_OPENER_SCORE = 0.45  # for a lead that supersedes or parallels the top opener
# An update is empty unless one of its novel sentences reaches this importance.
_MIN_UPDATE_IMPORTANCE = 0.35
_MAX_NEEDS_PREVIOUS = 0.6  # upper bound on `needs_previous` in a query's shortlist
_FINALIST_COUNT = 4
_HEADLINE_PENALTY, _MAX_SHORTENING_COST = 0.01, 12
_MAX_ARTICLE_CHARACTERS = 2000


class AnchorParameters(NamedTuple):
    shortlist: ShortlistParameters
    max_words: int

    @classmethod
    def from_settings(cls, settings: Settings) -> "AnchorParameters":
        return cls(ShortlistParameters.from_settings(settings), settings.words)


class PoolSentence:
    """A scored sentence of a topic."""

    def __init__(self, topic: TopicSentences, scores: ScoreRow) -> None:
        self._topic, self.scores, self.sentence_id = topic, scores, scores.sentence_id
        self.located_sentence: LocatedSentence = topic.sentence_by_id[scores.sentence_id]
        self.row, self.article_index = (
            self.located_sentence.row,
            self.located_sentence.article_index,
        )
        self.opener_score = scores.opener * (1 - scores.boilerplate)

    def compute_headline_penalty(self) -> float:
        """Return a penalty for the cost of shortening to a headline; 0 if there is a title."""
        if self._topic.titles[self.article_index]:
            return 0
        cost = measure_shortening_cost(self.row.text)
        return _HEADLINE_PENALTY * min(max(cost, 0), _MAX_SHORTENING_COST)

    @cached_property
    def model_input(self) -> ScoredSentence:
        return ScoredSentence(
            self.row.text,
            self.row.position,
            self.scores.to_sentence_scores(),
            self._topic.get_publication_days(self.article_index),
            self._topic.texts[self.article_index][:_MAX_ARTICLE_CHARACTERS],
        )


def choose_anchor(
    parameters: AnchorParameters,
    *,
    articles: pa.Table,
    sentences: pa.Table,
    concepts: pa.Table,
    queries: pa.Table,
    scores: pa.Table,
    claims: pa.Table,
) -> list[AnchorRow]:
    """Return the opener, the sentences that follow it in its article, and possible additions."""
    pool = build_pool(TopicSentences(articles, sentences), scores)
    if not pool:
        return []
    query_concepts = ConceptIndex(concepts) if any(read_query(queries)) else None
    openers = [
        sentence for sentence in pool if sentence.row.word_count <= parameters.max_words
    ] or pool
    shortlist_size = parameters.shortlist.sentence_count or len(pool)
    if query_concepts:
        opener = _choose_query_opener(openers, query_concepts)
        standalone_sentences = [
            sentence for sentence in pool if sentence.scores.needs_previous < _MAX_NEEDS_PREVIOUS
        ]
        texts = [sentence.row.text for sentence in standalone_sentences]
        additions = [
            standalone_sentences[index]
            for index in choose_by_concept_weight(texts, query_concepts, shortlist_size)
        ]
    else:
        opener = _choose_news_opener(openers)
        additions = _choose_additions(opener, pool, ceil(_ADDITION_FRACTION * shortlist_size))
    claim_ids = {
        claim.sentence_id
        for claim in read_rows(claims, ClaimRow)
        if claim.dispute_index < _MAX_DISPUTES and claim.claim_index < _MAX_CLAIMS
    }
    continuation = iter_continuation(opener, pool, _CONTINUATION_WORD_RATIO * parameters.max_words)
    claim_sentences = [sentence for sentence in pool if sentence.sentence_id in claim_ids]
    shortlist_members = {opener, *continuation, *additions, *claim_sentences}
    shortlist = [
        sentence
        for sentence in pool
        if sentence in shortlist_members
        and (
            sentence.article_index != opener.article_index
            or sentence.sentence_id >= opener.sentence_id
        )
    ]
    return [
        AnchorRow(
            sentence_id=sentence.sentence_id,
            context_probability=sentence.scores.needs_article,
            is_opener=sentence is opener,
            addition_value=addition.value,
            addition_harm=addition.harm,
            supersedes=addition.supersedes,
            is_separate_event=sentence.row.position == 0 and addition.separate_event > 0.5,
            is_parallel_event=_is_parallel_event(opener, sentence),
        )
        for sentence, addition in zip(
            shortlist, _score_additions(opener, pool, shortlist), strict=True
        )
    ]


def build_pool(topic: TopicSentences, scores: pa.Table) -> list[PoolSentence]:
    """Return the scored sentences that can be selected."""
    scored_sentences = [PoolSentence(topic, row) for row in read_rows(scores, ScoreRow)]
    pool = [
        sentence
        for sentence in scored_sentences
        if sentence.row.is_complete and not sentence.row.exclusion_reason
    ]
    pool = [
        sentence for sentence in pool if sentence.row.word_count <= _MAX_SENTENCE_WORDS
    ] or pool[:1]
    pool = [sentence for sentence in pool if not sentence.scores.is_stale] or pool
    is_update = any(
        sentence.row.exclusion_reason is ExclusionReason.NOT_NOVEL for sentence in scored_sentences
    )
    if is_update and all(sentence.scores.importance < _MIN_UPDATE_IMPORTANCE for sentence in pool):
        return []
    # A sentence without final punctuation would merge with the next sentence.
    return [sentence for sentence in pool if sentence.row.is_terminated] or pool[:1]


def iter_continuation(
    opener: PoolSentence, pool: Sequence[PoolSentence], max_words: float
) -> Iterator[PoolSentence]:
    """Yield the sentences after `opener` in its article, until they total `max_words` words."""
    for sentence in pool:
        is_later = (
            sentence.article_index == opener.article_index
            and sentence.sentence_id > opener.sentence_id
        )
        if is_later and max_words > 0:
            yield sentence
            max_words -= sentence.row.word_count


def build_passage(opener: PoolSentence, pool: Sequence[PoolSentence]) -> str:
    sentences = [opener, *iter_continuation(opener, pool, PASSAGE_WORDS)]
    return " ".join(sentence.row.text for sentence in sentences)


def _choose_news_opener(openers: Sequence[PoolSentence]) -> PoolSentence:
    """Return the highest-scoring sentence, or a later article's lead that supersedes it."""
    finalists = nlargest(_FINALIST_COUNT, openers, key=lambda sentence: sentence.opener_score)
    best_opener = max(
        finalists, key=lambda sentence: sentence.opener_score - sentence.compute_headline_penalty()
    )
    later_leads = [
        sentence
        for sentence in openers
        if sentence.row.position == 0
        and sentence.opener_score >= _MIN_RELATIVE_OPENER_SCORE * best_opener.opener_score
        and (sentence.model_input.time or 0) > (best_opener.model_input.time or float("inf"))
        and is_superseded(best_opener.row.text, sentence.row.text)
    ]
    return max(later_leads, key=lambda sentence: sentence.opener_score, default=best_opener)


def _choose_query_opener(openers: Sequence[PoolSentence], concepts: ConceptIndex) -> PoolSentence:
    def score_opener(sentence: PoolSentence) -> float:
        density = concepts.sum_weights(sentence.row.text) / (sentence.row.word_count + 8)
        return float(sentence.opener_score**0.3 * density)

    return max(openers, key=score_opener)


def _choose_additions(
    opener: PoolSentence, pool: Sequence[PoolSentence], addition_count: int
) -> list[PoolSentence]:
    """Return the top `addition_count` sentences, plus the successors of the top two."""
    passage = build_passage(opener, pool)

    def estimate_value(sentence: PoolSentence) -> float:
        scores = sentence.scores
        value = scores.importance * measure_novelty(sentence.row.text, passage) + scores.development
        return value * (1 - scores.needs_article) * (1 - scores.outdated)

    other_sentences = [
        sentence for sentence in pool if sentence.article_index != opener.article_index
    ]
    candidates = nlargest(
        _CANDIDATES_PER_ADDITION * addition_count, other_sentences, key=estimate_value
    )
    scores = dict(zip(candidates, _score_additions(opener, pool, candidates), strict=True))
    best_additions = nlargest(
        addition_count,
        candidates,
        key=lambda sentence: scores[sentence].value + scores[sentence].supersedes,
    )
    next_positions = {
        (sentence.article_index, sentence.row.position + 1) for sentence in best_additions[:2]
    }
    return best_additions + [
        sentence
        for sentence in other_sentences
        if (sentence.article_index, sentence.row.position) in next_positions
    ]


def _score_additions(
    opener: PoolSentence, pool: Sequence[PoolSentence], additions: Sequence[PoolSentence]
) -> list[AdditionScores]:
    inputs = [sentence.model_input for sentence in additions]
    return score_additions(opener.model_input, build_passage(opener, pool), inputs)


def _is_parallel_event(opener: PoolSentence, sentence: PoolSentence) -> bool:
    """Return whether `sentence` is a high-scoring lead about a similar event elsewhere."""
    lead, anchor = sentence.model_input, opener.model_input
    return (
        lead.position == 0
        and sentence.opener_score >= _MIN_RELATIVE_OPENER_SCORE * opener.opener_score
        and is_separate_event(lead.text, lead.article_text, anchor.text, anchor.article_text)
    )


ANCHOR = Stage(
    "anchor",
    3,
    AnchorRow,
    choose_anchor,
    AnchorParameters.from_settings,
    lambda _: compute_file_digest(ADDITION_MODEL_PATH),
)
