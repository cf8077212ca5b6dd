"""Detection of date expressions that are relative to the publication date."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from nutgraf.models.english.date_patterns import (
    ABSOLUTE_DATE_SUFFIX,
    COUNT_WORDS,
    DATE_DETERMINERS,
    GENERIC_TODAY_NOUN,
    NON_DEICTIC_MODIFIER,
    PROPER_NAME_PREFIX,
    PROPER_NAME_SUFFIX,
    RELATIVE_DATE,
    TENSE_CUE,
)
from nutgraf.models.english.lexicon import WEEKDAY_NAMES
from nutgraf.models.text.sentences import Sentence


class DateExpression(NamedTuple):
    """A match of `RELATIVE_DATE` and its surrounding text, with normalized whitespace."""

    match: re.Match[str]
    text_before: str
    text_after: str

    @property
    def previous_word(self) -> str:
        return self.text_before.rstrip().rpartition(" ")[2].lower()


def find_date_expressions(text: str, sentence: Sentence) -> Iterator[DateExpression]:
    start, end = sentence.span
    for match in RELATIVE_DATE.finditer(text, start, end):
        text_before = re.sub(r"\s+", " ", text[max(start, match.start() - 300) : match.start()])
        text_after = re.sub(r"\s+", " ", text[match.end() : min(end, match.end() + 300)])
        if _is_relative_date(expression := DateExpression(match, text_before, text_after)):
            yield expression


def _is_relative_date(expression: DateExpression) -> bool:
    match, text_before, text_after = expression
    if match["ago"]:
        # An offset of ten years or more does not depend on the publication date.
        return match["ago"] != "year" or parse_count(match["count"]) in range(1, 10)
    modifier = (match["unit_modifier"] or match["day_modifier"] or "").lower()
    if modifier in ("last", "next") and (
        expression.previous_word in DATE_DETERMINERS or text_before.endswith("'s ")
    ):
        return False  # not deictic: "the last week of June", "her next year"
    if match["unit"]:
        return not re.match(r",? \d{4}\b", text_after)
    if (
        PROPER_NAME_PREFIX.search(text_before[-20:])
        or PROPER_NAME_SUFFIX.match(text_after)
        or ABSOLUTE_DATE_SUFFIX.match(text_after)
    ):
        return False
    if match["day"] in WEEKDAY_NAMES:
        is_indefinite = expression.previous_word in ("a", "an") and not re.match(
            r" (?!in\b|and\b)[a-z]", text_after
        )
        return not (is_indefinite or NON_DEICTIC_MODIFIER.search(text_before[-20:]))
    if match["day"][0].isupper() and text_before[-2:-1].isalpha():
        return False  # capitalized mid-sentence, so part of a proper name
    return match["day"].lower() != "today" or not _is_generic_today(expression)


def _is_generic_today(expression: DateExpression) -> bool:
    """Return whether "today" means "nowadays" rather than the publication date."""
    if expression.match["possessive"]:
        return bool(GENERIC_TODAY_NOUN.match(expression.text_after))
    if expression.previous_word in ("even", "alive"):
        return True
    is_fronted = expression.text_before.lower() in (
        "",
        "but ",
        "and ",
    ) and expression.text_after.startswith(",")
    return is_fronted and not any(
        cue["past"] or cue["future"] for cue in TENSE_CUE.finditer(expression.text_after)
    )


def parse_count(word: str) -> int | None:
    word = "one" if word.lower() == "a" else word.lower()
    if word.isdecimal():
        return int(word)
    return COUNT_WORDS.index(word) + 1 if word in COUNT_WORDS else None
