"""Detect boilerplate by its repetition across the articles of one source.

A fragment is a line, a prefix or a suffix of an article. A repeated fragment is boilerplate if
several of its articles are unrelated to each other and to the fragment. Duplicates, updates and
reports of one story also share text, but they do not pass that test.

Each fragment is compared with a bounded sample of its articles, so the running time is linear.
"""

import math
import re
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import Enum, auto
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from nutgraf.models.english.patterns import SENTENCE_OPENERS
from nutgraf.models.grouping.term_vectors import encode_term
from nutgraf.models.text.edits import Span
from nutgraf.models.text.paragraphs import WRAP_COLUMNS
from nutgraf.models.text.sentences import split_sentences
from nutgraf.models.text.tokens import tokenize_words

_TITLE_PLACEHOLDER = "\0"
_MAX_AFFIX_CHARACTERS = 400
_MIN_AFFIX_WORDS = 3
_MIN_UNDELIMITED_WORDS = 8  # shorter text without punctuation around it can repeat by chance
_MAX_SAMPLE_SIZE = 12
_MAX_PROFILE_CHARACTERS = 5000
_MIN_UNIQUE_FRACTION = 0.5  # an article with less unique text may be a near-duplicate
_MAX_OVERLAP_BY_ARTICLE_COUNT = {3: 0.1, 4: 0.2}  # satisfying either entry is sufficient
_MIN_TEMPLATE_ARTICLES = 2  # for a fragment that contains the title
_MAX_FRAGMENT_OVERLAP = 0.2
_MIN_STORY_OVERLAP, _MIN_STORY_TERMS = 0.5, 3
_MIN_TERMS_TO_EXCLUDE_LEAD = 30

_LINE_PATTERN = re.compile(r"\S(?:[^\r\n]*\S)?")
_TERMINATOR = r"""[.!?…]["”’')\]]{0,3}"""
_TERMINATOR_PATTERN = re.compile(rf"{_TERMINATOR}\Z")
_SENTENCE_GAP_PATTERN = re.compile(rf"{_TERMINATOR}( +)(?=[^\sa-z])")
# The space after two capitalized words, as in "Read More", or before a sentence's first word.
_UNPUNCTUATED_GAP_PATTERN = re.compile(
    r"(?<!\S)(?=[A-Z]\w{1,20} [A-Z]\w{1,20}( )[A-Z])"
    rf"|(?<=\w)( )(?=(?:{'|'.join(sorted(SENTENCE_OPENERS))}) )"
)

_Terms = frozenset[tuple[int, float]]  # the (column, rarity) of each term


class SourceArticle(NamedTuple):
    source: str | None  # all articles without a source are compared with each other
    title: str
    text: str


class _Kind(Enum):
    LINE = auto()
    PREFIX = auto()
    UNPUNCTUATED_PREFIX = auto()
    SUFFIX = auto()


class _Fragment(NamedTuple):
    kind: _Kind
    span: Span
    key: str  # the text, with a placeholder for the article's title


class _Occurrence(NamedTuple):
    fragment: _Fragment
    text: str  # the article's full text
    unique_terms: _Terms


def find_repeated_boilerplate(articles: Sequence[SourceArticle]) -> list[list[Span]]:
    """Return the sorted, disjoint boilerplate spans of `articles`, independent of input order."""
    articles_by_source = defaultdict[str | None, set[SourceArticle]](set)
    for article in articles:
        articles_by_source[article.source].add(article)
    spans: dict[SourceArticle, list[Span]] = {}
    for source_articles in articles_by_source.values():
        if len(source_articles) > 1:
            # The checksum order makes each fragment's sample pseudo-random and deterministic.
            sorted_articles = sorted(
                source_articles,
                key=lambda article: (zlib.crc32(article.text.encode()), article[1:]),
            )
            spans.update(_find_source_boilerplate(sorted_articles))
    return [spans.get(article, []) for article in articles]


def mask_spans(text: str, spans: Iterable[Span]) -> str:
    """Replace the sorted, disjoint `spans` with line breaks, which preserves citation offsets."""
    parts, offset = [], 0
    for start, end in spans:
        parts += [text[offset:start], "\n" * (end - start)]
        offset = end
    return "".join([*parts, text[offset:]])


def _find_source_boilerplate(
    articles: Sequence[SourceArticle],
) -> Iterator[tuple[SourceArticle, list[Span]]]:
    fragments = _find_repeated_fragments(articles)
    boilerplate_terms = _identify_boilerplate(articles, fragments)
    for article, article_fragments in zip(articles, fragments, strict=True):
        yield article, _select_boilerplate_spans(article, article_fragments, boilerplate_terms)


def _identify_boilerplate(
    articles: Sequence[SourceArticle], fragments: Sequence[Sequence[_Fragment]]
) -> dict[str, _Terms]:
    """Return the terms of each repeated item of `fragments` that is boilerplate, by key."""
    samples = defaultdict[str, dict[int, _Fragment]](dict)
    for index, article_fragments in enumerate(fragments):
        for fragment in article_fragments:
            if len(samples[fragment.key]) < _MAX_SAMPLE_SIZE:
                samples[fragment.key].setdefault(index, fragment)

    source_terms = _extract_terms(articles[0].source or "")

    @lru_cache(maxsize=4096)
    def extract_unique_terms(index: int) -> _Terms:
        """Return the terms outside repeated fragments, or no terms for a likely near-duplicate."""
        article, spans = articles[index], _merge_spans(fragments[index])
        repeated_length = sum(end - start for start, end in spans)
        unique_length = len(article.title) + len(article.text) - repeated_length
        if unique_length < _MIN_UNIQUE_FRACTION * len(article.text):
            return frozenset()
        return _extract_story_terms(article, spans) - source_terms

    boilerplate_terms: dict[str, _Terms] = {}
    for key, sample in samples.items():
        occurrences = [
            _Occurrence(fragment, articles[index].text, terms)
            for index, fragment in sample.items()
            if (terms := extract_unique_terms(index))
        ]
        if len(occurrences) > 1:
            # A template's words are fixed, so they are unrelated to the title that it contains.
            terms = frozenset() if _TITLE_PLACEHOLDER in key else _extract_terms(key) - source_terms
            if _is_boilerplate(terms, occurrences):
                boilerplate_terms[key] = terms
    return boilerplate_terms


def _is_boilerplate(fragment_terms: _Terms, occurrences: Sequence[_Occurrence]) -> bool:
    """Return whether enough `occurrences` are unrelated to each other and to the fragment."""
    off_topic_occurrences = [
        occurrence
        for occurrence in occurrences
        if _compute_overlap(fragment_terms, occurrence.unique_terms) <= _MAX_FRAGMENT_OVERLAP
    ]
    if 2 * len(off_topic_occurrences) <= len(occurrences):
        return False
    return any(
        _has_enough_evidence(
            _select_unrelated_occurrences(off_topic_occurrences, max_overlap), min_count
        )
        for min_count, max_overlap in _MAX_OVERLAP_BY_ARTICLE_COUNT.items()
    )


def _select_unrelated_occurrences(
    occurrences: Iterable[_Occurrence], max_overlap: float
) -> list[_Occurrence]:
    """Greedily select occurrences whose articles overlap pairwise by at most `max_overlap`."""
    unrelated_occurrences: list[_Occurrence] = []
    for occurrence in occurrences:
        terms = occurrence.unique_terms
        if all(
            _compute_overlap(terms, other_occurrence.unique_terms) <= max_overlap
            for other_occurrence in unrelated_occurrences
        ):
            unrelated_occurrences.append(occurrence)
    return unrelated_occurrences


def _has_enough_evidence(unrelated_occurrences: Sequence[_Occurrence], min_count: int) -> bool:
    kind, _, key = unrelated_occurrences[0].fragment
    if kind is _Kind.UNPUNCTUATED_PREFIX:
        # Distinct next words show that the shared text ends here, and not inside a name.
        next_words = {
            text[fragment.span.end :].split(None, 1)[0]
            for fragment, text, _ in unrelated_occurrences
        }
        return len(next_words) >= min_count
    if _TITLE_PLACEHOLDER in key:
        return len(unrelated_occurrences) >= _MIN_TEMPLATE_ARTICLES
    # Short updates of one story can share their lead and no other term.
    may_be_lead = all(occurrence.fragment.span.start == 0 for occurrence in unrelated_occurrences)
    term_count = sum(len(occurrence.unique_terms) for occurrence in unrelated_occurrences)
    return len(unrelated_occurrences) >= min_count and (
        term_count >= _MIN_TERMS_TO_EXCLUDE_LEAD or not may_be_lead
    )


def _select_boilerplate_spans(
    article: SourceArticle, fragments: Sequence[_Fragment], boilerplate_terms: Mapping[str, _Terms]
) -> list[Span]:
    """Return the spans of the boilerplate in `fragments`, excluding the article's body text.

    A sidebar teaser is boilerplate in every article except the article whose lead it duplicates.
    """
    boilerplate = [
        fragment
        for fragment in fragments
        if fragment.key in boilerplate_terms and _has_sentence_boundary(article.text, fragment)
    ]
    if all(len(boilerplate_terms[fragment.key]) < _MIN_STORY_TERMS for fragment in boilerplate):
        return _merge_spans(boilerplate)
    story_terms = _extract_story_terms(article, _merge_spans(boilerplate))
    return _merge_spans(
        fragment
        for fragment in boilerplate
        if len(boilerplate_terms[fragment.key] & story_terms) < _MIN_STORY_TERMS
        or _compute_overlap(boilerplate_terms[fragment.key], story_terms) < _MIN_STORY_OVERLAP
    )


def _find_repeated_fragments(articles: Sequence[SourceArticle]) -> list[list[_Fragment]]:
    """Return each article's fragments that also occur in another article."""
    # Count hashes, because the fragments of all articles would use more memory than their text.
    hashes = [
        np.fromiter({hash(fragment.key) for fragment in _iter_fragments(article)}, np.int64)
        for article in articles
    ]
    distinct_hashes, counts = np.unique(np.concatenate(hashes), return_counts=True)
    repeated_hashes = set(distinct_hashes[counts > 1].tolist())
    return [
        []
        if repeated_hashes.isdisjoint(article_hashes.tolist())
        else [
            fragment
            for fragment in _iter_fragments(article)
            if hash(fragment.key) in repeated_hashes
        ]
        for article, article_hashes in zip(articles, hashes, strict=True)
    ]


def _iter_fragments(article: SourceArticle) -> Iterator[_Fragment]:
    title, text = article.title, article.text
    if len(title.split()) > 1:
        text = text.replace(title, _TITLE_PLACEHOLDER * len(title))
    for kind, span, min_words in _iter_fragment_spans(text):
        key = text[span.start : span.end]
        if _TITLE_PLACEHOLDER in key:
            key = key.replace(_TITLE_PLACEHOLDER * len(title), _TITLE_PLACEHOLDER)
            min_words = max(min_words, _MIN_AFFIX_WORDS)
        if min_words == 1 or key.count(" ") >= min_words - 1:
            yield _Fragment(kind, span, key)


def _iter_fragment_spans(text: str) -> Iterator[tuple[_Kind, Span, int]]:
    """Yield the kind, span and minimum word count of each line, prefix and suffix of `text`."""
    lines = [Span(*match.span()) for match in _LINE_PATTERN.finditer(text)]
    if not lines:
        return
    is_delimited = [True, *(_ends_paragraph(text, *pair) for pair in pairwise(lines)), True]
    for index, line in enumerate(lines):
        is_paragraph = is_delimited[index] and is_delimited[index + 1]
        yield _Kind.LINE, line, 1 if is_paragraph else _MIN_UNDELIMITED_WORDS
    start, end = lines[0].start, lines[-1].end
    for gap in _SENTENCE_GAP_PATTERN.finditer(text, start, start + _MAX_AFFIX_CHARACTERS):
        yield _Kind.PREFIX, Span(start, gap.start(1)), _MIN_AFFIX_WORDS
    for gap in _UNPUNCTUATED_GAP_PATTERN.finditer(text, start, start + _MAX_AFFIX_CHARACTERS // 2):
        prefix = Span(start, max(gap.start(1), gap.start(2)))
        yield _Kind.UNPUNCTUATED_PREFIX, prefix, _MIN_UNDELIMITED_WORDS
    for gap in _SENTENCE_GAP_PATTERN.finditer(text, max(end - _MAX_AFFIX_CHARACTERS, 0)):
        yield _Kind.SUFFIX, Span(gap.end(), end), _MIN_AFFIX_WORDS


def _ends_paragraph(text: str, line: Span, next_line: Span) -> bool:
    """Return False if the break after `line` may be a hard wrap inside a sentence."""
    if text.count("\n", line.end, next_line.start) > 1:
        return True
    return not text[next_line.start].islower() and (
        line.end - line.start < WRAP_COLUMNS.start
        or _TERMINATOR_PATTERN.search(text, line.end - 4, line.end) is not None
    )


def _has_sentence_boundary(text: str, fragment: _Fragment) -> bool:
    """Return False if the period that delimits an affix belongs to an abbreviation."""
    if fragment.kind not in (_Kind.PREFIX, _Kind.SUFFIX):
        return True
    is_prefix = fragment.kind is _Kind.PREFIX
    offset = fragment.span.end if is_prefix else fragment.span.start
    window_start = max(offset - 40, 0)
    return any(
        window_start + (sentence.span.end if is_prefix else sentence.span.start) == offset
        for sentence in split_sentences(text[window_start : offset + 40])
    )


def _merge_spans(fragments: Iterable[_Fragment]) -> list[Span]:
    merged_spans: list[Span] = []
    for span in sorted(fragment.span for fragment in fragments):
        if merged_spans and span.start <= merged_spans[-1].end:
            merged_spans[-1] = Span(merged_spans[-1].start, max(merged_spans[-1].end, span.end))
        else:
            merged_spans.append(span)
    return merged_spans


def _extract_story_terms(article: SourceArticle, excluded_spans: Iterable[Span]) -> _Terms:
    text = mask_spans(article.text, excluded_spans).lstrip()
    return _extract_terms(f"{article.title}\n{text[:_MAX_PROFILE_CHARACTERS]}")


def _extract_terms(text: str) -> _Terms:
    return frozenset(filter(None, map(encode_term, set(tokenize_words(text)))))


def _compute_overlap(left_terms: _Terms, right_terms: _Terms) -> float:
    """Return the shared terms' fraction of the smaller set, weighted by squared rarity."""
    shared_terms = left_terms & right_terms
    return (
        _sum_weights(shared_terms) / _sum_weights(min(left_terms, right_terms, key=len))
        if shared_terms
        else 0.0
    )


def _sum_weights(terms: _Terms) -> float:
    # Unlike `sum`, `fsum` does not depend on the iteration order.
    return math.fsum(rarity**2 for _, rarity in terms)
