"""Find the noun phrases of a parse, with their pronoun agreement and referring expressions."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from nutgraf.models.english import lexicon
from nutgraf.models.english.entity_words import (
    BASE_PRONOUNS,
    COLLECTIVE_NOUNS,
    GENERIC_NOUNS,
    PLURAL_PROFORMS,
    QUANTIFIERS,
    UNMARKED_PLURALS,
)
from nutgraf.models.entities.mentions import Mention, PersonIndex
from nutgraf.models.entities.name_spans import find_name_spans
from nutgraf.models.text.edits import Span
from nutgraf.models.text.parser import ParsedArticle

if TYPE_CHECKING:
    from spacy.tokens import Token

SUBJECT_DEPENDENCIES = ("nsubj", "nsubjpass")
_MODIFIER_DEPENDENCIES = ("compound", "nmod", "appos", "npadvmod", "amod")
_MAX_WORDS = 8


class Referent(NamedTuple):
    head: Token
    pronouns: frozenset[str]  # the agreeing subset of "he", "she", "it" and "they"
    is_animate: bool = False
    mention: Mention | None = None

    @property
    def is_pronoun(self) -> bool:
        return self.head.lower_ in BASE_PRONOUNS

    @property
    def is_collective(self) -> bool:
        return self.head.lower_ in COLLECTIVE_NOUNS


class ReferringExpression(NamedTuple):
    text: str  # capitalized for a mid-sentence position
    evidence: Span
    is_plural: bool = False  # ends in a plural noun, whose possessive adds no "s"


def find_referents(article: ParsedArticle, index: int, person_index: PersonIndex) -> list[Referent]:
    """Return the noun phrases and pronouns outside quotations in sentence `index`."""
    sentence = article.sentences[index]
    mentions = person_index.find_mentions(0, sentence)

    def find_mention(token: Token) -> Mention | None:
        return next(
            (
                mention
                for mention in mentions
                if mention.span.end - 1 in range(*article.get_span(token))
            ),
            None,
        )

    referents = []
    for token in article.get_doc(index):
        if any(
            quotation.contains_span(article.get_span(token)) for quotation in sentence.quotations
        ):
            continue
        if token.lower_ in BASE_PRONOUNS and token.text != "IT":
            base_pronoun = BASE_PRONOUNS[token.lower_]
            referents.append(Referent(token, frozenset([base_pronoun]), base_pronoun != "it"))
        elif token.lower_ in PLURAL_PROFORMS and token.dep_ in SUBJECT_DEPENDENCIES:
            referents.append(Referent(token, frozenset(["they"]), True))
        elif (token.pos_ in ("NOUN", "PROPN") or find_mention(token)) and not _is_modifier(
            token, find_mention(token)
        ):
            appositives = [token, *(child for child in token.children if child.dep_ == "appos")]
            mention = next(filter(None, map(find_mention, appositives)), None)
            gender = person_index.get_gender(mention.person) if mention else ""
            referents.append(_classify_referent(token, appositives, mention, gender))
    return referents


def _is_modifier(token: Token, mention: Mention | None) -> bool:
    if token.dep_ == "appos":
        return token.head.pos_ in ("NOUN", "PROPN")
    if mention:
        return token.dep_ == "compound"
    return token.dep_ in _MODIFIER_DEPENDENCIES or token.ent_type_ in (
        "DATE",
        "TIME",
        "MONEY",
        "QUANTITY",
    )


def is_person_noun(token: Token) -> bool:
    lemma = token.lemma_.lower()
    return (
        lemma in lexicon.PERSON_NOUNS
        or lemma.removesuffix("s") in lexicon.PERSON_NOUNS
        or (lemma.endswith(("ist", "ician", "man")) and len(lemma) > 6 and token.pos_ == "NOUN")
        or token.lower_ == "authorities"
    )


def is_organization(noun: Token) -> bool:
    return noun.ent_type_ in ("ORG", "GPE") or noun.lemma_.lower() in lexicon.ORGANIZATION_NOUNS


def _classify_referent(
    head: Token, appositives: list[Token], mention: Mention | None, gender: str
) -> Referent:
    relative_clause_words = (
        token.lower_ for child in head.children if child.dep_ == "relcl" for token in child.lefts
    )
    is_animate = (
        bool(mention) or any(map(is_person_noun, appositives[:2])) or "who" in relative_clause_words
    )
    if (
        head.conjuncts
        and head.dep_ in SUBJECT_DEPENDENCIES
        and not _is_single_entity(head, head.conjuncts[0])
    ):
        singular_pronouns = [gender] if gender else ["he", "she"] if mention else []
        return Referent(head, frozenset(["they", *singular_pronouns]), is_animate, mention)
    is_proper, is_subject = head.pos_ == "PROPN", head.dep_ in SUBJECT_DEPENDENCIES
    if not mention and (head.tag_ in ("NNS", "NNPS") or head.lower_ in UNMARKED_PLURALS):
        allows_singular = is_proper and not is_animate  # as in "the United States"
        return Referent(
            head, frozenset(["they", "it"] if allows_singular else ["they"]), is_animate
        )
    has_non_person_context = head.head.lower_ in ("at", "in", "near") or _has_determiner(head)
    if is_animate or (is_proper and head.ent_type_ == "PERSON" and not has_non_person_context):
        nouns = {token.lemma_.lower() for token in appositives} - {"chairman"}
        male_nouns, female_nouns = nouns & lexicon.MALE_NOUNS, nouns & lexicon.FEMALE_NOUNS
        gender = gender or ("he" if male_nouns else "she" if female_nouns else "")
        pronouns = [gender] if gender else ["he", "she"]
        # The entity recognizer mislabels ships and storms as PERSON, so also allow "it".
        return Referent(
            head, frozenset(pronouns if is_animate else [*pronouns, "it"]), True, mention
        )
    # The lexicon and entity recognizer have imperfect recall: an unknown subject may be a person.
    may_be_person = (
        not (_has_determiner(head) or head.is_upper or head.lower_ in lexicon.NON_PERSON_WORDS)
        if is_proper
        else head.lower_.endswith(("er", "or", "ant", "old"))
    )
    return Referent(
        head, frozenset(["it", "he", "she"] if may_be_person and is_subject else ["it"])
    )


def _has_determiner(noun: Token) -> bool:
    return any(child.dep_ == "det" for child in noun.lefts)


def _is_single_entity(first_token: Token, last_token: Token) -> bool:
    return last_token.i > first_token.i and all(
        token.ent_iob_ == "I" for token in first_token.doc[first_token.i + 1 : last_token.i + 1]
    )


def build_referring_expression(
    article: ParsedArticle, referent: Referent, pronoun: str, person_index: PersonIndex
) -> ReferringExpression | None:
    """Return the shortest expression that identifies `referent`, or None if there is none."""
    head, mention = referent.head, referent.mention
    if pronoun == "they" and head.conjuncts and head.dep_ in SUBJECT_DEPENDENCIES:
        return _build_conjoined_phrase(article, head)
    if mention:
        name = " ".join(article.text[slice(*mention.span)].split())
        return ReferringExpression(
            person_index.get_short_name(mention.person) or name, mention.span
        )
    if pronoun in ("he", "she") and head.pos_ == "PROPN" and not is_person_noun(head):
        return _build_unindexed_name(article, referent)
    if pronoun in ("he", "she") and not is_person_noun(head):
        return None
    if pronoun == "they" and head.pos_ == "PROPN" and head.lower_ in lexicon.NON_PERSON_WORDS:
        return None  # avoids "The United States are"
    return _build_noun_phrase(article, head)


def _build_unindexed_name(article: ParsedArticle, referent: Referent) -> ReferringExpression | None:
    """Return the full form of a name missing from `PersonIndex`, which cannot expand it later."""
    end = article.get_span(referent.head).end
    for name_span in find_name_spans(article.text[:end]):
        name = name_span.parsed_name.name
        if (
            len(name) > 1
            and name[-1] == referent.head.text
            and name_span.parsed_name.could_be_person
        ):
            span = name_span.get_span(article.text)
            if len(name) > 3:  # the start of a long name is uncertain, so use only the surname
                span = Span(span.end - len(name[-1]), span.end)
            return ReferringExpression(" ".join(article.text[slice(*span)].split()), span)
    return _build_noun_phrase(article, referent.head) if referent.is_animate else None


def _build_conjoined_phrase(article: ParsedArticle, head: Token) -> ReferringExpression | None:
    last_token = max(head.conjuncts, key=lambda token: token.i)
    phrase = head.doc[head.left_edge.i : last_token.i + 1]
    has_only_names = all(
        token.pos_ in ("PROPN", "CCONJ") or token.lower_ == "the" for token in phrase
    )
    if (
        last_token.i < head.i
        or len(phrase) > _MAX_WORDS
        or not has_only_names
        or "or" in phrase.text.split()
    ):
        return None
    text = _get_mid_sentence_form(phrase[0]) + phrase.text[len(phrase[0]) :]
    return ReferringExpression(text, article.get_span(phrase[0], last_token))


def _build_noun_phrase(article: ParsedArticle, head: Token) -> ReferringExpression | None:
    left_tokens = list(head.doc[head.left_edge.i : head.i])
    last_token = _find_last_token(head)
    if last_token is None or head.lemma_.lower() in GENERIC_NOUNS or head.lower_ in PLURAL_PROFORMS:
        return None
    determiner = next((token for token in head.lefts if token.dep_ == "det"), None)
    first_token = determiner.nbor() if determiner else head.left_edge
    phrase = head.doc[first_token.i : last_token.i + 1]
    if (
        not 0 < len(phrase) <= _MAX_WORDS
        or any(token.lower_ in QUANTIFIERS for token in left_tokens)
        or any(
            (token.is_punct and token.text != "-")
            or token.lower_ in BASE_PRONOUNS
            or token.is_quote
            for token in phrase
        )
        or first_token.pos_ in ("ADP", "ADV", "CCONJ", "SCONJ", "PRON")
        or (not first_token.like_num and any(token.dep_ == "nummod" for token in left_tokens))
    ):
        return None
    # A restrictive modifier ("residents who stayed") makes the phrase definite.
    is_restricted = last_token == head and any(
        token.dep_ in ("relcl", "acl", "prep") for token in head.rights
    )
    has_possessor = any(token.dep_ == "poss" for token in head.lefts)
    is_common_noun = head.pos_ == "NOUN" and not has_possessor
    is_past_tense = not is_person_noun(head) and any(
        token.tag_ == "VBD" for token in [head.head, *head.head.lefts]
    )
    is_specific = is_restricted or head.dep_ == "conj" or (is_past_tense and head.tag_ == "NNS")
    is_definite = determiner or first_token.like_num or (is_common_noun and is_specific)
    text = (
        ("the " if is_definite else "")
        + _get_mid_sentence_form(first_token)
        + phrase.text[len(first_token) :]
    )
    return ReferringExpression(
        text, article.get_span(first_token, last_token), last_token.tag_ in ("NNS", "NNPS")
    )


def _find_last_token(head: Token) -> Token | None:
    """Return the last token of the phrase of `head`, such as "Japan" in "the Bank of Japan"."""
    last_token = head
    for child in head.rights:
        if child.dep_ == "prep" and child.i == head.i + 1 and child.lower_ == "of":
            last_token = next((token for token in child.rights if token.dep_ == "pobj"), head)
    if last_token.pos_ == "PROPN":
        while (
            last_token.i + 1 < len(last_token.doc)
            and last_token.nbor().ent_iob_ == "I"
            and last_token.nbor().tag_ != "POS"
        ):
            last_token = last_token.nbor()
    if head.dep_ != "poss" and any(
        token.tag_ == "POS" and token.i == last_token.i + 1 for token in last_token.rights
    ):
        last_token = last_token.nbor()  # include the possessive in a name such as "Macy's"
    is_incomplete = any(
        token.dep_ in ("prep", "conj") and token.i > last_token.i for token in last_token.rights
    )
    return None if is_incomplete and last_token != head else last_token


def _get_mid_sentence_form(token: Token) -> str:
    is_first_word = not any(previous_token.is_alpha for previous_token in token.doc[: token.i])
    is_proper = token.pos_ == "PROPN" or token.ent_type_ in ("NORP", "GPE", "ORG", "PERSON", "LOC")
    if token.lower_ == "the" or (
        is_first_word and token.is_title and (not is_proper or is_person_noun(token))
    ):
        return token.lower_
    return token.text
