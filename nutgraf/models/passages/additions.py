"""Score sentences of non-anchor articles as additions to the anchor's passage."""

from collections.abc import Sequence
from math import copysign, log, log1p
from typing import NamedTuple

from nutgraf.config import DATA_DIRECTORY
from nutgraf.models.boilerplate.word_classes import WordClass, classify_token
from nutgraf.models.passages.events import get_story_phase, is_separate_event
from nutgraf.models.passages.redundancy import measure_novelty
from nutgraf.models.passages.scorer import SentenceScores
from nutgraf.models.runtime.feature_network import FeatureRow, load_network

ADDITION_MODEL_PATH = DATA_DIRECTORY / "addition_scores.safetensors"


class ScoredSentence(NamedTuple):
    text: str
    position: int
    scores: SentenceScores
    time: float | None  # publication time, in days since 1970
    article_text: str  # the article's first sentences


class AdditionScores(NamedTuple):
    """The network's outputs, each from 0 to 1."""

    value: float  # information that the sentence adds to the passage
    harm: float  # the sentence is redundant, unclear or superseded after the passage
    supersedes: float  # the sentence reports a later state of the passage's story
    separate_event: float


def score_additions(
    opener: ScoredSentence, passage: str, additions: Sequence[ScoredSentence]
) -> list[AdditionScores]:
    """Score each of `additions` against `passage`, the text of `opener` and its continuation."""
    rows = [compute_addition_features(opener, passage, addition) for addition in additions]
    return list(
        map(
            AdditionScores._make,
            load_network(ADDITION_MODEL_PATH).predict_probabilities(rows).tolist(),
        )
    )


def compute_addition_features(
    opener: ScoredSentence, passage: str, addition: ScoredSentence
) -> FeatureRow:
    tokens, opener_tokens, passage_tokens = (
        list(map(classify_token, text.split())) for text in (addition.text, opener.text, passage)
    )
    known_stems = {token.stem for token in passage_tokens}
    new_tokens = [token for token in tokens if token.stem and token.stem not in known_stems]
    known_tokens = [token for token in tokens if token.stem and token.stem in known_stems]
    is_dated = opener.time is not None and addition.time is not None
    delay_days = (addition.time or 0) - (opener.time or 0) if is_dated else 0
    phase, opener_phase = get_story_phase(addition.text), get_story_phase(opener.text)
    subject_overlap = 1 - measure_novelty(opener.text, addition.text)
    first_verb = next((token for token in tokens if _is_action_verb(token)), None)
    numbers = [
        *addition.scores,
        *opener.scores,
        addition.position == 0,
        log1p(min(addition.position, 8)),
        log(len(tokens)),
        is_dated,
        copysign(log1p(abs(delay_days)), delay_days),
        delay_days > 0,
        delay_days < 0,
        phase,
        phase - opener_phase,
        max(phase - opener_phase, 0) * subject_overlap,
        (delay_days > 0) * subject_overlap,
        subject_overlap,
        measure_novelty(addition.text, opener.text),
        measure_novelty(addition.text, passage),
        measure_novelty(" ".join(addition.text.split()[:10]), passage),
        measure_novelty(addition.text, opener.article_text),
        measure_novelty(opener.text, addition.article_text),
        first_verb is not None and first_verb.stem in known_stems,
        *_count_token_classes(new_tokens),
        *_count_token_classes(known_tokens),
        _find_largest_number(tokens) > _find_largest_number(opener_tokens) > 0,
        is_separate_event(addition.text, addition.article_text, opener.text, opener.article_text),
    ]
    strings = [
        *(f"{index} {token.tag}" for index, token in enumerate(tokens[:2])),
        *(token.stem for token in new_tokens if not token.is_capitalized),
        *(token.tag for token in tokens if not token.stem),
    ]
    return FeatureRow(list(dict.fromkeys(strings)), numbers)


def _is_action_verb(token: WordClass) -> bool:
    return token.is_finite and bool(token.stem) and not token.tag.endswith("SAY")


def _count_token_classes(tokens: Sequence[WordClass]) -> list[float]:
    """Return the log-scaled counts of all `tokens`, and of the verbs, names and numbers."""
    return [
        log1p(len(tokens)),
        log1p(sum(map(_is_action_verb, tokens))),
        log1p(sum(token.is_capitalized for token in tokens)),
        log1p(sum("9" in token.shape for token in tokens)),
    ]


def _find_largest_number(tokens: Sequence[WordClass]) -> int:
    digits = (token.word.replace(",", "") for token in tokens)
    return max((int(number) for number in digits if number.isdecimal()), default=0)
