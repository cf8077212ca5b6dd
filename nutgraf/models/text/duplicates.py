"""Detect near-duplicate articles in a topic, such as syndicated copies of a wire story."""

import re
from collections.abc import Sequence

from nutgraf.models.english.patterns import CREDIT_PATTERN, PROSE_WORD_PATTERN
from nutgraf.models.text.tokens import tokenize_words

_MIN_DUPLICATE_FRACTION = 0.8
_CREDIT_WINDOW_SENTENCES = 3
_LEAD_PREFIX_PATTERN = re.compile(r".{2,100}(?:—|–|--| - | \| )\s*")


class DuplicateDetector:
    """Tracks previously seen sentences. Articles must be passed in chronological order."""

    def __init__(self) -> None:
        self._seen_keys: set[str] = set()

    def flag_duplicate_sentences(self, sentences: Sequence[str]) -> list[bool]:
        """Flag the repeated sentences and credits if `sentences` form a near-duplicate article.

        Other sentences are not flagged, because an updated story is a near-duplicate with new text.
        """
        token_lists = [
            tokenize_words(_strip_lead_prefix(sentence) if i == 0 else sentence)
            for i, sentence in enumerate(sentences)
        ]
        keys = [" ".join(tokens) for tokens in token_lists]
        seen_flags = [key in self._seen_keys for key in keys]
        self._seen_keys.update(keys)
        credit_flags = [
            not seen_flags[i]
            and min(i, len(keys) - 1 - i) < _CREDIT_WINDOW_SENTENCES
            and _is_credit(sentence)
            for i, sentence in enumerate(sentences)
        ]
        word_counts = [
            0 if is_credit else len(tokens)
            for tokens, is_credit in zip(token_lists, credit_flags, strict=True)
        ]
        repeated_word_count = sum(
            word_count
            for word_count, is_repeated in zip(word_counts, seen_flags, strict=True)
            if is_repeated
        )
        is_duplicate = (
            repeated_word_count > 0
            and repeated_word_count >= _MIN_DUPLICATE_FRACTION * sum(word_counts)
        )
        return [is_duplicate and any(flags) for flags in zip(seen_flags, credit_flags, strict=True)]


def _strip_lead_prefix(sentence: str) -> str:
    """Remove a byline or outlet name from the start of `sentence`."""
    first_prose_word = PROSE_WORD_PATTERN.search(sentence)
    match = (
        _LEAD_PREFIX_PATTERN.match(sentence, 0, first_prose_word.start() - 1)
        if first_prose_word
        else None
    )
    return sentence[match.end() :] if match else sentence


def _is_credit(sentence: str) -> bool:
    has_only_names = not PROSE_WORD_PATTERN.search(sentence) and not any(map(str.isdigit, sentence))
    return len(sentence) < 200 and (has_only_names or CREDIT_PATTERN.match(sentence) is not None)
