"""Find sequences of capitalized words, and parse each into a title prefix and a name."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from nutgraf.models.english import lexicon
from nutgraf.models.english.entity_words import (
    NAME_PARTICLES,
    NAME_PREFIXES,
    NAME_SUFFIXES,
    NON_NAME_WORDS,
    NON_SURNAMES,
    ROLE_NOUNS,
    TITLE_ABBREVIATION_REGEX,
    TITLE_FINAL_WORDS,
)
from nutgraf.models.text.edits import Span
from nutgraf.models.text.paragraphs import split_paragraphs

_WORD = (
    rf"(?:(?:{TITLE_ABBREVIATION_REGEX}|Supt|St|Mt)\.|(?:[A-Z]\.){{1,4}}"
    r"|(?:[ae]l-)?[A-ZÀ-ÖØ-ÞĆČŁŠŽ]\w*+(?:-\w++|['’](?!s\b)[^\W\d]{3,}+){0,3})"
)
_GAP = r"(?:[ \xa0]{1,2}|[ ]?\r?\n)"  # a line may wrap inside a name
_NAME_SPAN_PATTERN = re.compile(
    rf"(?=[A-ZÀ-Žae])(?:(?<![\w@#/.-])|(?<=then-)|(?<=ex-)|(?<=[a-z]{{3}}\.)){_WORD}"
    rf"(?:{_GAP}(?:(?:{'|'.join(sorted(NAME_PARTICLES))}) ){{0,2}}{_WORD})*+"
)
_NEXT_WORD_PATTERN = re.compile(r"\s+([\w'’]+)")


class ParsedName(NamedTuple):
    prefix: tuple[str, ...]  # titles and other words that precede the name
    name: tuple[str, ...]
    suffix: str  # such as "Jr"
    name_index: int  # index of the first word of the name among the words of the span

    @property
    def title(self) -> str:
        word = normalize_word(self.prefix[-1]) if self.prefix else ""
        return word if word in lexicon.TITLES or word in lexicon.REGNAL_TITLES else ""

    @property
    def full_name(self) -> tuple[str, ...]:
        return (*self.name, self.suffix) if self.suffix else self.name

    @property
    def surname(self) -> str:
        """The last word of the name with its particles, such as "van Gogh"."""
        start = len(self.name) - 1
        while start > 0 and self.name[start - 1].lower() in NAME_PARTICLES:
            start -= 1
        return " ".join(self.name[max(start, min(1, len(self.name) - 1)) :])

    @property
    def could_be_person(self) -> bool:
        # After a given name, any word can be a middle name.
        checked_words = self.name[-1:] if self.name[0] in lexicon.GIVEN_NAMES else self.name
        return (
            sum(word.istitle() and len(word) > 2 for word in self.name) <= 4
            and not self.name[-1].isupper()
            and not any(normalize_word(word) in lexicon.NON_PERSON_WORDS for word in checked_words)
            and normalize_word(self.name[-1]) not in NON_SURNAMES
        )


class NameSpan(NamedTuple):
    start: int
    text: str
    parsed_name: ParsedName

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    def get_previous_word(self, text: str) -> str:
        """Return the lower-cased word before the name, which may be part of its prefix."""
        prefix = self.parsed_name.prefix
        return (prefix[-1] if prefix else get_word_before(text, self.start)).lower()

    def get_next_word(self, text: str) -> str:
        match = _NEXT_WORD_PATTERN.match(text, self.end)
        return match[1] if match else ""

    def get_span(self, text: str) -> Span:
        """Return the span in `text` of the name and its suffix, excluding the prefix."""
        word_matches = list(re.finditer(r"\S+", self.text))
        _, name, suffix, name_index = self.parsed_name
        end = self.start + word_matches[name_index + len(name) - 1 + bool(suffix)].end()
        has_suffix_period = (
            suffix in ("Jr", "Sr")
            and text.startswith(".", end)
            and not text[end + 1 : end + 3].isspace()
        )
        return Span(self.start + word_matches[name_index].start(), end + has_suffix_period)


def get_word_before(text: str, position: int) -> str:
    return "".join(text[max(0, position - 24) : position].split()[-1:])


def normalize_word(word: str) -> str:
    return word.lower().rstrip(".")


def find_name_spans(text: str) -> Iterator[NameSpan]:
    """Yield the capitalized sequences in `text`, except those with only function words."""
    matches = list(_NAME_SPAN_PATTERN.finditer(text))
    if any("\n" in match[0] for match in matches):
        # A line break may be a hard wrap inside a name or a paragraph end, so match per paragraph.
        matches = [
            match
            for span in split_paragraphs(text)
            for match in _NAME_SPAN_PATTERN.finditer(text, *span)
        ]
    for match in matches:
        if parsed_name := _parse_name(match[0]):
            yield NameSpan(match.start(), match[0], parsed_name)


@lru_cache(maxsize=50_000)
def _parse_name(span_text: str) -> ParsedName | None:
    words = span_text.split()
    while words and normalize_word(words[-1]) in NON_NAME_WORDS:  # as in "told John Smith Tuesday"
        words.pop()
    suffix = words.pop() if len(words) > 1 and words[-1] in NAME_SUFFIXES else ""
    if not words:
        return None
    name_index = 0
    for index, word in enumerate(words[:-1]):
        follows_given_name = index > name_index and words[name_index] in lexicon.GIVEN_NAMES
        previous_word = normalize_word(words[index - 1]) if index > name_index else ""
        if word in lexicon.GIVEN_NAMES:
            # In "Secretary of State Colin Powell", the title is not adjacent to the name.
            if not follows_given_name and previous_word in TITLE_FINAL_WORDS:
                name_index = index
        elif normalize_word(word) in lexicon.TITLES or (
            not follows_given_name and _is_name_prefix(word)
        ):
            name_index = index + 1
    return ParsedName(tuple(words[:name_index]), tuple(words[name_index:]), suffix, name_index)


def _is_name_prefix(word: str) -> bool:
    if len(word) == 2 and word[1] == ".":  # "A." is an initial, not the indefinite article
        return False
    return (
        normalize_word(word) in NAME_PREFIXES
        or normalize_word(word).removesuffix("s") in ROLE_NOUNS
        or (word.isupper() and word.isalpha() and len(word) > 2)
        or (len(word) > 7 and word.endswith(("-based", "-old", "-born", "ist", "ners", "kers")))
    )
