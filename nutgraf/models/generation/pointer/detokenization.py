"""Detokenization that restores the case and spacing of the source text."""

import re
from collections import defaultdict
from collections.abc import Sequence

from nutgraf.models.english.faithfulness import ARTICLES
from nutgraf.models.generation.pointer.vocabulary import Token

_NO_SPACE_BEFORE_PATTERN = re.compile(r"[.,;:!?%)\]/-]|n't|'(?:s|re|ve|ll|d|m)?")
_NO_SPACE_AFTER_PATTERN = re.compile(r"[(\[$£€/-]")


class Detokenizer:
    def __init__(self, sentences: Sequence[Sequence[Token]]) -> None:
        self._tokens = [token for sentence in sentences for token in sentence]
        self._is_initial = [index == 0 for sentence in sentences for index in range(len(sentence))]
        self._positions: dict[str, list[int]] = defaultdict(list)
        for position, token in enumerate(self._tokens):
            self._positions[token.word].append(position)

    def detokenize_words(self, words: Sequence[str]) -> str:
        """Join `words` into a sentence, formatting each copied span as in the source."""
        text, index = "", 0
        while index < len(words):
            word = words[index]
            # Prefer the longest match, then one with the same sentence-initial status, then the
            # earliest.
            length, _, negated_start = max(
                (
                    (
                        self._count_matching_words(words[index:], position),
                        self._is_initial[position] == (index == 0),
                        -position,
                    )
                    for position in self._positions.get(word, ())
                ),
                default=(0, False, 0),
            )
            start = -negated_start
            span = self._tokens[start : start + length] or [Token(word, word, True)]
            if index and length and self._is_initial[start] and self._is_lowercase_word(word):
                span[0] = span[0]._replace(source_text=word)
            span[0] = span[0]._replace(has_leading_space=_needs_space(words[:index], word))
            text += "".join(" " * token.has_leading_space + token.source_text for token in span)
            index += len(span)
        text = re.sub(r"""("|”|'')\.$""", r".\1", text.strip())
        text = re.sub(r"""([.!?](?:"|”|'')?)\.$""", r"\1", text)
        return re.sub(r"^\W*[a-z](?!\w*[A-Z])", lambda match: match[0].upper(), text)

    def _count_matching_words(self, words: Sequence[str], start: int) -> int:
        for length, word in enumerate(words):
            position = start + length
            if position == len(self._tokens) or self._tokens[position].word != word:
                return length
        return len(words)

    def _is_lowercase_word(self, word: str) -> bool:
        return word in ARTICLES or any(
            self._tokens[position].source_text.islower() for position in self._positions[word]
        )


def _needs_space(preceding_words: Sequence[str], word: str) -> bool:
    if (
        not preceding_words
        or _NO_SPACE_BEFORE_PATTERN.fullmatch(word)
        or _NO_SPACE_AFTER_PATTERN.fullmatch(preceding_words[-1])
    ):
        return False
    is_inside_quotation = preceding_words.count('"') % 2 == 1
    return not (is_inside_quotation and '"' in (word, preceding_words[-1]))
