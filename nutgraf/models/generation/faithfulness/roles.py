"""Comparison of the grammatical roles in a draft with those in its sources."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from typing import TYPE_CHECKING

from nutgraf.models.english.faithfulness import FACTIVE_SUBORDINATORS, RELATIVE_PRONOUNS
from nutgraf.models.english.lexicon import make_word_set
from nutgraf.models.generation.faithfulness.alignment import Alignment, is_word

if TYPE_CHECKING:
    from spacy.tokens import Token

SUBJECT_DEPENDENCIES = make_word_set("nsubj nsubjpass csubj csubjpass expl")
VERB_POS_TAGS = ("VERB", "AUX")
# The parser often misattaches these dependencies, so a changed head does not indicate an error.
_UNRELIABLE_DEPENDENCIES = make_word_set(
    "acl advcl advmod appos cc ccomp conj dep det mark npadvmod parataxis prep relcl"
)


def find_role_changes(alignment: Alignment) -> Iterator[Token]:
    """Yield a source token for each dependency of the draft that its source does not support."""
    origins = [origin for word in alignment.draft_words if (origin := alignment.get_origin(word))]
    for word in alignment.draft_words:
        origin = alignment.get_origin(word)
        if origin is None:
            continue
        is_verb = origin.pos_ in VERB_POS_TAGS
        has_same_prefix = word.doc[: word.i + 1].text == origin.doc[: origin.i + 1].text
        if is_verb and not has_same_prefix and not _has_same_subject(word, alignment):
            yield next(iter(_find_subjects(origin)), origin)
        is_head_deleted = is_word(origin.head) and not alignment.is_retained(origin.head)
        if origin.dep_ == "ROOT" or is_head_deleted:
            if is_verb and origin.dep_ not in ("aux", "auxpass", "amod"):
                if not _is_asserted_clause(word, origin, alignment):
                    yield origin.head
            elif not _has_same_head(word, alignment):
                yield origin.head
        elif not _has_same_head(word, alignment):
            start, end = sorted(
                _find_token_index(origins, source_token) for source_token in (origin, origin.head)
            )
            is_in_source_order = all(
                left.doc is right.doc and left.i < right.i
                for left, right in pairwise(origins[start : end + 1])
            )
            is_unreliable = not _UNRELIABLE_DEPENDENCIES.isdisjoint((origin.dep_, word.dep_))
            if not (is_in_source_order and (is_unreliable or _has_same_offset(word, alignment))):
                yield origin


def is_parenthetical(token: Token) -> bool:
    """Return whether a comma, dash or bracket precedes the phrase whose head is `token`."""
    first_token = token.left_edge
    delimiters = (",", "--", "—", "–", "_", "(", ";")
    return first_token.text in delimiters or (
        first_token.i > 0 and first_token.nbor(-1).text in delimiters
    )


def _find_subjects(verb: Token) -> list[Token]:
    """Return the explicit or inherited subjects of `verb`, or a relative clause's antecedent."""
    subjects = [child for child in verb.children if child.dep_ in SUBJECT_DEPENDENCIES]
    if verb.dep_ in ("relcl", "acl") and all(word.lower_ in RELATIVE_PRONOUNS for word in subjects):
        return [verb.head]
    inherits_subject = verb.dep_ in ("conj", "advcl", "xcomp", "aux", "auxpass")
    return _find_subjects(verb.head) if inherits_subject and not subjects else subjects


def _has_same_subject(verb: Token, alignment: Alignment) -> bool:
    origin = alignment.get_origin(verb)
    assert origin is not None
    expected_subjects = [
        alias for subject in _find_subjects(origin) for alias in _find_aliases(subject)
    ]
    actual_subjects = [alignment.get_origin(subject) for subject in _find_subjects(verb)]
    if not expected_subjects or not actual_subjects:
        return not any(
            child.dep_ in SUBJECT_DEPENDENCIES and not alignment.is_retained(child)
            for child in origin.children
        )
    return all(
        any(_is_same_referent(actual, expected, alignment) for expected in expected_subjects)
        for actual in actual_subjects
    )


def _has_same_head(word: Token, alignment: Alignment) -> bool:
    origin, head = alignment.get_origin(word), alignment.get_origin(word.head)
    if origin is None or head is None or word.dep_ == "ROOT":
        return origin is not None and origin.dep_ == "ROOT" == word.dep_
    if word.dep_ in SUBJECT_DEPENDENCIES:
        return bool(_find_subjects(head)) and _has_same_subject(word.head, alignment)
    return any(
        _is_same_referent(head, expected_head, alignment)
        for alias in _find_aliases(origin)
        for expected_head in _find_aliases(alias.head)
    )


def _has_same_offset(word: Token, alignment: Alignment) -> bool:
    """Return whether `word` and its head in the draft have the same distance in the source."""
    origin, head = alignment.get_origin(word), alignment.get_origin(word.head)
    if origin is None or head is None or origin.doc is not head.doc:
        return False
    return origin.i - head.i == word.i - word.head.i


def _is_asserted_clause(verb: Token, origin: Token, alignment: Alignment) -> bool:
    """Return whether `verb` heads a main clause of the draft that the source also asserts."""
    is_coordinated = verb.dep_ == "conj" and any(
        child.lower_ == "and" for child in verb.head.children
    )
    if verb.dep_ != "ROOT" and not is_coordinated:
        # With one source, this is either a parse error or a change detected at another token.
        return origin.dep_ == "ROOT" and len(alignment.get_cited_indices()) == 1
    for token in [origin, *origin.ancestors][:-1]:
        children = {child.dep_: child for child in token.children}
        if token.dep_ == "conj" and token.pos_ in VERB_POS_TAGS:
            # A conjunct is not asserted under a negation, a modal or a disjunction.
            siblings = list(token.head.children)
            has_operator = any(word.dep_ == "neg" or word.tag_ == "MD" for word in siblings)
            is_disjunction = any(word.lower_ in ("or", "nor") for word in siblings)
            if is_disjunction or (has_operator and not SUBJECT_DEPENDENCIES & children.keys()):
                return False
        elif token.dep_ == "advcl":
            if "mark" not in children or children["mark"].lower_ not in FACTIVE_SUBORDINATORS:
                return False
        elif token.dep_ == "relcl":
            if not is_parenthetical(token):
                return False
        elif token.dep_ in ("ccomp", "xcomp", "pcomp", "acl", "csubj", "parataxis", "dep"):
            return False
    return True


def _find_aliases(token: Token) -> list[Token]:
    """Return `token` and the tokens in apposition to it."""
    aliases = [token, *(child for child in token.children if child.dep_ == "appos")]
    if token.dep_ == "appos":
        aliases.append(token.head)
    # "Paris, Texas" and "Jones, 45" are parsed as appositions but are not coreferent.
    return [
        alias
        for alias in aliases
        if alias is token
        or (token.pos_ != "NUM" != alias.pos_ and {token.pos_, alias.pos_} != {"PROPN"})
    ]


def _is_same_referent(actual: Token | None, expected: Token, alignment: Alignment) -> bool:
    """Return whether `actual` is `expected`, or the same proper name in another source."""
    if actual is None or actual.doc is expected.doc:
        return actual is not None and actual.i == expected.i
    draft_words = {word.text for word in alignment.draft_words}
    has_full_name = all(part.text in draft_words for part in expected.lefts if part.pos_ == "PROPN")
    return actual.text == expected.text and expected.pos_ == "PROPN" and has_full_name


def _find_token_index(tokens: list[Token], target: Token) -> int:
    """Return the index of `target` in `tokens`, or 0 for punctuation, which is never aligned."""
    return next(
        (i for i, token in enumerate(tokens) if token.doc is target.doc and token.i == target.i), 0
    )
