"""Text embeddings whose dot product is the cosine similarity."""

from __future__ import annotations

from collections import Counter
from collections.abc import Container, Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from nutgraf.config import EmbedSettings, Precision, compute_digest
from nutgraf.errors import SettingsError
from nutgraf.models.runtime.hub import get_model_revision, load_with_download_fallback
from nutgraf.models.text.tokens import extract_content_stems

if TYPE_CHECKING:
    from sentence_transformers import SentenceTransformer

TFIDF = "tfidf"
_DOCUMENT_PROMPT_NAMES = ("document", "passage", "corpus")


def embed_texts(
    texts: Sequence[str], settings: EmbedSettings, *, query_indices: Container[int] = ()
) -> NDArray[np.float32]:
    """Embed `texts`. Pass one topic per call: padding makes a vector depend on its batch.

    The texts at `query_indices` get the model's query prompt, and the others its document prompt.
    """
    if settings.model == TFIDF or not texts:
        return _compute_tfidf_vectors(texts)
    model = _load_embedding_model(
        _expand_model_name(settings.model), *_resolve_device_and_precision(settings)
    )
    # Small batches minimize padding on the CPU; on a GPU the cost of padding is negligible.
    batch_size = 8 if model.device.type == "cpu" else 128
    query_prompt = _find_prompt(model, ["query"])
    document_prompt = _find_prompt(model, _DOCUMENT_PROMPT_NAMES)
    indices_by_prompt: dict[str | None, list[int]] = {}
    for index in range(len(texts)):
        prompt = query_prompt if index in query_indices else document_prompt
        indices_by_prompt.setdefault(prompt, []).append(index)
    encode = partial(model.encode, batch_size=batch_size, show_progress_bar=False)
    vectors = np.concatenate(
        [
            np.asarray(encode([texts[index] for index in indices], prompt=prompt), np.float32)
            for prompt, indices in indices_by_prompt.items()
        ]
    )
    return _normalize_rows(vectors[np.argsort(np.concatenate([*indices_by_prompt.values()]))])


@cache
def get_embedder_fingerprint(settings: EmbedSettings) -> str:
    """Return a digest of the model revision, device and precision that `settings` resolve to."""
    if settings.model == TFIDF:
        return TFIDF
    return compute_digest(
        *_resolve_device_and_precision(settings),
        get_model_revision(_expand_model_name(settings.model)),
    )


@cache
def _expand_model_name(name: str) -> str:
    """Expand a short name, such as "all-MiniLM-L6-v2", to its repository."""
    if "/" not in name and not Path(name).exists():
        with suppress(SettingsError):  # some repositories, such as "roberta-base", have no owner
            get_model_revision(full_name := f"sentence-transformers/{name}")
            return full_name
    return name


def _find_prompt(model: SentenceTransformer, names: Sequence[str]) -> str | None:
    """Return the first non-empty prompt of `names`, or None for the model's default prompt."""
    # `encode_document` prefers an empty "document" prompt to a saved "passage" prompt.
    return next(filter(None, map(model.prompts.get, names)), None)


def _resolve_device_and_precision(settings: EmbedSettings) -> tuple[str, Precision]:
    from nutgraf.models.runtime.devices import choose_device
    from nutgraf.models.runtime.precision import resolve_precision

    device = choose_device(settings.device)
    return str(device), resolve_precision(settings.precision, device)


@cache
def _load_embedding_model(name: str, device: str, precision: Precision) -> SentenceTransformer:
    from sentence_transformers import SentenceTransformer
    from transformers.utils.logging import disable_progress_bar

    from nutgraf.models.runtime.precision import get_float_dtype, quantize_linear_layers

    disable_progress_bar()
    load_model = partial(SentenceTransformer, name, device=device)
    model = load_with_download_fallback(load_model, f"Cannot load the embedding model {name!r}.")
    model.to(get_float_dtype(precision))
    if precision == "int8":
        quantize_linear_layers(model)
    return model


def _compute_tfidf_vectors(texts: Sequence[str]) -> NDArray[np.float32]:
    """Return TF-IDF rows, omitting terms unique to one text, which affect no dot product."""
    term_counts = [Counter(extract_content_stems(text)) for text in texts]
    document_frequency = Counter(word for counts in term_counts for word in counts)
    idf = {
        word: np.log((1 + len(texts)) / (1 + frequency)) + 1
        for word, frequency in document_frequency.items()
    }
    shared_words = [word for word, frequency in document_frequency.items() if frequency > 1]
    columns = {word: index for index, word in enumerate(shared_words)}
    vectors = np.zeros((len(texts), max(len(columns), 1)), np.float32)
    for vector, counts in zip(vectors, term_counts, strict=True):
        norm = sum((count * idf[word]) ** 2 for word, count in counts.items()) ** 0.5
        for word in counts.keys() & columns.keys():
            vector[columns[word]] = counts[word] * idf[word] / norm
    return vectors


def _normalize_rows(vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    norms = np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
    return np.asarray(vectors / norms, np.float32)
