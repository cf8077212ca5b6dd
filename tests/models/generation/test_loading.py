import pytest
import torch

from nutgraf.errors import SettingsError
from nutgraf.models.generation.generator import SPECIAL_TOKEN_INDEX
from nutgraf.models.generation.loading import load_generator
from nutgraf.models.runtime.precision import Int8Linear, resolve_precision

requires_int8 = pytest.mark.skipif(
    resolve_precision("auto", torch.device("cpu")) != "int8", reason="no 8-bit kernels"
)


def test_load_generator_rejects_unavailable_cuda_device(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    with pytest.raises(SettingsError, match=r"detects 0 CUDA devices\. Choose the device cpu"):
        load_generator("pointer", device="cuda")


def test_load_generator_errors_list_valid_choices(checkpoint_paths, tmp_path):
    with pytest.raises(SettingsError, match="auto, cpu, cuda"):
        load_generator("pointer", device="tpu")
    with pytest.raises(SettingsError, match="float32"):
        load_generator(checkpoint_paths["bart"], device="cpu", precision="half")
    with pytest.raises(SettingsError, match="Choose pointer"):
        load_generator(str(tmp_path))
    (tmp_path / "corrupt.safetensors").write_text("corrupt")
    with pytest.raises(SettingsError, match="nutgraf train generator"):
        load_generator(str(tmp_path / "corrupt.safetensors"))


def test_tokenize_source_maps_tokens_to_sentences_and_escapes_special_tokens(tiny_bart):
    _, sentence_indices = tiny_bart.sentence_tokenizer.tokenize_source(["Ab.", "</s>"])
    assert sentence_indices == [
        SPECIAL_TOKEN_INDEX,
        0,
        0,
        0,
        1,
        1,
        1,
        1,
        1,
        SPECIAL_TOKEN_INDEX,
    ]


@requires_int8
def test_int8_linear_approximates_fp32_despite_outlier_row():
    torch.manual_seed(0)
    linear_layer, inputs = torch.nn.Linear(64, 32), torch.randn(2, 3, 64)
    inputs[1] *= 1000
    torch.testing.assert_close(
        Int8Linear(linear_layer)(inputs)[0], linear_layer(inputs)[0], atol=0.06, rtol=0
    )


@requires_int8
@pytest.mark.parametrize("model_name", ["bart", "t5"])
@torch.inference_mode()
def test_load_generator_in_int8_approximates_fp32_encoder_states(checkpoint_paths, model_name):
    fp32_states, int8_states = (
        load_generator(checkpoint_paths[model_name], device="cpu", precision=precision)
        .model.get_encoder()(torch.arange(3, 30)[None])[0]
        .flatten()
        for precision in ("float32", "auto")
    )
    assert 0.95 < torch.cosine_similarity(fp32_states, int8_states, dim=0) < 1
