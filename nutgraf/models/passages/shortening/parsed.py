"""Find the phrases of a clause that a headline can omit, from its dependency parse."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from itertools import accumulate, islice
from typing import TYPE_CHECKING

from nutgraf.models.english import headline_patterns as patterns
from nutgraf.models.english import lexicon
from nutgraf.models.passages.shortening.search import (
    FRAGMENT,
    FREE,
    MAJOR,
    MINOR,
    PREFERRED,
    SEVERE,
    Clause,
    Deletion,
)
from nutgraf.models.passages.shortening.unparsed import (
    analyze_words,
    list_simplifications,
    list_title_deletions,
    omit_articles,
    protect_meaning,
    score_truncation,
)

if TYPE_CHECKING:
    from spacy.tokens import Doc, Token

_SUBJECTS = ("nsubj", "nsubjpass", "csubj", "expl")
_COMPLEMENTS = ("dobj", "attr", "acomp", "ccomp", "xcomp", "oprd")
_VERBS = ("VERB", "AUX")
_FINITE_TAGS = ("VBD", "VBZ", "VBP", "MD")
_MAX_PARSE_ATTEMPTS = 5


def analyze_parse(text: str, parse: Callable[[str], Doc], *, keep_tense: bool) -> Clause:
    """Return the clause `text` in headline style, with its possible deletions.

    The parser is more accurate on shorter input, so if the parse is implausible, `text` is
    reparsed without its comma-delimited phrases.
    """
    for variant in islice(list_simplifications(text.split()), _MAX_PARSE_ATTEMPTS):
        doc = parse(" ".join(variant))
        root = next(token for token in doc if token.dep_ == "ROOT")
        subject = next((child for child in root.lefts if child.dep_ in _SUBJECTS), None)
        if subject is not None and _is_plausible_root(root):
            return _analyze_clause(root, subject, keep_tense=keep_tense)
    return analyze_words(text.split())


def _is_plausible_root(root: Token) -> bool:
    is_finite = any(
        token.tag_ in _FINITE_TAGS
        for token in (root, *(child for child in root.lefts if child.dep_ in ("aux", "auxpass")))
    )
    is_subordinate = any(child.dep_ == "mark" or child.tag_ == "WRB" for child in root.lefts)
    return is_finite and not is_subordinate and not _has_subjectless_verb(root)


def _analyze_clause(root: Token, subject: Token, *, keep_tense: bool) -> Clause:
    doc = root.doc
    words = doc.text.split()
    # Element i is the index of the word that contains token i.
    word_indices = [0, *accumulate(bool(token.whitespace_) for token in doc)]
    deletions = list(_list_truncations(root, words, word_indices))
    for token in doc:
        cost = _score_inner_phrase(token, root, subject)
        if cost is not None and (deletion := _build_subtree_deletion(token, cost, word_indices)):
            deletions.append(deletion)
    deletions += [*_list_title_deletions(doc, word_indices), *list_title_deletions(words)]
    headline_words = omit_articles(words)
    if (
        not keep_tense
        and subject.pos_ != "PRON"
        and not patterns.PAST_TIME.search(" ".join(words[:18]))
    ):
        rewrites = [
            (word_indices[token.i], token, text) for token, text in _rewrite_verbs(root, subject)
        ]
        if all(words[index].rstrip(",") == token.text for index, token, _ in rewrites):
            for index, token, text in rewrites:
                headline_words[index] = words[index].replace(token.text, text)
    return Clause(headline_words, list(protect_meaning(words, deletions)))


def _has_subjectless_verb(root: Token) -> bool:
    """Return whether a finite verb lacks a subject, which indicates that `root` is misparsed."""
    return any(
        verb.dep_ in ("ccomp", "advcl", "dep", "conj")
        and not any(child.dep_ in _SUBJECTS for child in verb.lefts)
        and any(
            part.tag_ in _FINITE_TAGS
            for part in (verb, *verb.lefts)
            if part is verb or part.pos_ == "AUX"
        )
        and not any(token.pos_ in ("CCONJ", "SCONJ") for token in root.doc[root.i : verb.i])
        for verb in root.rights
    )


def _list_truncations(root: Token, words: list[str], word_indices: list[int]) -> Iterator[Deletion]:
    """Yield a deletion from each word after `root` to the end of the clause."""
    doc = root.doc
    for first_token in doc[root.i + 1 :]:
        if not doc[first_token.i - 1].whitespace_:
            continue
        index = word_indices[first_token.i]
        lexical_cost = score_truncation(words, index, word_indices[root.i])
        detached_tokens = [
            token
            for token in doc[first_token.i :]
            if token.head.i < first_token.i and not token.is_punct
        ]
        if (
            first_token.dep_ == "acl"
            and first_token.tag_ in ("VBN", "VBG")
            and lexical_cost < 2 * FRAGMENT
        ):
            lexical_cost = min(lexical_cost, MAJOR)
        if any(
            token.head.i >= first_token.i and not token.is_punct for token in doc[: first_token.i]
        ):
            cost = FRAGMENT
        else:
            costs = [_score_trailing_phrase(token) for token in detached_tokens] or [FREE]
            # Phrases after the first affect `cost` only if obligatory (cost >= SEVERE).
            cost = max([costs[0], *(cost for cost in costs[1:] if cost >= SEVERE)])
        if doc[first_token.i - 1].tag_ in ("IN", "TO", "DT", "CC", "PRP$", "MD", "WDT", "WP"):
            cost += FRAGMENT
        # The parser's errors and those of the lexical rules are largely independent.
        lexical_weight = 0.25 if FRAGMENT <= lexical_cost < 2 * FRAGMENT else 0.45
        yield Deletion(
            index, len(words), (1 - lexical_weight) * cost + lexical_weight * lexical_cost
        )


def _score_trailing_phrase(token: Token) -> float:
    """Return the cost of deleting the subtree of `token`, which follows its head."""
    head, dependency, first_token = token.head, token.dep_, token.left_edge
    is_delimited = _is_delimited(token)
    if dependency in ("cc", "conj"):
        if any(child.dep_ == "preconj" for child in head.children) or head.head.lower_ == "between":
            return FRAGMENT
        return FREE if head.pos_ in _VERBS else MAJOR + MINOR
    if is_delimited and dependency not in ("dobj", "pobj", "attr", "acomp"):
        return FREE
    if dependency == "advcl":
        if first_token.lower_ in patterns.CLAUSE_MARKERS:
            return FREE
        has_complement = any(child.dep_ in _COMPLEMENTS for child in head.rights)
        return MAJOR if has_complement else MAJOR + MAJOR
    if dependency in ("npadvmod", "advmod"):
        is_time = token.ent_type_ in ("DATE", "TIME") or any(
            child.dep_ == "pobj" for child in token.children
        )
        return FREE if is_time else MAJOR
    if dependency in ("relcl", "acl"):
        is_complement = dependency == "acl" and token.tag_ not in ("VBN", "VBG")
        if is_complement or head.lower_ in patterns.RELATIONAL_WORDS:
            return SEVERE + MAJOR
        return MAJOR + MINOR * any(child.lower_ == "the" for child in head.lefts)
    if dependency in ("prep", "agent"):
        return _score_prepositional_phrase(token)
    return FRAGMENT


def _score_prepositional_phrase(preposition: Token) -> float:
    head, word = preposition.head, preposition.lower_
    if word in patterns.CLAUSE_MARKERS - {"as"}:
        return FREE
    if word == "of" and head.tag_ == "NN" and head.lower_ not in patterns.RELATIONAL_WORDS:
        return MAJOR + MINOR
    if word in patterns.COMPLEMENT_PREPOSITIONS or head.pos_ in ("ADJ", "ADP", "ADV"):
        return SEVERE + MAJOR
    if word != "to" and any(child.ent_type_ in ("DATE", "TIME") for child in preposition.rights):
        return MINOR / 2
    earlier_dependencies = {
        child.dep_
        for child in head.rights
        if child.i < preposition.i and child.right_edge.ent_type_ not in ("DATE", "TIME")
    }
    if head.pos_ in _VERBS:
        is_first = earlier_dependencies.isdisjoint(("prep", "agent"))
        if is_first and earlier_dependencies.isdisjoint(_COMPLEMENTS):
            return MAJOR if patterns.CASUALTY_WORD.match(head.lower_) else SEVERE + MAJOR
        if is_first and head.lemma_ in patterns.COMPLEX_TRANSITIVE_LEMMAS:
            return SEVERE
    elif head.lower_ in patterns.RELATIONAL_WORDS and not earlier_dependencies:
        return SEVERE
    return MINOR if word in patterns.LOCATIVE_PREPOSITIONS else MAJOR


def _score_inner_phrase(token: Token, root: Token, subject: Token) -> float | None:
    """Return the cost of deleting the subtree of `token` mid-clause; None if it is obligatory."""
    dependency, head = token.dep_, token.head
    word_count = token.right_edge.i - token.left_edge.i + 1
    if (
        head == root
        and token.i < subject.i
        and dependency in ("prep", "advcl", "npadvmod", "advmod")
    ):
        is_closed = token.right_edge.nbor().text == "," or token.right_edge.text == ","
        is_opened = token.left_edge.i == 0 or _is_delimited(token)
        is_phrase = is_opened and (is_closed or dependency != "advmod")
        return PREFERRED - 0.2 * word_count if is_phrase else None
    if token.right_edge.i + 1 == len(token.doc):
        return None
    if dependency in ("appos", "relcl", "acl", "advcl", "prep") and _is_delimited(token):
        if "," not in (token.right_edge.text, token.right_edge.nbor().text):
            return None
        if token.ent_type_ == "GPE" and token.pos_ == "PROPN":
            return MINOR / 2
        is_name = dependency == "appos" and token.pos_ == "PROPN" and head.pos_ != "PROPN"
        return MINOR if is_name else -0.6 * word_count
    if dependency == "amod" and token.i < head.i and head.pos_ == "NOUN":
        is_essential = any(
            part.lower_ in patterns.ESSENTIAL_MODIFIERS or part.tag_ in ("JJS", "JJR", "HYPH", "RB")
            for part in token.subtree
        )
        # A predicate noun's adjective is essential to the claim: "is a dangerous drug".
        return (
            None
            if is_essential or head.dep_ == "attr" or token.nbor().pos_ == "CCONJ"
            else 2 * MAJOR
        )
    if dependency in ("relcl", "acl", "prep") and token.i < root.i and token.lower_ != "of":
        if not subject.is_ancestor(token) or head.pos_ not in ("NOUN", "PROPN"):
            return None
        next_token = token.right_edge.nbor()
        if next_token.pos_ not in (*_VERBS, "ADV", "ADP", "PUNCT") or (
            dependency == "acl" and head.pos_ == "PROPN"
        ):
            return None
        if head.lower_ in patterns.RELATIONAL_WORDS or token.lower_ in patterns.NAMING_WORDS:
            return SEVERE
        is_locative = token.lower_ in patterns.LOCATIVE_PREPOSITIONS
        return MAJOR if is_locative or head.pos_ == "PROPN" else MAJOR + MINOR
    if dependency in ("prep", "npadvmod") and head.pos_ in _VERBS:
        cost = _score_trailing_phrase(token)
        next_token = token.right_edge.nbor()
        is_closed = next_token.is_punct or next_token.pos_ in ("ADP", "SCONJ", "PART", "CCONJ")
        return cost + MINOR / 2 if cost <= MAJOR and is_closed and word_count > 1 else None
    return None


def _is_delimited(token: Token) -> bool:
    first_token = token.left_edge
    previous_token = token.doc[max(0, first_token.i - 1)]
    return first_token.text == "," or previous_token.text in (",", ";", "--", "—", "–", ":")


def _build_subtree_deletion(token: Token, cost: float, word_indices: list[int]) -> Deletion | None:
    """Return the deletion of the subtree of `token`; None if it shares a word with other tokens."""
    parts = [part for part in token.subtree if not part.is_punct]
    if not parts:
        return None
    start, end = word_indices[parts[0].i], word_indices[parts[-1].i] + 1
    covered_tokens = [
        part for part in token.doc if start <= word_indices[part.i] < end and not part.is_punct
    ]
    is_hyphenated = (
        any(part.text == "-" for part in token.doc[max(0, parts[0].i - 1) : parts[0].i])
        or token.doc[parts[-1].i + 1 :][:1].text == "-"
    )
    return Deletion(start, end, cost) if covered_tokens == parts and not is_hyphenated else None


def _list_title_deletions(doc: Doc, word_indices: list[int]) -> Iterator[Deletion]:
    """Yield deletions of the description that precedes a person's full name."""
    for entity in doc.ents:
        name = entity.root
        first_token = name.left_edge
        if (
            entity.label_ != "PERSON"
            or len(entity) < 2
            or name.dep_ in ("compound", "poss", "conj")
        ):
            continue
        title = doc[first_token.i : entity.start]
        if title and title[-1].lower_.rstrip(".") in lexicon.PERSON_NOUNS:
            yield Deletion(
                word_indices[first_token.i], word_indices[entity.start], MINOR + 0.1 * len(title)
            )


def _rewrite_verbs(root: Token, subject: Token) -> Iterator[tuple[Token, str]]:
    """Yield the replacements that put `root` and its conjuncts in the headline's present tense."""
    is_plural = (
        subject.tag_ in ("NNS", "NNPS")
        or subject.lower_ in lexicon.IRREGULAR_PLURALS
        or any(child.dep_ == "conj" for child in subject.rights)
    )
    verbs = [root, *(verb for verb in root.conjuncts if verb.pos_ in _VERBS)]
    is_number_known = _is_number_known(subject)
    auxiliaries = [child for child in root.lefts if child.dep_ in ("aux", "auxpass")]
    auxiliary_words = {auxiliary.lower_ for auxiliary in auxiliaries}
    if any(child.dep_ == "neg" for child in root.children) or root.lemma_ == "be":
        return
    if root.tag_ == "VBN" and auxiliary_words & patterns.PASSIVE_AUXILIARIES:
        # Without its auxiliary, a participle before an object or infinitive parses as active.
        is_ambiguous = any(child.dep_ in _COMPLEMENTS for child in root.rights)
        if (
            not is_ambiguous
            and root.lemma_ in patterns.PASSIVE_HEADLINE_LEMMAS
            and auxiliary_words <= patterns.PASSIVE_AUXILIARIES | patterns.PRESENT_AUXILIARIES
        ):
            yield from ((auxiliary, "") for auxiliary in auxiliaries)
        return
    if auxiliary_words == {"has"} and root.tag_ == "VBN":
        is_plural = False
        yield auxiliaries[0], ""
    elif auxiliaries or root.tag_ != "VBD" or not is_number_known:
        return
    for verb in verbs:
        has_subject_or_auxiliary = verb != root and any(
            child.dep_ in (*_SUBJECTS, "aux", "auxpass") for child in verb.lefts
        )
        if verb.tag_ in ("VBD", "VBN") and verb.lemma_ != "be" and not has_subject_or_auxiliary:
            yield verb, verb.lemma_ if is_plural else _inflect_third_person(verb.lemma_)


def _is_number_known(subject: Token) -> bool:
    """Return False for a quantity, a name that ends in "s", or "the actor and director"."""
    if subject.left_edge.i and not _is_delimited(subject):
        return False
    if subject.conjuncts:
        return subject.tag_ == "NNS" or subject.ent_type_ in ("PERSON", "GPE")
    if subject.tag_ == "NNP":
        return subject.ent_type_ == "PERSON" or not subject.text.endswith("s")
    return subject.tag_ in ("NN", "NNS") and subject.lower_ not in patterns.ARTICLE_KEEPING_WORDS


def _inflect_third_person(lemma: str) -> str:
    if lemma in patterns.IRREGULAR_THIRD_PERSON:
        return patterns.IRREGULAR_THIRD_PERSON[lemma]
    if re.search(r"[^aeiou]y$", lemma):
        return f"{lemma[:-1]}ies"
    return lemma + ("es" if lemma.endswith(("s", "sh", "ch", "x", "z", "o")) else "s")
