"""Training examples from articles and their summaries."""

import re
import sys
from collections.abc import Sequence
from itertools import chain, pairwise
from typing import NamedTuple

from nutgraf.models.generation.pointer.vocabulary import tokenize_sentence
from nutgraf.models.text.sentences import split_sentences

_MAX_SENTENCES = 25


class Example(NamedTuple):
    """The `repr` is hashed into progress files, so renaming the class or a field breaks resume."""

    source: list[str]
    target: list[str]


def extract_sentences(text: str, max_sentences: int = _MAX_SENTENCES) -> list[str]:
    """Return the first `max_sentences` of `text`, which is raw or lowercased and tokenized."""
    if text.islower():
        sentences = re.split(r'\n|(?<= \.) (?!")|(?<= \. ") ', text, maxsplit=max_sentences)
    else:
        sentences = [text[slice(*sentence.span)] for sentence in split_sentences(text)]
    return [sentence for sentence in sentences[:max_sentences] if sentence.strip()]


def make_example(
    article: str,
    summary: str,
    *,
    max_source_tokens: int,
    max_target_tokens: int,
    min_support: float,
) -> Example | None:
    """Return the source and target tokens, or None if either is empty after filtering.

    If `min_support` > 0, a summary sentence is kept only if one article sentence contains that
    fraction of its words, and those article sentences take priority over the lead. This allows
    short inputs and excludes targets that the input does not support.
    """
    sources, targets = _tokenize_text(article), _tokenize_text(summary)
    selected_indices: set[int] = set()
    if min_support and sources:
        source_ngrams = [{*source, *pairwise(source)} for source in sources]
        supported_targets = []
        for target in targets:
            target_ngrams = {*target, *pairwise(target)}
            best_index = max(
                range(len(sources)), key=lambda index: len(target_ngrams & source_ngrams[index])
            )
            token_count = sum(len(sources[index]) for index in {*selected_indices, best_index})
            supported_count = sum(word in source_ngrams[best_index] for word in target)
            if token_count <= max_source_tokens and supported_count >= min_support * len(target):
                selected_indices.add(best_index)
                supported_targets.append(target)
        targets = supported_targets
    remaining_tokens = max_source_tokens - sum(len(sources[index]) for index in selected_indices)
    for index, sentence in enumerate(sources):
        can_add = remaining_tokens > 0 and (len(sentence) <= remaining_tokens or not min_support)
        if index not in selected_indices and can_add:
            selected_indices.add(index)
            remaining_tokens -= len(sentence)
    source = _join_tokens([sources[index] for index in sorted(selected_indices)], max_source_tokens)
    return Example(source, _join_tokens(targets, max_target_tokens)) if source and targets else None


def _tokenize_text(text: str) -> list[list[str]]:
    return [
        [sys.intern(token.word) for token in tokenize_sentence(sentence)]
        for sentence in extract_sentences(text)
    ]


def _join_tokens(sentences: Sequence[list[str]], max_tokens: int) -> list[str]:
    return list(chain.from_iterable(sentences))[:max_tokens]
