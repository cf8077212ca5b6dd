"""A Hugging Face encoder-decoder, with sentence weights applied as its cross-attention mask."""

import inspect
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer, DynamicCache, EncoderDecoderCache
from transformers.modeling_outputs import BaseModelOutput

from nutgraf.config import Precision
from nutgraf.models.generation.generator import PADDING_INDEX
from nutgraf.models.generation.greedy.bart import BartNetwork
from nutgraf.models.generation.tokenization import SentenceTokenizer
from nutgraf.models.runtime.hub import load_with_download_fallback
from nutgraf.models.runtime.precision import (
    get_float_dtype,
    quantize_linear_layers,
    resolve_precision,
)


class PretrainedGenerator:
    def __init__(self, name: str, device: torch.device, precision: Precision = "auto") -> None:
        self.device = device
        self.precision = resolve_precision(precision, device)
        self.dtype = get_float_dtype(self.precision)

        def load_model_and_tokenizer(*, local_files_only: bool) -> tuple[Any, Any]:
            # Load the model first: a tokenizer with missing files can load empty without an error.
            model = AutoModelForSeq2SeqLM.from_pretrained(
                name, dtype=self.dtype, use_safetensors=True, local_files_only=local_files_only
            )
            return model, AutoTokenizer.from_pretrained(name, local_files_only=local_files_only)

        self.model, self.tokenizer = load_with_download_fallback(
            load_model_and_tokenizer,
            f"Cannot load the generator {name!r}. Choose pointer, which needs no download, or "
            "the name or directory of a Hugging Face encoder-decoder with safetensors weights.",
        )
        self.model.to(device).eval()
        config = self.model.config
        self.max_steps = int(getattr(config, "max_position_embeddings", 1024)) - 1
        # T5 requires a task prefix. Like the special tokens, the prefix is never masked.
        task_parameters = getattr(config, "task_specific_params", None) or {}
        prefix: str = task_parameters.get("summarization", {}).get("prefix", "")
        max_length = min(self.tokenizer.model_max_length, self.max_steps + 1)
        self.max_source_tokens: int = max_length - len(self.tokenizer(prefix).input_ids)
        self.sentence_tokenizer = SentenceTokenizer(
            self.tokenizer.backend_tokenizer,
            prefix=prefix,
            forced_token=self.model.generation_config.forced_bos_token_id,
        )
        self.slot_network: BartNetwork | None = None
        if config.model_type == "bart":
            self.slot_network = BartNetwork(self.model, self.sentence_tokenizer)
        if self.precision == "int8":
            quantize_linear_layers(self.model)
        # The name of this argument differs between releases of transformers 5.
        has_cache_parameter = "cache" in inspect.signature(self.model.forward).parameters
        self.cache_argument = "cache" if has_cache_parameter else "past_key_values"

    def count_tokens(self, sentence: str) -> int:
        return self.sentence_tokenizer.count_tokens(sentence)

    def estimate_beam_bytes(self, source_token_count: int, step_count: int) -> int:
        config = self.model.config
        layer_count = getattr(config, "decoder_layers", None) or config.num_hidden_layers
        cache_elements = 2 * layer_count * config.hidden_size * (source_token_count + step_count)
        return int(1.5 * cache_elements * self.dtype.itemsize) + 16 * len(self.tokenizer)

    def encode_topics(
        self, topics: Sequence[Sequence[str]], beam_count: int
    ) -> "PretrainedDecoderState":
        return PretrainedDecoderState(self, topics, beam_count)


class PretrainedDecoderState:
    def __init__(
        self, generator: PretrainedGenerator, topics: Sequence[Sequence[str]], beam_count: int
    ) -> None:
        self.generator, self.beam_count = generator, beam_count
        generation_config = generator.model.generation_config
        self.start_token: int = generation_config.decoder_start_token_id
        self.end_token: int = generator.tokenizer.eos_token_id
        self.vocabulary_size: int = generator.model.config.vocab_size
        self._tokenizer = generator.sentence_tokenizer
        self._forced_token = self._tokenizer.forced_token
        self._has_started = False
        inputs, sentence_indices = (
            [*map(torch.tensor, column)]
            for column in zip(*map(self._tokenizer.tokenize_source, topics), strict=True)
        )
        device, encoder = generator.device, generator.model.get_encoder()
        self.sentence_indices = pad_sequence(sentence_indices, True, PADDING_INDEX).to(device)
        if device.type == "cpu":  # one topic saturates the cores, so batching only adds padding
            states = pad_sequence([encoder(tokens[None])[0][0] for tokens in inputs], True)
        else:
            input_ids = pad_sequence(inputs, True).to(device)
            states = encoder(input_ids, attention_mask=self.sentence_indices != PADDING_INDEX)[0]
        self._encoder_states = states.repeat_interleave(beam_count, 0)
        self._cache: Any = EncoderDecoderCache(DynamicCache(), DynamicCache())

    def decode_step(self, tokens: Tensor, attention_bias: Tensor) -> Tensor:
        mask = attention_bias.flatten(0, 1)[:, None, None].to(self.generator.dtype)
        logits: Tensor = self.generator.model(
            decoder_input_ids=tokens.reshape(-1, 1),
            encoder_outputs=BaseModelOutput(self._encoder_states),
            attention_mask=mask,
            use_cache=True,
            **{self.generator.cache_argument: self._cache},
        ).logits
        scores = logits.view(*tokens.shape, -1).float().log_softmax(-1)
        if self._forced_token is not None and not self._has_started:
            scores.fill_(-torch.inf)[..., self._forced_token] = 0
        self._has_started = True
        return scores

    def reorder_beams(
        self, topic_indices: Sequence[int], parent_indices: Sequence[Sequence[int]]
    ) -> None:
        row_indices = [
            topic_index * self.beam_count + parent_index
            for topic_index, topic_parents in zip(topic_indices, parent_indices, strict=True)
            for parent_index in topic_parents
        ]
        if row_indices == list(range(len(self._encoder_states))):
            return
        index = torch.tensor(row_indices, device=self.generator.device)
        self._cache.self_attention_cache.reorder_cache(index)
        # A topic's beams have identical encoder states, which change only if a topic is removed.
        if len(row_indices) < len(self._encoder_states):
            self._cache.cross_attention_cache.reorder_cache(index)
            self._encoder_states = self._encoder_states[index]
            self.sentence_indices = self.sentence_indices[list(topic_indices)]

    def can_end_sentence(self, token: int) -> bool:
        return not self._tokenizer.decode_tokens([token])[-1:].isalnum()

    def decode_tokens(self, topic_index: int, tokens: Sequence[int]) -> str:
        return self._tokenizer.decode_tokens(tokens)

    def get_tokenizations(self, topic_index: int, sentence: str) -> list[list[int]]:
        return self._tokenizer.get_tokenizations(sentence)

    def get_allowed_tokens(
        self, topic_index: int, text: str, *, is_sentence_start: bool
    ) -> set[int]:
        tokens = self._tokenizer.get_allowed_tokens(text, is_sentence_start=is_sentence_start)
        if self._forced_token is not None and not self._has_started:
            tokens.add(self._forced_token)
        return tokens
