"""Features of a sentence within its topic: cross-article similarity, time and surface form."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from math import log, log1p
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nutgraf.models.boilerplate.word_classes import WordClass, classify_token
from nutgraf.models.discourse.anaphora import is_context_dependent
from nutgraf.models.discourse.definites import find_presupposed_nouns
from nutgraf.models.passages.events import get_story_phase
from nutgraf.models.runtime.feature_network import FeatureRow
from nutgraf.models.text.tokens import extract_content_stems, get_word_frequency

Array = NDArray[np.float32]
_OPENING_SENTENCE_COUNT = 5
_MAX_POSITION = 8  # the highest position in the training labels
_MAX_TOKENS = 80


@dataclass(frozen=True, slots=True)
class TopicSentence:
    text: str
    article_index: int
    position: int  # in its article, not counting boilerplate
    preceding_text: str
    concept_weight: float
    boilerplate_probability: float
    is_stale: bool  # True if a later article supersedes a count in the sentence


@dataclass(frozen=True, slots=True)
class TopicArticle:
    title: str
    time: float | None  # publication time, in days since 1970
    sentence_count: int


def compute_sentence_features(
    sentences: Sequence[TopicSentence], articles: Sequence[TopicArticle]
) -> list[FeatureRow]:
    """Return a feature row for each of `sentences`, which must include every article's opening."""
    topic_features = _compute_topic_features(sentences, articles)
    rows = []
    for sentence, numbers in zip(sentences, topic_features.tolist(), strict=True):
        tokens = list(map(classify_token, sentence.text.split()[:_MAX_TOKENS]))
        numbers += _compute_surface_features(sentence, tokens)
        strings = [
            *(token.tag for token in tokens),
            *(token.stem for token in tokens if token.stem and not token.is_capitalized),
            *(f"{index} {token.tag}" for index, token in enumerate(tokens[:3])),
            f"last {tokens[-1].tag}",
        ]
        rows.append(FeatureRow(list(dict.fromkeys(strings)), numbers))
    return rows


def _compute_surface_features(sentence: TopicSentence, tokens: Sequence[WordClass]) -> list[float]:
    position = min(sentence.position, _MAX_POSITION)
    return [
        position == 0,
        position == 1,
        log1p(position),
        log(len(tokens)),
        max(len(tokens) - 40, 0) / 40,
        sum(token.is_capitalized for token in tokens[1:]) / len(tokens),
        log1p(sum("9" in token.shape for token in tokens)),
        log1p(sum(token.is_finite for token in tokens)),
        any(token.tag.endswith("DATE") for token in tokens),
        sentence.boilerplate_probability,
        sentence.is_stale,
        is_context_dependent(sentence.text),
        min(len(find_presupposed_nouns(sentence.text, is_lead=True)), 2),
    ]


def _compute_topic_features(
    sentences: Sequence[TopicSentence], articles: Sequence[TopicArticle]
) -> Array:
    article_indices = np.array([sentence.article_index for sentence in sentences])
    positions = np.array([sentence.position for sentence in sentences])
    stems = [dict.fromkeys(extract_content_stems(sentence.text)) for sentence in sentences]
    title_stems = [dict.fromkeys(extract_content_stems(article.title)) for article in articles]
    space = _StemSpace([*stems, *title_stems])
    sentence_vectors, title_vectors = (
        space.encode_documents(stems),
        space.encode_documents(title_stems),
    )
    preceding_vectors = space.encode_documents(
        extract_content_stems(sentence.preceding_text) for sentence in sentences
    )

    def pool_by_article(sentence_weights: NDArray[Any]) -> Array:
        article_vectors = np.zeros_like(title_vectors)
        np.maximum.at(
            article_vectors, article_indices, sentence_vectors * sentence_weights[:, None]
        )
        return article_vectors

    lead_vectors = pool_by_article(positions == 0)
    opening_vectors = pool_by_article(
        (positions < _OPENING_SENTENCE_COUNT) / (1 + positions) ** 0.5
    )
    opening_vectors = np.maximum(opening_vectors, title_vectors)
    mentions = np.sign(opening_vectors)
    weight_sums = sentence_vectors @ space.stem_weights + 1

    def compute_stem_fraction(is_present: NDArray[Any]) -> Array:
        """Return the weighted mean of `is_present` over each sentence's stems."""
        return np.asarray((sentence_vectors * is_present) @ space.stem_weights / weight_sums)

    # (sentence_count, article_count) masks of the other articles, by their order in time.
    times = np.array([np.nan if article.time is None else article.time for article in articles])
    time_offsets = times[None, :] - times[article_indices, None]
    is_other = np.arange(len(articles))[None, :] != article_indices[:, None]
    is_earlier, is_later = time_offsets < 0, time_offsets > 0
    is_concurrent = is_other & ~is_earlier & ~is_later
    other_count = max(len(articles) - 1, 1)

    columns: list[NDArray[Any]] = []
    opening_similarity = space.compute_cosines(sentence_vectors, opening_vectors)
    title_similarity = space.compute_cosines(sentence_vectors, title_vectors)
    for similarity in (
        opening_similarity,
        space.compute_cosines(sentence_vectors, lead_vectors),
        title_similarity,
    ):
        agreement = (similarity * is_other).sum(axis=1) / other_count
        columns += [
            agreement,
            _divide_by_max(agreement),
            (similarity * is_other).max(axis=1),
            (similarity * ~is_other).max(axis=1),
        ]
    other_counts = is_other.astype(np.float32) @ mentions
    for mask in (is_earlier, is_concurrent, is_later):
        columns += [
            mask.sum(axis=1) / other_count,
            mask.any(axis=1),
            (opening_similarity * mask).max(axis=1),
            compute_stem_fraction(
                mask.astype(np.float32) @ mentions / (mask.sum(axis=1)[:, None] + 0.5)
            ),
        ]
    # The stems of a new development are absent from earlier articles but occur in other articles.
    is_unreported = (is_earlier.astype(np.float32) @ mentions == 0) & is_earlier.any(1)[:, None]
    prominence = _divide_by_max(opening_vectors.sum(axis=0))
    own_lead_vectors = lead_vectors[article_indices] * (positions > 0)[:, None]
    article_agreement = space.compute_cosines(opening_vectors, opening_vectors).sum(axis=1) - 1
    weights = np.array([sentence.concept_weight for sentence in sentences])
    word_counts = np.array([len(sentence.text.split()) for sentence in sentences])
    opening_weights = np.bincount(article_indices, weights * (positions < 4), len(articles))
    lead_weights = np.bincount(article_indices, weights * (positions == 0), len(articles))
    boilerplate_probabilities = np.array(
        [sentence.boilerplate_probability for sentence in sentences]
    )
    mean_boilerplate_probabilities = np.bincount(
        article_indices, boilerplate_probabilities
    ) / np.bincount(article_indices)
    columns += [
        compute_stem_fraction(is_unreported),
        compute_stem_fraction(is_unreported * np.minimum(other_counts, 3)),
        np.log1p(np.nan_to_num(time_offsets).max(axis=1)),
        np.log1p(-np.nan_to_num(time_offsets).min(axis=1)),
        np.isnan(times)[article_indices],
        compute_stem_fraction(other_counts == 0),
        compute_stem_fraction(prominence),
        _divide_by_max(sentence_vectors @ (space.stem_weights * prominence**2)),
        compute_stem_fraction(own_lead_vectors),
        compute_stem_fraction(preceding_vectors),
        compute_stem_fraction(preceding_vectors * (prominence < 0.4) * (1 - own_lead_vectors)),
        compute_stem_fraction(own_lead_vectors * (prominence < 0.5)),
        _divide_by_max(weights),
        _divide_by_max(weights / (word_counts + 8)),
        _divide_by_max(opening_weights)[article_indices],
        _divide_by_max(lead_weights)[article_indices],
        _divide_by_max(article_agreement)[article_indices],
        (article_agreement / other_count)[article_indices],
        np.log([min(article.sentence_count, 30) + 1 for article in articles])[article_indices],
        mean_boilerplate_probabilities[article_indices],
        _divide_by_article_max(opening_similarity.sum(axis=1), article_indices),
        _divide_by_article_max(title_similarity.sum(axis=1), article_indices),
        np.array([bool(article.title) for article in articles])[article_indices],
        np.full(len(sentences), log(min(len(articles), 12))),
    ]
    # Containment is asymmetric: a later article contains an earlier lead's stems, not vice versa.
    body_vectors = np.sign(pool_by_article(positions >= 0))
    containment = (
        (lead_vectors * space.stem_weights)
        @ body_vectors.T
        / (lead_vectors @ space.stem_weights + 1)[:, None]
    )
    containment_asymmetry = (containment.sum(axis=0) - containment.sum(axis=1)) / other_count
    phases = np.array([get_story_phase(sentence.text) for sentence in sentences])
    lead_phases = np.bincount(article_indices, phases * (positions == 0), len(articles))
    other_phases = lead_phases[None, :] * is_other
    columns += [
        containment_asymmetry[article_indices],
        phases,
        phases - other_phases.sum(axis=1) / other_count,
        np.maximum(other_phases.max(axis=1) - phases, 0),
        (opening_similarity * np.maximum(phases[:, None] - lead_phases, 0) * is_other).sum(axis=1)
        / other_count,
        (opening_similarity * np.maximum(other_phases - phases[:, None], 0) * is_other).max(axis=1),
    ]
    return np.array(columns, np.float32).T


class _StemSpace:
    """Binary bag-of-stems vectors, with each stem weighted by its inverse frequency in English."""

    def __init__(self, documents: Sequence[Iterable[str]]) -> None:
        self._indices = {
            stem: index for index, stem in enumerate(Counter(chain.from_iterable(documents)))
        }
        frequencies = np.array([*map(get_word_frequency, self._indices)], np.float32)
        self.stem_weights: Array = np.clip(-np.log10(frequencies) - 2, 1, 3)

    def encode_documents(self, documents: Iterable[Iterable[str]]) -> Array:
        indices = [
            [self._indices[stem] for stem in stems if stem in self._indices] for stems in documents
        ]
        matrix = np.zeros((len(indices), len(self._indices)), np.float32)
        for row, columns in zip(matrix, indices, strict=True):
            row[columns] = 1
        return matrix

    def compute_cosines(self, left: Array, right: Array) -> Array:
        left_norms, right_norms = (
            np.sqrt(matrix**2 @ self.stem_weights + 5) for matrix in (left, right)
        )
        return np.asarray((left * self.stem_weights) @ right.T / np.outer(left_norms, right_norms))


def _divide_by_article_max(values: Array, article_indices: NDArray[np.integer]) -> Array:
    """Divide each of `values` by the maximum value of the same article."""
    maxima = np.full(article_indices.max() + 1, 1e-6, np.float32)
    np.maximum.at(maxima, article_indices, values)
    return np.asarray(values / maxima[article_indices])


def _divide_by_max(values: NDArray[Any]) -> Array:
    return np.asarray(values / max(values.max(initial=0), 1e-6), np.float32)
