"""A determinantal point process (DPP) over sentences, after Kulesza and Taskar.

A set Y has probability proportional to det(L[Y, Y]), where L[i, j] = q[i] * S[i, j] * q[j].
S is a similarity kernel, and the quality q is log-linear in a sentence's features.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from safetensors.numpy import load_file

from nutgraf.config import DATA_DIRECTORY
from nutgraf.evaluation.baselines.sentences import (
    BaselineTopic,
    FloatArray,
    compute_lexrank,
    compute_similarity,
    join_sentences,
)
from nutgraf.models.text.tokens import extract_concepts, get_stop_stems

WEIGHTS_PATH = DATA_DIRECTORY / "dpp.safetensors"
_SIMILARITY_OFFSET = 0.3  # a constant vector component, which makes all similarities positive
_MIN_RESIDUAL = 1e-6
_POSITION_BIN_COUNT = 4


class DppInput(NamedTuple):
    features: FloatArray  # (sentence_count, feature_count)
    kernel: FloatArray  # S: (sentence_count, sentence_count)


def summarize_with_dpp(topic: BaselineTopic, max_words: int) -> str:
    if not (sentences := topic.get_sentences()):
        return ""
    features, kernel = build_dpp_input(topic)
    squared_qualities = np.exp(features @ load_file(WEIGHTS_PATH)["weights"])
    indices = iterate_greedy_indices(kernel, squared_qualities)
    return join_sentences((sentences[index] for index in indices), max_words)


def iterate_greedy_indices(kernel: FloatArray, gains: FloatArray) -> Iterator[int]:
    """Yield the index that maximizes `gains` times the factor by which det(`kernel`) grows."""
    residual = kernel.copy()  # the Schur complement of the indices yielded so far
    while (is_independent := residual.diagonal() > _MIN_RESIDUAL).any():
        index = int(np.argmax(np.where(is_independent, gains * residual.diagonal(), -np.inf)))
        yield index
        residual -= np.outer(residual[index], residual[index]) / residual[index, index]


def build_dpp_input(topic: BaselineTopic) -> DppInput:
    sentences = topic.get_sentences()
    similarity = compute_similarity(sentences)
    positions = np.concatenate([np.arange(len(article)) for article in topic.articles])
    log_lengths = np.log([len(sentence.split()) for sentence in sentences])
    centralities = [similarity.mean(axis=1), compute_lexrank(similarity)]
    features = np.column_stack(
        [
            np.ones(len(sentences)),
            np.full(len(sentences), np.log(len(sentences))),
            log_lengths,
            log_lengths**2,
            np.log1p(positions),
            positions[:, None] == np.arange(_POSITION_BIN_COUNT),
            [any(mark in sentence for mark in ('"', "“", "``")) for sentence in sentences],
            *(np.log(values / values.mean()) for values in centralities),
            _compute_article_frequencies(topic),
        ]
    )
    offset = _SIMILARITY_OFFSET**2
    return DppInput(features, (similarity + offset) / (1 + offset))


def _compute_article_frequencies(topic: BaselineTopic) -> FloatArray:
    """Return the log mean article frequency of each sentence's content unigrams and bigrams."""
    article_indices: dict[str, set[int]] = {}
    sentence_ngrams = []
    for article_index, article in enumerate(topic.articles):
        for sentence in article:
            ngrams = [
                ngram
                for ngram in extract_concepts(sentence, 2)
                if not get_stop_stems().issuperset(ngram.split())
            ]
            sentence_ngrams.append(ngrams)
            for ngram in ngrams:
                article_indices.setdefault(ngram, set()).add(article_index)
    frequencies = [
        [
            np.mean(
                [len(article_indices[ngram]) for ngram in ngrams if ngram.count(" ") == space_count]
                or [1]
            )
            for space_count in (0, 1)
        ]
        for ngrams in sentence_ngrams
    ]
    return np.asarray(np.log(frequencies / np.mean(frequencies, axis=0)))


def fit_weights(examples: Sequence[tuple[DppInput, Sequence[int]]]) -> FloatArray:
    """Return the weights that maximize the likelihood of each example's sentence indices."""
    from scipy.optimize import minimize

    initial_weights = np.zeros(examples[0][0].features.shape[1])
    result = minimize(compute_loss, initial_weights, (examples,), "BFGS", jac=True, tol=0.05)
    return np.asarray(result.x)


def compute_loss(
    weights: FloatArray, examples: Sequence[tuple[DppInput, Sequence[int]]]
) -> tuple[float, FloatArray]:
    """Return the negative log posterior, up to a constant, and its gradient.

    The prior on `weights` is standard normal.
    """
    loss, gradient = weights @ weights / 2, weights.copy()
    for (features, kernel), indices in examples:
        qualities = np.exp(features @ weights / 2)
        normalizer = kernel * np.outer(qualities, qualities) + np.eye(len(kernel))
        marginals = 1 - np.linalg.inv(normalizer).diagonal()
        target_features = features[list(indices)].sum(axis=0)
        loss += np.linalg.slogdet(normalizer).logabsdet - target_features @ weights
        gradient += marginals @ features - target_features
    return float(loss), gradient
