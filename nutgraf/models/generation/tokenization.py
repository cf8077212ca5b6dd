"""Conversion between text and the tokens of a Hugging Face model."""

import re
from collections.abc import Sequence
from copy import deepcopy
from functools import lru_cache
from typing import NamedTuple

from tokenizers import Tokenizer

from nutgraf.models.generation.generator import SPECIAL_TOKEN_INDEX

_MAX_CACHED_TEXTS = 1 << 16


class SourceTokens(NamedTuple):
    tokens: list[int]
    sentence_indices: list[int]  # of each token; `SPECIAL_TOKEN_INDEX` outside the sentences


class SentenceTokenizer:
    def __init__(self, tokenizer: Tokenizer, *, prefix: str, forced_token: int | None) -> None:
        """`prefix` precedes the encoder's input, and `forced_token` begins every output."""
        self.forced_token, self._prefix = forced_token, prefix
        self._tokenizer = deepcopy(tokenizer)  # transformers resets the original on each call
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._tokenizer.encode_special_tokens = True  # a literal "</s>" is ordinary text
        self._tokenize_text = lru_cache(_MAX_CACHED_TEXTS)(self._tokenize_uncached_text)

    def count_tokens(self, sentence: str) -> int:
        return max(len(self._tokenize_text(text)) for text in (sentence, f" {sentence}"))

    def tokenize_source(self, sentences: Sequence[str]) -> SourceTokens:
        """Return the encoder's input for the concatenated `sentences`."""
        sentence_by_offset = [SPECIAL_TOKEN_INDEX] * len(self._prefix)
        for index, sentence in enumerate(sentences):
            sentence_by_offset += [index] * (len(sentence) + (index > 0))
        encoding = self._tokenizer.encode(self._prefix + " ".join(sentences))
        sentence_indices = [
            sentence_by_offset[end - 1] if end else SPECIAL_TOKEN_INDEX
            for _, end in encoding.offsets
        ]
        return SourceTokens(encoding.ids, sentence_indices)

    def decode_tokens(self, tokens: Sequence[int]) -> str:
        return " ".join(self._tokenizer.decode(tokens, skip_special_tokens=True).split())

    def get_tokenizations(self, sentence: str) -> list[list[int]]:
        """Return the tokens of `sentence` at the start of a summary, and after another sentence."""
        forced_tokens = [] if self.forced_token is None else [self.forced_token]
        return [
            [*forced_tokens, *self._tokenize_text(sentence)],
            [*self._tokenize_text(f" {sentence}")],
        ]

    def get_allowed_tokens(self, text: str, *, is_sentence_start: bool) -> set[int]:
        """Return the tokens that generate the words of `text` at or after a sentence start."""
        words = {*text.split(), *re.findall(r"\w+", text)}
        capitalized_words = {word[0].upper() + word[1:] for word in words if word[0] not in ".,;:"}
        if is_sentence_start:
            return {
                token for word in capitalized_words for token in self._tokenize_text(f" {word}")[:1]
            }
        variants = [
            text,
            f" {text[:40].lower()}",
            *(f" {word}" for word in words | capitalized_words),
        ]
        # The first word of a summary follows the forced token and has no leading space.
        return set().union(*map(self._tokenize_text, [*variants, *capitalized_words]))

    def _tokenize_uncached_text(self, text: str) -> tuple[int, ...]:
        return tuple(self._tokenizer.encode(text, add_special_tokens=False).ids)
