"""Choosing a device and a precision, and the CPU's fast path."""

import torch
from torch import Tensor, nn

from guard.errors import UserError


def choose_device(name: str) -> torch.device:
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    available = [device for device in present if present[device]]
    if name != "auto" and name not in available:
        raise UserError(f"There is no {name!r} device here. Choose from: auto, {', '.join(available)}.")
    return torch.device(available[0] if name == "auto" else name)


def choose_dtype(name: str, device: torch.device) -> torch.dtype:
    if name != "auto":
        return {"float32": torch.float32, "bfloat16": torch.bfloat16, "float16": torch.float16}[name]
    if device.type == "cpu":
        return torch.bfloat16 if _cpu_multiplies_bfloat16() else torch.float32
    if device.type == "cuda" and not torch.cuda.is_bf16_supported(including_emulation=False):
        return torch.float16
    return torch.bfloat16


class PackedLinear(nn.Module):
    """A linear layer whose weights are laid out for oneDNN once, instead of at every product."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.packed = torch.ops.mkldnn._reorder_linear_weight(linear.weight)
        self.bias = linear.bias

    def forward(self, rows: Tensor) -> Tensor:
        output: Tensor = torch.ops.mkldnn._linear_pointwise(rows, self.packed, self.bias, "none", [], "")
        return output


def prepack_linears(module: nn.Module) -> None:
    for name, child in module.named_children():
        if not isinstance(child, nn.Linear):
            prepack_linears(child)
        elif child.weight.is_cpu and child.weight.dtype == torch.bfloat16 and _cpu_multiplies_bfloat16():
            setattr(module, name, PackedLinear(child))


def _cpu_multiplies_bfloat16() -> bool:
    return torch.backends.mkldnn.is_available() and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
