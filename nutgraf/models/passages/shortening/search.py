"""Find the minimum-cost deletions that fit a clause into a word limit."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from nutgraf.models.english.headline_patterns import CASUALTY_WORD, OPEN_WORDS
from nutgraf.models.english.lexicon import AUXILIARIES

# Costs of a deletion, by its effect on the headline.
PREFERRED = -3.0  # the deletion improves the headline
FREE = 0.0
MINOR = 1.0
MAJOR = 2.5
SEVERE = 6.0
FRAGMENT = 20.0

_DANGLING_WORDS = OPEN_WORDS | AUXILIARIES
_WORD_VALUE = 0.3
_CASUALTY_VALUE = 1.5
_MIN_WORDS = 8
_MISSING_WORD_COST = 1.0


class Deletion(NamedTuple):
    start: int  # word index
    end: int  # exclusive
    cost: float


class Clause(NamedTuple):
    words: list[str]  # in headline style; "" for an omitted article or auxiliary
    deletions: list[Deletion]


class Candidate(NamedTuple):
    cost: float
    text: str


def fit_clause(clause: Clause, max_words: int) -> Candidate:
    """Return the minimum-cost rendering of `clause` in at most `max_words` words.

    This is a shortest path over (word index, kept word count). Truncation after any content word is
    allowed at a prohibitive cost, so a result always exists.
    """
    words = clause.words
    deletions_by_start = defaultdict(list)
    for deletion in clause.deletions:
        deletions_by_start[deletion.start].append(deletion)
    paths: list[dict[int, tuple[float, tuple[int, ...]]]] = [{} for _ in range(len(words) + 1)]
    paths[0][0] = (0.0, ())

    def relax_path(end: int, cost: float, kept_indices: tuple[int, ...]) -> None:
        if len(kept_indices) <= max_words:
            paths[end][len(kept_indices)] = min(
                (cost, kept_indices), paths[end].get(len(kept_indices), (cost, kept_indices))
            )

    for index, word in enumerate(words):
        value = _CASUALTY_VALUE if CASUALTY_WORD.match(word) else _WORD_VALUE
        for cost, kept_indices in paths[index].values():
            if word:
                relax_path(index + 1, cost - value, (*kept_indices, index))
            else:
                relax_path(index + 1, cost, kept_indices)
            if not (kept_indices and words[kept_indices[-1]] in _DANGLING_WORDS):
                relax_path(len(words), cost + 5 * FRAGMENT, kept_indices)
            for deletion in deletions_by_start[index]:
                relax_path(deletion.end, cost + deletion.cost, kept_indices)
    cost, kept_indices = min(
        (cost + _MISSING_WORD_COST * max(0, _MIN_WORDS - len(kept_indices)), kept_indices)
        for cost, kept_indices in paths[-1].values()
    )
    return Candidate(cost, _join_words(words, kept_indices))


def _join_words(words: Sequence[str], kept_indices: Sequence[int]) -> str:
    """Join the words at `kept_indices`, without the commas that delimited a deleted phrase."""
    parts = []
    for index, next_index in zip(kept_indices, [*kept_indices[1:], len(words)], strict=False):
        deleted_words = [word for word in words[index + 1 : next_index] if word]
        is_delimited = bool(deleted_words) and deleted_words[-1].rstrip('"”').endswith(",")
        parts.append(words[index].removesuffix(",") if is_delimited else words[index])
    text = " ".join(parts).rstrip(",;:-–—_ ")
    if text.count("“") > text.count("”") or text.count('"') % 2:
        text += "”" if "“" in text else '"'  # the truncation was inside a quotation
    return re.sub(r",(?=[\"”’']$)", "", text)
