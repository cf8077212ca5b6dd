"""Load a generator by name."""

from pathlib import Path

from nutgraf.config import Precision
from nutgraf.models.generation.generator import DEFAULT_GENERATOR, Generator


def load_generator(
    name: str = DEFAULT_GENERATOR, *, device: str = "auto", precision: Precision = "auto"
) -> Generator:
    """Load `name`: "pointer", a `.safetensors` checkpoint, or a Hugging Face id or directory.

    `precision` applies to Hugging Face models: `auto` is half on CUDA and int8 on an x86 CPU.
    """
    from nutgraf.models.runtime.devices import choose_device

    torch_device = choose_device(device)
    if name == "pointer" or name.endswith(".safetensors"):
        from nutgraf.models.generation.pointer.checkpoint import (
            BUNDLED_CHECKPOINT_PATH,
            load_checkpoint,
        )
        from nutgraf.models.generation.pointer.generator import PointerGenerator

        path = BUNDLED_CHECKPOINT_PATH if name == "pointer" else Path(name)
        network, extra_tensors = load_checkpoint(path)
        return PointerGenerator(network, torch_device, extra_tensors)

    from nutgraf.models.generation.pretrained import PretrainedGenerator

    return PretrainedGenerator(name, torch_device, precision)
