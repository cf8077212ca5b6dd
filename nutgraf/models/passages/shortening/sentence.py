"""Shorten a sentence to a headline by deletion and by conventions that preserve its meaning."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from nutgraf.models.english import headline_patterns as patterns
from nutgraf.models.english.compression_patterns import OPENING_CONNECTIVE
from nutgraf.models.passages.shortening.attribution import (
    is_source_required,
    list_source_phrases,
    refers_to_speaker,
)
from nutgraf.models.passages.shortening.parsed import analyze_parse
from nutgraf.models.passages.shortening.search import SEVERE, Candidate, Clause, fit_clause
from nutgraf.models.passages.shortening.unparsed import analyze_words
from nutgraf.models.text.attribution import split_attribution, strip_day_phrases

if TYPE_CHECKING:
    from spacy.tokens import Doc

MAX_HEADLINE_WORDS = 14
_MAX_SENTENCE_WORDS = 100
_MAX_SENTENCE_CHARACTERS = 1000
_PARENTHESIS_PATTERN = re.compile(r" ?\([^()]*\)")
_DASHED_PHRASE_PATTERN = re.compile(r" (?:--+|[–—_]) [^–—_]{3,150}? (?:--+|[–—_])(?= )")
_ELLIPSIS_PATTERN = re.compile(r" ?(?:\.\.\.|…) ")
_FINAL_PERIOD_PATTERN = re.compile(r"(?:(?<!\.[A-Za-z])\.{1,4}|…|!) ?([\"”'’]*)$")


def shorten_sentence(sentence: str, parse: Callable[[str], Doc] | None) -> str:
    """Return a headline of at most `MAX_HEADLINE_WORDS` words for `sentence`.

    Without `parse`, phrases are delimited by punctuation and function words, and verbs keep their
    tense.
    """
    return _capitalize_first_word(_find_best_candidate(sentence, parse).text)


def measure_shortening_cost(sentence: str) -> float:
    """Return the minimum shortening cost without a parse; above about 9 indicates a fragment."""
    return _find_best_candidate(sentence, None).cost


def _find_best_candidate(sentence: str, parse: Callable[[str], Doc] | None) -> Candidate:
    def analyze_clause(text: str, *, keep_tense: bool = False) -> Clause:
        if parse is None or not text:
            return analyze_words(text.split())
        return analyze_parse(text, parse, keep_tense=keep_tense)

    text = _strip_nonessential_phrases(sentence)
    attribution = split_attribution(text)
    if attribution is None or not is_source_required(attribution):
        clause = analyze_clause(attribution.claim if attribution else text)
        return fit_clause(clause, MAX_HEADLINE_WORDS)
    clause = analyze_clause(_undo_backshift(attribution.claim), keep_tense=True)
    candidates = []
    if patterns.HEDGE.search(" ".join(clause.words[:10])) and not refers_to_speaker(attribution):
        claim = fit_clause(clause, MAX_HEADLINE_WORDS)
        candidates.append(Candidate(claim.cost + SEVERE, claim.text))
    for source in list_source_phrases(attribution):
        claim = fit_clause(clause, MAX_HEADLINE_WORDS - len(source.text.split()))
        is_sentence_initial = attribution.is_leading and text.startswith(source.text.split()[0])
        if refers_to_speaker(attribution):
            headline = f"{source.text} {claim.text}"
        elif is_sentence_initial and _is_common_noun_phrase(source.text):
            headline = f"{claim.text}, {source.text[0].lower()}{source.text[1:]}"
        else:
            headline = f"{claim.text}, {source.text}"
        candidates.append(Candidate(claim.cost + source.cost, headline))
    return min(candidates)


def _strip_nonessential_phrases(sentence: str) -> str:
    """Remove parentheses, day adverbials, an opening connective and the final period."""
    text = " ".join(sentence[:_MAX_SENTENCE_CHARACTERS].split()[:_MAX_SENTENCE_WORDS])
    stripped_text = text.replace("``", '"').replace("''", '"')
    stripped_text = _DASHED_PHRASE_PATTERN.sub(_keep_qualification, stripped_text)
    stripped_text = _PARENTHESIS_PATTERN.sub(_keep_qualification, stripped_text)
    stripped_text = re.sub(r" ?(?:—|--+|- -) ?", " -- ", stripped_text)
    stripped_text = patterns.CORRELATIVE.sub(r"\1, and ", stripped_text)
    stripped_text = _ELLIPSIS_PATTERN.sub(", ", stripped_text)
    if connective := OPENING_CONNECTIVE.match(stripped_text):
        stripped_text = stripped_text[connective.end() :]
    stripped_text = patterns.VENUE_PHRASE.sub("", strip_day_phrases(stripped_text))
    return _FINAL_PERIOD_PATTERN.sub(r"\1", stripped_text).strip(", ") or text


def _undo_backshift(claim: str) -> str:
    """Replace a backshifted "would" in `claim` with "will", to agree with present-tense "says"."""
    if patterns.CONDITION.search(claim) or patterns.PROPOSAL_CUE.search(claim):
        return claim
    return patterns.BACKSHIFTED_FUTURE.sub("will", claim, count=1)


def _keep_qualification(parenthetical_match: re.Match[str]) -> str:
    is_qualification = patterns.CONDITION.search(parenthetical_match[0]) or patterns.HEDGE.search(
        parenthetical_match[0]
    )
    return parenthetical_match[0] if is_qualification else ""


def _is_common_noun_phrase(phrase: str) -> bool:
    first_word, second_word = phrase.split()[:2]
    return second_word.islower() and bool(patterns.COMMON_SOURCE_WORD.fullmatch(first_word))


def _capitalize_first_word(text: str) -> str:
    """Capitalize `text`, unless its first word has an inner capital, as in "iPhone"."""
    if not text.partition(" ")[0].islower():
        return text
    return re.sub(r"\w", lambda letter: letter[0].upper(), text, count=1)
