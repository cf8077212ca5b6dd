"""Detect English text. Uncertain text counts as English: a false negative drops an article."""

import re
import unicodedata

from nutgraf.models.english.patterns import ENGLISH_MARKER_WORDS

NOT_ENGLISH = "not in English"

_WORD_PATTERN = re.compile(r"[^\W\d_]+(?:['’][^\W\d_]+)?")
_URL_PATTERN = re.compile(r"(?:https?://|www\.)\S+")
_LATIN_LETTER_PATTERN = re.compile(r"[A-Za-zÀ-ɏḀ-ỿ]")
_SAMPLE_CHARACTERS = 400
_MIN_WORDS = 3
_LOG_LIKELIHOOD_MARGIN = 20.0  # at 12, "Café owner wins crème brûlée prize" is classified as French


def is_english(text: str) -> bool:
    """Classify `text` by a majority of three samples, to tolerate a non-English quotation."""
    sample_size = _SAMPLE_CHARACTERS
    if len(text) < 3 * sample_size:
        return _is_english_sample(text)
    samples = [
        text[len(text) * sixths // 6 - sample_size // 2 :][:sample_size] for sixths in (1, 3, 5)
    ]
    # Classify samples with marker words first, to avoid the 0.5 s needed to load the model.
    tiebreak_sample, second_sample, first_sample = sorted(samples, key=_has_english_markers)
    english_vote_count = _is_english_sample(first_sample) + _is_english_sample(second_sample)
    return english_vote_count == 2 or (
        english_vote_count == 1 and _is_english_sample(tiebreak_sample)
    )


def _has_english_markers(sample: str) -> bool:
    tokens = sample.lower().split()
    markers = [token for token in tokens if token in ENGLISH_MARKER_WORDS]
    return len(set(markers)) >= 3 and len(markers) >= 0.1 * len(tokens)


def _is_english_sample(sample: str) -> bool:
    if _has_english_markers(sample):
        return True
    words = _WORD_PATTERN.findall(_URL_PATTERN.sub(" ", unicodedata.normalize("NFKC", sample)))
    letters = "".join(words)
    if len(_LATIN_LETTER_PATTERN.findall(letters)) * 2 < len(letters):
        return False
    # Ignore capitalized words: names do not indicate the language of the text.
    words = [word.lower() for word in words if word.islower() or letters.isupper()]
    if len(set(words)) < _MIN_WORDS:
        return True
    import py3langid

    scores = dict(py3langid.rank(" ".join(words)))
    return bool(max(scores.values()) - scores["en"] < _LOG_LIKELIHOOD_MARGIN)
