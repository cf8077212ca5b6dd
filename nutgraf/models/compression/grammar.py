"""Queries on a dependency parse that the compression rules share."""

from __future__ import annotations

from typing import TYPE_CHECKING

from nutgraf.models.english.lexicon import make_word_set

if TYPE_CHECKING:
    from spacy.tokens import Doc, Token


TokenRange = tuple[int, int]  # start and exclusive end index of the tokens to delete


FINITE_TAGS = make_word_set("VBD VBZ VBP MD")
SUBJECT_RELATIONS = make_word_set("nsubj nsubjpass expl")


def is_clause(verb: Token) -> bool:
    children = list(verb.children)
    auxiliaries = [child for child in children if child.dep_ in ("aux", "auxpass")]
    is_finite = any(token.tag_ in FINITE_TAGS for token in [verb, *auxiliaries])
    return is_finite and any(child.dep_ in SUBJECT_RELATIONS for child in children)


def is_final_period(token: Token) -> bool:
    return token.text == "." and token.i == len(token.doc) - 1


def find_subtree_head(doc: Doc, start: int, stop: int) -> Token | None:
    """Return the head of `doc[start:stop]` if the span is exactly one subtree, else None."""
    span = doc[start:stop]
    heads = [token for token in span if not token.is_punct and not start <= token.head.i < stop]
    if len(heads) != 1 or doc[:].root in span:
        return None
    covers_subtree = all(start <= token.i < stop or token.is_punct for token in heads[0].subtree)
    has_balanced_brackets = span.text.count("(") == span.text.count(")")
    return heads[0] if covers_subtree and has_balanced_brackets else None


def is_factual_past(verb: Token) -> bool:
    """Return whether `verb` is past tense, with no modal, negation or "only" in its subtree."""
    auxiliaries = {
        child.lower_ for child in verb.children if child.dep_ in ("aux", "auxpass", "neg")
    }
    is_past = verb.tag_ == "VBD" or (verb.tag_ == "VBN" and bool(auxiliaries))
    has_modal_or_negation = any(
        token.tag_ == "MD" or token.lower_ in ("no", "not", "n't", "only") for token in verb.subtree
    )
    return is_past and auxiliaries <= {"was", "were"} and not has_modal_or_negation


def is_complete_clause(verb: Token, stop: int) -> bool:
    """Return whether the tokens before `stop` contain every required argument of `verb`."""
    prefix = verb.doc[:stop]
    required_relations = (
        "nsubj",
        "nsubjpass",
        "dobj",
        "attr",
        "acomp",
        "ccomp",
        "xcomp",
        "pobj",
        "pcomp",
    )
    if verb.i >= stop or stop < 5 or not is_clause(verb):
        return False
    if prefix[-1].tag_ in ("IN", "TO", "CC", "MD") or prefix.text.count("(") != prefix.text.count(
        ")"
    ):
        return False
    return not any(
        (token.dep_ in SUBJECT_RELATIONS and token.head.i >= stop)
        or any(child.i > stop and child.dep_ in required_relations for child in token.rights)
        for token in prefix
    )
