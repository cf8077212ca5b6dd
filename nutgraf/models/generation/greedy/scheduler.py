"""The host loop, which ends sentences and refills slots while the device decodes running slots."""

from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Generic

from nutgraf.models.generation.beams import Beam, DraftAdder, SearchSettings, SummaryT
from nutgraf.models.generation.boundaries import is_draft_complete
from nutgraf.models.generation.greedy.bart import BartNetwork
from nutgraf.models.generation.greedy.inputs import (
    SentenceInput,
    TokenizedTopic,
    compute_slot_sizes,
)
from nutgraf.models.generation.greedy.launching import LAUNCH_PLANS, create_round_launcher
from nutgraf.models.generation.greedy.step import SlotState, get_cache_length


@dataclass
class _TopicState(Generic[SummaryT]):
    """The topic assigned to a slot, and its beam."""

    index: int
    topic: TokenizedTopic
    beam: Beam[SummaryT]  # as of its last complete sentence


class SlotScheduler(Generic[SummaryT]):
    """Generates the tokens of a search with one beam, which must set `insertable_words`."""

    def __init__(
        self,
        network: BartNetwork,
        summaries: Mapping[int, SummaryT],
        search: SearchSettings,
        add_drafts: DraftAdder[SummaryT],
    ) -> None:
        self._network, self._search, self._add_drafts = network, search, add_drafts
        self._queue = deque(
            _TopicState(
                index, TokenizedTopic(summary.sentences, network.tokenizer, search), Beam(summary)
            )
            for index, summary in summaries.items()
        )
        self._sizes = compute_slot_sizes(topic_state.topic for topic_state in self._queue)
        self._topic_states: dict[int, _TopicState[SummaryT]] = {}  # by slot
        self._plan = LAUNCH_PLANS[network.device.type]

    def choose_slot_count(self, available_bytes: int) -> int:
        slot_bytes = self._network.estimate_slot_bytes(self._sizes, get_cache_length(self._search))
        return max(1, min(len(self._queue), self._plan.max_slots, available_bytes // slot_bytes))

    def decode_topics(self, slot_count: int) -> Iterator[tuple[int, Beam[SummaryT]]]:
        """Yield the key and the beam of each of `summaries` when it finishes. Scores are 0."""
        network, plan = self._network, self._plan
        state = SlotState(
            network, slot_count, self._sizes, self._search, skip_padding=not plan.has_fixed_shapes
        )
        launch_round = create_round_launcher(state, slot_count, plan, network.device)
        paused_tokens: dict[int, list[int]] = {}
        while self._queue or self._topic_states:
            if running_count := len(self._topic_states) - len(paused_tokens):
                launch_round(running_count)
            # The device decodes the running slots while the host checks the paused slots.
            ended_slots = self._end_sentences(paused_tokens)
            if resumed_slots := sorted(paused_tokens.keys() - ended_slots):
                state.resume_sentences(resumed_slots)
            sentences: dict[int, SentenceInput] = {}
            yield from self._continue_topics(ended_slots, sentences)
            yield from self._continue_topics(self._fill_slots(state, slot_count), sentences)
            if sentences:
                state.start_sentences(list(sentences), list(sentences.values()))
            paused_tokens = {
                slot: tokens
                for slot, tokens in state.read_paused_tokens().items()
                if slot in self._topic_states
            }

    def _end_sentences(self, paused_tokens: Mapping[int, list[int]]) -> list[int]:
        """Add all complete drafts to their summaries in one batch, and return their slots."""
        drafts = {}
        for slot, tokens in paused_tokens.items():
            summary, _, sentence_start, _ = beam = self._topic_states[slot].beam
            draft = self._network.tokenizer.decode_tokens(tokens[sentence_start:])
            is_finished = len(tokens) == self._search.max_steps
            is_at_length_limit = len(tokens) - sentence_start == self._search.max_sentence_steps
            if is_draft_complete(
                draft, summary, is_finished=is_finished, is_at_length_limit=is_at_length_limit
            ):
                drafts[slot] = summary, draft
            elif is_finished:
                self._topic_states[slot].beam = beam._replace(tokens=tuple(tokens))
        for slot, summary in zip(drafts, self._add_drafts([*drafts.values()]), strict=True):
            tokens = paused_tokens[slot]
            self._topic_states[slot].beam = Beam(summary, tuple(tokens), len(tokens))
        return [
            slot
            for slot, tokens in paused_tokens.items()
            if len(tokens) == len(self._topic_states[slot].beam.tokens)
        ]

    def _continue_topics(
        self, slots: list[int], sentences: dict[int, SentenceInput]
    ) -> Iterator[tuple[int, Beam[SummaryT]]]:
        """Put each slot's next input in `sentences`, or free the slot and yield its result."""
        for slot in slots:
            topic_state = self._topic_states[slot]
            summary, tokens, _, _ = topic_state.beam
            if len(tokens) < self._search.max_steps and summary.attention_weights:
                sentence = topic_state.topic.build_sentence_input(
                    summary.attention_weights, is_first_sentence=not tokens
                )
                has_forced_token = not tokens and self._network.tokenizer.forced_token is not None
                if sentence.initial_tokens or has_forced_token:
                    sentences[slot] = sentence
                    continue
            del self._topic_states[slot]
            yield topic_state.index, topic_state.beam

    def _fill_slots(self, state: SlotState, slot_count: int) -> list[int]:
        """Move topics from the queue into free slots, and return those slots."""
        free_slots = [slot for slot in range(slot_count) if slot not in self._topic_states]
        slots = free_slots[: min(len(self._queue), self._plan.max_new_topics)]
        self._topic_states.update({slot: self._queue.popleft() for slot in slots})
        if slots:
            state.start_topics(
                slots, [self._topic_states[slot].topic.source_tokens for slot in slots]
            )
        return slots
