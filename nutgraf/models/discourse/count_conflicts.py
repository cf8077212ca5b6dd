"""Classification of differing counts as conflicts or updates."""

from datetime import date
from functools import lru_cache

from nutgraf.models.discourse.counts import CROWD, Count
from nutgraf.models.english.count_patterns import (
    GENERIC_SOURCE_WORDS,
    GOVERNMENT_SOURCE,
    OPPOSING_SOURCE,
)
from nutgraf.models.text.tokens import get_stop_words, tokenize_words

_MIN_SHARED_STEMS = 3
_MAX_EXACT_RATIO = 1.1
_MAX_APPROXIMATE_RATIO = 1.3
_MAX_PARTISAN_GAP_DAYS = 2


def are_counts_consistent(first_count: Count, second_count: Count) -> bool:
    """Return whether the values are equal up to rounding."""
    is_approximate = first_count.is_approximate or second_count.is_approximate
    max_ratio = _MAX_APPROXIMATE_RATIO if is_approximate else _MAX_EXACT_RATIO
    return max(first_count.value, second_count.value) <= max_ratio * min(
        first_count.value, second_count.value
    )


def are_counts_conflicting(first_count: Count, second_count: Count) -> bool:
    """Return whether two counts of one event are contradictory rather than successive updates."""
    if (
        not (first_count.source and second_count.source)
        or first_count.category == "cases"  # each authority reports a different jurisdiction
        or not _describe_same_event(first_count, second_count)
        or first_count.is_revised
        or second_count.is_revised
        or are_counts_consistent(first_count, second_count)
        or _has_same_source(first_count, second_count)
    ):
        return False
    lower_count, higher_count = sorted((first_count, second_count), key=lambda count: count.value)
    gap_days = _compute_gap_days(lower_count, higher_count)
    if _is_partisan(lower_count) != _is_partisan(higher_count) and any(
        GOVERNMENT_SOURCE.search(count.source) and not _is_partisan(count)
        for count in (lower_count, higher_count)
    ):
        return gap_days <= _MAX_PARTISAN_GAP_DAYS
    if gap_days:
        return False
    # A toll is non-decreasing within a day, so a conflict requires `lower_count` to be later.
    is_lower_later = (
        len(higher_count.timestamp) > len(higher_count.day)
        and lower_count.timestamp > higher_count.timestamp
    )
    return not (lower_count.is_raised or higher_count.is_raised) and (
        lower_count.category == CROWD or is_lower_later
    )


def _describe_same_event(first_count: Count, second_count: Count) -> bool:
    """Return whether the counts share enough `event_stems`, relative to the smaller set."""
    stem_count = min(len(first_count.event_stems), len(second_count.event_stems))
    min_shared_count = min(max(_MIN_SHARED_STEMS, stem_count // 3), stem_count - 1)
    return len(first_count.event_stems & second_count.event_stems) >= min_shared_count


def _has_same_source(first_count: Count, second_count: Count) -> bool:
    """Return whether the sources share a word or, if either is generic, have equal partisanship."""
    first_words, second_words = map(
        _extract_source_words, (first_count.source, second_count.source)
    )
    if not (first_words and second_words):
        return _is_partisan(first_count) == _is_partisan(second_count)
    return not first_words.isdisjoint(second_words)


@lru_cache(maxsize=4096)  # every pair of a topic's counts is compared
def _extract_source_words(source: str) -> frozenset[str]:
    return frozenset(tokenize_words(source)) - get_stop_words() - GENERIC_SOURCE_WORDS


def _is_partisan(count: Count) -> bool:
    return bool(OPPOSING_SOURCE.search(count.source))


def _compute_gap_days(first_count: Count, second_count: Count) -> int:
    if not (first_count.day and second_count.day):
        return 0
    return abs((date.fromisoformat(first_count.day) - date.fromisoformat(second_count.day)).days)
