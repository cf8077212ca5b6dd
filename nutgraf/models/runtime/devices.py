"""Selection of the PyTorch device."""

import torch

from nutgraf.errors import SettingsError


def choose_device(name: str = "auto") -> torch.device:
    """Return the device `name`; "auto" selects CUDA if available, and the CPU otherwise."""
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    device_type, _, index = name.partition(":")
    if name != "cpu" and (device_type != "cuda" or not (name == device_type or index.isdecimal())):
        raise SettingsError(f"Invalid device={name!r}: expected auto, cpu, cuda or cuda:N.")
    if device_type == "cuda" and int(index or 0) >= torch.cuda.device_count():
        raise SettingsError(
            f"Unavailable device={name!r}: PyTorch {torch.__version__} detects "
            f"{torch.cuda.device_count()} CUDA devices. Choose the device cpu or auto, or install "
            "a CUDA build of PyTorch on a machine with a GPU."
        )
    return torch.device(name)
