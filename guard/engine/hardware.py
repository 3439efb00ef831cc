"""Choosing a device and a precision."""

from typing import Literal

import torch

from guard.errors import UserError


def choose_device(name: str) -> torch.device:
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    available = [device for device in present if present[device]]
    if name != "auto" and name not in available:
        raise UserError(f"There is no {name!r} device here. Choose from: auto, {', '.join(available)}.")
    return torch.device(available[0] if name == "auto" else name)


def gpus_of(device: torch.device, count: int) -> list[torch.device]:
    """A CPU's ranks share its memory, so there it is one device."""
    if device.type != "cuda" or count == 1:
        return [device]
    if count > (present := torch.cuda.device_count()):
        raise UserError(f"--tensor-parallel-size is {count}, and there are only {present} GPUs here.")
    return [torch.device("cuda", index) for index in range(count)]


def weight_devices(device: torch.device, gpus: int, depth: int) -> list[torch.device]:
    """Where each layer's weights go."""
    devices = gpus_of(device, gpus)
    return [devices[layer * len(devices) // depth] for layer in range(depth)]


def choose_precision(name: str, device: torch.device) -> str:
    if name in ("int8", "int4") and device.type != "cpu":
        raise UserError(f"--dtype {name} runs only on the CPU. Add --device cpu, or choose another.")
    if name != "auto":
        return name
    if device.type == "cpu":
        has = torch.cpu.get_capabilities().get
        return "int8" if has("avx2") or has("neon") else "float32"
    if device.type == "cuda" and not torch.cuda.is_bf16_supported(including_emulation=False):
        return "float16"
    return "bfloat16"


def multiplies_groups(device: torch.device, precision: str) -> bool:
    """Whether one kernel multiplies by all of a layer's experts."""
    return device.type == "cuda" and precision == "bfloat16" and torch.cuda.get_device_capability(device) >= (8, 0)


def cpu_widens_float16() -> bool:
    engines = torch.backends.quantized.supported_engines
    return "fbgemm" in engines and hasattr(torch.ops.quantized, "linear_dynamic_fp16")


def cpu_multiplies_bfloat16() -> bool:
    return torch.backends.mkldnn.is_available() and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def int8_kernels() -> Literal["onednn", "fbgemm", "portable"]:
    has = torch.cpu.get_capabilities().get
    if has("avx512_vnni") and torch.backends.mkldnn.is_available():
        return "onednn"
    # Without VNNI, oneDNN is several times slower than FBGEMM on a few rows.
    return "fbgemm" if has("avx2") and "fbgemm" in torch.backends.quantized.supported_engines else "portable"
