"""Cuts of phrases delimited by brackets, commas or dashes."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise, takewhile
from typing import TYPE_CHECKING

from nutgraf.models.compression.grammar import (
    SUBJECT_RELATIONS,
    TokenRange,
    find_subtree_head,
    is_clause,
    is_complete_clause,
    is_factual_past,
    is_final_period,
)
from nutgraf.models.english.compression_patterns import (
    ADVERBIAL_SUBORDINATORS,
    DASHES,
    NAMING_PARTICIPLES,
    PAST_SPEECH_VERBS,
    PREPOSITIONAL_PARTICIPLES,
    RELATIVE_PRONOUNS,
    SPEECH_LEMMAS,
)

if TYPE_CHECKING:
    from spacy.tokens import Doc, Token


def find_bracketed_phrases(doc: Doc, text: str) -> Iterator[TokenRange]:
    delimiters = [token for token in doc if token.text in ("(", ")")]
    for left_delimiter, right_delimiter in pairwise(delimiters):
        if (
            (left_delimiter.text, right_delimiter.text) != ("(", ")")
            or left_delimiter.i == 0
            or right_delimiter.i == len(doc) - 1
        ):
            continue
        previous_token, inner_text, next_token = (
            left_delimiter.nbor(-1),
            doc[left_delimiter.i + 1 : right_delimiter.i].text,
            right_delimiter.nbor(),
        )
        # Keep the definition of an abbreviation that recurs in `text`.
        defines_abbreviation = (
            " " not in inner_text and inner_text[:1].isupper() and text.count(inner_text) > 1
        )
        # After a word such as "to", the brackets contain an editorial insertion that the syntax
        # requires.
        follows_noun = (
            previous_token.pos_ in ("NOUN", "PROPN", "NUM") or previous_token.tag_ == "''"
        )
        is_space_delimited = previous_token.whitespace_ and (
            right_delimiter.whitespace_ or next_token.text in (",", ".", ";", ":")
        )
        is_item_number = len(inner_text) < 2 or (next_token.like_num and inner_text.isdigit())
        if follows_noun and is_space_delimited and not (defines_abbreviation or is_item_number):
            yield left_delimiter.i, right_delimiter.i + 1


def find_age_appositives(doc: Doc) -> Iterator[TokenRange]:
    """Yield the token ranges of ages that are not between a subject and its verb."""
    for age in doc[2:-2]:
        name, next_token = age.nbor(-2), age.nbor(2)
        if not (_is_age(age) and age.nbor(-1).text == age.nbor().text == ","):
            continue
        if next_token.lower_ in ("a", "an", "who", "whose"):
            yield age.i - 1, age.i + 1
        elif not any(token.text == "," for token in doc[: name.i]):
            is_coordinated = next_token.lower_ == "and" and any(
                child.dep_ == "conj" for child in name.rights
            )
            continues_clause = next_token.lower_ in ("on", "in", "at", "to") and name.dep_ == "dobj"
            if (is_coordinated and name.dep_ in SUBJECT_RELATIONS) or (
                continues_clause and next_token.head == name.head
            ):
                yield age.i - 1, age.i + 2


def _is_age(token: Token) -> bool:
    return token.is_digit and len(token) < 3 and token.i > 1 and _is_person(token.nbor(-2))


def _is_person(token: Token) -> bool:
    return token.ent_type_ == "PERSON"


def find_delimited_modifiers(doc: Doc) -> Iterator[TokenRange]:
    """Yield the token ranges of modifiers delimited by commas or dashes."""
    delimiters = [
        token
        for token in doc[1:]
        if token.text in DASHES or token.text in (",", ";", ":") or is_final_period(token)
    ]
    for index, left_delimiter in enumerate(delimiters):
        if left_delimiter.text != "," and (
            left_delimiter.text not in DASHES or _is_word_joiner(left_delimiter)
        ):
            continue
        for right_delimiter in delimiters[index + 1 : index + 6]:
            if right_delimiter.text in (";", ":") or right_delimiter.i == left_delimiter.i + 1:
                break
            if left_delimiter.text == "," and right_delimiter.text in DASHES:
                break
            head = find_subtree_head(doc, left_delimiter.i + 1, right_delimiter.i)
            is_closed = (
                is_final_period(right_delimiter) or right_delimiter.text == left_delimiter.text
            )
            if head and is_closed and _is_optional_modifier(head, left_delimiter, right_delimiter):
                if (stop := _find_cut_end(head, left_delimiter, right_delimiter)) is not None:
                    yield left_delimiter.i, stop
                break
            if right_delimiter.text in DASHES or not _is_phrase_internal_comma(
                right_delimiter, delimiters
            ):
                break


def _is_word_joiner(dash: Token) -> bool:
    return dash.text in ("–", "_") and not dash.whitespace_


def _is_phrase_internal_comma(comma: Token, delimiters: list[Token]) -> bool:
    """Return whether the segment after `comma` cannot be a continuation of the outer clause."""
    stop = next((delimiter.i for delimiter in delimiters if delimiter.i > comma.i), len(comma.doc))
    segment = comma.doc[comma.i + 1 : stop]
    if not segment or segment[0].pos_ in ("ADP", "ADV", "SCONJ", "PART"):
        return False
    return not any(token.pos_ in ("VERB", "AUX") for token in segment)


def _is_optional_modifier(head: Token, left_delimiter: Token, right_delimiter: Token) -> bool:
    doc, governor = head.doc, head.head
    first_token, previous_token = left_delimiter.nbor(), left_delimiter.nbor(-1)
    span = doc[first_token.i : right_delimiter.i]
    if governor.i > left_delimiter.i or previous_token.pos_ in ("CCONJ", "SCONJ", "DET"):
        return False
    # The text after "and" may continue a list that began before the comma, regardless of the parse.
    if left_delimiter.text == "," and any(token.pos_ == "CCONJ" for token in span):
        return False
    if len(span) == 1 and first_token.is_digit:
        return _is_age(first_token)
    if first_token.lower_ == "including":
        if any(map(_is_person, span)):
            return False  # "officials, including the president": the name is essential
        return head == first_token and not (
            governor.dep_ == "nsubj" and governor.head.lemma_ in SPEECH_LEMMAS
        )
    if any(token.lower_ in NAMING_PARTICIPLES for token in span[:4]) or governor.pos_ == "PRON":
        return False
    is_descriptive = head.dep_ in ("appos", "relcl", "acl") or not is_final_period(right_delimiter)
    if is_descriptive and any(
        _is_speaker_description(noun, head) for noun in (governor, previous_token)
    ):
        return False
    if first_token.lower_ in RELATIVE_PRONOUNS:
        return head.dep_ in ("relcl", "advcl") and is_clause(head) and previous_token.pos_ != "ADP"
    if left_delimiter.text == right_delimiter.text != ",":
        return head.dep_ == "appos" and not any(token.pos_ == "PROPN" for token in span)
    if head.dep_ == "appos":
        is_common_noun_phrase = (
            (first_token.is_lower or first_token.tag_ == "DT")
            and head.pos_ == "NOUN"
            and head.is_lower
        )
        is_common_noun_phrase = (
            is_common_noun_phrase and head.tag_ == "NN"
        ) or first_token.lower_ == head.lower_ == "one"
        if any(_is_person(token) for token in span) and not _is_person(previous_token):
            return False  # the appositive may contain the only name
        is_list_item = any(
            token.dep_ == "conj" for token in [*head.children, *governor.children, governor]
        )
        is_list_item = is_list_item or any(
            token.pos_ == "CCONJ" for token in doc[right_delimiter.i : right_delimiter.i + 2]
        )
        modifies_name = (
            governor == previous_token and governor.pos_ == "PROPN" and governor.ent_type_ != "DATE"
        )
        # In "gave its chief, Ana Ruiz, a free hand", the comma closes the preceding appositive.
        closes_appositive = governor.dep_ == "appos" and _ends_list_item(previous_token)
        return is_common_noun_phrase and modifies_name and not (is_list_item or closes_appositive)
    if first_token == head and head.tag_ in ("VBG", "VBN") and head.dep_ in ("advcl", "acl"):
        # "charged with lying, cheating and stealing" is a list, regardless of the tag of "lying".
        is_list_item = any(
            token.tag_ == head.tag_ and token.dep_ != "amod" for token in doc[: left_delimiter.i]
        )
        # "tents, blankets, drinking water and food" is also a list.
        is_list_item = is_list_item or (
            first_token.nbor().pos_ == "NOUN" and "," in doc[: left_delimiter.i].text
        )
        is_coordinated = any(child.dep_ == "conj" for child in head.rights)
        is_list_item = is_list_item or (
            is_coordinated and any(token.text.endswith("ing") for token in doc[: left_delimiter.i])
        )
        is_list_item = is_list_item or _ends_list_item(previous_token)
        return (
            len(span) > 2
            and not is_list_item
            and first_token.lower_ not in PREPOSITIONAL_PARTICIPLES
        )
    if first_token.lower_ in ADVERBIAL_SUBORDINATORS:
        is_adverbial = head.dep_ == "advcl" or (head == first_token and first_token.lower_ != "as")
        return is_adverbial and is_factual_past(governor)
    if first_token.lower_ == "with":
        return is_factual_past(governor) and any(token.tag_ == "VBG" for token in head.children)
    return False


def _ends_list_item(word: Token) -> bool:
    segment = list(takewhile(lambda token: token.text != ",", [*word.doc][word.i :: -1]))
    has_verb_or_conjunction = any(token.pos_ in ("VERB", "AUX", "CCONJ") for token in segment)
    return len(segment) <= word.i and not has_verb_or_conjunction


def _is_speaker_description(noun: Token, modifier: Token) -> bool:
    if noun.pos_ in ("VERB", "AUX"):
        return False
    verb = noun.head
    while noun.dep_ in ("appos", "conj", "pobj", "prep") and verb.lower_ != "according":
        noun, verb = verb, verb.head
    is_speaker = verb.lemma_ in SPEECH_LEMMAS and (
        noun.dep_ in ("nsubj", "agent") or verb.lemma_ in ("say", "quote", "cite")
    )
    is_speaker = is_speaker or (
        noun.dep_ == "nsubj" and any(child.lemma_ in SPEECH_LEMMAS for child in verb.rights)
    )
    if not is_speaker and verb.lower_ != "according":
        return False
    has_title = noun.ent_type_ == "PERSON" and noun.left_edge.ent_type_ != "PERSON"
    is_definite = noun.left_edge.lower_ == "the" and noun.lemma_ not in (
        "source",
        "official",
        "person",
    )
    return modifier.dep_ == "appos" or not (has_title or is_definite)


def _find_cut_end(head: Token, left_delimiter: Token, right_delimiter: Token) -> int | None:
    """Return the cut's exclusive end index, or None if `right_delimiter` has another role."""
    doc, root = head.doc, head.doc[:].root
    if is_final_period(right_delimiter):
        return right_delimiter.i if is_complete_clause(root, left_delimiter.i) else None
    next_token = right_delimiter.nbor() if right_delimiter.i + 1 < len(doc) else right_delimiter
    # Keep the second comma before a final attribution.
    if (
        left_delimiter.text == ","
        and next_token.lower_ == "according"
        and is_complete_clause(root, left_delimiter.i)
    ):
        return right_delimiter.i
    if (
        left_delimiter.text == ","
        and root.i > right_delimiter.i
        and root.lower_ in (*PAST_SPEECH_VERBS, "say", "says")
    ):
        reported_clause = next((child for child in root.lefts if child.dep_ == "ccomp"), None)
        if (
            reported_clause
            and is_complete_clause(reported_clause, left_delimiter.i)
            and _is_attribution_start(root, right_delimiter.i + 1)
        ):
            return right_delimiter.i
    # Delete both delimiters between a subject and its verb.
    verb = next_token.head if next_token.dep_ in ("aux", "auxpass", "advmod") else next_token
    subject = next((child for child in verb.lefts if child.dep_ in SUBJECT_RELATIONS), None)
    if subject and is_clause(verb) and subject.i < left_delimiter.i and verb.i > right_delimiter.i:
        phrase = doc[subject.left_edge.i : left_delimiter.i]
        has_no_delimiter = not any(token.text == "," or token.text in DASHES for token in phrase)
        is_adjacent = all(
            token in phrase or token.i >= left_delimiter.i for token in doc[subject.i : verb.i]
        )
        if has_no_delimiter and is_adjacent and next_token.pos_ in ("VERB", "AUX", "ADV"):
            return right_delimiter.i + 1
    return None


def _is_attribution_start(verb: Token, start_index: int) -> bool:
    subject = next((child for child in verb.lefts if child.dep_ == "nsubj"), None)
    return verb.i == start_index or (subject is not None and subject.left_edge.i == start_index)
