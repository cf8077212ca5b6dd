"""Per-beam attention masks, vocabulary masks and copy bonuses for the attended sentences."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from nutgraf.models.generation.beams import Beam, PartialSummary, SearchSettings, SummaryT
from nutgraf.models.generation.generator import SPECIAL_TOKEN_INDEX, DecoderState

NO_TOKEN = -1  # precedes a sentence's first token
Trigram = tuple[int, int, int]
# Maps two tokens to the tokens that follow them in the attended sentences.
_SuccessorTable = dict[tuple[int, ...], set[int]]


def list_trigrams(tokens: Sequence[int]) -> list[Trigram]:
    """Return the trigram that ends at each of `tokens`."""
    return list(zip([NO_TOKEN, NO_TOKEN, *tokens], [NO_TOKEN, *tokens], tokens, strict=False))


class _MaskCacheEntry(NamedTuple):
    summary: PartialSummary | None
    is_sentence_start: bool
    successors: _SuccessorTable


class AttentionMasker:
    """Caches each beam's masks, which change only at a sentence start or when beams reorder."""

    def __init__(self, state: DecoderState, search: SearchSettings) -> None:
        self._state, self._search = state, search
        (topic_count, source_length), beam_count = state.sentence_indices.shape, search.beam_count
        self._device = state.sentence_indices.device
        self._bias = torch.zeros(topic_count, beam_count, source_length, device=self._device)
        self._token_mask = self._bias.new_zeros(
            topic_count, beam_count, state.vocabulary_size, dtype=torch.bool
        )
        self._cache = [[_MaskCacheEntry(None, False, {})] * beam_count for _ in range(topic_count)]

    def score_next_tokens(self, topic_beams: Sequence[Sequence[Beam[SummaryT]]]) -> Tensor:
        """Run one decoding step; return the masked scores (topics, beams, vocabulary)."""
        bonus_indices = []
        for topic_index, beams in enumerate(topic_beams):
            for beam_index, beam in enumerate(beams):
                prefix = beam.tokens[beam.sentence_start :]
                successors = self._update_masks(
                    topic_index, beam_index, beam.summary, is_sentence_start=not prefix
                )
                context = (NO_TOKEN, NO_TOKEN, *prefix[-2:])[-2:]
                bonus_indices += [
                    (topic_index, beam_index, token) for token in successors.get(context, ())
                ]
        last_tokens = [
            [(self._state.start_token, *beam.tokens)[-1] for beam in beams] for beams in topic_beams
        ]
        scores = self._state.decode_step(torch.tensor(last_tokens, device=self._device), self._bias)
        if bonus_indices:
            index = torch.tensor(bonus_indices, device=self._device).unbind(1)
            scores[index] += self._search.copy_bonus
        return scores.masked_fill_(self._token_mask, -torch.inf)

    def retain_topics(self, topic_indices: list[int]) -> None:
        if len(topic_indices) < len(self._cache):
            self._bias = self._bias[topic_indices]
            self._token_mask = self._token_mask[topic_indices]
            self._cache = [self._cache[index] for index in topic_indices]

    def _update_masks(
        self, topic_index: int, beam_index: int, summary: PartialSummary, *, is_sentence_start: bool
    ) -> _SuccessorTable:
        cached_summary, was_sentence_start, successors = self._cache[topic_index][beam_index]
        is_new_summary = cached_summary is not summary
        if is_new_summary:
            weights = [summary.attention_weights.get(i, 0.0) for i in range(len(summary.sentences))]
            weights += [0.0, 0.0]  # the entries for PADDING_INDEX and SPECIAL_TOKEN_INDEX
            weights[SPECIAL_TOKEN_INDEX] = max(weights)
            # Adding log(weight) before the softmax equals multiplying by it and renormalizing.
            log_weights = torch.tensor(weights, device=self._device).log()
            sentence_indices = self._state.sentence_indices[topic_index]
            self._bias[topic_index, beam_index] = log_weights[sentence_indices]
            successors = self._build_successor_table(topic_index, summary)
        insertable_words = self._search.insertable_words
        if insertable_words is not None and (
            is_new_summary or was_sentence_start != is_sentence_start
        ):
            texts = [insertable_words, *(summary.sentences[i] for i in summary.attention_weights)]
            allowed_tokens = [
                token
                for text in texts
                for token in self._state.get_allowed_tokens(
                    topic_index, text, is_sentence_start=is_sentence_start
                )
            ]
            self._token_mask[topic_index, beam_index].fill_(True)[allowed_tokens] = False
        entry = _MaskCacheEntry(summary, is_sentence_start, successors)
        self._cache[topic_index][beam_index] = entry
        return successors

    def _build_successor_table(self, topic_index: int, summary: PartialSummary) -> _SuccessorTable:
        successors: _SuccessorTable = defaultdict(set)
        for index in summary.attention_weights if self._search.copy_bonus else ():
            for tokens in self._state.get_tokenizations(topic_index, summary.sentences[index]):
                for first_token, second_token, third_token in list_trigrams(tokens):
                    successors[first_token, second_token].add(third_token)
        return successors
