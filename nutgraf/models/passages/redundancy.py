"""Lexical overlap between a summary's sentences."""

from functools import lru_cache

from nutgraf.models.english.lexicon import MONTHS, SPEECH_VERB_FORMS, WEEKDAYS
from nutgraf.models.text.tokens import extract_content_stems, stem_word

_IGNORED_STEMS = frozenset(map(stem_word, MONTHS | WEEKDAYS | SPEECH_VERB_FORMS))


def is_redundant(first_text: str, second_text: str, max_overlap: float) -> bool:
    """Return whether more than `max_overlap` of either sentence's stems are in the other."""
    first_stems, second_stems = _extract_fact_stems(first_text), _extract_fact_stems(second_text)
    allowed_count = max_overlap * min(len(first_stems), len(second_stems))
    return len(first_stems & second_stems) > max(2, allowed_count)


def measure_novelty(sentence: str, context: str) -> float:
    """Return the fraction of the stems of `sentence` that are not in `context`."""
    stems = _extract_fact_stems(sentence)
    return len(stems - _extract_fact_stems(context)) / max(len(stems), 1)


@lru_cache(maxsize=1024)
def _extract_fact_stems(text: str) -> frozenset[str]:
    return frozenset(extract_content_stems(text)) - _IGNORED_STEMS
