"""Lexical detection of sentences that depend on external context."""

from __future__ import annotations

import re
from functools import lru_cache
from itertools import pairwise
from typing import TYPE_CHECKING

from nutgraf.models.english import lexicon
from nutgraf.models.english.discourse_patterns import (
    ANAPHORIC_TIME,
    COLLECTIVE_NOUNS,
    CONNECTIVE_OPENING,
    CONTEXT_REFERENCE,
    DEICTIC_WORDS,
    EXISTENTIAL_VERB_PREFIXES,
    FRONTED_PHRASE_OPENERS,
    LOCATION_CUES,
    NON_SENTENCE_OPENING,
    PLEONASTIC_IT,
    PRONOUN_CLASSES,
    TIME_ANCHOR,
    TIME_WORD,
)
from nutgraf.models.text.edits import Span
from nutgraf.models.text.morphology import is_finite_verb, is_plural_noun, singularize_noun
from nutgraf.models.text.quotations import find_quotations
from nutgraf.models.text.unquoted import QUOTATION_PLACEHOLDER, tokenize_unquoted_text

if TYPE_CHECKING:
    from spacy.tokens import Doc


_LOWERCASE_OPENING = re.compile(r"\s*[a-z]+[\s,]")  # excludes "iPhone" and "al-Shabab"


def is_context_dependent(sentence: str, doc: Doc | None = None) -> bool:
    """Return whether `sentence` is a fragment or has a reference that a summary cannot resolve.

    `doc`, a parse of the sentence before or after editing, improves finite verb detection.
    """
    return _is_fragment(sentence, tokenize_unquoted_text(sentence), doc) or _has_external_reference(
        sentence
    )


@lru_cache(maxsize=1024)  # called by the shortlist stage and again for each variant
def _has_external_reference(sentence: str) -> bool:
    words = tokenize_unquoted_text(sentence)
    lowercase_words = [
        "name" if _is_pronoun_homograph(previous_word, word) else word.lower()
        for previous_word, word in pairwise(["", *words])
    ]
    normalized_text = " ".join(lowercase_words)
    time_reference = ANAPHORIC_TIME.search(normalized_text)
    return bool(
        NON_SENTENCE_OPENING.match(sentence)
        or _has_unattributed_quotation(sentence, lowercase_words)
        or CONNECTIVE_OPENING.match(normalized_text)
        or CONTEXT_REFERENCE.search(normalized_text)
        or (
            time_reference
            and not TIME_ANCHOR.search(
                normalized_text, 0, max(0, normalized_text.rfind(" ", 0, time_reference.start()))
            )
        )
        or _has_unresolved_pronoun(words, lowercase_words)
        or _has_unresolved_deictic(words, lowercase_words)
    )


def _is_pronoun_homograph(previous_word: str, word: str) -> bool:
    """Return whether `word` is a homograph of a pronoun, as in "US" and "World War I"."""
    if word == "I":
        return previous_word.istitle() and previous_word.lower() not in lexicon.FUNCTION_WORDS
    return word in ("US", "IT", "ME", "i")


def _is_fragment(sentence: str, words: list[str], doc: Doc | None) -> bool:
    # Text without terminal punctuation is a headline or caption, and would merge with the next
    # sentence of the summary.
    has_terminal_punctuation = sentence.rstrip("\"'”’)] ").endswith((".", "!", "?", "…"))
    if (
        not (words and has_terminal_punctuation)
        or words[-1] == "?"
        or _LOWERCASE_OPENING.match(sentence)
    ):
        return True
    # Search inside quotations too, because the finite verb may be quoted.
    all_words = re.findall(r"[\w']+", sentence.replace("’", "'"))
    if any(word in lexicon.AUXILIARIES or word in lexicon.SPEECH_VERB_FORMS for word in all_words):
        return False
    if doc is not None and not any(
        token.tag_ in ("VBD", "VBP", "VBZ", "MD") and token.dep_ != "relcl" for token in doc
    ):
        return True
    # A present-tense verb has the suffix of a plural noun, or follows a plural noun.
    has_present_tense = any(
        (is_plural_noun(word.lower()) or word == "'s")
        and (word.islower() or next_word.islower())
        and next_word[0].isalnum()
        and next_word != "of"
        for word, next_word in pairwise(words)
    )
    return not (any(map(is_finite_verb, words)) or has_present_tense)


def _has_unattributed_quotation(sentence: str, lowercase_words: list[str]) -> bool:
    sentence_span = Span(0, len(sentence))
    quotation_spans = find_quotations(sentence, [sentence_span])
    if not all(map(sentence_span.contains_span, quotation_spans)):
        return True
    has_attribution = any(
        word in lexicon.SPEECH_VERB_FORMS or word == "according" for word in lowercase_words
    )
    # A quoted title requires no attribution, but a quoted statement does.
    quotes_statement = any(
        sum(map(str.islower, sentence[slice(*span)].split())) > 5 for span in quotation_spans
    )
    is_mostly_quoted = sum(word.isalpha() for word in lowercase_words) - len(quotation_spans) < 3
    return bool(quotation_spans) and not has_attribution and (is_mostly_quoted or quotes_statement)


def _has_unresolved_pronoun(words: list[str], lowercase_words: list[str]) -> bool:
    resolved_classes = set()
    for index, word in enumerate(lowercase_words):
        pronoun_class = PRONOUN_CLASSES.get(word)
        if not pronoun_class or pronoun_class in resolved_classes:
            continue
        if word == "it" and PLEONASTIC_IT.match(" ".join(lowercase_words[index : index + 12])):
            continue
        is_subject = word in ("he", "she", "it", "they")
        comma_count = lowercase_words[:index].count(",")
        if is_subject and index and lowercase_words[index - 1] in (",", QUOTATION_PLACEHOLDER):
            # The preceding noun is not the antecedent in ", he said" or "In Paris, he ...".
            is_attribution = any(
                token in lexicon.SPEECH_VERB_FORMS
                for token in lowercase_words[index + 1 : index + 3]
            )
            # An interpolated clause such as ", they reasoned," is also an attribution.
            is_attribution = is_attribution or lowercase_words[index + 2 : index + 3] == [","]
            if is_attribution or (
                comma_count == 1 and lowercase_words[0] in lexicon.PURE_PREPOSITIONS
            ):
                return True
        # The antecedent may follow the pronoun: "On Monday, in his first speech, Smith ..."
        in_opening_phrase = not comma_count or not (
            is_subject or any(map(is_finite_verb, lowercase_words[:index]))
        )
        is_fronted = in_opening_phrase and (
            lowercase_words[0] in FRONTED_PHRASE_OPENERS
            or lowercase_words[0].endswith(("ing", "ed"))
        )
        search_end = (
            lowercase_words.index(",", index) + 5
            if is_fronted and "," in lowercase_words[index:]
            else index
        )
        if not any(
            _is_possible_antecedent(pronoun_class, words, candidate_index)
            for candidate_index in range(min(search_end, len(words)))
        ):
            return True
        resolved_classes.add(pronoun_class)
    return False


def _is_possible_antecedent(pronoun_class: str, words: list[str], index: int) -> bool:
    """Return whether `words[index]` can be the antecedent of a pronoun of `pronoun_class`."""
    word = words[index].lower()
    if word == "and":
        return pronoun_class == "plural"
    if (
        word in lexicon.FUNCTION_WORDS
        or word in lexicon.WEEKDAYS
        or not word[0].isalpha()
        or word in PRONOUN_CLASSES
    ):
        return False
    is_person = singularize_noun(word) in lexicon.PERSON_NOUNS or word.endswith(
        ("ist", "man", "ian")
    )
    if pronoun_class == "plural":
        is_demonym = words[index].istitle() and word.endswith(("is", "us", "ese"))
        return is_plural_noun(word) or word in COLLECTIVE_NOUNS or is_demonym
    if pronoun_class == "thing":
        is_person_name = words[index] in lexicon.GIVEN_NAMES or (
            index and words[index - 1] in lexicon.GIVEN_NAMES
        )
        is_plural = is_plural_noun(word) and not (index and words[index].istitle())
        return not (is_person or is_person_name or is_plural or is_finite_verb(word))
    if words[index][0].isupper() and not is_person:
        is_location = index > 0 and words[index - 1].lower() in ("in", "at", "the")
        is_non_person = (
            word in lexicon.NON_PERSON_WORDS
            or word in lexicon.NATIONALITIES
            or word in lexicon.MONTHS
        )
        return not (
            is_location or is_non_person or (not index and word.endswith(("ly", "ing", "ed")))
        )
    return (is_person and not is_plural_noun(word)) or word.endswith(("-old", "er", "or"))


def _has_unresolved_deictic(words: list[str], lowercase_words: list[str]) -> bool:
    first_verb_index = next(
        (i for i, word in enumerate(lowercase_words) if is_finite_verb(word)), len(lowercase_words)
    )
    for index, word in enumerate(lowercase_words):
        if word in DEICTIC_WORDS and not (index and words[index].istitle()):
            words_before = lowercase_words[max(0, index - 60) : index]
            words_after = [*words[index + 1 : index + 8], ".", "."]
            noun = singularize_noun(words_after[0])
            is_repeated = (
                noun.isalpha()
                and noun not in lexicon.FUNCTION_WORDS
                and noun in map(singularize_noun, words_before)
            )
            # After a complete clause, the antecedent can be inside the sentence.
            follows_clause = index > 12 and first_verb_index < index
            if not is_repeated and _is_unresolved_deictic(
                word, words_before, words_after, follows_clause=follows_clause
            ):
                return True
    return False


def _is_unresolved_deictic(
    word: str, words_before: list[str], words_after: list[str], *, follows_clause: bool
) -> bool:
    previous_word, next_word = words_before[-1] if words_before else "", words_after[0].lower()
    if word == "this":
        refers_to_clause = is_finite_verb(next_word) or next_word in ("as", "to", ".", ",")
        return not re.fullmatch(TIME_WORD, next_word) and not (follows_clause and refers_to_clause)
    if word == "there":
        is_existential = any(
            token in lexicon.AUXILIARIES
            or token.startswith(EXISTENTIAL_VERB_PREFIXES)
            or token.endswith("n't")
            for token in words_after[:2]
        )
        return not (is_existential or follows_clause or LOCATION_CUES.intersection(words_before))
    # A sentence-final phrase such as "in that class." is anaphoric even after a complete clause.
    has_final_noun = next_word not in lexicon.FUNCTION_WORDS and words_after[1] == "."
    if follows_clause and not (
        word == "that" and previous_word in lexicon.PURE_PREPOSITIONS and has_final_noun
    ):
        return False
    if word == "that":
        is_reported_subject = (
            previous_word in lexicon.SPEECH_VERB_FORMS and next_word in lexicon.AUXILIARIES
        )
        # Match the determiner in "beat that record by", but not the relative pronoun in "laws that
        # apply to".
        is_determiner = (
            next_word.isalpha()
            and next_word not in lexicon.FUNCTION_WORDS
            and (words_after[1] in lexicon.PREPOSITIONS or words_after[1] == ".")
            and words_before[-2:-1] == ["to"]
            and not (is_finite_verb(next_word) or is_plural_noun(next_word))
            and not is_plural_noun(previous_word)
        )
        is_governed = (
            previous_word in lexicon.PREPOSITIONS or previous_word in FRONTED_PHRASE_OPENERS
        )
        is_subject = previous_word == "," and words_before.count(",") == 1 and len(words_before) < 6
        return not words_before or is_governed or is_reported_subject or is_determiner or is_subject
    if word == "those":
        has_modifier = next_word in lexicon.PREPOSITIONS or next_word.endswith(
            ("ed", "ing", "ible")
        )
        return not has_modifier and {"who", "that", "whose"}.isdisjoint(words_after[:3])
    if word == "these":
        return next_word != "days"
    if word == "such":
        return "as" not in words_after and not (next_word in ("a", "an") and "that" in words_after)
    # Match "the two sides" and "both men", but not "the two Koreas" or "the two men who fled".
    refers_to_pair = (word == "both" or previous_word == "the") and not words_after[0].istitle()
    has_modifier = any(
        token in ("and", "of", "who", "that", "most") or token.endswith("est")
        for token in words_after[:6]
    )
    has_antecedent = any(
        token in ("and", "including") or is_finite_verb(token) for token in words_before
    )
    return refers_to_pair and not has_modifier and not has_antecedent
