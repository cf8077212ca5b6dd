"""The interface between the beam search and a network."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    import torch
    from torch import Tensor

DEFAULT_GENERATOR = "facebook/bart-large-cnn"

# Values of `DecoderState.sentence_indices` for positions that belong to no sentence.
SPECIAL_TOKEN_INDEX, PADDING_INDEX = -1, -2


class DecoderState(Protocol):
    """A batch of encoded topics, with the decoder's state for each of their beams."""

    start_token: int
    end_token: int
    vocabulary_size: int
    sentence_indices: Tensor  # (topics, source)

    def decode_step(self, tokens: Tensor, attention_bias: Tensor) -> Tensor:
        """Feed `tokens` (topics, beams); return log-probabilities (topics, beams, vocabulary).

        `attention_bias` (topics, beams, source) is added to the attention logits.
        """

    def reorder_beams(
        self, topic_indices: Sequence[int], parent_indices: Sequence[Sequence[int]]
    ) -> None:
        """Retain only `topic_indices`, and copy each beam's state from `parent_indices`."""

    def can_end_sentence(self, token: int) -> bool:
        """Return whether `token` can end a sentence; a fast filter before boundary detection."""

    def decode_tokens(self, topic_index: int, tokens: Sequence[int]) -> str:
        """Return the text of one complete or partial sentence."""

    def get_tokenizations(self, topic_index: int, sentence: str) -> list[list[int]]:
        """Return each tokenization that `sentence` can have, depending on its position."""

    def get_allowed_tokens(
        self, topic_index: int, text: str, *, is_sentence_start: bool
    ) -> set[int]:
        """Return the tokens that generate the words of `text` at or after a sentence start."""


class Generator(Protocol):
    device: torch.device
    max_source_tokens: int
    max_steps: int

    def count_tokens(self, sentence: str) -> int: ...

    def estimate_beam_bytes(self, source_token_count: int, step_count: int) -> int:
        """Estimate the memory that decoding one beam requires."""

    def encode_topics(self, topics: Sequence[Sequence[str]], beam_count: int) -> DecoderState: ...
