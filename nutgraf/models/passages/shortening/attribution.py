"""Determine whether a headline requires attribution, and generate the attribution phrases."""

from itertools import takewhile

from nutgraf.models.english import headline_patterns as patterns
from nutgraf.models.english import lexicon
from nutgraf.models.passages.shortening.search import FREE, MAJOR, MINOR, Candidate
from nutgraf.models.text.attribution import Attribution
from nutgraf.models.text.morphology import is_plural_noun
from nutgraf.models.text.tokens import tokenize_words

_SOURCE_WORD_COST = 0.25
_MAX_SOURCE_WORDS = 8


def is_source_required(attribution: Attribution) -> bool:
    """Return whether the claim would be overstated without its source."""
    claim = attribution.claim
    return bool(
        attribution.verb != "say"
        or not patterns.NEUTRAL_SOURCE.search(" ".join(_split_speaker(attribution.speaker)[0]))
        or patterns.ASSERTION_CUE.search(claim)
        or patterns.NEGATION.search(claim)
        or claim.startswith(('"', "“", "`"))
        or refers_to_speaker(attribution)
    )


def refers_to_speaker(attribution: Attribution) -> bool:
    """Return whether a pronoun of the claim may need the speaker as its antecedent."""
    return attribution.is_leading and not patterns.PERSONAL_PRONOUNS.isdisjoint(
        tokenize_words(attribution.claim)[:8]
    )


def list_source_phrases(attribution: Attribution) -> list[Candidate]:
    """Return phrases such as "health officials say", from the full source to its head noun."""
    head, postmodifier = _split_speaker(attribution.speaker)
    is_relational = head[-1].islower() and postmodifier[:1] == ["of"]
    variants = [(FREE, head + postmodifier), (MAJOR if is_relational else FREE, head)]
    name = list(takewhile(lambda word: word[0].isupper(), reversed(postmodifier)))[::-1]
    if is_relational and name:
        variants.append((MINOR / 2, [*head, "of", *name]))
    phrases = [(cost, words, _is_plural(head)) for cost, words in variants]
    if head[-1].islower():
        essential_modifiers = [
            word for word in head[:-1] if word.lower() in patterns.ESSENTIAL_MODIFIERS
        ]
        phrases.append((MAJOR + MINOR, [*essential_modifiers, head[-1]], _is_plural(head[-1:])))
    elif name_start := _find_name_start(head):
        phrases += [(MINOR / 2, head[name_start:], False), (MAJOR, head[-1:], False)]
    phrases = [phrase for phrase in phrases if len(phrase[1]) <= _MAX_SOURCE_WORDS]
    return [
        Candidate(
            cost + _SOURCE_WORD_COST * len(words),
            " ".join([*words, attribution.verb + ("" if is_plural else "s")]),
        )
        for cost, words, is_plural in phrases or [(MAJOR, head[-2:], _is_plural(head))]
    ]


def _split_speaker(speaker: str) -> tuple[list[str], list[str]]:
    """Return the words of `speaker` up to its head noun, without an article, and the rest."""
    words = speaker.split()
    if len(words) > 1 and words[0].lower() in patterns.ARTICLES:
        words = words[1:]
    markers = lexicon.PREPOSITIONS | patterns.RELATIVE_MARKERS | patterns.POSTMODIFIER_WORDS
    if words[0].istitle() and words[-1].lower().removesuffix("s") in lexicon.PERSON_NOUNS:
        markers -= {"of"}  # "Department of Health officials"
    name_start = _find_name_start(words)
    head_end = next(
        (
            index
            for index in range(1, len(words))
            # The "of" in "Secretary of State Ann Lee" is part of a title.
            if words[index] in markers and not (index < name_start and words[index - 1].istitle())
        ),
        len(words),
    )
    return words[:head_end], words[head_end:]


def _find_name_start(words: list[str]) -> int:
    """Return the index at which a person's name follows a title in `words`, or 0."""
    return next(
        (
            index
            for index in range(1, len(words) - 1)
            if words[index] in lexicon.GIVEN_NAMES
            or (
                words[index - 1].lower().rstrip(".") in lexicon.TITLES
                and words[index].istitle()
                and words[index].lower() not in lexicon.TITLES | lexicon.NON_PERSON_WORDS
            )
        ),
        0,
    )


def _is_plural(head: list[str]) -> bool:
    noun = head[-1]
    if noun.lower() in patterns.PLURAL_SOURCES | lexicon.IRREGULAR_PLURALS:
        return True
    if noun.islower():
        return is_plural_noun(noun) or "and" in head
    return noun.endswith("s") and bool(patterns.COMMON_SOURCE_WORD.fullmatch(noun))
