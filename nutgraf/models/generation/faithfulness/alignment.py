"""Word alignment between a draft and its source sentences."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

from nutgraf.models.english.faithfulness import INSERTABLE_WORDS

if TYPE_CHECKING:
    from spacy.tokens import Doc, Token

_INSERTION_COST = 0.9


def is_word(token: Token) -> bool:
    return token.is_currency or token.text in "%&" or any(map(str.isalnum, token.text))


class Alignment:
    """The minimum-cost alignment of `draft` to `sources`, with a penalty per discontinuity."""

    def __init__(self, draft: Doc, sources: Sequence[Doc]) -> None:
        self.draft, self.sources = draft, sources
        self.draft_words = [token for token in draft if is_word(token)]
        self._source_words = [token for source in sources for token in source if is_word(token)]
        self._origins = {
            word.i: self._source_words[position]
            for word, position in zip(self.draft_words, self._find_min_cost_path(), strict=True)
            if position is not None
        }
        self._retained_keys = {(id(token.doc), token.i) for token in self._origins.values()}

    def get_origin(self, word: Token) -> Token | None:
        """Return the source token that the draft's `word` is aligned to, if any."""
        return self._origins.get(word.i)

    def is_retained(self, token: Token) -> bool:
        return (id(token.doc), token.i) in self._retained_keys

    def get_retained_tokens(self, source: Doc) -> list[Token]:
        return [token for token in source if self.is_retained(token)]

    def get_cited_indices(self) -> list[int]:
        """Return the indices of the sources with aligned words, by descending word count."""
        word_counts = [len(self.get_retained_tokens(source)) for source in self.sources]
        return sorted(
            (i for i, count in enumerate(word_counts) if count), key=lambda i: -word_counts[i]
        )

    def _find_min_cost_path(self) -> tuple[int | None, ...]:
        positions_by_word = defaultdict(list)
        for position, token in enumerate(self._source_words):
            positions_by_word[_normalize_word(token)].append(position)
        # Viterbi state: the source position of the last aligned word -> (cost, path).
        paths: dict[int | None, tuple[float, tuple[int | None, ...]]] = {None: (0, ())}
        for word in self.draft_words:
            positions, previous_paths = positions_by_word[_normalize_word(word)], paths
            can_insert = not positions or word.lower_ in INSERTABLE_WORDS
            paths = {
                last_position: (cost + _INSERTION_COST, (*path, None))
                for last_position, (cost, path) in previous_paths.items()
                if can_insert
            }
            for position in positions:
                min_cost, best_path = min(
                    (
                        (cost + self._compute_transition_cost(last_position, position), path)
                        for last_position, (cost, path) in previous_paths.items()
                    ),
                    key=lambda candidate: candidate[0],
                )
                if position not in paths or min_cost < paths[position][0]:
                    paths[position] = min_cost, (*best_path, position)
        return min(paths.values(), key=lambda candidate: candidate[0])[1]

    def _compute_transition_cost(self, last_position: int | None, position: int) -> float:
        if last_position is None:
            return 0
        previous_word = self._source_words[last_position]
        if previous_word.doc is not self._source_words[position].doc:
            return 3
        if position == last_position + 1:
            return 0
        # Penalize a gap after a function word, which attaches to the words that follow it.
        is_function_word = previous_word.pos_ in ("ADP", "DET", "CCONJ", "PART", "SCONJ")
        direction_cost = 1 if position > last_position else 2
        return direction_cost + 0.5 * is_function_word + 0.001 * abs(position - last_position)


def _normalize_word(token: Token) -> str:
    return token.lower_.replace("’", "'")
