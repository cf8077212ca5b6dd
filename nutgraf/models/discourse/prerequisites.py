"""Labels for the discourse context that a sentence requires and provides."""

import re
from collections.abc import Collection, Sequence
from datetime import date

from nutgraf.models.discourse.definites import find_introduced_nouns, find_presupposed_nouns
from nutgraf.models.english.discourse_patterns import DIGRESSION_OPENING, EVENT_NOUNS, EXPLICIT_DATE
from nutgraf.models.english.lexicon import PERSON_NOUNS
from nutgraf.models.text.tokens import extract_content_stems, get_word_frequency

LEAD_CHARACTERS, _OPENING_CHARACTERS = 500, 1000
_MIN_STORY_OVERLAP = 0.15  # fraction of content stems shared by two articles' openings
_CAPITALIZED_WORD = re.compile(r"\b[A-Z][A-Za-z]{2,}\b")
_CAPITALIZED_SEQUENCE = re.compile(r"\b[A-Z][\w.]*+(?:[ -][A-Z][\w.]*+)*+(?:, an? )?")
_RARE_WORD_FREQUENCY = 3e-6
_LOOKBACK_CHARACTERS = 10_000


class DiscourseContext:
    """Computes labels such that a required label is satisfied by an equal provided label."""

    def __init__(
        self, texts: Sequence[str], days: Sequence[date | None], article_indices: Collection[int]
    ) -> None:
        self._texts = texts
        self._lead_nouns = {
            index: find_introduced_nouns(texts[index][:LEAD_CHARACTERS])
            for index in article_indices
        }
        opening_stems = {
            index: set(extract_content_stems(texts[index][:_OPENING_CHARACTERS]))
            for index in article_indices
        }

        def is_same_story(first_stems: set[str], second_stems: set[str]) -> bool:
            return len(first_stems & second_stems) >= 2 + _MIN_STORY_OVERLAP * min(
                len(first_stems), len(second_stems)
            )

        def are_within_one_day(first_day: date | None, second_day: date | None) -> bool:
            return not (first_day and second_day) or abs((first_day - second_day).days) <= 1

        # "The bill" may refer to a bill in another article of the same story. "The attack" may be a
        # different attack on another day, so event nouns also require adjacent dates.
        self._same_story_articles = {
            index: [
                other_index
                for other_index in article_indices
                if index == other_index
                or is_same_story(opening_stems[index], opening_stems[other_index])
            ]
            for index in article_indices
        }
        self._same_event_articles = {
            index: [
                other_index
                for other_index in self._same_story_articles[index]
                if are_within_one_day(days[index], days[other_index])
            ]
            for index in article_indices
        }

    def compute_labels(
        self, text: str, article_index: int, start: int, *, is_lead: bool
    ) -> tuple[set[str], set[str]]:
        """Return the required and provided labels of `text`, at article offset `start`."""
        undefined_names = (
            set()
            if is_lead
            else self._find_undefined_names(text, self._texts[article_index][:start])
        )
        requires = undefined_names | {
            f"{noun} of {article_index}" for noun in find_presupposed_nouns(text, is_lead=is_lead)
        }
        provides = {
            f"{noun} of {target_index}"
            for noun in find_introduced_nouns(text)
            for target_index in self._find_coreferent_articles(noun, article_index)
        }
        provides |= set(_CAPITALIZED_WORD.findall(text)) - undefined_names
        return requires, provides

    def _find_coreferent_articles(self, noun: str, article_index: int) -> list[int]:
        """Return the indices of articles in which "the `noun`" has the same referent."""
        if noun in PERSON_NOUNS or noun not in self._lead_nouns[article_index]:
            return [article_index]  # "the official" refers to a different person in each article
        related_indices = (
            self._same_event_articles if noun in EVENT_NOUNS else self._same_story_articles
        )[article_index]
        return [
            index
            for index in related_indices
            if index == article_index or noun in self._lead_nouns[index]
        ]

    @staticmethod
    def _find_undefined_names(text: str, preceding_text: str) -> set[str]:
        """Return the rare one-word names, such as "FSA", that `preceding_text` introduced."""
        return {
            name
            for sequence in _CAPITALIZED_SEQUENCE.findall(text)
            if _CAPITALIZED_WORD.fullmatch(name := sequence.removeprefix("The ").rstrip("."))
            and get_word_frequency(name.lower()) < _RARE_WORD_FREQUENCY
            and name in preceding_text[-_LOOKBACK_CHARACTERS:]
            and not (name.isupper() and f"({name})" in text)
        }


def is_in_digression(sentence: str, preceding_text: str) -> bool:
    """Return whether undated `sentence` continues a digression to another time or case.

    Without `preceding_text`, which starts the digression, `sentence` would appear to describe the
    main event.
    """
    return bool(DIGRESSION_OPENING.search(preceding_text)) and not EXPLICIT_DATE.search(sentence)
