"""Fit a `FeatureNetwork` with PyTorch."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import torch
from safetensors.numpy import save_file
from torch import nn

from nutgraf.models.runtime.feature_network import (
    FeatureNetwork,
    FeatureRow,
    encode_strings,
    hash_strings,
)


@dataclass(frozen=True)
class Hyperparameters:
    hidden_size: int = 16
    ensemble_size: int = 3
    epoch_count: int = 12
    batch_size: int = 256
    min_string_count: int = 8
    string_dropout: float = 0.3
    string_scale: float = 0.2  # lower values regularize the string features more
    weight_decay: float = 0.1


def fit_network(
    rows: Sequence[FeatureRow], targets: np.ndarray, parameters: Hyperparameters
) -> FeatureNetwork:
    """Minimize cross-entropy with `targets` (row_count, output_count); NaN marks no label."""
    hashes = hash_strings(string for row in rows for string in row.strings)
    vocabulary, counts = np.unique(hashes, return_counts=True)
    vocabulary = vocabulary[counts >= parameters.min_string_count]
    strings = encode_strings(rows, vocabulary)
    strings.eliminate_zeros()
    numbers = np.array([row.numbers for row in rows], np.float32)
    mean, scale = numbers.mean(axis=0), numbers.std(axis=0) + 1e-3
    inputs = torch.from_numpy((numbers - mean) / scale)
    labels = torch.from_numpy(targets.astype(np.float32))

    torch.manual_seed(0)
    member_count, width = parameters.ensemble_size, parameters.hidden_size
    embedding = nn.EmbeddingBag(len(vocabulary), member_count * width, mode="sum")
    nn.init.zeros_(embedding.weight)
    linear_layer = nn.Linear(numbers.shape[1], member_count * width)
    output_weights = nn.Parameter(torch.randn(member_count, width, labels.shape[1]) / width**0.5)
    output_bias = nn.Parameter(torch.logit(labels.nanmean(0)).repeat(member_count, 1))
    optimizer = torch.optim.AdamW(
        [*embedding.parameters(), *linear_layer.parameters(), output_weights, output_bias],
        weight_decay=parameters.weight_decay,
        fused=True,
    )
    batches = [
        batch
        for _ in range(parameters.epoch_count)
        for batch in torch.randperm(len(rows)).split(parameters.batch_size)
    ]
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 1e-2, len(batches), pct_start=0.1)
    for batch in batches:
        bags = strings[batch.numpy()]
        dropout_mask = nn.functional.dropout(torch.ones(bags.nnz), parameters.string_dropout)
        indices, offsets = (
            torch.from_numpy(array).long() for array in (bags.indices, bags.indptr[:-1])
        )
        activations = linear_layer(inputs[batch]) + embedding(
            indices, offsets, dropout_mask * parameters.string_scale
        )
        activations = nn.functional.dropout(activations.relu(), 0.1).view(
            len(batch), member_count, width
        )
        logits = torch.einsum("bmh,mho->bmo", activations, output_weights) + output_bias
        batch_labels = labels[batch, None].expand_as(logits)
        is_labelled = ~batch_labels.isnan()
        loss = nn.functional.binary_cross_entropy_with_logits(
            logits[is_labelled], batch_labels[is_labelled]
        )
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()

    number_weights = linear_layer.weight.detach().numpy().T / scale[:, None]
    return FeatureNetwork(
        string_hashes=vocabulary,
        string_weights=(embedding.weight.detach() * parameters.string_scale).half().numpy(),
        number_weights=number_weights,
        hidden_bias=linear_layer.bias.detach().numpy() - mean @ number_weights,
        output_weights=output_weights.detach().flatten(0, 1).numpy() / member_count,
        output_bias=output_bias.detach().mean(0).numpy(),
    )


def predict_out_of_fold(
    rows: Sequence[FeatureRow],
    targets: np.ndarray,
    folds: np.ndarray,
    parameters: Hyperparameters,
) -> np.ndarray:
    """Predict each row with a network that was fitted without its fold; fold -1 is not scored."""
    predictions = np.full(targets.shape, np.nan)
    for fold in np.unique(folds[folds >= 0]):
        train_indices, test_indices = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        network = fit_network(
            [rows[index] for index in train_indices], targets[train_indices], parameters
        )
        predictions[test_indices] = network.predict_probabilities(
            [rows[index] for index in test_indices]
        )
    return predictions


def save_network(network: FeatureNetwork, path: Path) -> None:
    save_file({name: np.ascontiguousarray(array) for name, array in asdict(network).items()}, path)
