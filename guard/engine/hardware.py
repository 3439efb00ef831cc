"""Choosing a device and a precision."""

import torch

from guard.errors import UserError


def choose_device(name: str) -> torch.device:
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    available = [device for device in present if present[device]]
    if name != "auto" and name not in available:
        raise UserError(f"There is no {name!r} device here. Choose from: auto, {', '.join(available)}.")
    return torch.device(available[0] if name == "auto" else name)


def choose_precision(name: str, device: torch.device) -> str:
    if name == "int8" and device.type != "cpu":
        raise UserError("--dtype int8 runs only on the CPU. Add --device cpu, or choose another.")
    if name != "auto":
        return name
    if device.type == "cpu":
        return "bfloat16" if cpu_multiplies_bfloat16() else "float32"
    if device.type == "cuda" and not torch.cuda.is_bf16_supported(including_emulation=False):
        return "float16"
    return "bfloat16"


def cpu_multiplies_bfloat16() -> bool:
    return torch.backends.mkldnn.is_available() and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
