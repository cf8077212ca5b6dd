"""Extraction of counts (such as deaths, injuries, arrests and crowd sizes) and their sources."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from nutgraf.models.english.count_patterns import (
    APPROXIMATOR_BEFORE_NUMBER,
    CATEGORY_AFTER_NUMBER,
    CATEGORY_BY_WORD,
    CAUSE_CUE,
    COUNT_STEMS,
    COUNTED_OBJECT,
    COUNTING_VERB,
    CROWD_AFTER_NUMBER,
    CROWD_BEFORE_NUMBER,
    ESTIMATING_SOURCE,
    EVENT_WEEKDAY,
    GENERIC_VICTIM_WORDS,
    HISTORICAL_COMPARISON,
    ILLNESS_CUE,
    INCREASE_CUE,
    LOCATION_PHRASE,
    LOWERCASE_MONTHS,
    MEASURE_AFTER_NUMBER,
    NUMBER,
    NUMBER_WORD_VALUES,
    NUMERIC_OBJECT,
    PHRASE_TAIL,
    REVISION_CUE,
    SCALE_VALUES,
    SUBSET_BEFORE_NUMBER,
    TOTAL_BEFORE_NUMBER,
    UNRELATED_COUNT_CUE,
    UPWARD_CUE,
    VAGUE_NUMBER_VALUES,
    VERB_BEFORE_NUMBER,
    VICTIM_PHRASE,
    YEAR_OR_MONTH,
)
from nutgraf.models.english.lexicon import MONTH_NAMES, SPEECH_VERB_FORMS, WEEKDAYS
from nutgraf.models.text.attribution import split_attribution, strip_day_phrases
from nutgraf.models.text.tokens import extract_content_stems, tokenize_words

CROWD = "crowd"
OTHER = "other"
_MAX_SENTENCE_CHARACTERS = 1000
_NON_EVENT_WORDS = GENERIC_VICTIM_WORDS.union(CATEGORY_BY_WORD, SPEECH_VERB_FORMS, WEEKDAYS)


class Count(NamedTuple):
    category: str  # a value of `CATEGORY_BY_WORD`, `CROWD` or `OTHER`
    unit: str  # "soldier", or "" for people in general; for `OTHER`, the verb and its object
    value: float
    timestamp: str  # empty if unknown
    is_approximate: bool
    is_total: bool  # reported as the overall toll, not just as a number of victims
    is_revised: bool  # corrected downward
    is_raised: bool  # reported as an increase
    locations: frozenset[str]
    causes: frozenset[str | None]
    weekdays: frozenset[str]  # of the event, not of the statement
    source: str  # lower case; empty if the count is not attributed
    event_stems: frozenset[str]  # the content stems other than the count and its source

    @property
    def day(self) -> str:
        return self.timestamp[:10]


def extract_counts(
    sentences: Sequence[str], timestamps: Sequence[str | None]
) -> dict[Count, list[int]]:
    """Return each distinct count of a topic with the indices of the sentences that state it."""
    period_terms = _get_period_terms([(timestamp or "")[:10] for timestamp in timestamps])
    indices_by_count: dict[Count, list[int]] = {}
    for index, (sentence, timestamp) in enumerate(zip(sentences, timestamps, strict=True)):
        for count in _extract_sentence_counts(sentence, timestamp or "", period_terms):
            indices_by_count.setdefault(count, []).append(index)
    return indices_by_count


def _get_period_terms(days: Sequence[str]) -> set[str]:
    """Return the years and month names in which the topic's event may have occurred."""
    months = {(int(day[:4]), int(day[5:7])) for day in set(days) if re.match(r"\d{4}-\d\d", day)}
    if not months:
        return set(LOWERCASE_MONTHS)
    months |= {(year - (month == 1), month - 1) for year, month in months}
    return {
        name for year, month in months for name in (str(year), LOWERCASE_MONTHS[(month - 1) % 12])
    }


def _extract_sentence_counts(
    sentence: str, timestamp: str, period_terms: set[str]
) -> Iterator[Count]:
    sentence = " ".join(sentence[:_MAX_SENTENCE_CHARACTERS].split())
    text = HISTORICAL_COMPARISON.sub(",", sentence.lower())
    has_toll_stem = any(stem in text for stem in COUNT_STEMS)
    victim_type = ""
    for number in NUMBER.finditer(text):
        text_before = text[max(0, number.start() - 150) : number.start()]
        text_after = text[number.end() : number.end() + 100]
        if _is_non_count_number(text_before, number[0], text_after):
            continue
        if has_toll_stem and (toll := _classify_toll_count(text_before, text_after)):
            category, explicit_type, is_total = toll
            # In "3 soldiers died and 7 were hurt", the second count inherits the victim type.
            victim_type = explicit_type or (
                victim_type if text_before.endswith((" and ", "ing ")) else ""
            )
            unit = victim_type = "" if text_after.startswith(" people") else victim_type
        elif category_and_unit := _classify_other_count(text_before, text_after):
            (category, unit), is_total = category_and_unit, False
        else:
            continue
        context = text_before.rpartition(";")[2] + "# " + re.split(r"[,;] ", text_after)[0]
        if (
            UNRELATED_COUNT_CUE.search(context)
            or set(YEAR_OR_MONTH.findall(context)) - period_terms
            or (category == "cases" and not ILLNESS_CUE.search(text))
        ):
            continue
        is_revision = bool(REVISION_CUE.search(text)) and not UPWARD_CUE.search(text)
        source = _extract_source(sentence)
        yield Count(
            category,
            unit,
            parse_number(number[0]) - 0.5 * text_before.endswith(("nearly ", "almost ")),
            timestamp,
            is_approximate=number[0] in VAGUE_NUMBER_VALUES
            or bool(APPROXIMATOR_BEFORE_NUMBER.search(text_before[-20:])),
            is_total=is_total,
            is_revised=is_revision and (is_total or category == CROWD),
            is_raised=bool(INCREASE_CUE.search(text)),
            locations=frozenset(LOCATION_PHRASE.findall(sentence)) - set(MONTH_NAMES),
            causes=frozenset(cause.lastgroup for cause in CAUSE_CUE.finditer(text)),
            weekdays=frozenset(EVENT_WEEKDAY.findall(text)),
            source=source,
            event_stems=_extract_event_stems(text.replace(source, "") if source else text),
        )


def _extract_source(sentence: str) -> str:
    statement = strip_day_phrases(sentence).removesuffix(".")
    if attribution := split_attribution(statement):
        return attribution.speaker.lower()
    match = ESTIMATING_SOURCE.match(statement)
    return match[1].lower() if match else ""


def _extract_event_stems(text: str) -> frozenset[str]:
    words = tokenize_words(NUMBER.sub("", text))
    return frozenset(
        extract_content_stems(" ".join(word for word in words if word not in _NON_EVENT_WORDS))
    )


def _classify_other_count(text_before: str, text_after: str) -> tuple[str, str] | None:
    """Return the category and unit of a crowd size, or of the object of a past-tense verb."""
    if CROWD_AFTER_NUMBER.match(text_after) or CROWD_BEFORE_NUMBER.search(text_before[-70:]):
        return CROWD, ""
    verb, noun = COUNTING_VERB.search(text_before[-40:]), COUNTED_OBJECT.match(text_after)
    return (OTHER, f"{verb[1]} {noun[1]}") if verb and noun else None


def _is_non_count_number(text_before: str, number: str, text_after: str) -> bool:
    """Return whether `number` is an age, a date, a measurement or a subtotal."""
    is_age = text_before.endswith(", ") and text_after.startswith(",")
    is_year = YEAR_OR_MONTH.fullmatch(number) and re.search(
        r"\b(?:in|the|an?|since) $", text_before[-8:]
    )
    return bool(
        is_age
        or is_year
        or MEASURE_AFTER_NUMBER.match(text_after)
        or SUBSET_BEFORE_NUMBER.search(text_before[-50:])
    )


def _classify_toll_count(text_before: str, text_after: str) -> tuple[str, str, bool] | None:
    """Return the category, the victim type and whether the number is a total, or None."""
    category_match = CATEGORY_AFTER_NUMBER.match(text_after)
    if category_match and PHRASE_TAIL.search(category_match[1]):
        category_match = None
    if category_match and NUMERIC_OBJECT.match(text_after, category_match.end()):
        return None  # the number counts the cause ("two bombs killed 12") or two categories
    verb_match = VERB_BEFORE_NUMBER.search(text_before[-40:])
    total_match = TOTAL_BEFORE_NUMBER.search(text_before)
    if category_match and not (verb_match and category_match[1]):
        is_remaining = bool(re.search(r" (?:still|remain\w*) ", category_match[0]))
        return (
            CATEGORY_BY_WORD[category_match[2]],
            _extract_victim_type(category_match[1]),
            is_remaining or total_match is not None,
        )
    victim_type = (
        _extract_victim_type(match[1]) if (match := VICTIM_PHRASE.match(text_after)) else ""
    )
    if verb_match:
        if text_before[-40:][: verb_match.start()].endswith(" or "):
            return None
        return CATEGORY_BY_WORD[verb_match[1]], victim_type, False
    if total_match:
        return (
            CATEGORY_BY_WORD[total_match[2] or ("injured" if total_match[1] else "dead")],
            victim_type,
            True,
        )
    return None


def _extract_victim_type(phrase: str) -> str:
    """Return the singular victim noun of `phrase`, or "" for people in general."""
    words = PHRASE_TAIL.sub("", phrase).replace(".", "").split()
    if not words or GENERIC_VICTIM_WORDS.intersection(words) or words[-1].endswith(("ly", "ing")):
        return ""
    return words[-1].removesuffix("s")


def parse_number(number: str) -> float:
    if number in VAGUE_NUMBER_VALUES:
        return VAGUE_NUMBER_VALUES[number]
    value = 0.0
    for word in re.split("[- ]", number.replace(",", "")):
        if word in SCALE_VALUES:
            value *= SCALE_VALUES[word]
        else:
            value += 1 if word == "a" else NUMBER_WORD_VALUES.get(word) or float(word)
    return value
