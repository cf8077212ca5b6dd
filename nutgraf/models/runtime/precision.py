"""Reduced-precision inference: half precision on CUDA, int8 linear layers on the CPU."""

import platform
import warnings

import torch
from torch import Tensor, nn

from nutgraf.config import Precision
from nutgraf.errors import SettingsError


def resolve_precision(precision: Precision, device: torch.device) -> Precision:
    """Resolve "auto" for `device`; raise SettingsError if it does not support `precision`."""
    supported_precisions: list[Precision] = ["half", "float32"]
    if device.type == "cpu":
        # The int8 kernel needs x86-64. PyTorch's quantized engine is named "x86" on Arm too.
        is_x86 = platform.machine().lower() in ("x86_64", "amd64")
        has_kernel = "fbgemm" in torch.backends.quantized.supported_engines
        supports_int8 = is_x86 and has_kernel and hasattr(torch, "quantize_per_channel")
        supported_precisions = ["int8", "float32"] if supports_int8 else ["float32"]
    if precision != "auto" and precision not in supported_precisions:
        raise SettingsError(
            f"The precision {precision!r} is not available on device {device.type}. "
            f"Choose auto or {' or '.join(supported_precisions)}."
        )
    return supported_precisions[0] if precision == "auto" else precision


def get_float_dtype(precision: Precision) -> torch.dtype:
    if precision != "half":
        return torch.float32
    # Some models overflow in fp16, so use it only on GPUs without native bf16.
    supports_bf16 = torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.bfloat16 if supports_bf16 else torch.float16


class Int8Linear(nn.Module):
    """A linear layer with one scale for each row of the weights and each row of the input."""

    def __init__(self, linear_layer: nn.Linear) -> None:
        super().__init__()
        weight = linear_layer.weight.detach()
        scales = (weight.abs().amax(1) / 127).clamp_min(1e-12).double()
        with warnings.catch_warnings():
            # This API is deprecated, but its replacements are several times slower on few rows.
            warnings.filterwarnings("ignore", message=".*quantized tensor creation")
            quantized_weight = torch.quantize_per_channel(
                weight, scales, 0 * scales.long(), 0, torch.qint8
            )
        self.packed_weight = torch.ops.quantized.linear_prepack(quantized_weight, None)
        self.bias = (
            torch.zeros(len(weight)) if linear_layer.bias is None else linear_layer.bias.detach()
        )
        self.weight = None  # T5 reads this attribute to choose its input dtype

    def forward(self, inputs: Tensor) -> Tensor:
        # Scale each row first: the kernel's per-tensor scale is sensitive to outliers.
        scales = inputs.abs().amax(-1, keepdim=True).clamp_min_(1e-12)
        product = torch.ops.quantized.linear_dynamic(inputs / scales, self.packed_weight, True)
        return torch.addcmul(self.bias, product, scales, out=product)


def quantize_linear_layers(module: nn.Module) -> None:
    """Recursively replace each `nn.Linear` in `module` with an `Int8Linear`."""
    for name, child in module.named_children():
        if isinstance(child, nn.Linear):
            setattr(module, name, Int8Linear(child))
        else:
            quantize_linear_layers(child)
