"""Find person mentions without a parser, so that a summary gives each full name exactly once."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from nutgraf.models.english import lexicon
from nutgraf.models.english.entity_words import (
    ACADEMIC_TITLES,
    AMBIGUOUS_SURNAMES,
    COMMON_WORD_SURNAMES,
    LOCATIVE_PREPOSITIONS,
    NOUN_DETERMINERS,
    ORGANIZATION_SUFFIXES,
)
from nutgraf.models.entities.name_spans import (
    NameSpan,
    find_name_spans,
    get_word_before,
    normalize_word,
)
from nutgraf.models.entities.persons import Person, find_persons
from nutgraf.models.text.edits import Edit, Span
from nutgraf.models.text.sentences import Sentence


class Mention(NamedTuple):
    span: Span  # the name, without its title
    person: str  # topic-wide key: the full name, or the surname if the full name is uncertain
    is_full_name: bool
    edit: Edit | None  # expands a short name; None if that is unsafe
    has_office_title: bool = False  # as in "President Smith", which may not need the full name


class _Occurrence(NamedTuple):
    span: Span
    name_span: NameSpan
    person: Person | None
    is_full_name: bool
    full_name_span: Span | None = None  # for a short name, its unambiguous full name


class PersonIndex:
    """An index of the persons in a topic's articles and the positions of their mentions."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._texts = texts
        self._name_spans = [list(find_name_spans(text)) for text in texts]
        self._persons_by_name = find_persons(texts, self._name_spans)
        self._persons_by_key = {person.key: person for person in self._persons_by_name.values()}
        self._persons_by_short_name: dict[str, dict[str, Person]] = defaultdict(dict)
        for person in self._persons_by_name.values():
            self._persons_by_short_name[person.short_name.lower()][person.key] = person
        self._occurrences: dict[int, list[_Occurrence]] = {}

    def find_mentions(self, article_index: int, sentence: Sentence) -> list[Mention]:
        """Return the person mentions in `sentence`, in order; quoted mentions have no `edit`."""
        text, mentions = self._texts[article_index], []
        for occurrence in self._find_occurrences(article_index, sentence.span):
            is_quoted = any(span.contains_span(occurrence.span) for span in sentence.quotations)
            is_expandable = not (is_quoted or occurrence.is_full_name)
            edit = _build_expansion_edit(text, occurrence) if is_expandable else None
            key = (
                occurrence.person.key
                if occurrence.person
                else " ".join(occurrence.name_span.parsed_name.name)
            )
            mentions.append(
                Mention(
                    occurrence.span,
                    key,
                    occurrence.is_full_name,
                    edit,
                    _has_office_title(occurrence.name_span),
                )
            )
        return mentions

    def find_inserted_mention(self, article_index: int, edit: Edit) -> Mention | None:
        """Return the mention that `edit` creates by replacing a pronoun with a name.

        The `edit` field of the result, if set, is an alternative that inserts the full name.
        """
        for occurrence in self._find_occurrences(article_index, edit.evidence or Span(0, 0)):
            full_name_span = (
                occurrence.span if occurrence.is_full_name else occurrence.full_name_span
            )
            if not full_name_span:
                key = (
                    occurrence.person.key
                    if occurrence.person
                    else occurrence.name_span.parsed_name.name[0]
                )
                return Mention(Span(edit.start, edit.end), key, False, None)
            if occurrence.person:
                name = " ".join(self._texts[article_index][slice(*full_name_span)].split())
                span, short_name = Span(edit.start, edit.end), occurrence.person.short_name
                if edit.text.startswith(name):
                    return Mention(span, occurrence.person.key, True, None)
                if edit.text.lower().startswith(short_name.lower()):
                    expansion = Edit(*span, name + edit.text[len(short_name) :], full_name_span)
                    return Mention(span, occurrence.person.key, False, expansion)
        return None

    def get_gender(self, person: str) -> str:
        """Return "he" or "she" if a title or given name indicates the gender, otherwise ""."""
        return self._persons_by_key[person].gender if person in self._persons_by_key else ""

    def get_short_name(self, person: str) -> str | None:
        """Return the short name of `person`, or None if it is unknown or ambiguous in the topic."""
        short_name = (
            self._persons_by_key[person].short_name if person in self._persons_by_key else None
        )
        return (
            short_name
            if short_name and len(self._persons_by_short_name[short_name.lower()]) == 1
            else None
        )

    def _find_occurrences(self, article_index: int, span: Span) -> list[_Occurrence]:
        if article_index not in self._occurrences:
            self._occurrences[article_index] = self._scan_article(article_index)
        occurrences = self._occurrences[article_index]
        start_index, end_index = (
            bisect_left(occurrences, offset, key=lambda occurrence: occurrence.span.start)
            for offset in span
        )
        return [
            occurrence
            for occurrence in occurrences[start_index:end_index]
            if span.contains_span(occurrence.span)
        ]

    def _scan_article(self, article_index: int) -> list[_Occurrence]:
        text, occurrences = self._texts[article_index], []
        # Maps a single word to the longer names it may abbreviate; None marks an unknown person.
        expansions: dict[str, dict[str, _Occurrence | None]] = defaultdict(dict)
        short_name_uses = defaultdict(list)
        for name_span in self._name_spans[article_index]:
            name = name_span.parsed_name.name
            if person := self._persons_by_name.get(name_span.parsed_name.full_name):
                occurrences.append(_Occurrence(name_span.get_span(text), name_span, person, True))
                for word in (person.short_name.split()[-1], name[-1]):
                    expansions[word].setdefault(person.key, occurrences[-1])
                if _has_shared_surname(text, name_span):
                    expansions[name[-1]]["unnamed relative"] = None
            elif len(name) == 1 or " ".join(name).lower() in self._persons_by_short_name:
                short_name_uses[name[-1]].append(name_span)
            elif name_span.parsed_name.could_be_person:
                expansions[name[-1]][name_span.text] = None
            elif normalize_word(name[-1]) in ORGANIZATION_SUFFIXES:
                expansions[name[0]][name_span.text] = None
        for word, uses in short_name_uses.items():
            occurrences += self._resolve_short_name(
                text, uses, list(expansions.get(word, {}).values())
            )
        return sorted(occurrences, key=lambda occurrence: occurrence.span)

    def _resolve_short_name(
        self, text: str, uses: list[NameSpan], expansions: list[_Occurrence | None]
    ) -> list[_Occurrence]:
        """Resolve the `uses` of one short name in `text`, given its candidate `expansions`."""
        matching_persons = list(
            self._persons_by_short_name.get(" ".join(uses[0].parsed_name.name).lower(), {}).values()
        )
        if not (
            any(expansions)
            or matching_persons
            or any(name_span.parsed_name.title for name_span in uses)
        ):
            return []
        expansion = expansions[0] if len(expansions) == 1 else None
        person = expansion.person if expansion else None
        if not expansions and len(matching_persons) == 1:
            person = matching_persons[0]
        uses = [name_span for name_span in uses if _is_used_as_surname(text, name_span)]
        # A "Smith" that precedes "his brother Paul Smith" refers to a different person.
        if expansion and uses and uses[0].start < expansion.span.start:
            person = None
        # With both Laura Smith and "President Smith" present, "Smith" alone is ambiguous.
        if any(
            _has_office_title(name_span) and not _is_title_compatible(name_span, person)
            for name_span in uses
        ):
            person = None
        return [
            _Occurrence(
                name_span.get_span(text),
                name_span,
                person,
                False,
                expansion.span if expansion else None,
            )
            if _is_title_compatible(name_span, person)
            else _Occurrence(name_span.get_span(text), name_span, None, False)
            for name_span in uses
        ]


def _has_office_title(name_span: NameSpan) -> bool:
    return (
        bool(name_span.parsed_name.title)
        and name_span.parsed_name.title not in lexicon.COURTESY_TITLES
    )


def _has_shared_surname(text: str, name_span: NameSpan) -> bool:
    """Return whether `name_span` is the second name in a phrase like "Bob and Mary Smith"."""
    words = text[max(0, name_span.start - 40) : name_span.start].split()[-3:]
    return (
        not name_span.parsed_name.prefix
        and len(words) > 1
        and words[-1] in ("and", "&")
        and words[-2][0].isupper()
        and words[-2].isalpha()
        and (words[-2] in lexicon.GIVEN_NAMES and words[0] not in lexicon.GIVEN_NAMES - {words[-2]})
    )


def _is_used_as_surname(text: str, name_span: NameSpan) -> bool:
    """Return whether the context of the single word `name_span` allows it to be a surname."""
    parsed_name, previous_word = name_span.parsed_name, name_span.get_previous_word(text)
    if not parsed_name.could_be_person or parsed_name.title in lexicon.REGNAL_TITLES:
        return False
    if parsed_name.title:
        return normalize_word(parsed_name.name[0]) not in lexicon.PERSON_NOUNS
    next_word = name_span.get_next_word(text)
    is_possessive = text.startswith(("'s", "’s"), name_span.end)
    if (
        previous_word in NOUN_DETERMINERS
        or (previous_word in LOCATIVE_PREPOSITIONS and not is_possessive)
        or "v" in (previous_word[:-1], next_word)
    ):
        return False
    if (
        parsed_name.name[0] in COMMON_WORD_SURNAMES
        and not previous_word[-1:].isalpha()
        and previous_word[-1:] != ","
    ):
        return (
            is_possessive
            or next_word in lexicon.SPEECH_VERB_FORMS | lexicon.AUXILIARIES
            or next_word[-2:] in ("", "ed")
        )
    return True


def _is_title_compatible(name_span: NameSpan, person: Person | None) -> bool:
    """Return whether the title of `name_span` can apply to `person`: "Mrs. Smith" is not John."""
    title = name_span.parsed_name.title
    if not person or name_span.parsed_name.suffix:
        return False
    if title in lexicon.COURTESY_TITLES:
        expected_gender = "he" if title == "mr" else "she"
        return person.gender == expected_gender or (not person.gender and title != "mrs")
    if title in ACADEMIC_TITLES:
        return not person.titles or bool(person.titles & ACADEMIC_TITLES)
    return not title or any(office[:3] == title[:3] for office in person.titles)


def _is_unambiguous_person(text: str, name_span: NameSpan) -> bool:
    """Distinguish a surname from a homonym, as in "Yusuf Islam converted to Islam"."""
    previous_word, next_word = name_span.get_previous_word(text), name_span.get_next_word(text)
    if name_span.parsed_name.title or text.startswith(("'s", "’s"), name_span.end):
        return True
    if name_span.parsed_name.name[0] in AMBIGUOUS_SURNAMES:
        return previous_word in lexicon.SPEECH_VERB_FORMS or next_word in lexicon.SPEECH_VERB_FORMS
    return next_word not in lexicon.ORGANIZATION_NOUNS  # as in "two Bush administration officials"


def _build_expansion_edit(text: str, occurrence: _Occurrence) -> Edit | None:
    if not (occurrence.full_name_span and _is_unambiguous_person(text, occurrence.name_span)):
        return None
    line = text[text.rfind("\n", 0, occurrence.full_name_span.start) + 1 :][:300].partition("\n")[0]
    if not re.search(r"\b[a-z]{4}", line):  # in a headline, "Peter Lund Dead" parses as a name
        return None
    start, parsed_name = occurrence.span.start, occurrence.name_span.parsed_name
    if parsed_name.title in lexicon.COURTESY_TITLES:
        start = text.rindex(parsed_name.prefix[-1], occurrence.name_span.start, start)
    elif (
        (particle := get_word_before(text, start))
        and occurrence.person
        and occurrence.person.short_name.startswith(f"{particle} ")
    ):
        start = text.rindex(particle, 0, start)
    return Edit(
        start,
        occurrence.span.end,
        " ".join(text[slice(*occurrence.full_name_span)].split()),
        occurrence.full_name_span,
    )
