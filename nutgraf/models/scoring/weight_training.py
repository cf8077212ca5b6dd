"""Fit the concept weights to reference summaries."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import ceil
from typing import NamedTuple

import numpy as np

from nutgraf.models.scoring.concept_features import (
    Array,
    ConceptFeatures,
    TopicText,
    compute_concept_features,
    extract_ngrams,
)
from nutgraf.models.scoring.concept_weights import (
    ConceptPriors,
    WeightModel,
    build_network_inputs,
    hash_concepts,
)
from nutgraf.progress import track_progress

_MIN_PRIOR_TOPICS = 5  # the frequency of a rarer concept is topic-specific
_NEGATIVE_SAMPLING_RATE = 0.25  # for concepts that are in no reference
_NETWORK_COUNT, _HIDDEN_SIZE, _EPOCH_COUNT, _BATCH_SIZE = 3, 64, 8, 1024
_MIN_STEPS = 300


class TrainingExample(NamedTuple):
    topic: TopicText
    references: Sequence[str]


def fit_weights(examples: Sequence[TrainingExample]) -> WeightModel:
    """Fit a model to `examples`, each of which needs at least one word and one reference."""
    topic_priors = [
        _compute_topic_priors(example) for example in track_progress(examples, "concept priors")
    ]
    keys, key_indices, topic_counts = np.unique(
        np.hstack([prior.keys for prior in topic_priors]), return_inverse=True, return_counts=True
    )
    frequencies = np.zeros((len(keys), 2))
    np.add.at(frequencies, key_indices, np.vstack([prior.frequencies for prior in topic_priors]))
    priors = ConceptPriors(
        keys[topic_counts >= _MIN_PRIOR_TOPICS],
        frequencies[topic_counts >= _MIN_PRIOR_TOPICS].astype(np.float32),
    )

    rows, targets, rng = [], [], np.random.default_rng(0)
    for index in track_progress(range(len(examples)), "features"):
        for topic in _augment_topic(examples[index].topic, random.Random(index)):
            if not (features := compute_concept_features(topic)).concepts:
                continue
            reference_fractions, keys = (
                _compute_reference_fractions(features, examples[index].references),
                hash_concepts(features),
            )
            # Subtract the topic's contribution to the priors, which would leak its labels.
            held_out_priors = priors.get_frequencies(keys) - np.nan_to_num(
                topic_priors[index].get_frequencies(keys)
            )
            is_sampled = (reference_fractions > 0) | (
                rng.random(len(reference_fractions)) < _NEGATIVE_SAMPLING_RATE
            )
            rows.append(build_network_inputs(features, held_out_priors)[is_sampled])
            targets.append(reference_fractions[is_sampled])
    inputs, target_vector = np.vstack(rows), np.hstack(targets).astype(np.float32)
    input_mean, input_scale = inputs.mean(axis=0), inputs.std(axis=0)
    input_scale[input_scale < 1e-3] = np.inf  # zero out features that are constant in training
    networks = [
        _fit_network((inputs - input_mean) / input_scale, target_vector, seed)
        for seed in track_progress(range(_NETWORK_COUNT), "networks")
    ]
    layers = (np.stack(layer) for layer in zip(*networks, strict=True))
    return WeightModel(priors.keys, priors.frequencies, input_mean, input_scale, *layers)


def _fit_network(inputs: Array, targets: Array, seed: int) -> list[Array]:
    import torch
    from torch import nn

    input_tensor, target_tensor = torch.from_numpy(inputs), torch.from_numpy(targets)
    sample_weights = torch.where(target_tensor > 0, 1, 1 / _NEGATIVE_SAMPLING_RATE)
    step_count = max(_MIN_STEPS, _EPOCH_COUNT * ceil(len(input_tensor) / _BATCH_SIZE))
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        sizes = [
            (input_tensor.shape[1], _HIDDEN_SIZE),
            (_HIDDEN_SIZE, _HIDDEN_SIZE // 2),
            (_HIDDEN_SIZE // 2, 1),
        ]
        first_layer, second_layer, output_layer = layers = [nn.Linear(*size) for size in sizes]
        network = nn.Sequential(first_layer, nn.ReLU(), second_layer, nn.ReLU(), output_layer)
        optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.3)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 6e-3, step_count, pct_start=0.1)
        for batch_indices in torch.randint(len(input_tensor), (step_count, _BATCH_SIZE)):
            logits = network(input_tensor[batch_indices])[:, 0]
            loss = nn.functional.binary_cross_entropy_with_logits(
                logits, target_tensor[batch_indices], sample_weights[batch_indices]
            )
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            schedule.step()
    return [torch.vstack([layer.weight.T, layer.bias]).detach().numpy() for layer in layers]


def _augment_topic(topic: TopicText, rng: random.Random) -> Iterator[TopicText]:
    """Yield `topic`, and variants without its query or titles or with fewer articles."""
    without_query = replace(topic, query_title="", query_description="")
    yield topic
    yield replace(without_query, titles=()) if rng.random() < 0.6 else without_query
    article_indices = sorted(set(topic.article_indices))
    sampled_indices = set(
        rng.sample(article_indices, min(len(article_indices), rng.choice([1, 2, 3, 5])))
    )
    sentence_indices = [
        index
        for index, article_index in enumerate(topic.article_indices)
        if article_index in sampled_indices
    ]
    yield replace(
        rng.choice([topic, without_query]),
        sentences=[topic.sentences[index] for index in sentence_indices],
        article_indices=[topic.article_indices[index] for index in sentence_indices],
        positions=[topic.positions[index] for index in sentence_indices],
        is_complete=[topic.is_complete[index] for index in sentence_indices],
        titles=[title for index, title in enumerate(topic.titles) if index in sampled_indices],
    )


def _compute_reference_fractions(features: ConceptFeatures, references: Sequence[str]) -> Array:
    is_in_reference = [
        [concept in ngrams for concept in features.concepts]
        for ngrams in map(extract_ngrams, references)
    ]
    return np.asarray(np.mean(is_in_reference, axis=0))


def _compute_topic_priors(example: TrainingExample) -> ConceptPriors:
    features = compute_concept_features(example.topic)
    keys, first_indices = np.unique(hash_concepts(features), return_index=True)
    frequencies = [
        _compute_reference_fractions(features, example.references),
        features.columns["article_share"],
    ]
    return ConceptPriors(keys, np.column_stack(frequencies)[first_indices])
