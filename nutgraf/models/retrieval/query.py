"""Extract weighted keywords from a question, and classify its form."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from nutgraf.models.english.patterns import DIRECT_QUESTION_PATTERN, QUERY_STOP_WORDS
from nutgraf.models.text.sentences import split_sentences
from nutgraf.models.text.tokens import WORD_PATTERN, get_stop_words

_MAX_ZIPF = 7.0
_MIN_RARITY = 0.5
_NAME_WEIGHT = 2.0  # for single-word names only; "Hong Kong" already contributes two keywords
_NAME_PATTERN = re.compile(r"(?<=[\w,] )[A-ZÀ-Þ]\w*(?: [A-ZÀ-Þ]\w*)*")


class Keyword(NamedTuple):
    word: str
    weight: float  # importance of the word within the question


def get_first_sentence(question: str) -> str:
    """Return the first sentence of the first line of `question`."""
    line = question.splitlines()[0]
    return line[: next((sentence.span.end for sentence in split_sentences(line)), len(line))]


def is_direct_question(question: str) -> bool:
    """Return whether `question` is a single question rather than a subject or several requests."""
    return DIRECT_QUESTION_PATTERN.fullmatch(question) is not None


def extract_keywords(question: str) -> Iterator[Keyword]:
    """Yield the keywords of `question`, weighted by their rarity in general English.

    Document frequencies are not used because they are unreliable in a small or single-topic store.
    """
    from wordfreq import zipf_frequency

    name_spans = {match.span() for match in _NAME_PATTERN.finditer(question)}
    for match in WORD_PATTERN.finditer(question):
        word = match[0]
        is_acronym = word.isupper() and not question.isupper()  # such as WHO or US
        is_stop_word = word.lower() in get_stop_words() or word.lower() in QUERY_STOP_WORDS
        if (len(word) == 1 and word.isalpha()) or (is_stop_word and not is_acronym):
            continue
        rarity = max(_MAX_ZIPF - zipf_frequency(word, "en"), _MIN_RARITY)
        yield Keyword(word, rarity * (_NAME_WEIGHT if match.span() in name_spans else 1))
