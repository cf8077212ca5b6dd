"""Find the phrases of a clause that a headline can omit, from punctuation and function words."""

import re
from collections.abc import Iterator, Sequence

from nutgraf.models.english import headline_patterns as patterns
from nutgraf.models.english import lexicon
from nutgraf.models.english.compression_patterns import DASHES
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
from nutgraf.models.text.edits import Span
from nutgraf.models.text.morphology import is_finite_verb, is_plural_noun
from nutgraf.models.text.quotations import find_quotations


def analyze_words(words: Sequence[str]) -> Clause:
    """Return the clause `words` with its possible deletions, without using a parser."""
    subject_start = _find_subject_start(words)
    parenthetical_deletion = _find_subject_parenthetical(words, subject_start)
    verb_index = _find_verb(
        words, parenthetical_deletion.end if parenthetical_deletion else subject_start + 1
    )
    deletions = [parenthetical_deletion] if parenthetical_deletion else []
    if subject_start:
        deletions.append(Deletion(0, subject_start, PREFERRED))
    deletions += [
        Deletion(index, len(words), score_truncation(words, index, verb_index))
        for index in range(1, len(words))
    ]
    deletions += [
        Deletion(index, verb_index, MAJOR + MINOR)
        for index in range(subject_start + 2, verb_index)
        if words[index] in lexicon.PURE_PREPOSITIONS - patterns.COMPLEMENT_PREPOSITIONS - {"to"}
        and not is_finite_verb(words[index - 1])
        and not any(map(_is_verb_like, words[subject_start:index]))
        and words[index - 1]
        not in lexicon.IRREGULAR_PAST | patterns.IRREGULAR_PARTICIPLES | patterns.NAMING_WORDS
        and not patterns.RELATIVE_MARKERS.intersection(words[:verb_index])
    ]
    deletions += [
        Deletion(index, verb_index, MAJOR + MINOR)
        for index in range(subject_start + 1, verb_index)
        if words[index] in patterns.RELATIVE_MARKERS
        and words[index - 1] not in patterns.RELATIONAL_WORDS | lexicon.PREPOSITIONS
    ]
    deletions += list_title_deletions(words)
    return Clause(omit_articles(words), list(protect_meaning(words, deletions)))


def list_simplifications(words: list[str]) -> Iterator[list[str]]:
    """Yield `words`, then `words` without an opening phrase or a post-subject parenthetical."""
    yield words
    starts = [0]
    if _has_opening_phrase(words):
        starts = [
            index
            for index in range(1, len(words) - 3)
            if words[index - 1].endswith(",") and not _is_qualified(" ".join(words[:index]))
        ]
    for start in starts:
        if parenthetical_deletion := _find_subject_parenthetical(words, start):
            subject = words[start : parenthetical_deletion.start]
            yield [
                *subject[:-1],
                subject[-1].removesuffix(","),
                *words[parenthetical_deletion.end :],
            ]
        elif start:
            yield words[start:]


def _is_qualified(phrase: str) -> bool:
    return any(
        pattern.search(phrase)
        for pattern in (patterns.CONDITION, patterns.PAST_PERIOD, patterns.SOURCE_CUE)
    )


def omit_articles(words: Sequence[str]) -> list[str]:
    """Return `words` with "" for each article that is not in a name, quantity or quotation."""
    quoted_indices = _find_quoted_boundaries(words)
    return [
        ""
        if (word if index else word.lower()) in patterns.ARTICLES
        and index + 1 < len(words)
        and index not in quoted_indices
        and words[index + 1].rstrip(",") not in patterns.ARTICLE_KEEPING_WORDS
        and not (index and words[index - 1] in patterns.ARTICLE_KEEPING_PREDECESSORS)
        else word
        for index, word in enumerate(words)
    ]


def list_title_deletions(words: Sequence[str]) -> Iterator[Deletion]:
    """Yield deletions of the description before a full name: "[Secretary of State] Ann Lee"."""
    for name_start in range(1, len(words) - 1):
        name = [word.rstrip(",") for word in words[name_start : name_start + 2]]
        follows_title = words[name_start - 1].lower().rstrip(".") in lexicon.PERSON_NOUNS
        if (
            not all(word.istitle() for word in name)
            or words[name_start].endswith(",")
            or any(word.lower() in lexicon.PERSON_NOUNS | lexicon.NON_PERSON_WORDS for word in name)
            or not (follows_title or name[0] in lexicon.GIVEN_NAMES)
        ):
            continue
        start = name_start
        while start and _is_title_word(words, start - 1):
            start -= 1
        title = [word.lower().rstrip(".") for word in words[start:name_start]]
        is_whole_phrase = (
            not start
            or words[start - 1].endswith(",")
            or (words[start - 1] in lexicon.PREPOSITIONS or _is_verb_like(words[start - 1]))
        )
        if is_whole_phrase and lexicon.PERSON_NOUNS.intersection(title):
            yield Deletion(start, name_start, MINOR + 0.1 * len(title))


def _is_title_word(words: Sequence[str], index: int) -> bool:
    word = words[index]
    if word in ("of", "for"):
        return (
            index > 0
            and words[index - 1].istitle()
            and words[index + 1].lower() not in lexicon.PERSON_NOUNS | {"former"}
            and words[index + 1].istitle()
        )
    return not word.endswith(",") and (
        word[0].isupper() or word in lexicon.PERSON_NOUNS | {"former"}
    )


def protect_meaning(words: Sequence[str], deletions: Sequence[Deletion]) -> Iterator[Deletion]:
    """Yield `deletions`, at a prohibitive cost if they split a quotation or drop a condition."""
    quoted_indices = _find_quoted_boundaries(words)
    for start, end, cost in deletions:
        kept_text, deleted_text = " ".join(words[:start]), " ".join(words[start:end])
        first_phrase = deleted_text.partition(", ")[0]
        is_delimited = not start or _follows_punctuation(words, start)
        if start in quoted_indices or end in quoted_indices:
            cost += SEVERE if end == len(words) else FRAGMENT
        if patterns.CONDITION.search(deleted_text if start else first_phrase) and not (
            is_delimited and start and not patterns.CONDITION.search(" ".join(words[start:][:3]))
        ):
            cost += 3 * FRAGMENT
        loses_antecedent = end < len(words) and words[end] in patterns.PERSONAL_PRONOUNS
        if not start and (loses_antecedent or patterns.PAST_PERIOD.search(deleted_text)):
            cost += SEVERE + MAJOR
        # A general statement holds only for the restricted subject: "shops [that ...] may close".
        if (
            not is_delimited
            and end < len(words)
            and words[end] in patterns.GENERIC_AUXILIARIES
            and is_plural_noun(words[start - 1].lower())
        ):
            cost += SEVERE
        if end < len(words) and not is_delimited and patterns.NEGATION.search(deleted_text):
            cost += 3 * FRAGMENT
        if patterns.SOURCE_CUE.search(first_phrase) and not patterns.HEDGE.search(kept_text):
            cost += SEVERE
        # Under negation, deleting a restriction generalizes the claim: "will not sell [to minors]".
        if patterns.NEGATION.search(kept_text) and not is_delimited and end - start > 1:
            cost += MINOR if words[start] in patterns.CLAUSE_MARKERS else SEVERE
        yield Deletion(start, end, cost)


def score_truncation(words: Sequence[str], index: int, verb_index: int) -> float:
    """Return the cost of ending a headline before `words[index]`."""
    word, previous_word = words[index], words[index - 1]
    next_word = words[index + 1] if index + 1 < len(words) else ""
    if previous_word in patterns.OPEN_WORDS or previous_word in lexicon.AUXILIARIES:
        return 2 * FRAGMENT
    if patterns.COMPOUND_PREPOSITION.fullmatch(" ".join(words[max(0, index - 2) : index + 1])) or (
        word in ("after", "before") and patterns.TIME_OFFSET_WORD.fullmatch(previous_word)
    ):
        return 2 * FRAGMENT
    if index <= verb_index:
        return 2 * FRAGMENT + _score_phrase_start(word, next_word)
    if _follows_punctuation(words, index):
        return SEVERE if _is_inside_list(words, index) else FREE
    cost = _score_phrase_start(word, next_word)
    if word in patterns.CLAUSE_MARKERS and word != "as":
        return cost
    if _needs_complement(words, index):
        cost += SEVERE
    if (
        is_finite_verb(previous_word) or previous_word.endswith("ing")
    ) and not patterns.CASUALTY_WORD.match(previous_word):
        cost += SEVERE
    # Penalize truncating a subordinate clause before its verb.
    clause_start = max(
        (start for start in range(verb_index + 1, index) if words[start] in patterns.SUBORDINATORS),
        default=None,
    )
    if clause_start is not None and not any(
        is_finite_verb(word) or word.endswith("ing") for word in words[clause_start:index]
    ):
        cost += SEVERE
    if word == "and" and previous_word.lower() in lexicon.NATIONALITIES:
        cost += SEVERE
    if word in ("to", "and") and {"from", "between", "both"}.intersection(words[:index][-6:]):
        cost += SEVERE
    return cost


def _needs_complement(words: Sequence[str], index: int) -> bool:
    """Return whether `words[index - 1]` is incomplete without the words from `index` on."""
    previous_word, earlier_word = words[index - 1], words[max(0, index - 2)]
    return (
        previous_word in patterns.RELATIONAL_WORDS
        or (earlier_word == "to" and previous_word.islower() and not is_plural_noun(previous_word))
        or any(map(patterns.RESTRICTING_WORD.fullmatch, words[:index][-3:]))
    )


def _score_phrase_start(word: str, next_word: str) -> float:
    if word == "as":
        return MINOR if next_word not in ("well", "a", "an", "the") else MAJOR
    if word in patterns.CLAUSE_MARKERS:
        return FREE
    if word == "and":
        return FREE if is_finite_verb(next_word) else MAJOR + MINOR
    if word in patterns.LOCATIVE_PREPOSITIONS:
        return MINOR
    if word in patterns.COMPLEMENT_PREPOSITIONS:
        return SEVERE
    if word == "that" and is_finite_verb(next_word):
        return MAJOR
    if word == "that":
        return MAJOR + MINOR
    if word in lexicon.PREPOSITIONS or word in patterns.RELATIVE_MARKERS:
        return MAJOR
    is_participle = word.endswith("ing") or (word.endswith("ed") and next_word == "by")
    if word.islower() and is_participle and next_word in patterns.OPEN_WORDS:
        return MAJOR + MINOR
    return FRAGMENT


def _follows_punctuation(words: Sequence[str], index: int) -> bool:
    return words[index - 1].rstrip("\"”'’").endswith((",", ";", ":")) or words[index] in DASHES - {
        "-"
    }


def _is_inside_list(words: Sequence[str], index: int) -> bool:
    """Return whether the comma before `words[index]` separates adjectives or list items."""
    word = words[index]
    if word in lexicon.FUNCTION_WORDS or word.endswith("ing") or word in DASHES:
        return False
    return words[index - 1].islower()


def _find_quoted_boundaries(words: Sequence[str]) -> set[int]:
    """Return the indices of the words that follow another word of the same quotation."""
    text = " ".join(words)
    word_starts = [match.start() for match in re.finditer(r"\S+", text)]
    return {
        index
        for quotation in find_quotations(text, [Span(0, len(text))])
        for index, start in enumerate(word_starts)
        if quotation.start < start < quotation.end
    }


def _has_opening_phrase(words: Sequence[str]) -> bool:
    """Return whether `words` start with an adverbial or a participle instead of the subject."""
    if len(words) < 3 or patterns.QUANTITY_OPENING.match(" ".join(words[:2])):
        return False
    first_word = words[0].lower().rstrip(",")
    return bool(
        first_word in lexicon.PREPOSITIONS | patterns.CLAUSE_MARKERS | {"now", "then"}
        or (first_word.endswith(("ing", "ed")) and words[1] in patterns.OPEN_WORDS)
        or patterns.TIME_OFFSET.match(" ".join(words[:6]))
    )


def _find_subject_start(words: Sequence[str]) -> int:
    """Return the index after an opening adverbial that ends with a comma, or 0."""
    if not _has_opening_phrase(words):
        return 0
    first_word = words[0].lower()
    has_verb = first_word in patterns.CLAUSE_CONJUNCTIONS | {"as"}
    first_end = _find_verb(words, 1) + 1 if has_verb else 1
    return next(
        (
            index
            for index in range(first_end, len(words) - 3)
            if words[index - 1][-1] == "," and words[index][-1] != ","
        ),
        0,
    )


def _find_subject_parenthetical(words: Sequence[str], subject_start: int) -> Deletion | None:
    """Return the comma-delimited phrase between the subject and its verb, if any."""
    comma_ends = [
        index for index in range(subject_start + 1, len(words)) if words[index - 1][-1] == ","
    ]
    if not comma_ends or any(map(_is_verb_like, words[subject_start + 1 : comma_ends[0]])):
        return None
    end = next(
        (
            index
            for index in comma_ends[1:]
            if _is_verb_like(words[index]) or patterns.PRESENT_VERB.fullmatch(words[index])
        ),
        None,
    )
    return None if end is None else Deletion(comma_ends[0], end, PREFERRED - 3)


def _find_verb(words: Sequence[str], start: int) -> int:
    """Return the index of the main verb at or after `start`, skipping a relative clause's verb."""
    is_in_relative_clause = False
    for index in range(start, len(words)):
        if words[index] in patterns.RELATIVE_MARKERS:
            is_in_relative_clause = True
        elif (
            index > start + 12
            and words[index] not in lexicon.AUXILIARIES
            and not patterns.RELATIVE_MARKERS.intersection(words[:index])
        ):
            continue
        elif _is_verb_like(words[index]) and words[
            index - 1
        ].lower() not in patterns.OPEN_WORDS - patterns.RELATIVE_MARKERS - {"also"}:
            if words[index - 1] in (*lexicon.AUXILIARIES, "been") or (
                words[index + 1 :][:1] in (["by"], ["of"]) and words[index] not in ("died",)
            ):
                continue
            if not is_in_relative_clause:
                return index
            is_in_relative_clause = False
    # Present-tense verbs are ambiguous with plural nouns; assume a short subject.
    return min(start + 3, len(words))


def _is_verb_like(word: str) -> bool:
    return is_finite_verb(word.rstrip(",").replace("’", "'"))
