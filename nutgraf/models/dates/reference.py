"""Inference of the reference date against which an article's relative dates are resolved.

The publication date only approximates the reference date: agencies write articles days before
publication, and crawlers and feeds can assign later timestamps.
"""

import re
from collections.abc import Sequence
from datetime import date, timedelta
from functools import lru_cache
from typing import NamedTuple

from nutgraf.models.dates.expressions import DateExpression, find_date_expressions
from nutgraf.models.dates.resolution import parse_month_number, resolve_day
from nutgraf.models.dates.tense import infer_tense
from nutgraf.models.english.date_patterns import (
    BOUNDARY_PREPOSITIONS,
    DATE_DETERMINERS,
    DATE_REPORTING_VERBS,
    DATELINE,
    HEADER_DATE,
)
from nutgraf.models.english.lexicon import WEEKDAY_NAMES
from nutgraf.models.text.sentences import split_sentences
from nutgraf.models.text.tokens import extract_content_stems

_OPENING_CHARACTERS = 1200
_DATELINE_CHARACTERS = 120
_HEADER_CHARACTERS = 300
_MAX_DATELINE_OFFSET_DAYS = 3
_MIN_LEAD_WORDS = 4
_MIN_SHARED_STEMS = 4
_SAME_EVENT_OVERLAP = 0.5
_SAME_LEAD_OVERLAP = 0.8


class DatedText(NamedTuple):
    text: str
    published: date


class ReferenceDate(NamedTuple):
    day: date
    has_dateline: bool


class _Opening(NamedTuple):
    reference: ReferenceDate | None  # None if the article contradicts its publication date
    lead_stems: frozenset[str] = frozenset()
    event_day: date | None = None  # the first resolvable date in the lead
    is_named_by_weekday: bool = False


def find_reference_date(
    text: str, published: date, other_articles: Sequence[DatedText] = ()
) -> ReferenceDate | None:
    """Return the reference date, or None if `text` or `other_articles` contradict `published`."""
    opening = _analyze_opening(text[:_OPENING_CHARACTERS], published)
    if opening.reference is None or opening.reference.has_dateline or opening.event_day is None:
        return opening.reference
    is_contradicted = any(
        _is_event_day_contradicted(opening, _analyze_opening(other_text[:_OPENING_CHARACTERS], day))
        for other_text, day in other_articles
    )
    return None if is_contradicted else opening.reference


@lru_cache(maxsize=1024)  # called on every article for each dated sentence of a topic
def _analyze_opening(text: str, published: date) -> _Opening:
    if not 1 < published.year < 9999:
        return _Opening(None)
    lead = next(
        (
            sentence
            for sentence in split_sentences(text)
            if len(words := text[slice(*sentence.span)].split()) >= _MIN_LEAD_WORDS
            and "." in words[-1]
        ),
        None,
    )
    expressions = [
        expression
        for expression in (find_date_expressions(text, lead) if lead else ())
        if expression.match["day"]
    ]
    reference = _infer_reference_date(text, published, expressions)
    if reference is None or lead is None:
        return _Opening(reference)
    stems = frozenset(extract_content_stems(text[slice(*lead.span)]))
    for expression in expressions:
        if day := resolve_day(expression, reference.day, text, has_dateline=reference.has_dateline):
            return _Opening(reference, stems, day, expression.match["day"] in WEEKDAY_NAMES)
    return _Opening(reference)


def _infer_reference_date(
    text: str, published: date, lead_expressions: Sequence[DateExpression]
) -> ReferenceDate | None:
    if dateline := DATELINE.search(text, 0, _DATELINE_CHARACTERS):
        day = _match_nearby_day(dateline, published, _MAX_DATELINE_OFFSET_DAYS)
        return ReferenceDate(day, has_dateline=True) if day else None
    header = HEADER_DATE.search(text[:_HEADER_CHARACTERS])
    if header:
        day = _match_nearby_day(header, published, 1)
        if day is None or day.year != int(header["year"]):
            return None
    past_offsets, reporting_offsets = set(), set()
    for expression in filter(_is_bare_weekday, lead_expressions):
        days_ahead = (WEEKDAY_NAMES.index(expression.match["day"]) - published.weekday()) % 7
        tense = infer_tense(expression)
        if tense == "future" and days_ahead == 6:
            return None  # probably written at least two days before `published`
        if tense == "past":
            past_offsets.add(days_ahead)
            if _modifies_reporting_verb(expression):
                reporting_offsets.add(days_ahead)
    if 1 in past_offsets:
        # The writer's time zone is a day ahead, or the event is six days old.
        is_ahead = 1 in reporting_offsets
        return ReferenceDate(published + timedelta(1), has_dateline=False) if is_ahead else None
    # An event 3 to 5 days before `published` requires a statement dated 0 or 1 days before it.
    if past_offsets & {2, 3, 4} and not reporting_offsets & {0, 6}:
        return None
    return ReferenceDate(published, has_dateline=False)


def _match_nearby_day(match: re.Match[str], published: date, max_offset_days: int) -> date | None:
    """Return the date in `match` if it is within `max_offset_days` of `published`."""
    month_day = parse_month_number(match["month"]), int(match["day"] or match["leading_day"])
    days = (
        published + timedelta(offset) for offset in range(-max_offset_days, max_offset_days + 1)
    )
    return next((day for day in days if (day.month, day.day) == month_day), None)


def _is_bare_weekday(expression: DateExpression) -> bool:
    """Return whether `expression` is an unmodified weekday used as a temporal adverbial."""
    match = expression.match
    return (
        match["day"] in WEEKDAY_NAMES
        and not (match["day_modifier"] or match["possessive"])
        and expression.previous_word not in (*DATE_DETERMINERS, *BOUNDARY_PREPOSITIONS, "since")
    )


def _modifies_reporting_verb(expression: DateExpression) -> bool:
    neighbors = expression.text_before.split()[-3:] + expression.text_after.split()[:1]
    return any(word in DATE_REPORTING_VERBS for word in neighbors)


def _is_event_day_contradicted(opening: _Opening, other_opening: _Opening) -> bool:
    """Return whether the two leads report one event, but resolve it to different days."""
    if (
        opening.event_day is None
        or other_opening.event_day is None
        or other_opening.event_day == opening.event_day
    ):
        return False
    shared_stem_count = len(opening.lead_stems & other_opening.lead_stems)
    overlap = shared_stem_count / max(
        1, min(len(opening.lead_stems), len(other_opening.lead_stems))
    )
    gap_days = abs((other_opening.event_day - opening.event_day).days)
    if gap_days % 7 == 0:
        # Similar leads that are months apart report different stages of one story.
        min_overlap = _SAME_EVENT_OVERLAP if gap_days <= 14 else _SAME_LEAD_OVERLAP
        return shared_stem_count >= _MIN_SHARED_STEMS and overlap >= min_overlap
    # A weekday tolerates an error of a few days in the publication date; "today" does not.
    return (
        not opening.is_named_by_weekday
        and shared_stem_count >= _MIN_SHARED_STEMS
        and overlap >= _SAME_LEAD_OVERLAP
    )
