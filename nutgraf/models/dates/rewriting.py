"""Rewriting of relative dates ("Tuesday", "last year") as absolute dates.

No parser is used: adjacent words determine an expression's syntactic role, and the nearest verb its
tense. Ambiguous expressions are rejected. A date with a year is written day first ("4 March 2005"),
because that format has no closing comma, which an adjacent cut could leave unpaired.
"""

import re
from collections.abc import Sequence
from datetime import date

from nutgraf.models.dates.expressions import find_date_expressions
from nutgraf.models.dates.formatting import build_day_edit, build_period_edit
from nutgraf.models.dates.reference import DatedText, find_reference_date
from nutgraf.models.dates.resolution import resolve_day, resolve_period
from nutgraf.models.english.date_patterns import DAY_PART_PATTERN
from nutgraf.models.text.edits import Edit, Span
from nutgraf.models.text.sentences import Sentence


def find_relative_dates(text: str, sentence: Sentence) -> list[Span]:
    """Return the spans of the expressions that are relative to the publication date."""
    return [Span(*expression.match.span()) for expression in find_date_expressions(text, sentence)]


def build_date_edits(
    text: str,
    sentence: Sentence,
    published: date,
    *,
    include_year: bool,
    other_articles: Sequence[DatedText] = (),
) -> list[Edit] | None:
    """Return one edit for each relative date, or None if any cannot be rewritten safely.

    No date is rewritten if `text` or `other_articles` (of the same topic, optionally including
    `text`) contradict `published`.
    """
    edits = []
    for expression in find_date_expressions(text, sentence):
        match = expression.match
        if any(
            span.start < match.end() and match.start() < span.end for span in sentence.quotations
        ):
            return None
        if match["ago"] == "year" and not include_year:
            continue  # equivalent in all articles of the same year
        reference = find_reference_date(text, published, other_articles)
        if reference is None:
            return None
        if (
            match["day"]
            or match["ago"] == "day"
            or re.fullmatch(DAY_PART_PATTERN, match["unit"] or "")
        ):
            day = resolve_day(expression, reference.day, text, has_dateline=reference.has_dateline)
            edit = build_day_edit(expression, day, include_year) if day else None
        else:
            period = resolve_period(expression, reference.day, include_year)
            edit = build_period_edit(expression, period) if period else None
        if edit is None:
            return None
        if edit.start == sentence.span.start:
            edit = edit._replace(text=edit.text[0].upper() + edit.text[1:])
        edits.append(edit)
    return edits
