"""Inference of whether a date is in the past or the future from the nearest verb."""

import re
from typing import Literal

from nutgraf.models.dates.expressions import DateExpression
from nutgraf.models.english.date_patterns import (
    DATE_REPORTING_VERBS,
    PASSIVE_AUXILIARY,
    PAST_EVENT_NOUN,
    SCHEDULED_EVENT_NOUN,
    TENSE_CUE,
)

_Tense = Literal["past", "future", "present"]


def infer_tense(expression: DateExpression) -> _Tense | None:
    """Return the tense of the verb that `expression` most likely modifies."""
    _, text_before, text_after = expression
    cues = list(TENSE_CUE.finditer(text_before))
    next_cue = TENSE_CUE.search(text_after)
    # Use the following verb in "On Friday, police said" and "police on Friday said".
    if not cues or (next_cue and next_cue.start() == 1 and next_cue[0] in DATE_REPORTING_VERBS):
        if not next_cue or SCHEDULED_EVENT_NOUN.search(text_before[-20:]):
            return None
        if (
            not cues
            and next_cue["past"]
            and next_cue[0] not in DATE_REPORTING_VERBS
            and not has_only_past_cues(expression)
        ):
            return None  # possibly a participle: "On Friday, the accused men will ..."
        return "future" if next_cue["future"] else "past" if next_cue["past"] else "present"
    while cues:
        cue = cues.pop()
        text_between = text_before[cue.end() :]
        if cue["future"]:
            is_cancelled = re.search(
                r"\b(?:had|originally|initially)\b", text_before[: cue.start()][-30:]
            )
            return None if is_cancelled or PAST_EVENT_NOUN.search(text_between) else "future"
        if cue["past"] and not PASSIVE_AUXILIARY.search(text_before[: cue.start()][-30:]):
            # The clause after "said" may have a verb that `TENSE_CUE` does not match.
            may_have_unknown_verb = cue[0] in DATE_REPORTING_VERBS and len(text_between.split()) > 5
            return (
                None
                if may_have_unknown_verb or SCHEDULED_EVENT_NOUN.search(text_between[-20:])
                else "past"
            )
        is_nonfinite = cue["past"] or cue[0] == "be" or cue[0].startswith("to ")
        if not is_nonfinite:
            return "present"
        if cues and cues[-1]["past"]:
            return None  # ambiguous attachment: "agreed to meet Friday"
    return None


def has_only_past_cues(expression: DateExpression) -> bool:
    cues = list(TENSE_CUE.finditer(expression.text_before + expression.text_after))
    return any(cue["past"] for cue in cues) and not any(cue["future"] for cue in cues)
