"""Classify two leads as reports of separate events or of successive states of the same event."""

import re

from nutgraf.models.english.lexicon import MONTHS, WEEKDAYS
from nutgraf.models.english.sentence_features import LOCATION_PATTERN, STORY_PHASE_WORDS
from nutgraf.models.passages.redundancy import measure_novelty
from nutgraf.models.text.tokens import tokenize_words

_LOCATION = re.compile(LOCATION_PATTERN)
_PHASES = {
    word: index or -1 for index, words in enumerate(STORY_PHASE_WORDS) for word in words.split()
}
_OUTCOME_PHASE = 3
_MIN_OVERLAP_FRACTION = 0.4


def get_story_phase(text: str) -> int:
    """Return the maximum phase (>= -1) of the words of `text`, or 0 if no word is in `_PHASES`."""
    return max(filter(None, map(_PHASES.get, tokenize_words(text))), default=0)


def is_superseded(lead: str, later_lead: str) -> bool:
    """Return whether `later_lead` overlaps `lead` and reports a later, outcome-level phase."""
    return (
        get_story_phase(later_lead) >= max(get_story_phase(lead) + 1, _OUTCOME_PHASE)
        and 1 - measure_novelty(lead, later_lead) >= _MIN_OVERLAP_FRACTION
    )


def is_separate_event(lead: str, article_text: str, anchor_lead: str, anchor_text: str) -> bool:
    """Return whether both leads have locations, none of which occur in the other article."""
    return _has_disjoint_locations(lead, anchor_text) and _has_disjoint_locations(
        anchor_lead, article_text
    )


def _has_disjoint_locations(lead: str, other_text: str) -> bool:
    names = [name for name in _LOCATION.findall(lead) if name.lower() not in MONTHS | WEEKDAYS]
    return bool(names) and not any(name in other_text for name in names)
