"""Replace a pronoun whose antecedent is in an earlier sentence with a name or noun phrase.

Consecutive news sentences tend to have the same subject (centering: Grosz, Joshi and Weinstein,
1995), so the antecedent is the most recent agreeing main subject, provided that no other candidate
competes with it. The rules favour precision: a wrong name misstates the source, whereas an
unresolved pronoun only excludes a sentence.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from nutgraf.models.english import lexicon
from nutgraf.models.english.entity_words import (
    BASE_PRONOUNS,
    CONTRACTION_EXPANSIONS,
    FIRST_PERSON_PATTERN,
    NON_REFERENTIAL_IT_VERBS,
    PRONOUN_PATTERN,
)
from nutgraf.models.entities.mentions import PersonIndex
from nutgraf.models.entities.noun_phrases import (
    SUBJECT_DEPENDENCIES,
    Referent,
    ReferringExpression,
    build_referring_expression,
    find_referents,
    is_organization,
)
from nutgraf.models.text.edits import Edit, Span
from nutgraf.models.text.parser import ParsedArticle
from nutgraf.models.text.sentences import Sentence

if TYPE_CHECKING:
    from spacy.tokens import Token

_MAX_SENTENCE_DISTANCE = {"he": 4, "she": 4, "it": 2, "they": 2}
_person_indexes: WeakKeyDictionary[ParsedArticle, PersonIndex] = WeakKeyDictionary()


def get_context_range(text: str, sentences: Sequence[Sentence], index: int) -> range:
    """Return the indices of the sentences that `resolve_pronouns` may parse for `index`."""
    pronouns = _iter_unquoted_matches(PRONOUN_PATTERN, text, sentences[index])
    distances = [_MAX_SENTENCE_DISTANCE[BASE_PRONOUNS[pronoun.lower()]] for pronoun in pronouns]
    return range(max(0, index - max(distances)), index + 1) if distances else range(0)


def resolve_pronouns(
    article: ParsedArticle, index: int, *, replace_all: bool = False
) -> list[Edit]:
    """Return the edits that replace the pronouns of sentence `index` with their antecedents.

    With `replace_all`, each pronoun is replaced by its top-ranked antecedent, even a local one.
    """
    if not get_context_range(article.text, article.sentences, index):
        return []
    # A first-person sentence is assumed to be a quotation without quotation marks.
    if any(_iter_unquoted_matches(FIRST_PERSON_PATTERN, article.text, article.sentences[index])):
        return []
    if article not in _person_indexes:
        _person_indexes[article] = PersonIndex([article.text])
    resolver = _Resolver(article, _person_indexes[article], index, best_effort=replace_all)
    edits, seen_pronouns = [], set()
    for pronoun in resolver.get_referents(index):
        if not pronoun.is_pronoun or (pronoun.pronouns in seen_pronouns and not replace_all):
            continue
        seen_pronouns.add(pronoun.pronouns)
        has_external_antecedent = not resolver.find_local_antecedents(index, pronoun.head)
        if (replace_all or has_external_antecedent) and (
            expression := resolver.resolve_pronoun(index, pronoun.head)
        ):
            target_token = pronoun.head if replace_all else resolver.choose_target_token(pronoun)
            edits.append(_build_replacement_edit(article, target_token, expression))
    return sorted(edits, key=lambda edit: edit.start)


def _iter_unquoted_matches(
    pattern: re.Pattern[str], text: str, sentence: Sentence
) -> Iterator[str]:
    for match in pattern.finditer(text, *sentence.span):
        if not any(
            quotation.contains_span(Span(*match.span())) for quotation in sentence.quotations
        ):
            yield match[0]


class _Resolver:
    def __init__(
        self, article: ParsedArticle, person_index: PersonIndex, index: int, *, best_effort: bool
    ) -> None:
        self.article = article
        self.person_index = person_index
        self.index = index
        self.best_effort = best_effort
        self._referent_cache: dict[int, list[Referent]] = {}
        self._resolution_cache: dict[tuple[int, int], ReferringExpression | None] = {}

    def get_referents(self, index: int) -> list[Referent]:
        if index not in self._referent_cache:
            self._referent_cache[index] = find_referents(self.article, index, self.person_index)
        return self._referent_cache[index]

    def find_agreeing_referents(self, index: int, pronoun: Token) -> list[Referent]:
        return [
            referent
            for referent in self.get_referents(index)
            if BASE_PRONOUNS[pronoun.lower_] in referent.pronouns
        ]

    def find_local_antecedents(self, index: int, pronoun: Token) -> list[Referent]:
        """Return the candidate antecedents of `pronoun` in its sentence, subjects first."""
        candidates = [
            referent
            for referent in self.find_agreeing_referents(index, pronoun)
            if _is_possible_antecedent(referent.head, pronoun)
        ]
        if _is_speaker(pronoun):
            candidates = [referent for referent in candidates if _can_be_speaker(referent)]
        return sorted(
            candidates,
            key=lambda referent: (
                referent.head.dep_ not in SUBJECT_DEPENDENCIES,
                abs(pronoun.i - referent.head.i),
            ),
        )

    def choose_target_token(self, pronoun: Referent) -> Token:
        """Choose the pronoun to replace: "In her speech, Smith said", not "In Smith's speech"."""
        token = pronoun.head
        is_fronted = token.dep_ == "poss" and token.head.dep_ == "pobj" and token.lower_ != "its"
        pronoun_tokens = (
            referent.head
            for referent in self.find_agreeing_referents(self.index, token)
            if is_fronted and referent.is_pronoun
        )
        return next(
            (
                candidate
                for candidate in pronoun_tokens
                if candidate.i > token.i and _get_role_rank(candidate) <= 1
            ),
            token,
        )

    def resolve_pronoun(self, index: int, pronoun: Token) -> ReferringExpression | None:
        if (index, pronoun.i) not in self._resolution_cache:
            self._resolution_cache[index, pronoun.i] = self._find_pronoun_antecedent(index, pronoun)
        return self._resolution_cache[index, pronoun.i]

    def _find_pronoun_antecedent(self, index: int, pronoun: Token) -> ReferringExpression | None:
        base_pronoun = BASE_PRONOUNS[pronoun.lower_]
        if base_pronoun == "it" and _is_non_referential(pronoun):
            return None
        if local_antecedents := self.find_local_antecedents(index, pronoun):
            is_unambiguous = (
                self.best_effort
                or len(local_antecedents) == 1
                or all(referent.is_pronoun for referent in local_antecedents)
            )
            return (
                self._build_expression(index, local_antecedents[0], base_pronoun)
                if is_unambiguous
                else None
            )
        if not self.best_effort and not _has_prominent_role(pronoun):
            return None
        for previous_index in range(
            index - 1, max(self.index - _MAX_SENTENCE_DISTANCE[base_pronoun], 0) - 1, -1
        ):
            if candidates := self._rank_candidates(previous_index, pronoun):
                expression = self._choose_antecedent(previous_index, candidates, index, pronoun)
                return (
                    expression
                    if expression and not self._is_named_in_sentence(index, pronoun, expression)
                    else None
                )
            if not self.best_effort and not self._can_skip_sentence(previous_index, pronoun):
                break
        return None

    def _rank_candidates(self, index: int, pronoun: Token) -> list[Referent]:
        candidates = self.find_agreeing_referents(index, pronoun)
        if pronoun.lower_ == "they" and _is_speaker(pronoun):
            candidates = [referent for referent in candidates if _can_be_speaker(referent)]
        if pronoun.lower_ == "they" and _allows_singular_antecedent(pronoun):
            subjects = (
                referent
                for referent in self.get_referents(index)
                if _get_role_rank(referent.head) == 0 and referent not in candidates
            )
            candidates += [
                referent
                for referent in subjects
                if referent.is_collective
                or (_is_speaker(pronoun) and is_organization(referent.head))
            ]
        # Skip predicate nominals: "Smith is the mayor" has a single referent.
        return sorted(
            (
                referent
                for referent in candidates
                if referent.head.dep_ != "attr" or referent.mention
            ),
            key=_get_salience_key,
        )

    def _build_expression(
        self, index: int, referent: Referent, base_pronoun: str
    ) -> ReferringExpression | None:
        if referent.is_pronoun:
            return self.resolve_pronoun(index, referent.head)
        return build_referring_expression(self.article, referent, base_pronoun, self.person_index)

    def _choose_antecedent(
        self, index: int, candidates: list[Referent], pronoun_sentence_index: int, pronoun: Token
    ) -> ReferringExpression | None:
        base_pronoun, best_referent = BASE_PRONOUNS[pronoun.lower_], candidates[0]
        if self.best_effort:
            return self._build_expression(index, best_referent, base_pronoun)
        local_referents = self.find_agreeing_referents(pronoun_sentence_index, pronoun)
        competitors = [
            candidate
            for candidate in candidates[1:]
            if not candidate.is_pronoun
            and not any(
                _is_same_referent(candidate, referent)
                for referent in [best_referent, *local_referents]
            )
        ]
        if not _is_plausible_antecedent(best_referent, pronoun) or any(
            _is_competing_antecedent(referent, best_referent, pronoun) for referent in competitors
        ):
            return None
        return self._build_expression(index, best_referent, base_pronoun)

    def _can_skip_sentence(self, index: int, pronoun: Token) -> bool:
        """Return whether an earlier subject remains salient after sentence `index`."""
        if not (_get_role_rank(pronoun) == 0 or _is_speaker(pronoun)) or any(
            _is_speaker(referent.head) for referent in self.get_referents(index)
        ):
            return False
        return _is_speaker(pronoun) if pronoun.lower_ in ("it", "they") else True

    def _is_named_in_sentence(
        self, index: int, pronoun: Token, expression: ReferringExpression
    ) -> bool:
        """Return whether sentence `index` already names `expression`, as in "He met Smith"."""
        name = expression.text.split()[-1].lower()
        return any(
            referent.head.lower_ == name
            for referent in self.find_agreeing_referents(index, pronoun)
        )


def _get_salience_key(referent: Referent) -> tuple[int, bool]:
    return _get_role_rank(referent.head), not referent.is_animate


def _can_be_speaker(referent: Referent) -> bool:
    head = referent.head
    return (
        referent.is_animate
        or referent.is_pronoun
        or _is_speaker(head)
        or is_organization(head)
        or head.pos_ == "PROPN"
    )


def _is_plausible_antecedent(best_referent: Referent, pronoun: Token) -> bool:
    """Return whether the top-ranked `best_referent` is an acceptable antecedent of `pronoun`."""
    base_pronoun, rank = BASE_PRONOUNS[pronoun.lower_], _get_role_rank(best_referent.head)
    if base_pronoun in ("he", "she"):
        is_incidental = (
            best_referent.head.dep_ == "poss"
            and _get_role_rank(best_referent.head.head) > 2
            and not best_referent.is_pronoun
        )
        return rank == 0 or (best_referent.is_animate and not is_incidental)
    if base_pronoun == "it" and best_referent.is_animate:
        return False
    if _is_speaker(pronoun):
        return _can_be_speaker(best_referent) and (
            rank == 0 or (rank == 1 and _is_speaker(best_referent.head))
        )
    is_agent = best_referent.head.dep_ == "nsubj" and best_referent.head.head.lemma_ != "be"
    if (
        is_agent
        and pronoun.dep_ == "nsubjpass"
        and (best_referent.is_animate or is_organization(best_referent.head))
    ):
        return False  # as in "Rescuers found ten injured. They were flown out."
    # In "A spokesman said the ships sank. They ...", the antecedent is the embedded subject.
    return rank == 0 or (
        rank == 1 and best_referent.head.head.dep_ == "ccomp" and base_pronoun == "they"
    )


def _is_competing_antecedent(candidate: Referent, best_referent: Referent, pronoun: Token) -> bool:
    """Return whether `candidate` competes with `best_referent` as the antecedent of `pronoun`."""
    base_pronoun, rank = BASE_PRONOUNS[pronoun.lower_], _get_role_rank(candidate.head)
    is_in_relative_clause = (
        candidate.head.dep_ in SUBJECT_DEPENDENCIES and candidate.head.head.dep_ in ("relcl", "acl")
    )
    if _is_speaker(pronoun) and _is_speaker(best_referent.head):
        # The subject of a speech verb usually continues the previous speaker.
        if _get_role_rank(best_referent.head) > 0 and base_pronoun == "they":
            return candidate.is_animate and rank <= 1
        return (
            _is_speaker(candidate.head)
            and not is_in_relative_clause
            and (rank == 0 or _get_role_rank(best_referent.head) > 0)
        )
    if _get_role_rank(best_referent.head) > 0:
        return (
            base_pronoun != "they"
            or candidate.is_animate
            or rank <= _get_role_rank(best_referent.head) + 1
        )
    if rank > 1 and any(child.lower_ == "also" for child in pronoun.head.children):
        return False
    # Prefer parallel grammatical roles: active follows active, and passive follows passive.
    has_parallel_role = pronoun.dep_ == best_referent.head.dep_ and (
        pronoun.head.lemma_ != "be" or best_referent.head.head.lemma_ == "be"
    )
    if base_pronoun in ("he", "she"):
        if not candidate.is_animate or (
            candidate.pronouns == {base_pronoun} != best_referent.pronouns and not has_parallel_role
        ):
            return candidate.is_animate or rank <= 1
        if _is_speaker(pronoun):
            # A newly introduced person is a likely speaker of the next quotation.
            is_newly_introduced = (
                candidate.mention
                and candidate.mention.is_full_name
                and not (best_referent.mention and best_referent.mention.is_full_name)
            )
            is_non_agent = (
                best_referent.head.dep_ != "nsubj" or best_referent.head.head.lemma_ == "be"
            )
            return _is_speaker(candidate.head) or (
                is_non_agent and (rank <= 2 or bool(is_newly_introduced))
            )
        return rank <= 3 or not (
            has_parallel_role or candidate.head.dep_ == "poss" or not candidate.mention
        )
    if base_pronoun == "it":
        if _is_speaker(best_referent.head) and not _is_speaker(pronoun):
            return True  # "it" may refer to anything in the reported speech
        is_passive = pronoun.dep_ == "nsubjpass"
        continues_role = (
            has_parallel_role
            and (is_passive or is_organization(best_referent.head))
            and not _is_speaker(best_referent.head)
        )
        return (rank <= 2 and not is_in_relative_clause) and (
            not continues_role or ((is_passive or is_organization(candidate.head)) and rank <= 1)
        )
    if best_referent.is_animate and has_parallel_role:
        return (
            candidate.is_animate
            and rank <= 2
            and not is_in_relative_clause
            and not _is_speaker(pronoun)
        )
    return rank <= 2 or (candidate.is_animate and not has_parallel_role)


def _allows_singular_antecedent(pronoun: Token) -> bool:
    """Return whether a singular such as "the team" can replace "they" with no other change."""
    verbs = [token for token in pronoun.doc if token.tag_ in ("VBD", "VBP", "MD")]
    is_only_plural_pronoun = (
        sum(BASE_PRONOUNS.get(token.lower_) == "they" for token in pronoun.doc) == 1
    )
    return is_only_plural_pronoun and not any(
        verb.tag_ == "VBP" or verb.lower_ == "were" for verb in verbs
    )


def _is_same_referent(left: Referent, right: Referent) -> bool:
    if left.mention and right.mention:
        return left.mention.person == right.mention.person
    return left.head.lower_ == right.head.lower_


def _is_main_verb(verb: Token) -> bool:
    while verb.dep_ == "conj":
        verb = verb.head
    return verb.dep_ == "ROOT"


def _get_role_rank(noun: Token) -> int:
    """Return 0 for a main subject, 1 for another subject, 2 for an object, otherwise 3 or 4."""
    if noun.dep_ in SUBJECT_DEPENDENCIES:
        return 0 if _is_main_verb(noun.head) or noun.head.dep_ == "parataxis" else 1
    verb = noun.head.head if noun.head.dep_ == "agent" else noun.head
    is_object = noun.dep_ in ("dobj", "dative", "ROOT") or noun.head.dep_ == "agent"
    if is_object and verb.dep_ not in ("relcl", "acl", "pcomp"):
        return 2
    return 3 if is_object or noun.dep_ == "conj" or _is_speaker(noun) else 4


def _is_speaker(noun: Token) -> bool:
    if noun.dep_ == "pobj":
        return noun.head.head.lower_ == "according"
    return noun.dep_ == "nsubj" and noun.head.lemma_.lower() in lexicon.SPEECH_VERBS


def _has_prominent_role(pronoun: Token) -> bool:
    """Return whether `pronoun` may continue an earlier subject; "it" as an object rarely does."""
    phrase_head = pronoun.head if pronoun.dep_ == "poss" else pronoun
    return (
        BASE_PRONOUNS[pronoun.lower_] in ("he", "she") or phrase_head.dep_ in SUBJECT_DEPENDENCIES
    )


def _is_non_referential(pronoun: Token) -> bool:
    if pronoun.lower_ == "its":
        return False
    verb = pronoun.head
    has_clausal_argument = any(child.dep_ in ("ccomp", "xcomp", "csubj") for child in verb.children)
    if pronoun.dep_ not in SUBJECT_DEPENDENCIES:
        return has_clausal_argument
    return verb.lemma_.lower() in NON_REFERENTIAL_IT_VERBS or (
        has_clausal_argument and pronoun.dep_ == "nsubjpass"
    )


def _is_possible_antecedent(noun: Token, pronoun: Token) -> bool:
    """Return whether syntax allows `pronoun` to refer to `noun` in the same sentence."""
    if noun == pronoun or (pronoun.dep_ == "poss" and noun == pronoun.head):
        return False
    if noun.lower_ in BASE_PRONOUNS:
        return noun.i < pronoun.i
    is_main_clause = pronoun.head.dep_ in ("ROOT", "parataxis")
    is_main_subject = pronoun.dep_ in SUBJECT_DEPENDENCIES and is_main_clause
    if noun.i < pronoun.i:
        # The pronoun cannot refer to Smith in "Smith lied, he said" or in "Smith met him".
        is_in_reported_speech = any(
            token.dep_ == "ccomp" and token.head == pronoun.head for token in noun.ancestors
        )
        is_coargument = (
            noun.dep_ in SUBJECT_DEPENDENCIES
            and noun.head == pronoun.head
            and pronoun.lower_ != "his"
        )
        return (
            not (is_main_subject and is_in_reported_speech and _is_speaker(pronoun))
            and not is_coargument
        )
    # Cataphora, as in "In his speech, Smith ..." and "He would resign, Smith said."
    is_dominating_subject = noun.dep_ in SUBJECT_DEPENDENCIES and (
        noun.head.is_ancestor(pronoun) or _get_role_rank(noun) == 0
    )
    return is_dominating_subject and not (is_main_subject and noun.head.dep_ == "conj")


def _build_replacement_edit(
    article: ParsedArticle, pronoun: Token, expression: ReferringExpression
) -> Edit:
    text, last_token = expression.text, pronoun
    is_possessive_her = pronoun.lower_ == "her" and pronoun.tag_ == "PRP$"
    if pronoun.lower_ in ("his", "its", "their") or is_possessive_her:
        apostrophe = "’" if "’" in article.text else "'"
        text += apostrophe if expression.is_plural and text.endswith("s") else f"{apostrophe}s"
    elif pronoun.i + 1 < len(pronoun.doc) and (verb := _expand_contraction(pronoun.nbor())):
        text, last_token = f"{text} {verb}", pronoun.nbor()
    if pronoun.text[0].isupper():
        text = text[0].upper() + text[1:]
    return Edit(*article.get_span(pronoun, last_token), text, expression.evidence)


def _expand_contraction(clitic: Token) -> str | None:
    """Return the full verb for `clitic`, because "Smith's gone" would read as a possessive."""
    if clitic.text[0] not in "'’" or clitic.nbor(-1).whitespace_:
        return None
    later_tokens = (
        token for token in clitic.doc[clitic.i + 1 :] if token.pos_ not in ("ADV", "PART")
    )
    next_token = next(later_tokens, clitic)
    if clitic.lower_[1:] == "d":
        return "had" if next_token.tag_ in ("VBN", "VBD") else "would"
    if clitic.lower_[1:] == "s":
        is_perfect = next_token.tag_ in ("VBN", "VBD") and (
            clitic.dep_ == "aux"
            or next_token.lower_ in ("been", "got", "had")
            or any(child.dep_ == "dobj" for child in next_token.children)
        )
        return "has" if is_perfect else "is"
    return CONTRACTION_EXPANSIONS.get(clitic.lower_[1:])
