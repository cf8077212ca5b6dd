"""Opinosis (Ganesan, Zhai and Han, 2010): redundant paths through a graph of adjacent words."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from heapq import nlargest
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

from nutgraf.evaluation.baselines.sentences import BaselineTopic, join_sentences
from nutgraf.models.text.parser import load_parser
from nutgraf.models.text.tokens import extract_content_stems

_TOKEN_PATTERN = re.compile(r"(?:[A-Za-z]\.){2,}|[$£€]?\w+(?:[-'’.,]\w+)*%?|[.,;!?]")
_END_TOKENS = frozenset(".,;!?")
_MAX_MEAN_START_POSITION = 15
_MIN_REDUNDANCIES = (2, 1)  # tried in order until the summary reaches `max_words`
_MIN_CONTENT_STEMS = 4
_MAX_GAP = 3
_MAX_OVERLAP = 0.5
_MAX_PATH_TOKENS = 30
_BEAM_WIDTH = 300


class WordPath(NamedTuple):
    tokens: tuple[str, ...]  # lower case
    positions: dict[int, int]  # the last token's position in each sentence that contains the path
    weighted_redundancy: float  # sum over prefixes of log2(length) * matching sentence count

    def compute_score(self) -> float:
        return self.weighted_redundancy / len(self.tokens)


def summarize_with_opinosis(topic: BaselineTopic, max_words: int) -> str:
    sentences = [*map(_TOKEN_PATTERN.findall, topic.get_sentences())]
    return join_sentences(_iterate_distinct_clauses(sentences), max_words)


def find_paths(sentences: Sequence[Sequence[str]], min_redundancy: int) -> list[WordPath]:
    """Return the complete paths that occur in at least `min_redundancy` `sentences`, best first."""
    edges = {edge for sentence in sentences for edge in pairwise(sentence)}
    first_positions: dict[str, dict[int, int]] = defaultdict(dict)
    for sentence_index, sentence in enumerate(sentences):
        for position, token in enumerate(sentence):
            first_positions[token].setdefault(sentence_index, position)
    beam = [
        WordPath((token,), positions, 0)
        for token, positions in first_positions.items()
        if token not in _END_TOKENS and fmean(positions.values()) <= _MAX_MEAN_START_POSITION
    ]
    complete_paths: list[WordPath] = []
    for _ in range(_MAX_PATH_TOKENS - 1):
        paths = [
            extended
            for path in beam
            for extended in _extend_path(path, sentences, edges)
            if len(extended.positions) >= min_redundancy
        ]
        complete_paths += [path for path in paths if _can_end_clause(path, edges)]
        beam = nlargest(_BEAM_WIDTH, paths, WordPath.compute_score)
    return sorted(complete_paths, key=WordPath.compute_score, reverse=True)


def _can_end_clause(path: WordPath, edges: set[tuple[str, str]]) -> bool:
    return any((path.tokens[-1], token) in edges for token in _END_TOKENS)


def _extend_path(
    path: WordPath, sentences: Sequence[Sequence[str]], edges: set[tuple[str, str]]
) -> Iterator[WordPath]:
    successors: dict[str, dict[int, int]] = defaultdict(dict)
    for sentence_index, last_position in path.positions.items():
        window = sentences[sentence_index][last_position + 1 : last_position + 1 + _MAX_GAP]
        for position, token in enumerate(window, last_position + 1):
            if (path.tokens[-1], token) in edges:
                successors[token].setdefault(sentence_index, position)
    for token, positions in successors.items():
        increment = math.log2(len(path.tokens) + 1) * len(positions)
        yield WordPath((*path.tokens, token), positions, path.weighted_redundancy + increment)


def _iterate_distinct_clauses(sentences: Sequence[Sequence[str]]) -> Iterator[str]:
    selected_stems: list[set[str]] = []
    lowercase_sentences = [[token.lower() for token in sentence] for sentence in sentences]
    for path in (
        path for count in _MIN_REDUNDANCIES for path in find_paths(lowercase_sentences, count)
    ):
        stems = set(extract_content_stems(" ".join(path.tokens)))
        if len(stems) < _MIN_CONTENT_STEMS or any(
            len(stems & other) > _MAX_OVERLAP * len(stems) for other in selected_stems
        ):
            continue
        cased_tokens = {token.lower(): token for token in sentences[min(path.positions)]}
        text = " ".join(cased_tokens[token] for token in path.tokens)
        text = re.sub(r" ([.,;!?])", r"\1", text).rstrip(".,;!?") + "."
        if _has_noun_before_verb(text):
            selected_stems.append(stems)
            yield text[0].upper() + text[1:]


def _has_noun_before_verb(text: str) -> bool:
    tags = " ".join(token.tag_ for token in load_parser()(text, disable=["parser", "ner"]))
    return bool(re.search("NN.*VB", tags))
