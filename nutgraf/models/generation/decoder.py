"""PG-MMR Algorithm 1: batched beam search that updates the attention mask after each sentence."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Generic

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from nutgraf.errors import SettingsError
from nutgraf.models.generation.beams import Beam, DraftAdder, SearchSettings, SummaryT
from nutgraf.models.generation.boundaries import is_draft_complete
from nutgraf.models.generation.generator import DecoderState, Generator
from nutgraf.models.generation.greedy.bart import SlotGenerator
from nutgraf.models.generation.greedy.scheduler import SlotScheduler
from nutgraf.models.generation.masking import AttentionMasker

_CPU_BATCH_BYTES = 3 << 30
# Excludes cuDNN, which builds an execution plan for each new shape.
ATTENTION_BACKENDS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


@dataclass
class _TopicBeams(Generic[SummaryT]):
    active_beams: list[Beam[SummaryT]]
    finished_beams: list[Beam[SummaryT]] = field(default_factory=list)


def _add_each_draft(drafts: Sequence[tuple[SummaryT, str]]) -> list[SummaryT]:
    return [summary.add_draft(draft) for summary, draft in drafts]


def decode_summaries(
    generator: Generator,
    summaries: Sequence[SummaryT],
    search: SearchSettings,
    *,
    batch_size: int | None = None,
    add_drafts: DraftAdder[SummaryT] = _add_each_draft,
) -> list[Beam[SummaryT]]:
    """Return the highest-scoring beam for each of `summaries`.

    Topics are batched by length, up to the available memory. An out-of-memory error halves the
    batch size. With one beam and `insertable_words`, a `slot_network` generates the same tokens
    faster, and passes its drafts to `add_drafts`.
    """
    if search.beam_count < 1:
        raise SettingsError(f"Invalid beams={search.beam_count}: expected at least 1.")
    if batch_size is not None and batch_size < 1:
        raise SettingsError(f"Invalid batch_size={batch_size}: expected at least 1.")
    search = replace(search, max_steps=min(search.max_steps, generator.max_steps))
    best_beams = [Beam(summary) for summary in summaries]
    token_counts = {
        index: sum(map(generator.count_tokens, summary.sentences))
        for index, summary in enumerate(summaries)
        if summary.attention_weights
    }
    pending_summaries = {
        index: summaries[index]
        for index in sorted(token_counts, key=lambda index: -token_counts[index])
    }
    max_batch_size = batch_size or len(pending_summaries)
    while pending_summaries:
        batch_size, results = _plan_batch(
            generator, pending_summaries, search, max_batch_size, add_drafts
        )
        try:
            with torch.inference_mode(), sdpa_kernel(ATTENTION_BACKENDS):
                for index, beam in results:
                    best_beams[index] = beam
                    del pending_summaries[index]
        except (torch.OutOfMemoryError, MemoryError) as error:
            if batch_size == 1:
                raise SettingsError(
                    f"Out of memory on device {generator.device} with one topic and "
                    f"beams={search.beam_count}. "
                    "Choose fewer beams, a smaller generator or another device."
                ) from error
            max_batch_size = batch_size // 2
    return best_beams


def _plan_batch(
    generator: Generator,
    pending_summaries: Mapping[int, SummaryT],  # longest first
    search: SearchSettings,
    max_batch_size: int,
    add_drafts: DraftAdder[SummaryT],
) -> tuple[int, Iterator[tuple[int, Beam[SummaryT]]]]:
    """Return a batch size, and an iterator that decodes some or all of `pending_summaries`."""
    available_bytes = _get_available_bytes(generator.device)
    network = generator.slot_network if isinstance(generator, SlotGenerator) else None
    if network and search.beam_count == 1 and search.insertable_words is not None:
        scheduler = SlotScheduler(network, pending_summaries, search, add_drafts)
        slot_count = min(max_batch_size, scheduler.choose_slot_count(available_bytes))
        return slot_count, scheduler.decode_topics(slot_count)
    token_count = sum(map(generator.count_tokens, next(iter(pending_summaries.values())).sentences))
    topic_bytes = search.beam_count * generator.estimate_beam_bytes(token_count, search.max_steps)
    capacity = min(max_batch_size, max(1, available_bytes // topic_bytes))
    batch_size = math.ceil(len(pending_summaries) / math.ceil(len(pending_summaries) / capacity))
    return batch_size, _decode_batch(
        generator, dict([*pending_summaries.items()][:batch_size]), search
    )


def _get_available_bytes(device: torch.device) -> int:
    if device.type != "cuda":
        return _CPU_BATCH_BYTES
    torch.cuda.empty_cache()
    return int(0.8 * torch.cuda.mem_get_info(device)[0])


def _decode_batch(
    generator: Generator, summaries: Mapping[int, SummaryT], search: SearchSettings
) -> Iterator[tuple[int, Beam[SummaryT]]]:
    beam_count = search.beam_count
    sources = [summary.sentences for summary in summaries.values()]
    state = generator.encode_topics(sources, beam_count)
    masker = AttentionMasker(state, search)
    active_topics = topics = [_TopicBeams([Beam(summary)]) for summary in summaries.values()]
    for step in range(search.max_steps):
        # Pad each topic to `beam_count` beams with copies whose score of -inf excludes them.
        padded_beams = [
            (topic.active_beams + [topic.active_beams[0]._replace(score=-math.inf)] * beam_count)[
                :beam_count
            ]
            for topic in active_topics
        ]
        beam_scores = [[beam.score for beam in beams] for beams in padded_beams]
        token_scores = masker.score_next_tokens(padded_beams)
        if step < search.min_steps:
            token_scores[..., state.end_token] = -math.inf
        continuations = _select_top_continuations(
            token_scores + torch.tensor(beam_scores, device=generator.device)[..., None]
        )
        is_last_step = step + 1 == search.max_steps
        parent_indices = [
            _extend_beams(topic, index, continuations[index], state, search, is_last_step)
            for index, topic in enumerate(active_topics)
        ]
        active_indices = [index for index, topic in enumerate(active_topics) if topic.active_beams]
        if not active_indices:
            break
        state.reorder_beams(
            active_indices,
            [(parent_indices[index] + [0] * beam_count)[:beam_count] for index in active_indices],
        )
        masker.retain_topics(active_indices)
        active_topics = [active_topics[index] for index in active_indices]
    for index, topic in zip(summaries, topics, strict=True):
        yield (
            index,
            max(topic.finished_beams, key=lambda beam: beam.score / (len(beam.tokens) or 1)),
        )


def _select_top_continuations(scores: Tensor) -> list[list[tuple[float, int, int]]]:
    """Return each topic's top 2 × beam_count continuations as (score, beam index, token)."""
    _, beam_count, vocabulary_size = scores.shape
    top_scores, flat_indices = scores.flatten(1).topk(2 * beam_count)
    # Stack both tensors so that a step needs only one device-to-host transfer.
    rows = torch.stack([top_scores.double(), flat_indices.double()], -1).tolist()
    return [[(score, *divmod(int(index), vocabulary_size)) for score, index in row] for row in rows]


def _extend_beams(
    topic: _TopicBeams[SummaryT],
    topic_index: int,
    continuations: Sequence[tuple[float, int, int]],
    state: DecoderState,
    search: SearchSettings,
    is_last_step: bool,
) -> list[int]:
    """Replace `topic.active_beams` with the best `continuations`; return the parent indices."""
    previous_beams, parent_indices = topic.active_beams, []
    topic.active_beams = []
    for rank, (score, parent_index, token) in enumerate(continuations):
        if (
            len(topic.active_beams) == search.beam_count
            or len(topic.finished_beams) >= search.beam_count
        ):
            break
        if not score > -math.inf:
            break
        summary, tokens, sentence_start, _ = previous_beams[parent_index]
        tokens += (token,)
        is_finished = is_last_step or token == state.end_token
        is_at_length_limit = len(tokens) - sentence_start == search.max_sentence_steps
        if is_finished or is_at_length_limit or state.can_end_sentence(token):
            draft = state.decode_tokens(topic_index, tokens[sentence_start:])
            if is_draft_complete(
                draft, summary, is_finished=is_finished, is_at_length_limit=is_at_length_limit
            ):
                summary, sentence_start = summary.add_draft(draft), len(tokens)
        if not is_finished and summary.attention_weights:
            topic.active_beams.append(Beam(summary, tokens, sentence_start, score))
            parent_indices.append(parent_index)
        elif rank < search.beam_count:
            topic.finished_beams.append(Beam(summary, tokens, sentence_start, score))
    if len(topic.finished_beams) >= search.beam_count:
        topic.active_beams = []
    elif not topic.active_beams and not topic.finished_beams:  # every token was masked
        topic.finished_beams = previous_beams[:1]
    return parent_indices
