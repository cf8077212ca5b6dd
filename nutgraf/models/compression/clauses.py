"""Find deletable linking adverbs, and sentence-initial or sentence-final phrases and clauses."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from nutgraf.models.compression.grammar import (
    FINITE_TAGS,
    TokenRange,
    find_subtree_head,
    is_clause,
    is_complete_clause,
    is_factual_past,
    is_final_period,
)
from nutgraf.models.english.compression_patterns import (
    ANAPHORIC_WORDS,
    CIRCUMSTANCE_MARKERS,
    DASHES,
    DAY_ADVERBIAL_PATTERN,
    DAY_RELATIVE_TIME,
    NAMING_PARTICIPLES,
    PAST_SPEECH_VERBS,
    PREPOSITIONAL_PARTICIPLES,
    SPEECH_LEMMAS,
    TIME_UNIT_LEMMAS,
    VENUE_PATTERN,
)

if TYPE_CHECKING:
    from spacy.tokens import Doc


def find_linking_adverbs(doc: Doc) -> Iterator[TokenRange]:
    for token in doc[1:-2]:
        previous_token, next_token = token.nbor(-1), token.nbor()
        if token.text == "also" and token.head.pos_ in ("VERB", "AUX") and is_clause(token.head):
            is_correlative = any(word.lower_ in ("but", "only") for word in doc[1 : token.i])
            if (
                previous_token.is_alpha
                and next_token.is_alpha
                and not is_correlative
                and next_token.lower_ not in NAMING_PARTICIPLES
            ):
                yield token.i, token.i + 1
        elif (
            token.text in ("however", "meanwhile", "moreover")
            and previous_token.text == next_token.text == ","
        ):
            is_first_comma = not any(word.text == "," for word in doc[: previous_token.i])
            if is_first_comma and token.nbor(2).tag_ in FINITE_TAGS:
                yield previous_token.i, next_token.i + 1


def find_opening_phrase(doc: Doc) -> Iterator[TokenRange]:
    """Yield the token range of a circumstantial phrase before the subject."""
    root = doc[:].root
    comma = next((token for token in doc[1 : root.i] if token.text == ","), None)
    subject = next((child for child in root.lefts if child.dep_ == "nsubj"), None)
    if not comma or not subject or subject.left_edge.i != comma.i + 1:
        return
    head, first_token = find_subtree_head(doc, 0, comma.i), doc[0]
    if not head or head.head != root or root.tag_ != "VBD" or not comma.nbor().is_alpha:
        return
    phrase = doc[: comma.i].text
    if root.lower_ in PAST_SPEECH_VERBS and re.fullmatch(
        f"{DAY_ADVERBIAL_PATTERN}|{VENUE_PATTERN}", phrase, re.IGNORECASE
    ):
        if not DAY_RELATIVE_TIME.search(doc.text):
            yield 0, comma.i + 1
        return
    is_participle = (
        first_token == head
        and first_token.tag_ == "VBG"
        and first_token.lower_ not in PREPOSITIONAL_PARTICIPLES
    )
    # The main clause must not refer to the phrase with a pronoun or a definite noun phrase.
    main_clause = doc[comma.i :]
    has_anaphor = (
        any(token.lower_ in ANAPHORIC_WORDS for token in main_clause) or subject.pos_ != "PROPN"
    )
    is_circumstantial = is_participle or first_token.lower_ in ("after", "amid", "despite")
    if is_circumstantial and is_factual_past(root) and not has_anaphor:
        nouns = {token.lemma_ for token in doc[: comma.i] if token.pos_ in ("NOUN", "PROPN")}
        if not any(token.lemma_ in nouns or token.lower_ == "the" for token in main_clause[2:]):
            yield 0, comma.i + 1


def find_closing_adverbial(doc: Doc) -> Iterator[TokenRange]:
    """Yield a final "after" or "while" phrase that follows a complete clause without a comma."""
    root = doc[:].root
    # Require an object: "came after ..." and "were killed after ..." are uninformative without the
    # adverbial.
    has_object = any(child.dep_ == "dobj" for child in root.rights)
    if not (
        is_final_period(doc[-1]) and root.tag_ == "VBD" and has_object and is_factual_past(root)
    ):
        return
    for token in doc[root.i + 1 : -4]:
        if token.pos_ in ("VERB", "AUX") or token.text == ",":
            return  # the phrase may modify the later verb
        if token.lower_ in CIRCUMSTANCE_MARKERS and token.i >= 10:
            head, previous_token = find_subtree_head(doc, token.i, len(doc) - 1), token.nbor(-1)
            follows_time_unit = previous_token.lemma_ in TIME_UNIT_LEMMAS
            has_no_punctuation = not any(word.text in (",", ";") for word in doc[token.i :])
            follows_noun = previous_token.pos_ in ("NOUN", "PROPN") and not follows_time_unit
            if (
                head
                and head.head == root
                and has_no_punctuation
                and follows_noun
                and is_complete_clause(root, token.i)
            ):
                yield token.i, len(doc) - 1
            return


def find_second_clause(doc: Doc) -> Iterator[TokenRange]:
    """Yield the token range of a final independent clause after ", and" or a semicolon."""
    root = doc[:].root
    delimiters = [token for token in doc[1:] if token.text in (",", ";", ":", *DASHES)]
    if len(delimiters) != 1 or not is_final_period(doc[-1]):
        return
    delimiter = delimiters[0]
    if delimiter.text == "," and delimiter.nbor().lower_ == "and":
        second_head = find_subtree_head(doc, delimiter.i + 2, len(doc) - 1)
        if (
            second_head
            and second_head.dep_ == "conj"
            and is_clause(second_head)
            and is_complete_clause(root, delimiter.i)
        ):
            yield delimiter.i, len(doc) - 1
    elif delimiter.text == ";" and root.i > delimiter.i and root.lemma_ not in SPEECH_LEMMAS:
        first_head = find_subtree_head(doc, 0, delimiter.i)
        if (
            first_head
            and first_head.dep_ == "ccomp"
            and is_complete_clause(first_head, delimiter.i)
        ):
            yield delimiter.i, len(doc) - 1
