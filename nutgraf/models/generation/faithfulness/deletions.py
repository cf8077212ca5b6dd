"""Rules for the source tokens that a draft must not delete.

Each rule takes `source` and `retained_tokens`, and yields the tokens that must also be retained.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import takewhile
from typing import TYPE_CHECKING

from nutgraf.models.english.faithfulness import (
    ARTICLES,
    HEDGES,
    NEGATIONS,
    POSSESSIVE_SUFFIXES,
    PRONOUNS,
    REPORTING_VERBS,
    SCOPE_WORDS,
)
from nutgraf.models.english.lexicon import REGNAL_TITLES, SPEECH_VERB_FORMS, make_word_set
from nutgraf.models.generation.faithfulness.reasons import FailureReason
from nutgraf.models.generation.faithfulness.roles import (
    SUBJECT_DEPENDENCIES,
    VERB_POS_TAGS,
    is_parenthetical,
)
from nutgraf.models.text.edits import Span
from nutgraf.models.text.quotations import find_quotations

if TYPE_CHECKING:
    from spacy.tokens import Doc, Token

_COMPLEMENT_DEPENDENCIES = make_word_set("""
    acomp attr aux auxpass case ccomp dative det dobj nummod oprd pcomp pobj poss preconj predet prt
    quantmod xcomp
""")


def _find_attribution_tokens(source: Doc, retained_tokens: Sequence[Token]) -> Iterator[Token]:
    """Yield the reporting verb and the speaker of each retained claim."""
    if not any(token.pos_ in VERB_POS_TAGS for token in retained_tokens):
        return  # without a verb, `retained_tokens` contains no claim
    for token in source:
        is_speech_verb = token.lower_ in SPEECH_VERB_FORMS
        if token.lower_ == "according":
            yield token
        elif token.pos_ == "VERB" and (is_speech_verb or token.lemma_ in REPORTING_VERBS):
            objects = [child for child in token.rights if child.dep_ in ("ccomp", "xcomp", "dobj")]
            is_trailing = is_speech_verb and token.tag_ in ("VBD", "VBZ", "VBP") and not objects
            claims = [*objects, *(child for child in token.lefts if child.dep_ == "ccomp")]
            if is_trailing or any(
                claim == word or claim.is_ancestor(word)
                for claim in claims
                for word in retained_tokens
            ):
                yield token
                has_name = any(
                    word.i < token.i and word.pos_ == "PROPN" for word in retained_tokens
                )
                if not has_name or is_trailing:
                    yield from (
                        child for child in token.children if child.dep_ in SUBJECT_DEPENDENCIES
                    )


def _find_negation_tokens(source: Doc, retained_tokens: Sequence[Token]) -> Iterator[Token]:
    """Yield each negation and its scope: "none died in the fire" does not entail "none died"."""
    for token in source:
        if token.lower_ in NEGATIONS and (
            token in retained_tokens or token.head in retained_tokens
        ):
            verb = next((head for head in token.ancestors if head.pos_ in VERB_POS_TAGS), token)
            yield token
            yield from _iterate_to_clause_end(token)
            for subject in (child for child in verb.lefts if child.dep_ in SUBJECT_DEPENDENCIES):
                if subject in retained_tokens:
                    yield from _iterate_to_clause_end(subject)


def _find_hedge_tokens(source: Doc, retained_tokens: Sequence[Token]) -> Iterator[Token]:
    """Yield the hedges, conditions and scope restrictions that modify a retained token."""
    for token in retained_tokens:
        has_scope = token.tag_ in ("JJS", "RBS") or token.lemma_.lower() in SCOPE_WORDS
        if has_scope and token.lower_ != "least" and token.ent_type_ not in ("DATE", "TIME"):
            yield from _iterate_to_clause_end(token)
        is_generic = token.tag_ in ("VBZ", "VBP") or any(
            child.tag_ == "MD" for child in token.children
        )
        for child in token.children:
            modifiers = [
                child,
                *(word for word in child.children if word.dep_ in ("mark", "advmod", "amod")),
            ]
            if child.dep_ not in ("advcl", "advmod", "amod", "prep"):
                modifiers = [] if child.pos_ in VERB_POS_TAGS else [child]
            yield from (word for word in modifiers if word.lower_ in HEDGES or word.tag_ == "MD")
            if is_generic and (child.dep_ == "advcl" or child.lower_ == "under"):
                yield child  # a condition: "fails when it rains", "would close under the plan"


def _find_name_tokens(source: Doc, retained_tokens: Sequence[Token]) -> Iterator[Token]:
    """Yield all tokens of each partly retained entity; for a person, only the last name."""
    for entity in source.ents:
        if any(token in retained_tokens for token in entity):
            parts = [
                token
                for token in entity
                if token.lower_ not in ARTICLES and token.lower_ not in POSSESSIVE_SUFFIXES
            ]
            yield from parts[-1:] if entity.label_ == "PERSON" else parts
    for token in retained_tokens:
        yield from (title for title in token.lefts if title.lower_ in REGNAL_TITLES)
        # In "Deputy Mayor Ito", "Mayor" requires "Deputy".
        if token.pos_ == "PROPN" and token.dep_ == "compound":
            yield from (part for part in token.lefts if part.dep_ == "compound")


def _find_quotation_tokens(source: Doc, retained_tokens: Sequence[Token]) -> Iterator[Token]:
    """Yield all tokens of each quotation that contains a retained token."""
    for start, end in find_quotations(source.text, [Span(0, len(source.text))]):
        quoted_tokens = [token for token in source if start <= token.idx < end]
        if any(token in retained_tokens for token in quoted_tokens):
            yield from quoted_tokens


def _find_antecedent_tokens(source: Doc, retained_tokens: Sequence[Token]) -> Iterator[Token]:
    """Yield the candidate antecedents of each retained pronoun."""
    for token in retained_tokens:
        if token.lower_ in PRONOUNS:
            for candidate in source[: token.i]:
                is_person = candidate.ent_type_ == "PERSON" and candidate.dep_ != "compound"
                is_subject = candidate.dep_ in SUBJECT_DEPENDENCIES
                if candidate.pos_ != "PRON" and (is_person or is_subject):
                    yield candidate


def _find_complement_tokens(source: Doc, retained_tokens: Sequence[Token]) -> Iterator[Token]:
    """Yield the complements and restrictive modifiers of each retained token."""
    for token in retained_tokens:
        children = list(token.children)
        is_subject = token.dep_ in SUBJECT_DEPENDENCIES
        # An adjective restricts a generic noun ("small boats are unsafe"), but not a specific one.
        is_specific = any(child.dep_ in ("det", "nummod", "poss") for child in children)
        is_generic_noun = token.pos_ == "NOUN" and not is_specific
        conjunctions = {child.lower_ for child in children if child.dep_ == "cc"}
        for child in children:
            is_restrictive = child.dep_ in ("relcl", "acl", "prep") and not is_parenthetical(child)
            if (
                child.dep_ in _COMPLEMENT_DEPENDENCIES
                or (child.dep_ == "prep" and child.lower_ in ("of", "than"))
                or (child.dep_ == "prep" and child.i == token.i + 1 and token.pos_ != "NOUN")
                or (child.dep_ == "acl" and child.left_edge.lower_ in ("that", "to"))
                or (
                    child.dep_ == "mark"
                    and token.head in retained_tokens
                    and child.lower_ != "that"
                )
                or (is_generic_noun and child.dep_ in ("amod", "compound"))
                or (is_restrictive and is_subject and token.pos_ != "PROPN")
                or (child.dep_ == "conj" and token.pos_ not in VERB_POS_TAGS)
                or (child.dep_ == "conj" and "or" in conjunctions)
                or (child.dep_ == "appos" and bool(child.conjuncts))  # a list parsed as apposition
            ):
                yield child
        if token.dep_ == "cc":
            yield from (child for child in token.head.rights if child.dep_ == "conj")


def _iterate_to_clause_end(token: Token) -> Iterator[Token]:
    return takewhile(lambda word: word.text not in (",", ";", "--"), token.doc[token.i :])


# In evaluation order: the first rule that fails determines the reason and the repair.
DELETION_RULES: dict[FailureReason, Callable[[Doc, Sequence[Token]], Iterator[Token]]] = {
    FailureReason.ATTRIBUTION: _find_attribution_tokens,
    FailureReason.NEGATION: _find_negation_tokens,
    FailureReason.HEDGE: _find_hedge_tokens,
    FailureReason.NAME: _find_name_tokens,
    FailureReason.QUOTATION: _find_quotation_tokens,
    FailureReason.PRONOUN: _find_antecedent_tokens,
    FailureReason.COMPLEMENT: _find_complement_tokens,
}
