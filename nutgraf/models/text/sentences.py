"""Sentence segmentation based on spaCy's English tokenizer.

The tokenizer identifies the periods that belong to abbreviations. For speed, only words at
candidate sentence boundaries are tokenized.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from typing import Any, NamedTuple

from nutgraf.models.english.patterns import (
    NAMES_ENDING_IN_PUNCTUATION,
    NEWS_ABBREVIATIONS,
    NON_FINAL_ABBREVIATION_PATTERN,
    SENTENCE_OPENERS,
)
from nutgraf.models.text.edits import Span
from nutgraf.models.text.paragraphs import split_paragraphs
from nutgraf.models.text.quotations import find_quotations

_TERMINATOR_PATTERN = re.compile(
    r"""[.!?…](?<![.!?…].)[.!?…]*+["”’')\]]*+"""
    r"""(?=\s+(\S{1,30})|(["“]?[A-Z][a-z]*\b[^\s]{0,30}))"""
)
_SENTENCE_START_PATTERN = re.compile(r"""["“‘`'(\[]*([^\W_]+)(\.)?|["“‘`'(\[]*[$£€#@]""")
_REVERSED_WORD_PATTERN = re.compile(r"[\w.@/:]*")
_ADDRESS_PATTERN = re.compile(r"[@/]|^www\.|^\.")


class Sentence(NamedTuple):
    span: Span
    paragraph: int
    quotations: tuple[Span, ...]  # quotations that overlap the sentence

    @property
    def splits_quotation(self) -> bool:
        """Whether the sentence contains only part of a quotation."""
        return not all(map(self.span.contains_span, self.quotations))


def split_sentences(text: str) -> list[Sentence]:
    """Return the sentences of the article `text`, excluding datelines and bylines."""
    sentences: list[Sentence] = []
    for paragraph_index, paragraph in enumerate(split_paragraphs(text)):
        quotations = find_quotations(text, [paragraph])
        sentences += attach_quotations(
            _split_paragraph(text, paragraph), paragraph_index, quotations
        )
    return sentences


def attach_quotations(
    spans: Iterable[Span], paragraph_index: int, quotations: Sequence[Span]
) -> Iterator[Sentence]:
    """Yield a sentence for each of one paragraph's `spans`, with the quotations that overlap it."""
    start_index = 0
    for span in spans:
        while start_index < len(quotations) and quotations[start_index].end <= span.start:
            start_index += 1
        end_index = start_index
        while end_index < len(quotations) and quotations[end_index].start < span.end:
            end_index += 1
        yield Sentence(span, paragraph_index, tuple(quotations[start_index:end_index]))


def _split_paragraph(text: str, paragraph: Span) -> Iterator[Span]:
    start = paragraph.start
    for terminator in _TERMINATOR_PATTERN.finditer(text, *paragraph):
        reversed_word = _REVERSED_WORD_PATTERN.match(
            text[max(start, terminator.start() - 40) : terminator.start()][::-1]
        )
        has_space = terminator[1] is not None
        if reversed_word and _is_sentence_boundary(
            reversed_word[0][::-1],
            terminator[0],
            terminator[1] or terminator[2],
            has_space=has_space,
        ):
            end = terminator.end()
            if not has_space and terminator[0].endswith('"') and text.count('"', start, end) % 2:
                end -= 1  # the quotation mark belongs to the next sentence
            yield Span(start, end)
            start = terminator.start(1) if has_space else end
    yield Span(start, paragraph.end)


def _is_sentence_boundary(word: str, terminator: str, next_text: str, *, has_space: bool) -> bool:
    start_match = _SENTENCE_START_PATTERN.match(next_text)
    if not start_match:
        return False
    next_word = start_match[1] or "$"
    if next_word[0].islower() and next_word.islower():
        return False
    is_opener = next_word in SENTENCE_OPENERS and not (start_match[2] and len(next_word) == 1)
    if not has_space and _ADDRESS_PATTERN.search(word + next_text):
        return False
    if not has_space and not is_opener and min(len(word), len(next_word)) < 2:
        return False
    if terminator[0] != "." or terminator.startswith(".."):
        # The sentence continues in "Yahoo! Inc." and in '"Why?" Smith asked'.
        return (
            is_opener
            or (terminator in ("?", "!") and word not in NAMES_ENDING_IN_PUNCTUATION)
            or next_text[0] in '"“`'
        )
    if not word:
        return is_opener or len(terminator) > 1 or next_word[0].isalpha()
    if len(word) < 3 and word.isdigit() and next_word[0].isdigit():
        return False  # a decimal number with a stray space
    if _is_abbreviation(word):
        return len(terminator) > 1 or (
            is_opener and not NON_FINAL_ABBREVIATION_PATTERN.fullmatch(word)
        )
    return True


@lru_cache(maxsize=100_000)
def _is_abbreviation(word: str) -> bool:
    if re.fullmatch(r"(?:[A-Za-z]\.)+[A-Za-z]|\d[\d:]*[ap]\.m", word):
        return True
    if word.isalpha() and word[-1].islower():
        # The tokenizer keeps the period of such a word only if it has a special-case rule.
        return f"{word}." in _get_known_abbreviations()
    return word[-1].isalpha() and _load_tokenizer()(f"{word}.")[-1].text != "."


@cache
def _get_known_abbreviations() -> frozenset[str]:
    return frozenset(
        text for text in _load_tokenizer().rules if _load_tokenizer()(text)[-1].text != "."
    )


@cache
def _load_tokenizer() -> Any:
    from spacy.lang.en import English

    tokenizer: Any = English().tokenizer
    for word in NEWS_ABBREVIATIONS.split():
        tokenizer.add_special_case(f"{word}.", [{"ORTH": f"{word}."}])
    return tokenizer
