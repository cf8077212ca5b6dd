"""Predict the importance and context dependence of each sentence."""

from collections.abc import Sequence
from typing import NamedTuple

from nutgraf.config import DATA_DIRECTORY
from nutgraf.models.passages.features import (
    TopicArticle,
    TopicSentence,
    compute_sentence_features,
)
from nutgraf.models.runtime.feature_network import load_network

SCORER_MODEL_PATH = DATA_DIRECTORY / "sentence_scores.safetensors"


class SentenceScores(NamedTuple):
    """The network's outputs, each from 0 to 1."""

    opener: float  # suitability as the opener: states the latest state of the main event
    importance: float
    needs_previous: float  # depends on the preceding sentence
    needs_article: float  # depends on its own article; unclear after another article's lead
    outdated: float  # superseded by a later article
    development: float  # reports a later state that is absent from the other articles
    boilerplate: float  # is boilerplate or has a boilerplate prefix


def score_sentences(
    sentences: Sequence[TopicSentence], articles: Sequence[TopicArticle]
) -> list[SentenceScores]:
    rows = compute_sentence_features(sentences, articles)
    return list(
        map(
            SentenceScores._make,
            load_network(SCORER_MODEL_PATH).predict_probabilities(rows).tolist(),
        )
    )
