import platform

import numpy as np
import pytest
import torch
from sentence_transformers import SentenceTransformer

from nutgraf.config import EmbedSettings
from nutgraf.errors import SettingsError
from nutgraf.models.runtime.precision import resolve_precision
from nutgraf.models.scoring.embedding import embed_texts, get_embedder_fingerprint

TEXTS = [
    "A fire destroyed the public library in Marlow on Monday.",
    "Marlow's library burned down at the start of the week, police said.",
    "The central bank left interest rates unchanged.",
    "Firefighters saved 3,500 rare books from the east wing before the roof collapsed.",
]
AUTO_SETTINGS, FP32_SETTINGS = (
    EmbedSettings(device="cpu"),
    EmbedSettings(device="cpu", precision="float32"),
)

requires_int8 = pytest.mark.skipif(
    resolve_precision("auto", torch.device("cpu")) != "int8", reason="no 8-bit kernels"
)


@requires_int8
def test_embed_texts_in_int8_approximates_fp32_similarities():
    int8_vectors, fp32_vectors = (
        embed_texts(TEXTS, AUTO_SETTINGS),
        embed_texts(TEXTS, FP32_SETTINGS),
    )
    assert 0 < np.abs(int8_vectors @ int8_vectors.T - fp32_vectors @ fp32_vectors.T).max() < 0.05


@requires_int8
def test_get_embedder_fingerprint_depends_on_precision():
    assert get_embedder_fingerprint(AUTO_SETTINGS) != get_embedder_fingerprint(FP32_SETTINGS)


def test_embed_texts_is_independent_of_thread_count():
    original_thread_count, vectors = torch.get_num_threads(), []
    try:
        for thread_count in (1, 2):
            torch.set_num_threads(thread_count)
            vectors.append(embed_texts(TEXTS * 3, AUTO_SETTINGS))
    finally:
        torch.set_num_threads(original_thread_count)
    np.testing.assert_allclose(*vectors, atol=1e-6)


def test_embed_texts_rejects_half_precision_on_cpu():
    with pytest.raises(SettingsError, match="'half' is not available"):
        embed_texts(TEXTS, EmbedSettings(device="cpu", precision="half"))


@pytest.mark.parametrize("machine", ["aarch64", "arm64", "ARM64", "ppc64le"])
def test_resolve_precision_avoids_int8_on_other_processors(monkeypatch, machine):
    monkeypatch.setattr(platform, "machine", lambda: machine)
    assert resolve_precision("auto", torch.device("cpu")) == "float32"
    with pytest.raises(SettingsError, match="'int8' is not available"):
        resolve_precision("int8", torch.device("cpu"))


@requires_int8
@pytest.mark.parametrize("machine", ["x86_64", "AMD64"])
def test_resolve_precision_chooses_int8_on_x86(monkeypatch, machine):
    monkeypatch.setattr(platform, "machine", lambda: machine)
    assert resolve_precision("auto", torch.device("cpu")) == "int8"


def test_short_model_name_is_equivalent_to_full_name():
    settings = EmbedSettings(model="all-MiniLM-L6-v2", device="cpu")
    assert get_embedder_fingerprint(settings) == get_embedder_fingerprint(AUTO_SETTINGS)
    np.testing.assert_array_equal(embed_texts(TEXTS, settings), embed_texts(TEXTS, AUTO_SETTINGS))


@pytest.mark.parametrize(
    ("prompts", "default_name", "document_prompt"),
    [
        ({"query": "query: ", "passage": "passage: "}, None, "passage: "),
        ({"query": "query: "}, None, ""),
        ({"query": "query: ", "cluster": "topic: "}, "cluster", "topic: "),
    ],
)
def test_embed_texts_applies_saved_prompts(tmp_path, prompts, default_name, document_prompt):
    embed_texts(TEXTS, FP32_SETTINGS)  # downloads the model
    SentenceTransformer(
        FP32_SETTINGS.model,
        prompts=prompts,
        default_prompt_name=default_name,
        local_files_only=True,
    ).save(str(tmp_path), create_model_card=False)
    settings = FP32_SETTINGS.model_copy(update={"model": str(tmp_path)})
    prefixes = [document_prompt, "query: ", document_prompt, document_prompt]
    expected = embed_texts(list(map(str.__add__, prefixes, TEXTS)), FP32_SETTINGS)
    np.testing.assert_allclose(embed_texts(TEXTS, settings, query_indices=[1]), expected, atol=1e-5)
