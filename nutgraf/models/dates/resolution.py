"""Resolution of a relative date expression to a day, month or year."""

import re
from datetime import date, timedelta

from nutgraf.models.dates.expressions import DateExpression, parse_count
from nutgraf.models.dates.tense import has_only_past_cues, infer_tense
from nutgraf.models.english.date_patterns import (
    ABSOLUTE_DATE_SUFFIX,
    APPROXIMATORS,
    BARE_DATE_GOVERNORS,
    BOUNDARY_PREPOSITIONS,
    DATE_DETERMINERS,
    DATE_REPORTING_VERBS,
    PAST_EVENT_NOUN,
    RANKING_WORD,
    SCHEDULED_EVENT_NOUN,
    STATIVE_CUE,
    STATIVE_PREFIX,
)
from nutgraf.models.english.lexicon import MONTH_NAMES, WEEKDAY_NAMES

_LEAD_CHARACTERS = 300


def parse_month_number(name: str) -> int:
    return [month[:3] for month in MONTH_NAMES].index(name[:3]) + 1


def resolve_day(
    expression: DateExpression, reference_date: date, text: str, *, has_dateline: bool
) -> date | None:
    """Return the date that `expression` refers to, or None if it is ambiguous."""
    match = expression.match
    if (
        re.match(r",? (?:of )?(?:last|next|this) week|-", expression.text_after)
        or expression.previous_word == "ago"
    ):
        return None
    if match["day"] in WEEKDAY_NAMES:
        offset_days = _compute_weekday_offset(expression, reference_date, has_dateline=has_dateline)
        # If the article was written before its print date, an offset of -5 days may be +2 days.
        if offset_days == -5 and not (has_dateline or match["day_modifier"] or match["possessive"]):
            return None
        return None if offset_days is None else reference_date + timedelta(offset_days)
    # If the article names the weekday of `reference_date`, "today" means the print date instead. A
    # weekday inside a full date, as in a page header, does not count.
    weekday_matches = re.finditer(WEEKDAY_NAMES[reference_date.weekday()], text[:2000])
    names_weekday = any(
        not ABSOLUTE_DATE_SUFFIX.match(text, weekday_match.end())
        for weekday_match in weekday_matches
    )
    if match["day_modifier"] or (names_weekday and not has_dateline):
        return None
    if match["ago"]:
        count = parse_count(match["count"])
        is_approximate = expression.previous_word in APPROXIMATORS
        return (
            reference_date - timedelta(count)
            if count and count < 7 and not is_approximate
            else None
        )
    word = (match["day"] or f"{match['unit_modifier']} {match['unit']}").lower()
    if word == "today":
        if match["possessive"]:
            next_words = " ".join(expression.text_after.split()[:2])
            return (
                reference_date
                if PAST_EVENT_NOUN.search(next_words) or SCHEDULED_EVENT_NOUN.search(next_words)
                else None
            )
        follows_reporting_verb = any(
            word in DATE_REPORTING_VERBS for word in expression.text_before.split()[-3:]
        )
        is_stative = STATIVE_PREFIX.search(expression.text_before)
        is_stative = is_stative or STATIVE_CUE.search(expression.text_before)
        # After the lead, "today" often means "nowadays".
        is_ambiguous = is_stative or match.start() > _LEAD_CHARACTERS
        if not (follows_reporting_verb or match["part"]) and (
            is_ambiguous or infer_tense(expression) not in ("past", "future")
        ):
            return None
    if word in ("yesterday", "last night"):
        return reference_date - timedelta(1)
    if word == "tomorrow":
        return (
            None
            if match["possessive"] or expression.previous_word == "of"
            else reference_date + timedelta(1)
        )
    return reference_date if word.startswith(("to", "this")) else None


def _compute_weekday_offset(
    expression: DateExpression, reference_date: date, *, has_dateline: bool
) -> int | None:
    """Return the weekday's offset in days from `reference_date`, or None if it is ambiguous."""
    match = expression.match
    days_ahead = (WEEKDAY_NAMES.index(match["day"]) - reference_date.weekday()) % 7
    modifier = (match["day_modifier"] or "").lower().split()[-1:]
    if (
        re.match(r" (?:through|to) \w+day", expression.text_after)
        and expression.previous_word != "from"
    ):
        return None  # a recurring range, such as opening hours
    # Within the same week, "last" and "next" are ambiguous by seven days.
    if modifier in (["last"], ["past"]):
        return (
            days_ahead - 7
            if days_ahead < 6 and (7 - days_ahead > reference_date.weekday() or days_ahead < 3)
            else None
        )
    if modifier == ["next"]:
        return (
            (days_ahead or 7)
            if days_ahead == 0 or (days_ahead > 2 and days_ahead + reference_date.weekday() > 6)
            else None
        )
    if days_ahead == 0:
        return None if expression.previous_word == "since" and not match["part"] else 0
    tense = "future" if modifier == ["coming"] else infer_tense(expression)
    next_words = " ".join(expression.text_after.split()[:3])
    if expression.previous_word in ("since", "following") or expression.text_before.endswith(
        "as of "
    ):
        tense = "past"
    elif match["possessive"] or expression.previous_word in DATE_DETERMINERS:
        # The tense of the verb does not determine the date of "Friday's vote".
        is_past_event = PAST_EVENT_NOUN.search(next_words) or (
            expression.previous_word == "after" and tense == "past"
        )
        tense = "past" if is_past_event or (days_ahead == 6 and tense == "past") else None
    elif expression.previous_word in BOUNDARY_PREPOSITIONS:
        tense = tense if tense == "future" or (days_ahead == 6 and tense == "past") else None
    # The writer's local date may differ from `reference_date` by one day, so an offset of six days
    # is ambiguous.
    if days_ahead == 6 and tense is None and has_only_past_cues(expression):
        return -1
    if tense == "past":
        return days_ahead - 7 if days_ahead > 1 else None
    if tense == "future":
        return days_ahead if days_ahead < 5 or (has_dateline and days_ahead < 6) else None
    return None


def resolve_period(
    expression: DateExpression, reference_date: date, include_year: bool
) -> str | None:
    """Return a month or year name, or None if a one-day error in `reference_date` changes it."""
    # "Last week" is the same week on a Sunday and on the following Monday.
    is_week_on_monday = expression.match["unit"] == "week" and reference_date.weekday() == 0
    day_offsets = (0, 1) if is_week_on_monday else (-1, 0, 1)
    period_names = {
        _format_period(expression, reference_date + timedelta(offset_days), include_year)
        for offset_days in day_offsets
    }
    return period_names.pop() if len(period_names) == 1 else None


def _format_period(
    expression: DateExpression, reference_date: date, include_year: bool
) -> str | None:
    match = expression.match
    if match["ago"]:
        return None  # "two months ago" is approximate
    unit, step = (
        match["unit"],
        {"last": -1, "this": 0, "next": 1}.get(match["unit_modifier"].lower()),
    )
    if step is None:
        return None
    if unit == "year":
        return str(reference_date.year + step)
    if unit == "month":
        year, month = divmod(reference_date.year * 12 + reference_date.month - 1 + step, 12)
    elif unit == "week":
        monday = reference_date + timedelta(7 * step - reference_date.weekday())
        is_adverbial = expression.previous_word not in (
            *BARE_DATE_GOVERNORS,
            "than",
            "earlier",
            "later",
        )
        is_adverbial = is_adverbial and expression.previous_word not in ("early", "late", "far")
        is_adverbial = is_adverbial and not (
            match["possessive"] or RANKING_WORD.search(expression.text_before)
        )
        # A month can replace a week as an event time, but not as an aggregation period.
        if (monday + timedelta(6)).month != monday.month or not is_adverbial:
            return None
        year, month = monday.year, monday.month - 1
    elif unit[0].isupper() and step and not re.match(r" \d", expression.text_after):
        month = parse_month_number(unit) - 1
        month_distance = (month + 1 - reference_date.month) * step % 12 or 12
        year = (reference_date.year * 12 + reference_date.month - 1 + step * month_distance) // 12
        # In April, "last March" may mean an offset of -1 or -13 months.
        return (
            f"{MONTH_NAMES[month]} {year}"
            if month_distance > 2 or year != reference_date.year
            else None
        )
    else:
        return None
    return f"{MONTH_NAMES[month]} {year}" if include_year else MONTH_NAMES[month]
