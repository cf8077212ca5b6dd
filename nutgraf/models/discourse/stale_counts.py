"""Detection of counts (deaths, injuries, cases, arrests) that a later report supersedes."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

from nutgraf.models.discourse.count_conflicts import are_counts_conflicting, are_counts_consistent
from nutgraf.models.discourse.counts import CROWD, OTHER, Count, extract_counts

_DAY_KEY = attrgetter("day")
_MAX_COMPARED_COUNTS = 100  # keeps the comparison linear in the number of counts


class CountStatus(NamedTuple):
    sentence_indices: list[int]
    is_stale: bool
    conflicting_counts: list[Count]


def flag_stale_counts(sentences: Sequence[str], timestamps: Sequence[str | None]) -> list[bool]:
    """Return, for each sentence of a topic, whether a later report changed one of its counts.

    `timestamps` are ISO dates or datetimes. Within one day, or without a timestamp, the higher
    count is treated as more recent. A conflicting count does not supersede another count.
    """
    stale_indices = {
        index
        for status in compare_counts(sentences, timestamps).values()
        if status.is_stale
        for index in status.sentence_indices
    }
    return [index in stale_indices for index in range(len(sentences))]


def compare_counts(
    sentences: Sequence[str], timestamps: Sequence[str | None]
) -> dict[Count, CountStatus]:
    """Return the status of each count in `sentences`, relative to the counts of the same event."""
    series: dict[tuple[str, str], dict[Count, list[int]]] = defaultdict(dict)
    for count, indices in extract_counts(sentences, timestamps).items():
        series[count.category, count.unit][count] = indices
    return dict(item for counts in series.values() for item in _compare_series(counts))


def _compare_series(counts: dict[Count, list[int]]) -> Iterator[tuple[Count, CountStatus]]:
    cause_frequencies = Counter(
        cause for count in counts for cause in count.causes for _ in counts[count]
    )
    max_frequency = max(cause_frequencies.values(), default=0)
    dominant_causes = frozenset(
        cause for cause, frequency in cause_frequencies.items() if frequency == max_frequency
    )
    latest_counts = sorted(counts, key=attrgetter("timestamp", "value"))[-_MAX_COMPARED_COUNTS:]
    conflicts: dict[Count, list[Count]] = {}
    updates: dict[Count, list[Count]] = {}
    for count in counts:
        related_counts = [
            related_count
            for related_count in latest_counts
            if _is_same_event(count, related_count, dominant_causes)
        ]
        conflicts[count] = [
            related_count
            for related_count in related_counts
            if are_counts_conflicting(count, related_count)
            and _is_same_event(related_count, count, dominant_causes)
        ]
        updates[count] = [
            related_count
            for related_count in related_counts
            if _can_update(count, related_count, conflicts[count])
        ]
    overestimates = {
        count
        for count in counts
        if _is_overestimate(count, updates[count], can_decrease=count.category == "missing")
    }
    for count, indices in counts.items():
        is_stale = count in overestimates or _is_exceeded(
            count,
            [
                related_count
                for related_count in updates[count]
                if related_count not in overestimates
            ],
        )
        yield count, CountStatus(indices, is_stale, conflicts[count])


def _can_update(count: Count, related_count: Count, conflicting_counts: list[Count]) -> bool:
    if related_count.is_revised or related_count.value == count.value:
        return True
    if count.category in (CROWD, OTHER):
        # These counts do not accumulate, so a higher value usually refers to another event.
        return False
    # A report that repeats a value in `conflicting_counts` is not an update.
    return not any(
        are_counts_consistent(related_count, other_count) for other_count in conflicting_counts
    )


def _is_same_event(
    count: Count, related_count: Count, dominant_causes: frozenset[str | None]
) -> bool:
    # A count without a cause is assigned the topic's dominant causes.
    if dominant_causes and not (count.causes or dominant_causes) & (
        related_count.causes or dominant_causes
    ):
        return False
    # `locations` can differ in granularity: a country for a total, a town for an initial report.
    locations_differ = (
        count.locations
        and related_count.locations
        and not count.locations & related_count.locations
    )
    weekdays_differ = (
        count.weekdays and related_count.weekdays and not count.weekdays & related_count.weekdays
    )
    if weekdays_differ and not (count.is_total or related_count.is_total):
        return False
    return not locations_differ or (related_count.is_total and not count.is_total)


def _is_overestimate(count: Count, related_counts: list[Count], *, can_decrease: bool) -> bool:
    """Return whether a later report corrected `count` downward."""
    later_counts = [
        related_count
        for related_count in related_counts
        if count.day and related_count.day > count.day
    ]
    if any(related_count.value >= count.value for related_count in later_counts):
        return False
    if any(
        related_count.is_revised
        and related_count.value < count.value
        and _is_not_earlier(related_count, count)
        and not _is_earlier_on_same_day(related_count, count)
        for related_count in related_counts
    ):
        return True
    # A lower count is usually a subtotal, unless it is reported as the total or repeated.
    comparable_counts = [
        related_count
        for related_count in later_counts
        if can_decrease or related_count.value >= count.value / 2
    ]
    return len(comparable_counts) > 1 or any(
        related_count.is_total for related_count in comparable_counts
    )


def _is_exceeded(count: Count, related_counts: list[Count]) -> bool:
    """Return whether a higher count follows `count` or the first report of `count.value`."""
    first_report = (
        count
        if count.is_total
        else min(
            (
                related_count
                for related_count in related_counts
                if related_count.value == count.value
            ),
            key=_DAY_KEY,
            default=count,
        )
    )
    return any(
        related_count.value > count.value
        and _is_not_earlier(related_count, first_report if related_count.is_total else count)
        for related_count in related_counts
    )


def _is_not_earlier(count: Count, related_count: Count) -> bool:
    return not count.day or count.day >= related_count.day


def _is_earlier_on_same_day(count: Count, related_count: Count) -> bool:
    return count.day == related_count.day and count.day < count.timestamp < related_count.timestamp
