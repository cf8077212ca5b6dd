"""Detect whether a sentence has stems or figures that are absent from earlier articles."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable

from nutgraf.models.english.lexicon import MONTHS, WEEKDAYS
from nutgraf.models.english.sentence_features import NUMBER_WORDS, REPORTING_WORDS
from nutgraf.models.text.tokens import (
    extract_content_stems,
    stem_word,
    tokenize_words,
)

_SENTENCE_END = re.compile(r"(?<=[a-z\d]{2}[.!?])[\"”]?\s+(?=[\"“A-Z])|\n\s*\n")
_NUMBER_VALUES = map(str, [*range(2, 20), *range(20, 100, 10)])
_DIGITS = dict(zip(NUMBER_WORDS.split(), _NUMBER_VALUES, strict=True))
_FIGURE = re.compile(rf"\d+(?:[.,]\d+)*|\b(?:{'|'.join(_DIGITS)})\b")
_MONTH = "|".join(sorted(MONTHS | {month[:3] for month in MONTHS}))
_DAY = r"[0-3]?\d(?:st|nd|rd|th)?"
# Dates and times differ in every report, and digits in a name such as H1N1 are not a figure.
_DATE_TIME_OR_NAME = re.compile(
    rf"\b(?:(?:{_MONTH})\.? {_DAY}|{_DAY} (?:{_MONTH}))\b(?![.,]\d)(?:,? \d{{4}}\b)?"
    r"|\b\d\d?(?:[:.]?\d\d)? ?(?:[ap]\.?m|gmt|utc|bst|[ecmp][ds]t)\b|\b\d\d?:\d\d\b"
    r"|\b(?:in|since|until|from|of) (?:19|20)\d\d\b(?![.,]\d| [a-z]+s\b| people)|\b[a-z]+\d\w*"
)
# Attribution and day words vary between reports of one fact.
_IGNORED_STEMS = frozenset(
    map(stem_word, [*tokenize_words(REPORTING_WORDS), "today", "yesterday", *WEEKDAYS])
)
_MIN_NOVEL_FRACTION = 0.3


class NoveltyIndex:
    """An index of the stems and figures in a thread's earlier articles."""

    def __init__(self, texts: Iterable[str]) -> None:
        sentences = sorted({line for text in texts for line in _SENTENCE_END.split(text)})
        sentence_stems = [_extract_indexed_stems(sentence) for sentence in sentences]
        self._inverted_index: dict[str, list[int]] = defaultdict(list)
        self._figure_contexts: dict[str, set[str]] = defaultdict(set)  # co-occurring stems
        for index, (sentence, stems) in enumerate(zip(sentences, sentence_stems, strict=True)):
            for word in stems:
                self._inverted_index[word].append(index)
            for figure in _extract_figures(sentence):
                self._figure_contexts[figure] |= stems

    def is_restatement(self, sentence: str) -> bool:
        return not (self.find_new_figures(sentence) or self.has_new_words(sentence))

    def find_new_figures(self, sentence: str) -> set[str]:
        """Return the figures of `sentence` that never occurred together with its other words."""
        stems = _extract_indexed_stems(sentence)
        return {
            figure
            for figure in _extract_figures(sentence)
            if figure not in self._figure_contexts
            or len(self._figure_contexts[figure] & stems) < min(2, len(stems))
        }

    def has_new_words(self, sentence: str) -> bool:
        """Return whether the best match lacks >= `_MIN_NOVEL_FRACTION` of the stems of `sentence`.

        Only the best-matching indexed sentence is compared: in a long thread, the union of two
        or three sentences covers almost any lead.
        """
        stems = _extract_indexed_stems(sentence)
        overlaps = Counter(index for stem in stems for index in self._inverted_index.get(stem, ()))
        novel_count = len(stems) - max(overlaps.values(), default=0)
        return novel_count > 0 and novel_count >= _MIN_NOVEL_FRACTION * len(stems)


def _extract_indexed_stems(sentence: str) -> set[str]:
    return set(extract_content_stems(_FIGURE.sub(" ", _strip_dates(sentence)))) - _IGNORED_STEMS


def _extract_figures(sentence: str) -> set[str]:
    return {
        _DIGITS.get(figure, figure.replace(",", ""))
        for figure in _FIGURE.findall(_strip_dates(sentence))
    }


def _strip_dates(sentence: str) -> str:
    return _DATE_TIME_OR_NAME.sub(" ", sentence.lower())
