"""The checkpoint format: one safetensors file, with the sizes and vocabulary as metadata."""

import json
from collections.abc import Mapping
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from nutgraf.config import DATA_DIRECTORY
from nutgraf.errors import SettingsError
from nutgraf.models.generation.pointer.network import NetworkSizes, PointerNetwork

BUNDLED_CHECKPOINT_PATH = DATA_DIRECTORY / "pointer.safetensors"

# The values of these two mappings are part of the file format and must not change.
_SERIALIZED_LAYER_NAMES = {
    "embedding": "embed",
    "forward_encoder": "read_forward",
    "backward_encoder": "read_backward",
    "state_projection": "bridge",
    "decoder": "decoder",
    "key_projection": "key",
    "query_projection": "query",
    "coverage_weights": "coverage",
    "energy_weights": "energy",
    "output_projection": "generate",
    "generation_gate": "switch",
}
_SERIALIZED_SIZE_NAMES = {
    "input_vocabulary": "read_words",
    "output_vocabulary": "generated_words",
    "unknown_buckets": "unknown_buckets",
    "embedding": "embedding",
    "hidden": "hidden",
    "attention": "attention",
}


def save_checkpoint(
    path: Path,
    network: PointerNetwork,
    extra_tensors: Mapping[str, Tensor],
    *,
    use_fp16: bool = False,
) -> None:
    """Atomically write `network` (in fp16 if `use_fp16`) and `extra_tensors` to `path`."""
    weights = {
        _get_serialized_key(name): tensor.half() if use_fp16 else tensor
        for name, tensor in network.state_dict().items()
    }
    tensors = {key: tensor.cpu().clone() for key, tensor in {**weights, **extra_tensors}.items()}
    metadata = {"sizes": serialize_sizes(network.sizes), "words": network.vocabulary.words}
    temporary_path = path.with_name(f"{path.name}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        temporary_path.write_bytes(save(tensors, metadata={"pointer": json.dumps(metadata)}))
        temporary_path.replace(path)
    except OSError as error:
        raise SettingsError(
            f"Cannot write the checkpoint {path}: {error}. Choose a writable output path."
        ) from error


def load_checkpoint(
    path: Path = BUNDLED_CHECKPOINT_PATH,
) -> tuple[PointerNetwork, dict[str, Tensor]]:
    """Return the network at `path`, in fp32 on the CPU, and the extra tensors saved with it."""
    try:
        with safe_open(path, "pt") as file:
            metadata = json.loads((file.metadata() or {})["pointer"])
            tensors = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
        network = PointerNetwork(_deserialize_sizes(dict(metadata["sizes"])), metadata["words"])
        network.load_state_dict(
            {name: tensors.pop(_get_serialized_key(name)) for name in network.state_dict()}
        )
    except (OSError, SafetensorError, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise SettingsError(
            f"{path} is not a pointer-generator checkpoint ({error}). "
            "Create one with `nutgraf train generator`."
        ) from error
    return network, tensors


def serialize_sizes(sizes: NetworkSizes) -> dict[str, int]:
    return {key: getattr(sizes, field) for field, key in _SERIALIZED_SIZE_NAMES.items()}


def _deserialize_sizes(values: Mapping[str, int]) -> NetworkSizes:
    field_names = {key: field for field, key in _SERIALIZED_SIZE_NAMES.items()}
    return NetworkSizes(**{field_names[key]: value for key, value in values.items()})


def _get_serialized_key(parameter_name: str) -> str:
    layer_name, separator, suffix = parameter_name.partition(".")
    return f"network.{_SERIALIZED_LAYER_NAMES[layer_name]}{separator}{suffix}"
