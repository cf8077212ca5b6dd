"""The pointer-generator of See, Liu and Manning (2017). Equations are those of Lebanoff et al."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn

from nutgraf.models.generation.pointer.vocabulary import Vocabulary

LstmState = tuple[Tensor, Tensor]  # hidden and cell states, (1, batch, hidden) each


@dataclass(frozen=True)
class NetworkSizes:
    input_vocabulary: int = 8000
    output_vocabulary: int = 2000
    unknown_buckets: int = 2000
    embedding: int = 96
    hidden: int = 128
    attention: int = 64


class EncoderOutput(NamedTuple):
    states: Tensor  # (batch, source, 2 * hidden)
    keys: Tensor  # (batch, source, attention): the encoder term of Eq. 1
    final_states: Tensor  # (batch, 2 * hidden): the last state of each direction
    initial_decoder_state: LstmState


class PointerNetwork(nn.Module):
    def __init__(self, sizes: NetworkSizes, words: list[str]) -> None:
        super().__init__()
        self.sizes = sizes
        self.vocabulary = Vocabulary(
            words, output_size=sizes.output_vocabulary, bucket_count=sizes.unknown_buckets
        )
        # Progress files store optimizer state by parameter index, so keep the layers in this order.
        self.embedding = nn.Embedding(len(words) + sizes.unknown_buckets, sizes.embedding)
        # A bidirectional LSTM needs packed input, which disables the fused CPU kernel.
        self.forward_encoder = nn.LSTM(sizes.embedding, sizes.hidden, batch_first=True)
        self.backward_encoder = nn.LSTM(sizes.embedding, sizes.hidden, batch_first=True)
        self.state_projection = nn.Linear(2 * sizes.hidden, 2 * sizes.hidden)
        self.decoder = nn.LSTM(sizes.embedding, sizes.hidden, batch_first=True)
        self.key_projection = nn.Linear(2 * sizes.hidden, sizes.attention, bias=False)
        self.query_projection = nn.Linear(sizes.hidden, sizes.attention)
        self.coverage_weights = nn.Parameter(torch.zeros(sizes.attention))
        self.energy_weights = nn.Parameter(torch.randn(sizes.attention) * 0.3)
        self.output_projection = nn.Sequential(
            nn.Linear(3 * sizes.hidden, sizes.hidden),
            nn.Linear(sizes.hidden, self.vocabulary.output_size),
        )
        self.generation_gate = nn.Linear(3 * sizes.hidden + sizes.embedding, 1)

    def encode_source(self, input_ids: Tensor, lengths: Tensor) -> EncoderOutput:
        """Encode the right-padded `input_ids` (batch, source) of the given `lengths` (batch,)."""
        rows = torch.arange(len(input_ids), device=input_ids.device)
        positions = torch.arange(input_ids.shape[1], device=input_ids.device)
        reversed_positions = (lengths[:, None] - 1 - positions) % input_ids.shape[1]
        forward_states, _ = self.forward_encoder(self.embedding(input_ids))
        backward_states, _ = self.backward_encoder(
            self.embedding(input_ids.gather(1, reversed_positions))
        )
        final_states = torch.cat(
            [forward_states[rows, lengths - 1], backward_states[rows, lengths - 1]], -1
        )
        backward_states = backward_states.gather(
            1, reversed_positions[..., None].expand_as(backward_states)
        )
        states = torch.cat([forward_states, backward_states], -1)
        hidden_state, cell = self.state_projection(final_states)[None].chunk(2, -1)
        keys = self.key_projection(states)
        return EncoderOutput(states, keys, final_states, (hidden_state.tanh(), cell.contiguous()))

    def compute_attention(
        self,
        keys: Tensor,  # (batch, source, attention)
        decoder_states: Tensor,  # (batch, steps, hidden)
        bias: Tensor,  # (batch, 1 or steps, source): the log weights of Eq. 8 and 9
        coverage: Tensor | None = None,  # (batch, steps, source): Eq. 3
    ) -> Tensor:
        """Return the attention (batch, steps, source) of Eq. 1 and 2."""
        features = keys[:, None] + self.query_projection(decoder_states)[:, :, None]
        if coverage is not None:
            features = features.addcmul_(coverage[..., None], self.coverage_weights)
        return torch.softmax(features.tanh_() @ self.energy_weights + bias, -1)

    def predict_output(
        self, decoder_states: Tensor, context: Tensor, embeddings: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Return the logits (batch, steps, output_size) of Eq. 5 and p_gen (batch, steps, 1)."""
        features = torch.cat([decoder_states, context], -1)
        logits = self.output_projection(features)
        return logits, self.generation_gate(torch.cat([features, embeddings], -1)).sigmoid()
