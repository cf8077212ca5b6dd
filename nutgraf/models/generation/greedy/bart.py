"""BART's decoder over a static KV cache in which each slot has its own position.

The forward pass of transformers has one position for the whole batch, so it can neither refill a
slot nor accept drafts of different lengths. This module calls the same layers directly.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple, Protocol, runtime_checkable

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from nutgraf.models.generation.boundaries import classify_token_text
from nutgraf.models.generation.greedy.inputs import SentenceInput, SlotSizes
from nutgraf.models.generation.greedy.transfers import upload_array, upload_padded_rows
from nutgraf.models.generation.tokenization import SentenceTokenizer


class BartNetwork:
    def __init__(self, model: Any, tokenizer: SentenceTokenizer) -> None:
        """Call this before quantizing `model`: an int8 output layer cannot be indexed by token."""
        self.tokenizer = tokenizer
        self.encoder, self.decoder = model.get_encoder(), model.get_decoder()
        self.output_weights: Tensor = model.lm_head.weight.detach()  # (vocabulary, hidden)
        self.output_bias: Tensor = model.final_logits_bias[0]
        self.start_token: int = model.generation_config.decoder_start_token_id
        self.head_count: int = model.config.decoder_attention_heads
        self.max_position: int = model.config.max_position_embeddings - 1
        self.device = self.output_weights.device

    @cached_property
    def token_endings(self) -> Tensor:
        """The `TokenEnding` of each token."""
        texts = (self.tokenizer.decode_tokens([token]) for token in range(len(self.output_bias)))
        return upload_array([*map(classify_token_text, texts)], self.device)

    def estimate_slot_bytes(self, sizes: SlotSizes, cache_length: int) -> int:
        cached_vectors = 2 * len(self.decoder.layers) * (cache_length + sizes.attended_length)
        # The factor 8 covers the encoder's activations.
        vector_count = cached_vectors + 8 * sizes.source_length + 2 * sizes.candidate_count
        trigram_bytes = 8 * sizes.trigram_count * sizes.candidate_count
        return vector_count * self.output_weights[0].nbytes + trigram_bytes


@runtime_checkable
class SlotGenerator(Protocol):
    slot_network: BartNetwork | None  # None if the generator has another architecture


class Block(NamedTuple):
    """Consecutive slots whose attention is computed in one call, with its sequence lengths."""

    slots: slice
    step_length: int
    cache_length: int
    attended_length: int


class BartSlots:
    """The network's state for `slot_count` topics. Every tensor is updated in place."""

    def __init__(
        self,
        network: BartNetwork,
        slot_count: int,
        sizes: SlotSizes,
        cache_length: int,
        *,
        skip_padding: bool,
    ) -> None:
        self._network, self._sizes, self._skip_padding = network, sizes, skip_padding
        weights, hidden_size = network.output_weights, network.output_weights.shape[1]
        # Padding that is read must be finite, because a masked NaN propagates to the output.
        allocate = weights.new_empty if skip_padding else weights.new_zeros
        self._self_cache, self._cross_cache = (
            allocate(
                len(network.decoder.layers),
                2,  # keys and values
                slot_count,
                network.head_count,
                length,
                hidden_size // network.head_count,
            )
            for length in (cache_length, sizes.attended_length)
        )
        self._encoder_states = allocate(slot_count, sizes.source_length, hidden_size)
        self._attention_bias = allocate(slot_count, 1, 1, sizes.attended_length)
        self._output_weights = allocate(slot_count, sizes.candidate_count, hidden_size)
        self._output_bias = allocate(slot_count, 1, sizes.candidate_count)

    def encode_sources(self, slots: Sequence[int], sources: Sequence[list[int]]) -> None:
        device, encoder = self._network.device, self._network.encoder
        if self._skip_padding:  # one topic saturates a CPU, so batching only adds padding
            for slot, tokens in zip(slots, sources, strict=True):
                self._encoder_states[slot, : len(tokens)] = encoder(torch.tensor([tokens]))[0][0]
            return
        length = max(map(len, sources))
        input_ids = upload_padded_rows(sources, [length], -1, device)
        # With a 2D mask, transformers would synchronize the device to check for padding.
        mask = (input_ids >= 0)[:, None, None].expand(-1, 1, length, -1)
        states = encoder(input_ids.clamp_min(0), attention_mask=mask)[0]
        self._encoder_states[upload_array(slots, device), :length] = states

    def load_sentences(
        self, slots: Tensor, sentences: Sequence[SentenceInput], candidates: Tensor
    ) -> None:
        """Cache the keys and values of the attended tokens, and the `candidates`' output rows."""
        network = self._network
        indices = [
            (row, column, position)
            for row, sentence in enumerate(sentences)
            for column, position in enumerate(sentence.source_positions)
        ]
        rows, columns, positions = upload_array(indices, network.device).unbind(1)
        row_slots = slots[rows]
        states = self._encoder_states[row_slots, positions]
        for layer, cache in zip(network.decoder.layers, self._cross_cache, strict=True):
            self._write_cache(cache, layer.encoder_attn, states, row_slots, columns)
        weights = [sentence.attention_weights for sentence in sentences]
        bias = upload_padded_rows(weights, [self._sizes.attended_length], 0.0, network.device).log()
        self._attention_bias[slots] = bias[:, None, None].to(states.dtype)
        self._output_weights[slots] = network.output_weights[candidates]
        self._output_bias[slots] = network.output_bias[candidates][:, None].to(states.dtype)

    def compute_logits(self, tokens: Tensor, positions: Tensor, blocks: Sequence[Block]) -> Tensor:
        """Feed `tokens` at `positions`, both (slots, step_length); return per-token logits.

        The logits outside `blocks` are 0.
        """
        network, decoder, device = self._network, self._network.decoder, tokens.device
        slots = torch.arange(len(tokens), device=device)[:, None].expand_as(tokens)
        # The linear layers process the tokens of all blocks as the rows of one matrix.
        row_tokens, row_slots, row_positions = (
            torch.cat([tensor[block.slots, : block.step_length].flatten() for block in blocks])
            for tensor in (tokens, slots, positions)
        )
        row_counts = [
            (block.slots.stop - block.slots.start) * block.step_length for block in blocks
        ]
        position_ids = (
            row_positions.clamp_max(network.max_position) + decoder.embed_positions.offset
        )
        hidden_states = decoder.layernorm_embedding(
            decoder.embed_tokens(row_tokens) + decoder.embed_positions.weight[position_ids]
        )
        causal_biases, cross_biases = [], []
        for block in blocks:
            key_positions = torch.arange(block.cache_length, device=device)
            is_future = key_positions > positions[block.slots, None, : block.step_length, None]
            causal_biases.append(torch.where(is_future, -torch.inf, 0.0).to(hidden_states.dtype))
            cross_biases.append(self._attention_bias[block.slots, ..., : block.attended_length])

        def compute_attention(
            module: Any, inputs: Tensor, cache: Tensor, biases: list[Tensor]
        ) -> Tensor:
            contexts, block_queries = [], module.q_proj(inputs).split(row_counts)
            for block, rows, bias in zip(blocks, block_queries, biases, strict=True):
                queries = rows.view(len(bias), block.step_length, network.head_count, -1).transpose(
                    1, 2
                )
                keys, values = cache[:, block.slots, :, : bias.shape[-1]].unbind()
                context = scaled_dot_product_attention(queries, keys, values, bias)
                contexts.append(context.transpose(1, 2).reshape_as(rows))
            output: Tensor = module.out_proj(torch.cat(contexts))
            return output

        for layer, self_cache, cross_cache in zip(
            decoder.layers, self._self_cache, self._cross_cache, strict=True
        ):
            self._write_cache(self_cache, layer.self_attn, hidden_states, row_slots, row_positions)
            update = compute_attention(layer.self_attn, hidden_states, self_cache, causal_biases)
            hidden_states = layer.self_attn_layer_norm(hidden_states + update)
            update = compute_attention(layer.encoder_attn, hidden_states, cross_cache, cross_biases)
            hidden_states = layer.encoder_attn_layer_norm(hidden_states + update)
            update = layer.fc2(layer.activation_fn(layer.fc1(hidden_states)))
            hidden_states = layer.final_layer_norm(hidden_states + update)
        logits = torch.zeros(*tokens.shape, self._sizes.candidate_count, device=device)
        for block, rows in zip(blocks, hidden_states.split(row_counts), strict=True):
            logits[block.slots, : block.step_length] = torch.baddbmm(
                self._output_bias[block.slots],
                rows.unflatten(0, (-1, block.step_length)),
                self._output_weights[block.slots].mT,
            )
        return logits

    def _write_cache(
        self, cache: Tensor, attention: Any, states: Tensor, slots: Tensor, positions: Tensor
    ) -> None:
        for tensor, projection in zip(cache, (attention.k_proj, attention.v_proj), strict=True):
            heads = projection(states).view(len(states), self._network.head_count, -1)
            tensor[slots, :, positions] = heads
