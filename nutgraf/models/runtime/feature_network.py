"""Inference of a small network over string features and numeric features, in NumPy."""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file
from scipy import sparse, special

Matrix = NDArray[np.float32]


class FeatureRow(NamedTuple):
    strings: Sequence[str]
    numbers: Sequence[float]


@dataclass(frozen=True)
class FeatureNetwork:
    """One hidden ReLU layer, and a sigmoid for each output.

    An ensemble is stored as one network whose hidden units are concatenated.
    """

    string_hashes: NDArray[np.uint32]  # (string_count,), ascending; the file contains no text
    string_weights: NDArray[np.float16]  # (string_count, hidden_size)
    number_weights: Matrix  # (number_count, hidden_size)
    hidden_bias: Matrix
    output_weights: Matrix  # (hidden_size, output_count)
    output_bias: Matrix

    def predict_probabilities(self, rows: Sequence[FeatureRow]) -> Matrix:
        """Return probabilities of shape (row_count, output_count)."""
        if not rows:
            return np.zeros((0, len(self.output_bias)), np.float32)
        numbers = np.array([row.numbers for row in rows], np.float32)
        activations = encode_strings(rows, self.string_hashes) @ self._float32_string_weights
        activations += numbers @ self.number_weights + self.hidden_bias
        logits = np.maximum(activations, 0) @ self.output_weights + self.output_bias
        return np.asarray(special.expit(logits))

    @cached_property
    def _float32_string_weights(self) -> Matrix:
        return self.string_weights.astype(np.float32)


@cache
def load_network(path: Path) -> FeatureNetwork:
    return FeatureNetwork(**load_file(path))


def hash_strings(strings: Iterable[str]) -> NDArray[np.uint32]:
    return np.fromiter(map(zlib.crc32, map(str.encode, strings)), np.uint32)


def encode_strings(rows: Sequence[FeatureRow], vocabulary: NDArray[np.uint32]) -> sparse.csr_array:
    """Return the count of each hash of `vocabulary` in each row; other strings are ignored."""
    hashes = hash_strings(chain.from_iterable(row.strings for row in rows))
    columns = np.minimum(np.searchsorted(vocabulary, hashes), len(vocabulary) - 1)
    is_known = (vocabulary[columns] == hashes).astype(np.float32)
    offsets = np.cumsum([0, *(len(row.strings) for row in rows)])
    return sparse.csr_array((is_known, columns, offsets), (len(rows), len(vocabulary)))
