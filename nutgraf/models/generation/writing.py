"""Summary generation with a faithfulness check and an extractive fallback for each sentence."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nutgraf.errors import InputError, SettingsError
from nutgraf.models.english.faithfulness import INSERTABLE_TEXT
from nutgraf.models.generation.beams import SearchSettings
from nutgraf.models.generation.faithfulness.check import CheckRequest, CheckResult, check_drafts
from nutgraf.models.generation.faithfulness.reasons import FailureReason
from nutgraf.models.generation.generator import Generator
from nutgraf.models.generation.mmr import (
    Scores,
    compute_redundancy,
    extract_terms,
    normalize_scores,
    select_attended_sentences,
    weigh_relevance,
)
from nutgraf.models.text.parser import load_parser

if TYPE_CHECKING:
    from spacy.language import Language
    from spacy.tokens import Doc

_EXTRA_INPUT_RATIO = 0.7  # encoder input beyond `max_words`, as a fraction of `max_words`
_MAX_LENGTH_RATIO = 1.5  # a source may exceed the word budget by this factor before compression
_MIN_COMPRESSION_BUDGET_WORDS = 8
_MAX_REDUNDANCY = 0.7  # ROUGE-L precision against the summary


class TopicInput(NamedTuple):
    sentences: Sequence[str]  # each must be context-independent
    importance: Sequence[float]  # normalized before use, so any scale is valid
    selected_indices: Sequence[int] = ()  # in output order; these precede all other sentences


class CheckedSentence(NamedTuple):
    text: str
    source_indices: tuple[int, ...]  # 1 to 3 indices into the topic's sentences, primary first
    is_generated: bool  # if False, `text` is a copy of the single source
    # The failure that was repaired if `is_generated`; otherwise the cause of the fallback.
    failure_reason: FailureReason | None = None


def generate_checked_summaries(
    topics: Sequence[TopicInput],
    generator: Generator,
    *,
    max_words: int = 100,
    k: int = 1,
    balance: float = 0.6,
    reweight: bool = False,
    beams: int = 1,
    copy_bonus: float = 1.5,
    batch_size: int | None = None,
    parser: Language | None = None,
) -> list[list[CheckedSentence]]:
    """Return each topic's summary: complete sentences, in output order, within `max_words`.

    The generator attends to the top `k` sentences by MMR, whose λ is `balance`, with the mask of
    Eq. 8 or, if `reweight`, the weights of Eq. 9. `copy_bonus`, in nats, boosts source n-grams.
    """
    from nutgraf.models.generation.decoder import decode_summaries

    if k < 1 or max_words < 1 or not 0 < balance <= 1:
        raise SettingsError(
            f"Invalid max_words={max_words}, k={k} or balance={balance}: "
            "expected max_words >= 1, k >= 1 and 0 < balance <= 1."
        )
    settings = _SummarySettings(max_words, k, balance, reweight, parser or load_parser())
    search = SearchSettings(
        beams,
        min_steps=generator.max_steps,  # mask the end token so that `max_words` ends the summary
        max_steps=3 * max_words + 20,
        max_sentence_steps=100,
        insertable_words=INSERTABLE_TEXT,
        copy_bonus=copy_bonus,
        max_attended_sentences=k,
    )
    summaries = [_initialize_summary(topic, generator, settings) for topic in topics]
    best_beams = decode_summaries(
        generator, summaries, search, batch_size=batch_size, add_drafts=_add_drafts
    )
    return [beam.summary.finalize_sentences() for beam in best_beams]


class _SummarySettings(NamedTuple):
    max_words: int
    k: int
    balance: float
    reweight: bool
    parser: Language


@dataclass(frozen=True, eq=False)
class _CheckedSummary:
    """A `PartialSummary` that checks each draft.

    All indices refer to `topic.sentences`, except the keys of `attention_weights`.
    """

    topic: TopicInput
    settings: _SummarySettings
    sentence_terms: Sequence[Sequence[str]]
    word_counts: NDArray[np.int64]
    parse_cache: dict[str, Doc]
    input_indices: tuple[int, ...] = ()  # the encoder's input
    output: tuple[CheckedSentence, ...] = ()
    used_indices: frozenset[int] = frozenset()

    @cached_property
    def sentences(self) -> Sequence[str]:
        return [self.topic.sentences[index] for index in self.input_indices]

    @cached_property
    def attention_weights(self) -> Mapping[int, float]:
        relevance = self._compute_relevance(max_length_ratio=_MAX_LENGTH_RATIO)
        return select_attended_sentences(
            relevance[list(self.input_indices)], k=self.settings.k, reweight=self.settings.reweight
        )

    @cached_property
    def attended_indices(self) -> Sequence[int]:
        return [self.input_indices[index] for index in self.attention_weights]

    def add_draft(self, draft: str) -> _CheckedSummary:
        return _add_drafts([(self, draft)])[0]

    def add_check_result(self, result: CheckResult) -> _CheckedSummary:
        source_indices = tuple(self.attended_indices[index] for index in result.source_indices)
        failure_reason = result.failure_reason
        if result.text is not None:
            if _count_words(result.text) <= self._get_word_budget(source_indices[0]):
                sentence = CheckedSentence(result.text, source_indices, True, failure_reason)
                return self._add_sentence(sentence)
            failure_reason = FailureReason.LENGTH
        return self._copy_source(source_indices[0], failure_reason)

    def finalize_sentences(self) -> list[CheckedSentence]:
        """Copy the pending selected sentences and any others that fit; return them in order."""
        summary = self
        while top_sentence := select_attended_sentences(
            summary._compute_relevance(max_length_ratio=1), k=1, reweight=False
        ):
            summary = summary._copy_source(next(iter(top_sentence)), None)
        ranks = {index: rank for rank, index in enumerate(self.topic.selected_indices)}
        return sorted(
            summary.output, key=lambda sentence: ranks.get(sentence.source_indices[0], len(ranks))
        )

    def _copy_source(self, index: int, failure_reason: FailureReason | None) -> _CheckedSummary:
        text = self.topic.sentences[index]
        if _count_words(text) > self._get_word_budget(index):
            return replace(self, used_indices=self.used_indices | {index})
        return self._add_sentence(CheckedSentence(text, (index,), False, failure_reason))

    def _add_sentence(self, sentence: CheckedSentence) -> _CheckedSummary:
        used_indices = self.used_indices | {sentence.source_indices[0]}
        return replace(self, output=(*self.output, sentence), used_indices=used_indices)

    def _get_word_budget(self, source_index: int | None = None) -> int:
        """Return the word budget for `source_index`, excluding words of the pending selection."""
        reserved_indices = {*self.topic.selected_indices} - self.used_indices - {source_index}
        texts = [self.topic.sentences[index] for index in reserved_indices]
        texts += [sentence.text for sentence in self.output]
        return self.settings.max_words - sum(map(_count_words, texts))

    def _compute_relevance(self, *, max_length_ratio: float) -> Scores:
        """Return MMR scores: above 1 for the pending selection, -inf for ineligible sentences."""
        sentences, importance, selected_indices = self.topic
        pending_indices = [index for index in selected_indices if index not in self.used_indices]
        output_texts = [sentence.text for sentence in self.output]
        summary = " ".join([*output_texts, *(sentences[index] for index in pending_indices)])
        redundancy = compute_redundancy(self.sentence_terms, summary)
        relevance = weigh_relevance(np.asarray(importance), redundancy, self.settings.balance)
        budget = self._get_word_budget()
        max_words = budget * max_length_ratio if budget >= _MIN_COMPRESSION_BUDGET_WORDS else budget
        relevance[(redundancy > _MAX_REDUNDANCY) | (self.word_counts > max_words)] = -np.inf
        relevance[[not terms for terms in self.sentence_terms]] = -np.inf
        relevance[list(self.used_indices)] = -np.inf
        relevance[pending_indices] = 1 + 1 / np.arange(1, len(pending_indices) + 1)
        return relevance


def _add_drafts(drafts: Sequence[tuple[_CheckedSummary, str]]) -> list[_CheckedSummary]:
    """Check all `drafts` in one batch, and return the summary that results from each."""
    if not drafts:
        return []
    summaries = [summary for summary, _ in drafts]
    requests = [
        CheckRequest(
            draft,
            [summary.topic.sentences[index] for index in summary.attended_indices],
            summary.parse_cache,
        )
        for summary, draft in drafts
    ]
    results = check_drafts(requests, summaries[0].settings.parser)
    return list(map(_CheckedSummary.add_check_result, summaries, results))


def _initialize_summary(
    topic: TopicInput, generator: Generator, settings: _SummarySettings
) -> _CheckedSummary:
    """Choose the encoder's input: the selection, then extra sentences by MMR."""
    topic = _normalize_topic(topic, settings.max_words)
    sentence_terms = [*map(extract_terms, topic.sentences)]
    word_counts = np.array([*map(_count_words, topic.sentences)], dtype=np.int64)
    summary = _CheckedSummary(topic, settings, sentence_terms, word_counts, parse_cache={})
    # Extractive MMR with a higher word limit predicts the sentences that decoding can attend to.
    extended_settings = settings._replace(
        max_words=round(settings.max_words * (1 + _EXTRA_INPUT_RATIO))
    )
    remaining_tokens, input_indices = generator.max_source_tokens, []
    for sentence in replace(summary, settings=extended_settings).finalize_sentences():
        if (token_count := generator.count_tokens(sentence.text)) <= remaining_tokens:
            remaining_tokens -= token_count
            input_indices.append(sentence.source_indices[0])
    return replace(summary, input_indices=tuple(input_indices))


def _normalize_topic(topic: TopicInput, max_words: int) -> TopicInput:
    sentences = [" ".join(sentence.split()) for sentence in topic.sentences]
    if len(topic.importance) != len(sentences) or not np.isfinite(topic.importance).all():
        raise InputError(
            f"Invalid importance={topic.importance}: expected one finite value for each of "
            f"{len(sentences)} sentences."
        )
    if not all(0 <= index < len(sentences) for index in topic.selected_indices):
        raise InputError(
            f"Invalid selected_indices={topic.selected_indices}: expected indices in "
            f"range({len(sentences)})."
        )
    selected_indices, remaining_words = [], max_words
    for index in dict.fromkeys(topic.selected_indices):
        if extract_terms(sentences[index]) and _count_words(sentences[index]) <= remaining_words:
            remaining_words -= _count_words(sentences[index])
            selected_indices.append(int(index))
    return TopicInput(sentences, normalize_scores(topic.importance).tolist(), selected_indices)


def _count_words(text: str) -> int:
    return len(text.split())
