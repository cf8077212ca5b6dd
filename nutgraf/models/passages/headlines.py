"""Choose a headline that is consistent with a summary's opening sentence."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from nutgraf.models.discourse.counts import parse_number
from nutgraf.models.english import headline_patterns as patterns
from nutgraf.models.english.count_patterns import NUMBER
from nutgraf.models.english.lexicon import GIVEN_NAMES
from nutgraf.models.passages.shortening.sentence import shorten_sentence
from nutgraf.models.text.tokens import extract_content_stems, get_word_frequency

if TYPE_CHECKING:
    from spacy.tokens import Doc

_MIN_TITLE_WORDS = 3
_MAX_TITLE_WORDS = 24
_MAX_TITLE_CHARACTERS = 400
_MIN_ANCHOR_OVERLAP = 1 / 4
_MIN_SHARED_STEMS = 2
_STEM_PREFIX_LENGTH = 5  # equates "Australia" and "Australian"
_COMMON_WORD_FREQUENCY = 2e-5


def choose_headline(
    opener: str,
    anchor_title: str | None,
    other_titles: Sequence[str],
    parse: Callable[[str], Doc] | None,
) -> str:
    """Return the headline for a summary whose first sentence is `opener`.

    In order of preference: `anchor_title` (the title of the opener's article) if it is about
    `opener`, the longest of `other_titles` that is entailed by `opener`, or
    `opener` shortened to at most 14 words. Titles must not include the outlet's name.
    """
    title = clean_title(anchor_title or "")
    if title and _is_about_opener(title, opener):
        return title
    equivalent_titles = [
        title
        for title in map(clean_title, other_titles)
        if title and _is_entailed_by_opener(title, opener)
    ]
    if equivalent_titles:
        return max(equivalent_titles, key=lambda title: len(_extract_term_keys(title)))
    return shorten_sentence(opener, parse)


def clean_title(title: str) -> str | None:
    """Return `title` without wire labels, notes and byline; None if no valid headline remains."""
    title = " ".join(title.split())
    if len(title) > _MAX_TITLE_CHARACTERS:
        return None
    previous_title = None
    while title != previous_title:
        previous_title = title
        if prefix := patterns.TITLE_PREFIX.match(title):
            title = title[prefix.end() :]
        title = patterns.TITLE_LABEL.sub("", patterns.TITLE_NOTE.sub("", title)).strip(" =")
    title = _strip_byline(title)
    return title if _has_headline_form(title) else None


def _strip_byline(title: str) -> str:
    match = patterns.TITLE_BYLINE.search(title)
    if not match:
        return title
    headline, name_words = title[: match.start()].rstrip(), match["name"].split()
    last_word = headline.rpartition(" ")[2].lower()
    is_agent = last_word.endswith("ed") or last_word in patterns.IRREGULAR_PARTICIPLES
    is_person = name_words[0] in GIVEN_NAMES or all(
        get_word_frequency(word.lower()) < _COMMON_WORD_FREQUENCY
        for word in (name_words[0], name_words[-1])
    )
    # A short phrase is not a headline without its "by": "New novel by Anne Tyler".
    is_complete = len(headline.split()) > _MIN_TITLE_WORDS
    return headline if match["separator"] or (is_person and is_complete and not is_agent) else title


def _has_headline_form(title: str) -> bool:
    words = title.split()
    slug_count = sum(bool(patterns.SLUG_WORD.fullmatch(word)) for word in words)
    return (
        _MIN_TITLE_WORDS <= len(words) <= _MAX_TITLE_WORDS
        and 2 * slug_count < len(words)
        and not patterns.RELEASE_NOTICE.match(title)
        and not title.endswith((",", ":", ";", "-", "…", "...", ".''"))
        and (words[-1] == "A" or words[-1].lower() not in patterns.INCOMPLETE_LAST_WORDS)
    )


def _is_about_opener(title: str, opener: str) -> bool:
    title_keys = _extract_term_keys(title)
    shared_count = len(title_keys & _extract_term_keys(opener))
    title_statuses, opener_statuses = (
        _extract_event_statuses(title),
        _extract_event_statuses(opener),
    )
    return (
        shared_count >= max(_MIN_SHARED_STEMS, _MIN_ANCHOR_OVERLAP * len(title_keys))
        and not _has_conflicting_number(title, opener)
        and not any(
            status in title_statuses - opener_statuses
            and opposite_status in opener_statuses - title_statuses
            for pair in patterns.OPPOSITE_STATUSES
            for status, opposite_status in (pair, pair[::-1])
        )
    )


def _has_conflicting_number(title: str, opener: str) -> bool:
    """Return whether `title` and `opener` have different numbers for the same status or word."""
    title_numbers, opener_numbers = _extract_numbers(title), _extract_numbers(opener)
    title_only_numbers, opener_only_numbers = (
        title_numbers.keys() - opener_numbers,
        opener_numbers.keys() - title_numbers,
    )
    return bool(title_only_numbers and opener_only_numbers) and bool(
        _extract_event_statuses(title) & _extract_event_statuses(opener)
        or any(
            title_numbers[title_number] & opener_numbers[opener_number]
            for title_number in title_only_numbers
            for opener_number in opener_only_numbers
        )
    )


def _is_entailed_by_opener(title: str, opener: str) -> bool:
    """Return whether `opener` has every term, figure and qualification of `title`."""
    title_keys = _extract_term_keys(title)
    title_statuses = _extract_event_statuses(title)
    opener_statuses = _extract_event_statuses(opener)
    return (
        len(title_keys) > _MIN_TITLE_WORDS
        and title_keys <= _extract_term_keys(opener)
        and _extract_numbers(title).keys() <= _extract_numbers(opener).keys()
        and not title.endswith("?")
        and all(
            bool(pattern.search(title.lower())) == bool(pattern.search(opener))
            for pattern in (patterns.NEGATION, patterns.HEDGE, patterns.CONDITION)
        )
        # "Hikers missing" uses only words of "The missing hikers were found".
        and not any(
            set(pair) <= opener_statuses and not set(pair) <= title_statuses
            for pair in patterns.OPPOSITE_STATUSES
        )
    )


def _extract_term_keys(text: str) -> set[str]:
    """Return the stem prefixes of `text`, with one key for the synonyms of each status."""
    statuses = _extract_event_statuses(text)
    for status in statuses:
        text = patterns.STATUS_PATTERNS[status].sub(" ", text)
    stems = extract_content_stems(text.replace(".", ""))
    return {stem[:_STEM_PREFIX_LENGTH] for stem in stems} | {status.upper() for status in statuses}


def _extract_event_statuses(text: str) -> set[str]:
    return {status for status, pattern in patterns.STATUS_PATTERNS.items() if pattern.search(text)}


def _extract_numbers(text: str) -> dict[float, set[str]]:
    """Return each number of `text` with the stems of the nearest content words."""
    text = re.sub(r"[$£€]|%|-(?=[a-z]{3,}-|magnitude)", " ", text.lower())
    return {
        parse_number(number[0]): {
            *extract_content_stems(text[: number.start()])[-1:],
            *extract_content_stems(text[number.end() :])[:2],
        }
        for number in NUMBER.finditer(text)
    }
