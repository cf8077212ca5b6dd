"""One step of prompt lookup decoding (Saxena, 2023) for every slot, run on the device.

A step copies draft tokens from the attended sentences, scores them in one forward pass, and accepts
the prefix that matches greedy search, plus the next greedy token. A slot pauses at a token that can
end a sentence, until the host resumes it.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from nutgraf.models.generation.beams import SearchSettings
from nutgraf.models.generation.boundaries import TokenEnding
from nutgraf.models.generation.greedy.bart import BartNetwork, BartSlots, Block
from nutgraf.models.generation.greedy.inputs import SentenceInput, SlotSizes, align_size
from nutgraf.models.generation.greedy.transfers import upload_array, upload_padded_rows
from nutgraf.models.generation.masking import NO_TOKEN

MAX_STEP_LENGTH = 16  # tokens fed to one slot: its last token and a draft
_PADDING_TOKEN = NO_TOKEN - 1


def get_cache_length(search: SearchSettings) -> int:
    return align_size(search.max_steps + MAX_STEP_LENGTH)


class SlotState:
    """The search state of `slot_count` topics. Every tensor is updated in place."""

    def __init__(
        self,
        network: BartNetwork,
        slot_count: int,
        sizes: SlotSizes,
        search: SearchSettings,
        *,
        skip_padding: bool,
    ) -> None:
        """With `skip_padding`, the network omits paused slots and unused positions.

        `skip_padding` requires host reads and dynamic tensor shapes, so it is intended for a CPU.
        """
        self._skip_padding = skip_padding
        self._network, self._sizes, self._search = network, sizes, search
        self._device, self._token_endings = network.device, network.token_endings
        self._cache_length = get_cache_length(search)
        self._model = BartSlots(
            network, slot_count, sizes, self._cache_length, skip_padding=skip_padding
        )

        def create_integer_tensor(*shape: int) -> Tensor:
            return torch.zeros(slot_count, *shape, dtype=torch.long, device=self._device)

        # Column 0 is the start token. Columns after a slot's length hold rejected drafts.
        self._tokens = create_integer_tensor(self._cache_length + 1).fill_(network.start_token)
        self._lengths = create_integer_tensor(1)  # the number of generated tokens
        self._sentence_starts = create_integer_tensor(1)  # `_lengths` when the sentence began
        self._max_lengths = create_integer_tensor(1)  # `_lengths` limit for the sentence
        self._pause_lengths = create_integer_tensor(1)  # `_lengths` at the sentence's last pause
        self._is_running = create_integer_tensor(1).bool()
        self._attended_lengths = create_integer_tensor(1)
        self._candidates = create_integer_tensor(sizes.candidate_count)  # initial tokens first
        self._initial_counts = create_integer_tensor(1, 1)
        self._trigrams = create_integer_tensor(sizes.trigram_count, 3)
        # 1 where a trigram's last token is a candidate.
        self._trigram_targets = create_integer_tensor(
            sizes.trigram_count, sizes.candidate_count
        ).float()

    def start_topics(self, slots: Sequence[int], sources: Sequence[list[int]]) -> None:
        self._model.encode_sources(slots, sources)
        self._lengths.index_fill_(0, upload_array(slots, self._device), 0)

    def start_sentences(self, slots: Sequence[int], sentences: Sequence[SentenceInput]) -> None:
        device, sizes, search = self._device, self._sizes, self._search
        index = upload_array(slots, device)
        tokens = [[*row.initial_tokens, *row.noninitial_tokens] for row in sentences]
        candidates = upload_padded_rows(tokens, [sizes.candidate_count], NO_TOKEN, device)
        trigrams = upload_padded_rows(
            [row.trigrams for row in sentences], [sizes.trigram_count, 3], _PADDING_TOKEN, device
        )
        self._model.load_sentences(index, sentences, candidates.clamp_min(0))
        self._candidates[index], self._trigrams[index] = candidates, trigrams
        self._trigram_targets[index] = (trigrams[..., 2:] == candidates[:, None]).float()
        counts = [(len(row.initial_tokens), len(row.source_positions)) for row in sentences]
        initial_counts, attended_lengths = upload_array(counts, device).unbind(1)
        self._initial_counts[index] = initial_counts[:, None, None]
        self._attended_lengths[index] = attended_lengths[:, None]
        self._sentence_starts[index] = lengths = self._lengths[index]
        max_lengths = lengths + (search.max_sentence_steps or search.max_steps)
        self._max_lengths[index] = max_lengths.clamp_max(search.max_steps)
        self._pause_lengths.index_fill_(0, index, -1)
        self._is_running.index_fill_(0, index, True)

    def resume_sentences(self, slots: Sequence[int]) -> None:
        """Continue after a token that did not end the sentence, such as the period of "Gov."."""
        index = upload_array(slots, self._device)
        self._pause_lengths[index] = self._lengths[index]
        self._is_running.index_fill_(0, index, True)

    def read_paused_tokens(self) -> dict[int, list[int]]:
        """Wait for the device; return the generated tokens of each slot that is not running."""
        rows = torch.cat([self._is_running, self._lengths, self._tokens[:, 1:]], 1).cpu().numpy()
        return {slot: row[2 : 2 + row[1]].tolist() for slot, row in enumerate(rows) if not row[0]}

    def run_step(self, step_length: int) -> None:
        """Generate 1 to `step_length` tokens in each running slot."""
        offsets = torch.arange(step_length, device=self._device)
        positions = self._lengths + offsets
        draft = self._find_draft_tokens(offsets[:-1])
        self._tokens.scatter_(1, positions[:, 1:], draft.clamp_min(0))
        is_draft_end = (draft < 0) | self._is_pause(draft.clamp_min(0), positions[:, :-1])
        input_mask = torch.cat([self._is_running, ~is_draft_end], 1).cumprod(1).bool()
        logits = self._model.compute_logits(
            self._tokens.gather(1, positions), positions, self._list_blocks(input_mask)
        )
        chosen_tokens = self._choose_tokens(logits, positions)
        # A chosen token is valid if all preceding draft tokens match `chosen_tokens`.
        is_valid = (
            torch.cat([self._is_running, chosen_tokens[:, :-1] == draft], 1).cumprod(1) * input_mask
        )
        self._tokens.scatter_(1, positions + 1, chosen_tokens)
        self._is_running &= (self._is_pause(chosen_tokens, positions) * is_valid).sum(
            1, keepdim=True
        ) == 0
        self._lengths += is_valid.sum(1, keepdim=True)

    def _list_blocks(self, input_mask: Tensor) -> list[Block]:
        if not self._skip_padding:
            slots, step_length = slice(0, len(input_mask)), input_mask.shape[1]
            return [Block(slots, step_length, self._cache_length, self._sizes.attended_length)]
        rows = torch.cat(
            [input_mask.sum(1, keepdim=True), self._lengths, self._attended_lengths], 1
        )
        return [
            Block(slice(slot, slot + 1), step_length, length + step_length, attended_length)
            for slot, (step_length, length, attended_length) in enumerate(rows.tolist())
            if step_length
        ]

    def _find_draft_tokens(self, offsets: Tensor) -> Tensor:
        """Return the tokens (slots, offsets) after the best match of each slot's last bigram."""
        columns = torch.arange(self._tokens.shape[1], device=self._device)
        history = self._gather_sentence_tokens(columns.expand_as(self._tokens))
        history = history.masked_fill(columns > self._lengths, _PADDING_TOKEN).unfold(1, 3, 1)
        trigrams = torch.cat([self._trigrams, history], 1)
        matches_previous, matches_last = self._match_trigrams(trigrams, self._lengths)
        # The output is usually a subsequence of the source, so prefer a match at an index of at
        # least `sentence_lengths`. An output longer than its source repeats, so prefer `history`.
        indices = torch.arange(trigrams.shape[1], device=self._device)
        sentence_lengths = self._lengths - self._sentence_starts
        is_preferred = torch.where(
            sentence_lengths < self._attended_lengths,
            indices >= sentence_lengths,
            indices >= self._sizes.trigram_count,
        )
        is_match = matches_last[:, 0] & (trigrams[..., 2] >= 0)
        best_scores, starts = (is_match * (1 + is_preferred + 2 * matches_previous[:, 0])).max(1)
        draft = trigrams[..., 2].gather(1, (starts[:, None] + offsets).clamp_max(len(indices) - 1))
        return draft.masked_fill(best_scores[:, None] == 0, NO_TOKEN)

    def _match_trigrams(self, trigrams: Tensor, positions: Tensor) -> tuple[Tensor, Tensor]:
        """Compare each trigram's first two tokens with the bigram that ends at `positions`."""
        return (
            self._gather_sentence_tokens(positions - 1)[..., None] == trigrams[:, None, :, 0],
            self._gather_sentence_tokens(positions)[..., None] == trigrams[:, None, :, 1],
        )

    def _gather_sentence_tokens(self, positions: Tensor) -> Tensor:
        """Return the tokens at `positions`, or `NO_TOKEN` before the current sentence."""
        tokens = self._tokens.gather(1, positions.clamp_min(0))
        return tokens.masked_fill(positions <= self._sentence_starts, NO_TOKEN)

    def _choose_tokens(self, logits: Tensor, positions: Tensor) -> Tensor:
        """Return the best allowed token after each of `positions`, with the copy bonus applied."""
        matches_previous, matches_last = self._match_trigrams(self._trigrams, positions)
        is_copy = (matches_previous & matches_last).float() @ self._trigram_targets > 0
        is_initial = torch.arange(logits.shape[2], device=self._device) < self._initial_counts
        is_allowed = is_initial == (positions == self._sentence_starts)[..., None]
        is_allowed &= self._candidates[:, None] != NO_TOKEN
        scores = (logits + self._search.copy_bonus * is_copy).masked_fill(~is_allowed, -torch.inf)
        chosen_tokens = self._candidates.gather(1, scores.argmax(2)).clamp_min(0)
        if (forced_token := self._network.tokenizer.forced_token) is not None:
            chosen_tokens = chosen_tokens.masked_fill(positions == 0, forced_token)
        return chosen_tokens

    def _is_pause(self, tokens: Tensor, positions: Tensor) -> Tensor:
        """Return whether a sentence can end with each of `tokens`, generated after `positions`."""
        endings = self._token_endings[tokens]
        follows_pause = (endings == TokenEnding.CLOSER) & (positions == self._pause_lengths)
        is_at_limit = positions + 1 >= self._max_lengths
        return (endings == TokenEnding.TERMINATOR) | follows_pause | is_at_limit
