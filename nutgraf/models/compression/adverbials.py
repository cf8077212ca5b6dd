"""Find deletable time and location adverbials of speech verbs."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from nutgraf.models.compression.grammar import (
    SUBJECT_RELATIONS,
    TokenRange,
    is_clause,
    is_final_period,
)
from nutgraf.models.english.compression_patterns import (
    CLOSING_ATTRIBUTION_VERBS,
    DAY_ADVERBIAL_PATTERN,
    DAY_PATTERN,
    DAY_RELATIVE_TIME,
    PAST_SPEECH_VERBS,
    PRESS_ADDRESSEES,
    SPEECH_ACT_VERBS,
    SPEECH_ADVERBIAL,
)

if TYPE_CHECKING:
    from spacy.tokens import Doc, Token


def find_day_adverbials(doc: Doc) -> Iterator[TokenRange]:
    """Yield the token range of the day in "Smith on Friday urged" and "voted Friday to"."""
    if DAY_RELATIVE_TIME.search(doc.text):
        return
    for verb in doc[1:-1]:
        if verb.lower_ not in SPEECH_ACT_VERBS or verb.tag_ != "VBD" or not is_clause(verb):
            continue
        for start in range(max(verb.i - 3, 1), verb.i):
            subject = doc[start - 1]
            # After a noun such as "the vote", the day would modify that noun.
            is_agent = subject.pos_ == "PROPN" or subject.tag_ == "NNS"
            if (
                is_agent
                and subject in verb.lefts
                and re.fullmatch(DAY_ADVERBIAL_PATTERN, doc[start : verb.i].text)
            ):
                yield start, verb.i
        for next_token in doc[verb.i + 2 : verb.i + 5]:
            starts_complement = next_token.lower_ in ("that", "to", "for", "against")
            if starts_complement and re.fullmatch(
                DAY_ADVERBIAL_PATTERN, doc[verb.i + 1 : next_token.i].text
            ):
                yield verb.i + 1, next_token.i


def find_speech_adverbials(doc: Doc) -> Iterator[TokenRange]:
    """Yield the token ranges of the day, the venue and "that" after a speech verb."""
    has_relative_time = bool(DAY_RELATIVE_TIME.search(doc.text))
    for verb in doc[:-1]:
        if verb.lower_ not in PAST_SPEECH_VERBS or verb.tag_ != "VBD":
            continue
        start = verb.i + 1
        if verb.lower_ == "told":
            if doc[start].lower_ not in PRESS_ADDRESSEES:
                continue
            start += 1
        token_ranges, position = [], start
        while match := SPEECH_ADVERBIAL.match(" ".join(token.text for token in doc[position:][:8])):
            token_ranges.append((position, position := position + len(match[0].split())))
        if position >= len(doc):
            continue
        next_token = doc[position]
        is_complementizer = next_token.lower_ == "that" and next_token.dep_ == "mark"
        ends_sentence = is_final_period(next_token) and verb.lower_ in CLOSING_ATTRIBUTION_VERBS
        if not (is_complementizer or ends_sentence or _starts_reported_clause(next_token, verb)):
            # The last phrase continues past the match: "in a statement issued by ...", "Tuesday was
            # ...".
            if next_token.lower_ not in ("in", "at", "during") or len(token_ranges) != 1:
                token_ranges = token_ranges[:-1]
            elif not re.fullmatch(DAY_ADVERBIAL_PATTERN, doc[start:position].text):
                token_ranges = []
        if has_relative_time:
            token_ranges = [
                token_range
                for token_range in token_ranges
                if not re.search(DAY_PATTERN, doc[token_range[0] : token_range[1]].text)
            ]
        yield from token_ranges
        # Delete the day adverbial together with "that": in "said Tuesday police came", the day
        # would attach to the reported clause.
        if (
            is_complementizer
            and verb.lower_ == "said"
            and not (has_relative_time and position > start)
        ):
            has_second_that = any(token.lower_ == "that" for token in doc[position + 1 :])
            if not has_second_that and _starts_reported_clause(next_token.nbor(), verb):
                yield start, position + 1


def _starts_reported_clause(token: Token, verb: Token) -> bool:
    """Return whether `token` starts the subject of the clausal complement of `verb`."""
    return token.pos_ in ("DET", "PRON", "PROPN", "NOUN", "ADJ", "NUM") and any(
        subject.dep_ in SUBJECT_RELATIONS and subject.left_edge == token
        for clause in verb.rights
        if clause.dep_ == "ccomp" and is_clause(clause)
        for subject in clause.lefts
    )
