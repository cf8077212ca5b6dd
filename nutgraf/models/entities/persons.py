"""Classify the capitalized names of a topic as persons or non-persons from their contexts."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from nutgraf.models.english import lexicon
from nutgraf.models.english.entity_words import (
    GENDERED_PRONOUN_PATTERN,
    NON_PERSON_PREDECESSORS,
    PERSON_APPOSITION_PATTERN,
)
from nutgraf.models.entities.name_spans import NameSpan, ParsedName, get_word_before, normalize_word


@dataclass
class Person:
    key: str
    short_name: str
    gender: str  # "he", "she" or ""
    titles: set[str] = field(default_factory=set)


def find_persons(
    texts: Sequence[str], name_spans_by_text: Sequence[Sequence[NameSpan]]
) -> dict[tuple[str, ...], Person]:
    """Return the persons in `name_spans_by_text`, keyed by each variant of their full names."""
    full_name_uses: dict[tuple[str, ...], list[tuple[str, NameSpan]]] = defaultdict(list)
    single_word_uses: dict[str, list[tuple[str, NameSpan]]] = defaultdict(list)
    for text, name_spans in zip(texts, name_spans_by_text, strict=True):
        for name_span in name_spans:
            if len(name_span.parsed_name.name) > 1:
                full_name_uses[name_span.parsed_name.full_name].append((text, name_span))
            else:
                single_word_uses[name_span.parsed_name.name[0]].append((text, name_span))
    persons = {}
    for full_name, uses in full_name_uses.items():
        parsed_name = uses[0][1].parsed_name
        if parsed_name.could_be_person and _is_person(uses, single_word_uses):
            titles = {title for use in uses for title in _find_adjacent_titles(*use)}
            short_name = _choose_short_name(parsed_name, single_word_uses)
            persons[full_name] = Person(
                " ".join(full_name), short_name, _infer_gender(uses), titles
            )
    # A sentence-initial "Van Gogh" is the surname of a known person, not another full name.
    short_names = {person.short_name.lower() for person in persons.values()}
    persons = {
        full_name: person
        for full_name, person in persons.items()
        if person.key.lower() not in short_names
    }
    # Merge "John Smith" into "John Q. Smith" unless there is also a "John R. Smith".
    persons_by_outer_words = defaultdict(list)
    for full_name, person in persons.items():
        if len(full_name) > 2:
            persons_by_outer_words[full_name[0], full_name[-1]].append(person)
    for outer_words, candidates in persons_by_outer_words.items():
        if len(candidates) == 1 and outer_words in persons:
            candidates[0].titles |= persons[outer_words].titles
            persons[outer_words] = candidates[0]
    return persons


def _choose_short_name(
    parsed_name: ParsedName, single_word_uses: dict[str, list[tuple[str, NameSpan]]]
) -> str:
    """Return the short form of `parsed_name`: usually the surname, but "Hu" for Hu Jintao."""
    first_word, last_word = parsed_name.name[0], parsed_name.name[-1]
    uses_first_word = first_word in lexicon.LEADING_FAMILY_NAMES or any(
        _is_speaker(*use) for use in single_word_uses.get(first_word, [])
    )
    if (
        uses_first_word
        and last_word not in single_word_uses
        and first_word not in lexicon.GIVEN_NAMES
    ):
        return first_word
    return parsed_name.surname


def _is_person(
    uses: list[tuple[str, NameSpan]], single_word_uses: dict[str, list[tuple[str, NameSpan]]]
) -> bool:
    """Return whether the contexts in `uses` indicate a person; capitalization is insufficient."""
    name = uses[0][1].parsed_name.name
    person_vote_count = non_person_vote_count = 0
    for text, name_span in uses:
        if name_span.parsed_name.title in lexicon.REGNAL_TITLES - {"sir", "dame"}:
            return False
        previous_word = name_span.get_previous_word(text)
        if name_span.parsed_name.title or previous_word in lexicon.PERSON_NOUNS:
            person_vote_count += 1
        elif previous_word in NON_PERSON_PREDECESSORS:
            non_person_vote_count += 1
        elif previous_word not in lexicon.PREPOSITIONS:
            person_vote_count += bool(PERSON_APPOSITION_PATTERN.match(text, name_span.end))
    if non_person_vote_count > person_vote_count and 2 * non_person_vote_count >= len(uses):
        return False
    has_initial = any(len(word) == 2 and word[1] == "." for word in name[1:])
    if person_vote_count or has_initial or name[0] in lexicon.GIVEN_NAMES:
        return True
    if name[0] in lexicon.LEADING_FAMILY_NAMES:
        return any(_is_speaker(*use) for use in [*uses, *single_word_uses.get(name[0], [])])
    # Companies also occur with speech verbs, but are shortened to their first word, whereas
    # persons are shortened to their last word, and only after the full name has appeared.
    text, first_use = uses[0]
    surname_uses = [
        name_span for use_text, name_span in single_word_uses.get(name[-1], []) if use_text is text
    ]
    if not surname_uses or surname_uses[0].start < first_use.start or name[0] in single_word_uses:
        return False
    if any(f" {word.lower()} " in text for word in (name[0], name[-1])):
        return False
    if any(
        _is_speaker(text, name_span) or name_span.parsed_name.title
        for name_span in [first_use, *surname_uses]
    ):
        return True
    has_only_person_contexts = not any(
        name_span.get_previous_word(text) in NON_PERSON_PREDECESSORS for name_span in surname_uses
    )
    return has_only_person_contexts and any(
        GENDERED_PRONOUN_PATTERN.search(text, name_span.start, name_span.start + 80)
        for name_span in surname_uses
    )


def _is_speaker(text: str, name_span: NameSpan) -> bool:
    precedes_speech_verb = name_span.get_next_word(text) in lexicon.SPEECH_VERB_FORMS
    return precedes_speech_verb or get_word_before(text, name_span.start) in ("said", "says")


def _find_adjacent_titles(text: str, name_span: NameSpan) -> frozenset[str]:
    """Return the titles that precede `name_span` or are in apposition to it."""
    if name_span.parsed_name.title:
        return lexicon.TITLES.intersection(map(normalize_word, name_span.parsed_name.prefix))
    end = name_span.end
    apposition_words = (
        text[end : end + 50].lower().split(",")[1].split() if text[end : end + 1] == "," else []
    )
    return lexicon.TITLES.intersection(
        [get_word_before(text, name_span.start).rstrip(","), *apposition_words]
    )


def _infer_gender(uses: list[tuple[str, NameSpan]]) -> str:
    previous_words = {normalize_word(name_span.get_previous_word(text)) for text, name_span in uses}
    first_word = uses[0][1].parsed_name.name[0]
    is_male = (
        bool(previous_words & lexicon.MALE_NOUNS - {"chairman"}) or first_word in lexicon.MALE_NAMES
    )
    is_female = bool(previous_words & lexicon.FEMALE_NOUNS) or first_word in lexicon.FEMALE_NAMES
    return "" if is_male == is_female else "he" if is_male else "she"
