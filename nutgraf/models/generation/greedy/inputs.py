"""The host's tokenized inputs, and the tensor sizes that they require."""

from collections.abc import Iterable, Mapping, Sequence
from heapq import nlargest
from itertools import chain
from typing import NamedTuple

from nutgraf.models.generation.beams import SearchSettings
from nutgraf.models.generation.generator import SPECIAL_TOKEN_INDEX
from nutgraf.models.generation.masking import Trigram, list_trigrams
from nutgraf.models.generation.tokenization import SentenceTokenizer

_SIZE_MULTIPLE = 16  # CUDA's attention kernels copy a mask whose rows are not aligned


class SentenceInput(NamedTuple):
    """The decoder inputs that are constant while one sentence is generated."""

    source_positions: list[int]  # the attended tokens of the encoder's input
    attention_weights: list[float]  # one for each of `source_positions`
    initial_tokens: set[int]  # allowed as the sentence's first token
    noninitial_tokens: set[int]
    trigrams: list[Trigram]  # of the attended sentences, in draft lookup order


class SlotSizes(NamedTuple):
    """Upper bounds for one topic, and for any of its `SentenceInput`s."""

    source_length: int
    attended_length: int
    candidate_count: int  # initial and noninitial tokens
    trigram_count: int


class TokenizedTopic:
    def __init__(
        self, sentences: Sequence[str], tokenizer: SentenceTokenizer, search: SearchSettings
    ) -> None:
        self.source_tokens, sentence_indices = tokenizer.tokenize_source(sentences)
        self._max_attended_count = search.max_attended_sentences or len(sentences)
        # These lists have one more entry than `sentences`, at `SPECIAL_TOKEN_INDEX`: the special
        # tokens and the insertable words, which belong to every `SentenceInput`.
        texts = [*sentences, search.insertable_words or ""]
        self._positions: list[list[int]] = [[] for _ in texts]
        for position, index in enumerate(sentence_indices):
            self._positions[index].append(position)
        self._initial_tokens, self._noninitial_tokens = (
            [tokenizer.get_allowed_tokens(text, is_sentence_start=is_start) for text in texts]
            for is_start in (True, False)
        )
        self._tokenizations = [*map(tokenizer.get_tokenizations, sentences), []]

    def build_sentence_input(
        self, attention_weights: Mapping[int, float], *, is_first_sentence: bool
    ) -> SentenceInput:
        weights = {**attention_weights, SPECIAL_TOKEN_INDEX: max(attention_weights.values())}
        return SentenceInput(
            [position for index in weights for position in self._positions[index]],
            [weight for index, weight in weights.items() for _ in self._positions[index]],
            set().union(*(self._initial_tokens[index] for index in weights)),
            set().union(*(self._noninitial_tokens[index] for index in weights)),
            [
                trigram
                for index in weights
                for tokens in self._tokenizations[index][:: 1 if is_first_sentence else -1]
                for trigram in list_trigrams(tokens)
            ],
        )

    def compute_sizes(self) -> SlotSizes:
        def compute_max_total(sizes: Iterable[int]) -> int:
            *sentence_sizes, common_size = sizes
            return common_size + sum(nlargest(self._max_attended_count, sentence_sizes))

        return SlotSizes(
            len(self.source_tokens),
            compute_max_total(map(len, self._positions)),
            compute_max_total(map(len, self._initial_tokens))
            + compute_max_total(map(len, self._noninitial_tokens)),
            compute_max_total(len([*chain(*pair)]) for pair in self._tokenizations),
        )


def compute_slot_sizes(topics: Iterable[TokenizedTopic]) -> SlotSizes:
    """Return the sizes of a slot that can hold any of `topics`."""
    columns = zip(*(topic.compute_sizes() for topic in topics), strict=True)
    return SlotSizes(*(align_size(max(column)) for column in columns))


def align_size(size: int) -> int:
    return size + -size % _SIZE_MULTIPLE
