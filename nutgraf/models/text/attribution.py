"""Separate a reported claim from its source."""

import re
from typing import NamedTuple

from nutgraf.models.english import headline_patterns as patterns
from nutgraf.models.english import lexicon
from nutgraf.models.text.morphology import is_finite_verb


class Attribution(NamedTuple):
    claim: str
    speaker: str
    verb: str  # the base form
    is_leading: bool  # the speaker precedes the claim


def split_attribution(sentence: str) -> Attribution | None:
    """Return the claim and source of "X said that Y" or "Y, X said"; None for other sentences.

    `sentence` must have no final period and no day adverbials (see `strip_day_phrases`).
    """
    for pattern in (*patterns.TRAILING_ATTRIBUTIONS, *patterns.LEADING_ATTRIBUTIONS):
        match = pattern.fullmatch(sentence)
        if not match or not _is_noun_phrase(match["speaker"]):
            continue
        verb = match["verb"] or match.groupdict().get("that_verb") or ""
        base_form = next(
            (form for stem, form in patterns.CLAIM_VERB_STEMS.items() if verb.startswith(stem)),
            "say",
        )
        claim = re.sub(r",([\"”'’]*)$", r"\1", match["claim"])
        return Attribution(claim, match["speaker"], base_form, match.start("claim") > 0)
    return None


def strip_day_phrases(text: str) -> str:
    """Remove adverbials such as "late on Monday" from `text`, but not "until Monday"."""
    text = patterns.DAY_PHRASE.sub(lambda day: day[0] if day["governor"] else "", text)
    return re.sub(
        r"(?<!,)(?<!, )(?: ?,)+(?= )| (?=\.$)",
        lambda match: match[0].strip()[:1],
        " ".join(text.split()),
    )


def _is_noun_phrase(text: str) -> bool:
    words = text.split()
    return (
        bool(words)
        and words[0].lower() not in lexicon.PREPOSITIONS | lexicon.CONJUNCTIONS
        and words[-1] not in lexicon.CONJUNCTIONS | {"been", "be"}
        # In "a storm that forecasters said", the verb belongs to the relative clause.
        and patterns.RELATIVE_MARKERS.isdisjoint(words[-2:-1])
        and not any(
            is_finite_verb(word)
            and word not in patterns.POSTMODIFIER_WORDS
            and index > 0
            and words[index - 1].lower() not in patterns.ARTICLES
            for index, word in enumerate(words)
        )
    )
