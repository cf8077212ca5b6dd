"""Predict the fraction of reference summaries that contain a concept, with an MLP ensemble."""

import zlib
from dataclasses import astuple, dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from nutgraf.config import DATA_DIRECTORY
from nutgraf.errors import SettingsError
from nutgraf.models.scoring.concept_features import (
    Array,
    ConceptFeatures,
    TopicText,
    compute_concept_features,
)

DEFAULT_WEIGHTS = DATA_DIRECTORY / "concept_weights.safetensors"
# The names of `WeightModel`'s fields in a safetensors file, in field order.
_TENSOR_NAMES = ("habit_keys", "habit_uses", "centre", "spread", "first", "second", "last")
_OPTIONAL_FEATURES = ("in_titles", "in_query_title", "in_query_description")


@dataclass(frozen=True)
class ConceptPriors:
    """The frequencies of common concepts in reference summaries and in articles.

    For example, "said" is in most articles but few summaries. A concept's key is its CRC-32.
    """

    keys: Array  # (concepts,), ascending
    # (concept_count, 2): fractions of references and articles with the concept, summed over topics
    frequencies: Array

    def get_frequencies(self, keys: Array) -> Array:
        """Return the frequencies of each of `keys`, or NaN for an unknown key."""
        indices = np.searchsorted(self.keys, keys)
        is_known = np.append(self.keys, -1)[indices] == keys
        return np.vstack([self.frequencies, [np.nan, np.nan]])[np.where(is_known, indices, -1)]


@dataclass(frozen=True)
class WeightModel:
    prior_keys: Array
    prior_frequencies: Array
    input_mean: Array  # (inputs,)
    input_scale: Array
    first_layer: Array  # (networks, inputs + 1, hidden); each layer's last row is its bias
    second_layer: Array
    output_layer: Array

    def predict_weights(self, topic: TopicText) -> dict[str, float]:
        features = compute_concept_features(topic)
        if not features.concepts:
            return {}
        frequencies = ConceptPriors(self.prior_keys, self.prior_frequencies).get_frequencies(
            hash_concepts(features)
        )
        values = (build_network_inputs(features, frequencies) - self.input_mean) / self.input_scale
        for layer in (self.first_layer, self.second_layer):
            values = np.maximum(values @ layer[:, :-1] + layer[:, -1:], 0)
        logits = (values @ self.output_layer[:, :-1] + self.output_layer[:, -1:])[..., 0]
        weights = (0.5 + 0.5 * np.tanh(logits / 2)).mean(axis=0)
        if topic.query_title or topic.query_description:
            weights = _boost_query_concepts(weights, features)
        return dict(zip(features.concepts, weights.tolist(), strict=True))

    def to_bytes(self) -> bytes:
        arrays = map(np.ascontiguousarray, astuple(self))
        return save(dict(zip(_TENSOR_NAMES, arrays, strict=True)))


def load_weights(path: Path | None = None) -> WeightModel:
    try:
        return _deserialize_model((path or DEFAULT_WEIGHTS).read_bytes())
    except (OSError, TypeError, ValueError, SafetensorError) as error:
        raise SettingsError(
            f"{path} is not a model from this release's `nutgraf train weights`: {error}"
        ) from error


@lru_cache(maxsize=8)
def _deserialize_model(data: bytes) -> WeightModel:
    tensors = load(data)
    if tensors.keys() != set(_TENSOR_NAMES):
        raise ValueError(f"expected the tensors {_TENSOR_NAMES}, found {tuple(tensors)}")
    model = WeightModel(*(tensors[name] for name in _TENSOR_NAMES))
    model.predict_weights(TopicText(["Shapes must fit."], [0], [0], [True]))  # validates the shapes
    return model


def _boost_query_concepts(weights: Array, features: ConceptFeatures) -> Array:
    """Boost the concepts of sentences that match the query; more for a more selective query.

    The boost is not learned, because every article of a training topic is relevant to its query.
    """
    columns = features.columns
    query_weights = np.fmax(4 * columns["in_query_title"], columns["in_query_description"])
    query_weights = query_weights * (columns["first_stop"] == 0) * ~columns["is_pair"]
    if not query_weights.any():
        return weights
    article_fraction = np.average(columns["article_share"], weights=query_weights)
    # The base term is 12 if the query's words are in every article, and 0.05 if in a third of them.
    boosted_weights = weights * (12 * article_fraction**5 + columns["best_query_similarity"] ** 2)
    return np.asarray(boosted_weights * weights.sum() / boosted_weights.sum())


def hash_concepts(features: ConceptFeatures) -> Array:
    return np.array([zlib.crc32(concept.encode()) for concept in features.concepts])


def build_network_inputs(features: ConceptFeatures, frequencies: Array) -> Array:
    """Return (concepts, inputs): log-scaled features, and indicators of missing values."""
    prior_ratios = (frequencies[:, 0] + 0.6) / (frequencies[:, 1] + 2)
    columns = list(features.columns.values())
    for values in (prior_ratios, frequencies[:, 1]):
        columns += [values, *values[features.word_indices.T]]
    optional_columns = (
        prior_ratios,
        *prior_ratios[features.word_indices.T],
        *(features.columns[name] for name in _OPTIONAL_FEATURES),
    )
    matrix = np.nan_to_num(
        np.array([*columns, *map(np.isnan, optional_columns)], np.float32), copy=False
    )
    return np.asarray(np.copysign(np.log1p(10 * np.abs(matrix)), matrix).T)
