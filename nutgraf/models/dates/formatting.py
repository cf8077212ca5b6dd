"""Edits that replace a relative date with an absolute date and keep the sentence grammatical."""

import re
from datetime import date

from nutgraf.models.dates.expressions import DateExpression
from nutgraf.models.english.date_patterns import (
    ADVERB_FOLLOWER,
    AS_EARLY_AS_PREFIX,
    BARE_DATE_GOVERNORS,
    BARE_DATE_PREFIX,
    CLAUSE_OPENERS,
    CLOCK_TIME,
    DATE_DETERMINERS,
    DATE_OBJECT_GOVERNORS,
    DATE_REPORTING_VERBS,
    DATE_SUBJECT_VERB,
    EARLY_OR_LATE_PREFIX,
    MONTH_PATTERN,
    PART_OF_YEAR_PREFIX,
    PAST_EVENT_NOUN,
    RANKING_SUFFIX,
    SCHEDULED_EVENT_NOUN,
    STRANDED_PREPOSITION,
    TENSE_CUE,
)
from nutgraf.models.english.lexicon import MONTH_NAMES, WEEKDAY_NAMES
from nutgraf.models.text.edits import Edit


def build_day_edit(expression: DateExpression, day: date, include_year: bool) -> Edit | None:
    match, text_before, text_after = expression
    month, previous_word = MONTH_NAMES[day.month - 1], expression.previous_word
    date_text = f"{day.day} {month} {day.year}" if include_year else f"{month} {day.day}"
    if previous_word in DATE_DETERMINERS:
        next_words = " ".join(text_after.split()[:2])
        is_event_noun = PAST_EVENT_NOUN.search(next_words) or SCHEDULED_EVENT_NOUN.search(
            next_words
        )
        takes_an = bool(re.match(r"[AO]|(?:8|11|18) ", date_text))
        article_agrees = previous_word not in ("a", "an") or takes_an == (previous_word == "an")
        return (
            Edit(*match.span(), date_text)
            if is_event_noun and article_agrees and not match["possessive"]
            else None
        )
    if re.match(r" (?:as )?an? (?:\w+ ){0,2}(?:day|holiday)\b", text_after):
        return None
    day_part = match["part"] or match["unit"] or ("night" if "onight" in match[0] else None)
    # Drop the part of the day unless the preceding words require it.
    is_part_required = previous_word in (
        *BARE_DATE_GOVERNORS[1:],
        "early",
        "late",
    ) or CLOCK_TIME.search(text_before[-20:])
    is_part_implied = (previous_word, day_part) in (
        ("early", "morning"),
        ("late", "night"),
        ("late", "evening"),
    )
    if day_part and not match["possessive"] and is_part_required and not is_part_implied:
        date_text = f"the {day_part} of {date_text}"
    return _build_replacement_edit(expression, date_text, "on")


def build_period_edit(expression: DateExpression, date_text: str) -> Edit | None:
    match, text_before, _ = expression
    if expression.previous_word in (
        *DATE_DETERMINERS,
        "time",
        "on",
        "ago",
    ) or expression.text_after.startswith("-"):
        return None
    if not match["possessive"] and EARLY_OR_LATE_PREFIX.search(text_before):
        return Edit(*match.span(), date_text)
    if match["unit"] == "year" and not match["possessive"]:
        if re.search(rf"\b{MONTH_PATTERN} $", text_before[-12:]):
            return Edit(*match.span(), date_text)
        if PART_OF_YEAR_PREFIX.search(text_before[-25:]):
            return Edit(*match.span(), f"of {date_text}")
    return _build_replacement_edit(expression, date_text, "in")


def _build_replacement_edit(
    expression: DateExpression, date_text: str, preposition: str
) -> Edit | None:
    """Replace `expression` with `date_text`, adding "the" or `preposition` where required."""
    match, text_before, text_after = expression
    previous_word = expression.previous_word
    if match["possessive"]:
        # In "Tuesday's worst attack", the possessive restricts the superlative to that day.
        has_ranking_word = RANKING_SUFFIX.match(text_after)
        has_modifier = previous_word in ("early", "late", "earlier", "later")
        return None if has_ranking_word or has_modifier else Edit(*match.span(), f"the {date_text}")
    if previous_word in DATE_OBJECT_GOVERNORS or text_before.endswith(("-", "/")):
        return None
    if STRANDED_PREPOSITION.search(text_before[-30:]) or (previous_word == preposition == "in"):
        return None
    verb_match = TENSE_CUE.match(text_after, 1)
    # Reject attributive uses: "the planned Sunday visit", "in Tuesday trading", "the Sunday
    # Observer".
    is_adverbial = (
        previous_word in (*DATE_REPORTING_VERBS, "on", "here", "reporters") or preposition == "in"
    )
    if not (
        is_adverbial
        or verb_match
        or ADVERB_FOLLOWER.match(text_after)
        or match["day"] not in WEEKDAY_NAMES
    ):
        return None
    starts_clause = previous_word in CLAUSE_OPENERS or previous_word[-1] in ",;"
    is_subject = starts_clause and (DATE_SUBJECT_VERB.match(text_after) or verb_match)
    if is_subject and previous_word[-1:] == ",":
        return None  # ambiguous: the subject, or an adverbial after a parenthetical
    if is_subject and previous_word == "said" and text_after.startswith(" to "):
        is_subject = None
    omit_preposition = (
        previous_word in BARE_DATE_GOVERNORS
        or is_subject
        or BARE_DATE_PREFIX.search(text_before)
        or text_before.endswith("percent over ")
    )
    if previous_word == "as" and not AS_EARLY_AS_PREFIX.search(text_before):
        return None
    return Edit(*match.span(), date_text if omit_preposition else f"{preposition} {date_text}")
