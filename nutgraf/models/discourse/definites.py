"""The nouns that a sentence presupposes with a definite phrase ("the attack") or introduces."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

from nutgraf.models.english import lexicon
from nutgraf.models.english.discourse_patterns import (
    ANAPHORIC_NOUNS,
    BACKGROUND_OPENING,
    BRIDGING_RULES,
    COMPOUND_HEADS,
    COUNTRY_RELATIVE_MODIFIERS,
    COUNTRY_RELATIVE_NOUNS,
    LOCATION_NOUNS,
    LOCATIVE_PREPOSITIONS,
    NAMED_ENTITY_NOUNS,
    POSTMODIFIER_OPENERS,
    ROLE_NOUNS,
    SELECTIVE_MODIFIERS,
    SHELL_NOUNS,
    UNIQUE_REFERENT_NOUNS,
)
from nutgraf.models.text.morphology import is_finite_verb, is_plural_noun, singularize_noun
from nutgraf.models.text.unquoted import QUOTATION_PLACEHOLDER, tokenize_unquoted_text

# Every sentence introduces this label, so any earlier sentence of the same story satisfies it.
ANY_CONTEXT = "*"

_PHRASE_TERMINATORS = lexicon.FUNCTION_WORDS | lexicon.WEEKDAYS | {"'s", QUOTATION_PLACEHOLDER}


def _parse_bridging_rules() -> dict[str, set[str]]:
    nouns_by_trigger = defaultdict(set)
    for rule in BRIDGING_RULES.split(";")[:-1]:
        triggers, nouns = map(str.split, rule.split(":"))
        for trigger in triggers:
            for suffix in ("", "e", "d", "ed", "ing") if trigger.endswith("-") else ("",):
                nouns_by_trigger[trigger.rstrip("-") + suffix].update(nouns)
    return dict(nouns_by_trigger)


_BRIDGED_NOUNS_BY_TRIGGER = _parse_bridging_rules()
_REFERRING_NOUNS = (
    ANAPHORIC_NOUNS.union(*_BRIDGED_NOUNS_BY_TRIGGER.values()) - UNIQUE_REFERENT_NOUNS
)


def find_introduced_nouns(sentence: str) -> set[str]:
    """Return the lowercase singular nouns that a later sentence may use after "the"."""
    return _collect_introduced_nouns(re.findall(r"[^\W\d_]+", sentence)) | {ANY_CONTEXT}


def find_presupposed_nouns(sentence: str, *, is_lead: bool = True) -> set[str]:
    """Return the head nouns of definite phrases, such as "the bill", that require an antecedent.

    A lead has no preceding context, so `is_lead` restricts the result to typically anaphoric nouns
    and sentence-initial one-word subjects.
    """
    words, required_nouns = tokenize_unquoted_text(sentence), set()
    if BACKGROUND_OPENING.match(sentence):
        required_nouns.add(ANY_CONTEXT)
    for index, word in enumerate(words):
        if word == "also" and not _is_also_sentence_internal(words, index):
            required_nouns.add(ANY_CONTEXT)
        if (
            word in COUNTRY_RELATIVE_NOUNS
            and not is_lead
            and words[index - 1].lower() in COUNTRY_RELATIVE_MODIFIERS
        ):
            required_nouns.add(ANY_CONTEXT)
        if word in ("the", "The") and (noun := _find_unmodified_head(words, index, is_lead)):
            follows_clause = index > 12 and any(map(is_finite_verb, words[:index]))
            is_introduced = any(
                noun in _get_nouns_introduced_by(words[earlier_index])
                or noun in _get_descriptor_nouns(words, earlier_index)
                for earlier_index in range(index)
            )
            if not (is_introduced or (follows_clause and noun in SHELL_NOUNS)):
                required_nouns.add(noun)
    return required_nouns


def _get_descriptor_nouns(words: list[str], index: int) -> frozenset[str]:
    """Return the nouns that can refer to the name `words[index]` later in the sentence."""
    previous_word, word = words[index - 1] if index else "", words[index]
    next_words = words[index + 1 : index + 2]
    if not _is_proper_name(word) or (not index and is_plural_noun(word.lower())):
        return frozenset()
    if previous_word.lower() in LOCATIVE_PREPOSITIONS:
        return LOCATION_NOUNS
    # Reported speech refers to a company speaker as "it", so the subject of a speech verb that is
    # followed by "the company" is a person.
    is_subject = index < 4 and not lexicon.SPEECH_VERB_FORMS.intersection(next_words)
    is_non_person = (
        is_subject
        and not {previous_word, word} & lexicon.GIVEN_NAMES
        and not "".join(next_words).istitle()
    )
    return ROLE_NOUNS | NAMED_ENTITY_NOUNS if is_non_person else ROLE_NOUNS


def _is_also_sentence_internal(words: list[str], also_index: int) -> bool:
    """Return whether the "also" at `also_index` refers to part of the same sentence."""
    follows_conjunction = any(
        word in lexicon.CONJUNCTIONS or word == "for"
        for word in words[max(0, also_index - 5) : also_index]
    )
    follows_clause = also_index > 12 and any(
        map(is_finite_verb, words[max(0, also_index - 60) : also_index - 3])
    )
    return (
        follows_conjunction
        or follows_clause
        or words[also_index + 1 : also_index + 2] in (["known"], ["called"])
    )


@lru_cache(maxsize=50_000)
def _is_proper_name(word: str) -> bool:
    lowercase_word = word.lower()
    return word[0].isupper() and not (
        lowercase_word in _PHRASE_TERMINATORS
        or lowercase_word in lexicon.NATIONALITIES
        or lowercase_word in lexicon.MONTHS
        or singularize_noun(lowercase_word) in lexicon.PERSON_NOUNS
    )


def _collect_introduced_nouns(words: Sequence[str]) -> set[str]:
    names_location = any(
        previous_word in LOCATIVE_PREPOSITIONS and _is_proper_name(word)
        for previous_word, word in pairwise(words)
    )
    return set[str]().union(
        *map(_get_nouns_introduced_by, words), LOCATION_NOUNS if names_location else ()
    )


@lru_cache(maxsize=50_000)
def _get_nouns_introduced_by(word: str) -> frozenset[str]:
    parts = (part for part in word.lower().split("-") if part not in lexicon.FUNCTION_WORDS)
    nouns = [*map(singularize_noun, parts)]
    return frozenset(nouns).union(*(_BRIDGED_NOUNS_BY_TRIGGER.get(noun, ()) for noun in nouns))


def _find_unmodified_head(words: list[str], determiner_index: int, is_lead: bool) -> str | None:
    """Return the head noun of the phrase after "the", or None if a modifier identifies it."""
    phrase: list[str] = []
    words_after = [*words[determiner_index + 1 : determiner_index + 10], ".", ".", "."]
    for word in words_after:
        follows_noun = bool(phrase) and singularize_noun(phrase[-1]) in _REFERRING_NOUNS
        # Detect the verb in "the suit asks" and "the charges carry", but not in "the crash
        # victims".
        is_present_tense = follows_noun and is_plural_noun(word) != is_plural_noun(phrase[-1])
        is_compound = singularize_noun(word) in COMPOUND_HEADS
        is_verb = bool(phrase) and (is_finite_verb(word) or (is_present_tense and not is_compound))
        if (
            word.lower() in _PHRASE_TERMINATORS
            or not word[0].isalnum()
            or is_verb
            or (follows_noun and word.endswith("ly"))
        ):
            break
        phrase.append(word)
    if not 0 < len(phrase) <= 4 or not (phrase[-1].isalpha() and phrase[-1].islower()):
        return None
    noun = singularize_noun(phrase[-1])
    # Outside the lead, "The first group" and "The Senate version" select from a set mentioned
    # earlier.
    is_speaker = (
        words_after[len(phrase)] in lexicon.SPEECH_VERB_FORMS
        and noun not in lexicon.ORGANIZATION_NOUNS | UNIQUE_REFERENT_NOUNS
    )
    if (
        is_lead
        or (not is_speaker and (determiner_index > 1 or noun in NAMED_ENTITY_NOUNS - {"group"}))
    ) and any(
        not (word.islower() or word.isdigit())
        or word in SELECTIVE_MODIFIERS
        or (word.endswith("est") and word not in _REFERRING_NOUNS)
        for word in phrase
    ):
        return None
    next_word, second_word, third_word = words_after[len(phrase) : len(phrase) + 3]
    is_subject = not determiner_index and len(phrase) == 1 and is_finite_verb(next_word)
    if noun not in _REFERRING_NOUNS and (
        (is_lead and not is_subject) or noun in UNIQUE_REFERENT_NOUNS
    ):
        return None
    if next_word == ",":
        has_name_appositive = second_word in ("known", "called", "named") or (
            second_word.istitle()
            and "," in words_after[len(phrase) + 1 :][:5]
            and not determiner_index
        )
        return None if has_name_appositive else noun
    # A reduced relative clause: "the bill passed by the House", "about the test used".
    follows_preposition = (
        determiner_index > 0 and words[determiner_index - 1] in lexicon.PURE_PREPOSITIONS
    )
    is_reduced_relative = (
        is_finite_verb(next_word)
        and next_word not in lexicon.AUXILIARIES | lexicon.SPEECH_VERB_FORMS
        and (second_word == "by" or follows_preposition)
    )
    if next_word.lower() in lexicon.WEEKDAYS:
        next_word, second_word = second_word, third_word
    has_weekday = second_word.lower() in lexicon.WEEKDAYS
    return (
        None
        if (next_word in POSTMODIFIER_OPENERS and not has_weekday)
        or is_reduced_relative
        or next_word == QUOTATION_PLACEHOLDER
        else noun
    )
