"""The `Generator` and `DecoderState` implementations for the pointer-generator."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from nutgraf.models.generation.generator import PADDING_INDEX
from nutgraf.models.generation.pointer.detokenization import Detokenizer
from nutgraf.models.generation.pointer.network import PointerNetwork
from nutgraf.models.generation.pointer.vocabulary import (
    END_ID,
    PERIOD_ID,
    START_ID,
    Token,
    tokenize_sentence,
)

_MIN_SPARSE_ATTENTION_TOKENS = 500


class PointerGenerator:
    """Runs in fp32 on every device, because the network is small."""

    max_source_tokens = 200_000
    max_steps = 10_000

    def __init__(
        self, network: PointerNetwork, device: torch.device, extra_tensors: Mapping[str, Tensor]
    ) -> None:
        self.network = network.to(device).eval()
        self.device, self.extra_tensors = device, extra_tensors

    def count_tokens(self, sentence: str) -> int:
        return len(tokenize_sentence(sentence))

    def estimate_beam_bytes(self, source_token_count: int, step_count: int) -> int:
        sizes = self.network.sizes
        source_elements = source_token_count * (sizes.attention + 8 * sizes.hidden)
        return 4 * (source_elements + 4 * sizes.output_vocabulary)

    def encode_topics(
        self, topics: Sequence[Sequence[str]], beam_count: int
    ) -> "PointerDecoderState":
        return PointerDecoderState(self, topics, beam_count)


class _TopicVocabulary(NamedTuple):
    output_words: list[str]  # indexed by output id
    source_word_ids: dict[str, int]
    detokenizer: Detokenizer


class PointerDecoderState:
    start_token, end_token = START_ID, END_ID

    def __init__(
        self, generator: PointerGenerator, topics: Sequence[Sequence[str]], beam_count: int
    ) -> None:
        self._network, vocabulary = generator.network, generator.network.vocabulary
        self._vocabularies: list[_TopicVocabulary] = []
        rows = []
        for topic in topics:
            sentences = [*map(tokenize_sentence, topic)]
            source_words = [token.word for token in chain.from_iterable(sentences)]
            word_ids = vocabulary.assign_output_ids(source_words)
            copy_only_words = [
                word for word, word_id in word_ids.items() if word_id >= vocabulary.output_size
            ]
            output_words = [*vocabulary.words[: vocabulary.output_size], *copy_only_words]
            detokenizer = Detokenizer(sentences)
            self._vocabularies.append(_TopicVocabulary(output_words, word_ids, detokenizer))
            rows.append(
                (
                    [index for index, sentence in enumerate(sentences) for _ in sentence],
                    [word_ids[word] for word in source_words],
                    [*map(vocabulary.get_input_id, source_words)],
                    [*map(vocabulary.get_input_id, output_words)],
                )
            )
        padding_values = PADDING_INDEX, 0, 0, 0
        self.sentence_indices, self._source_output_ids, input_ids, self._output_to_input_ids = (
            pad_sequence([*map(torch.tensor, column)], True, padding).to(generator.device)
            for column, padding in zip(zip(*rows, strict=True), padding_values, strict=True)
        )
        self.vocabulary_size = self._output_to_input_ids.shape[1]
        lengths = (self.sentence_indices != PADDING_INDEX).sum(1)
        encoding = self._network.encode_source(input_ids, lengths)
        self._encoder_states, self._keys = encoding.states, encoding.keys
        self._hidden, self._cell = (
            state[0, :, None].repeat(1, beam_count, 1) for state in encoding.initial_decoder_state
        )
        self._coverage = self._keys.new_zeros(len(topics), beam_count, input_ids.shape[1])

    def decode_step(self, tokens: Tensor, attention_bias: Tensor) -> Tensor:
        network, shape = self._network, self._hidden.shape
        embeddings = network.embedding(self._output_to_input_ids.gather(1, tokens))
        state = self._hidden.flatten(0, 1)[None], self._cell.flatten(0, 1)[None]
        _, state = network.decoder(embeddings.flatten(0, 1)[:, None], state)
        self._hidden, self._cell = state[0].view(shape), state[1].view(shape)
        attention, context = self._compute_attention_and_context(attention_bias)
        self._coverage += attention
        logits, p_gen = network.predict_output(self._hidden, context, embeddings)
        probabilities = logits.new_zeros(*tokens.shape, self.vocabulary_size)
        probabilities[..., : logits.shape[-1]] = p_gen * logits.softmax(-1)
        copy_ids = self._source_output_ids[:, None].expand_as(attention)
        probabilities.scatter_add_(2, copy_ids, (1 - p_gen) * attention)  # Eq. 7
        probabilities[..., :END_ID] = 0  # never generate PAD_ID, UNKNOWN_ID or START_ID
        return probabilities.log_()

    def _compute_attention_and_context(self, bias: Tensor) -> tuple[Tensor, Tensor]:
        compute_attention = self._network.compute_attention
        if bias.is_cuda or bias.shape[-1] < _MIN_SPARSE_ATTENTION_TOKENS:
            attention = compute_attention(self._keys, self._hidden, bias, self._coverage)
            return attention, attention @ self._encoder_states
        # Most of a long source is masked, so compute only the unmasked positions. This is limited
        # to the CPU because `nonzero` forces a synchronization on CUDA.
        attention, contexts = torch.zeros_like(bias), []
        for topic_index, max_bias in enumerate(bias.amax(1)):
            row = slice(topic_index, topic_index + 1)
            positions = (max_bias > -torch.inf).nonzero()[:, 0]
            sparse_attention = compute_attention(
                self._keys[row].index_select(1, positions),
                self._hidden[row],
                bias[row].index_select(2, positions),
                self._coverage[row].index_select(2, positions),
            )
            attention[row].index_copy_(2, positions, sparse_attention)
            contexts.append(sparse_attention @ self._encoder_states[row].index_select(1, positions))
        return attention, torch.cat(contexts)

    def reorder_beams(
        self, topic_indices: Sequence[int], parent_indices: Sequence[Sequence[int]]
    ) -> None:
        rows = torch.tensor(topic_indices, device=self._keys.device)
        beam_index = rows[:, None], torch.tensor(parent_indices, device=rows.device)
        self._hidden, self._cell = self._hidden[beam_index], self._cell[beam_index]
        self._coverage = self._coverage[beam_index]
        if len(topic_indices) < len(self._keys):
            self._encoder_states, self._keys = self._encoder_states[rows], self._keys[rows]
            self.sentence_indices = self.sentence_indices[rows]
            self._source_output_ids = self._source_output_ids[rows]
            self._output_to_input_ids = self._output_to_input_ids[rows]
            self._vocabularies = [self._vocabularies[index] for index in topic_indices]

    def can_end_sentence(self, token: int) -> bool:
        return token == PERIOD_ID

    def decode_tokens(self, topic_index: int, tokens: Sequence[int]) -> str:
        words, _, detokenizer = self._vocabularies[topic_index]
        return detokenizer.detokenize_words([words[token] for token in tokens if token != END_ID])

    def get_tokenizations(self, topic_index: int, sentence: str) -> list[list[int]]:
        return [self._get_output_ids(topic_index, tokenize_sentence(sentence))]

    def get_allowed_tokens(
        self, topic_index: int, text: str, *, is_sentence_start: bool
    ) -> set[int]:
        tokens = [
            token
            for token in tokenize_sentence(text)
            if not is_sentence_start or token.word[0].isalnum() or token.word in '"$'
        ]
        return set(self._get_output_ids(topic_index, tokens))

    def _get_output_ids(self, topic_index: int, tokens: Sequence[Token]) -> list[int]:
        word_ids = self._vocabularies[topic_index].source_word_ids
        get_output_id = self._network.vocabulary.get_output_id
        return [word_ids.get(token.word) or get_output_id(token.word) for token in tokens]
