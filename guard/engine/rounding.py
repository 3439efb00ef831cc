"""Products with weights that are rounded to 8 or 4 bits, on torch's own CPU kernels.

A few channels are far larger than the rest, and would leave those only a few levels. Rotating the weights and the rows
first spreads them out, and leaves the product as it is. No row's result depends on its neighbours.
"""

import warnings
from collections.abc import Callable, Iterator, Sequence

import torch
from torch import Tensor

from guard.engine.hardware import int8_kernels

Linear = Callable[[Tensor], Tensor]
TOP = 127
# Without VNNI, each pair of products is added in 16 bits. With weights up to this, that next to never overflows.
NARROW_TOP = 90
# Weights are converted this many rows at a time, which stay in the processor's cache.
CONVERTED_ROWS = 128
# In 4 bits, this many weights share a scale, and the kernel interleaves this many rows.
GROUP, PACKED_ROWS = 32, 64
# From this many rows on, it pays to widen the weights for a product in floating point.
MANY_ROWS = 32
# With this added, dropping a level's fraction rounds it to an unsigned byte.
_MIDDLE = torch.tensor(128.5)


def int8_product(parts: Sequence[Tensor]) -> Linear:
    kernels, height = int8_kernels(), sum(map(len, parts))
    levels, scales = torch.empty(height, parts[0].shape[1], dtype=torch.int8), torch.empty(height)
    for rows, rotated in _rotated_weights(parts):
        scales[rows] = _peaks(rotated)[:, 0].clamp_min(1e-30) / (NARROW_TOP if kernels == "fbgemm" else TOP)
        levels[rows] = rotated.div_(scales[rows, None]).round_()
    return {"onednn": _on_onednn, "fbgemm": _on_fbgemm, "portable": _on_any_cpu}[kernels](levels, scales)


def int4_product(parts: Sequence[Tensor]) -> Linear:
    height, width = sum(map(len, parts)), parts[0].shape[1]
    if width % GROUP or any(len(part) % PACKED_ROWS for part in parts):
        return int8_product(parts)
    packed = torch.empty(height, width // 2, dtype=torch.uint8)
    scales = torch.empty(width // GROUP, height, 2, dtype=torch.bfloat16)
    for rows, rotated in _rotated_weights(parts):
        groups = rotated.unflatten(1, (-1, GROUP))
        low, high = groups.amin(dim=2, keepdim=True), groups.amax(dim=2, keepdim=True)
        step = ((high - low) / 15).clamp_min(1e-30).bfloat16()
        # The kernel counts from level 8.
        middle = (low + 8 * step.float()).bfloat16()
        levels = groups.sub_(middle.float()).div_(step.float()).round_().add_(8).clamp_(0, 15).flatten(1).int()
        packed[rows] = torch.ops.aten._convert_weight_to_int4pack_for_cpu(levels, 1)
        scales[:, rows] = torch.cat([step, middle], dim=2).transpose(0, 1)
    multiply = torch.ops.aten._weight_int4pack_mm_for_cpu.default
    return lambda rows: multiply(_rotated(rows).bfloat16(), packed, GROUP, scales).float()


def _on_onednn(levels: Tensor, scales: Tensor) -> Linear:
    packed, zeros = torch.ops.onednn.qlinear_prepack(levels, [1, levels.shape[1]]), torch.zeros_like(scales).long()
    multiply, scales = torch.ops.onednn.qlinear_pointwise.default, scales / TOP

    def product(rows: Tensor) -> Tensor:
        peaks = _peaks(rotated := _rotated(rows))
        # oneDNN's fast kernels want unsigned rows.
        levels = _MIDDLE.addcdiv(rotated, peaks, value=TOP).to(torch.uint8)
        output: Tensor = multiply(levels, 1.0, 128, packed, scales, zeros, None, 1.0, 0, torch.float32, "none", [], "")
        return output.mul_(peaks)

    return product


def _on_fbgemm(levels: Tensor, scales: Tensor) -> Linear:
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        weight = torch._make_per_channel_quantized_tensor(levels, scales.double(), torch.zeros_like(scales).long(), 0)
    packed = torch.ops.quantized.linear_prepack(weight, None)
    multiply = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32.default

    def product(rows: Tensor) -> Tensor:
        peaks = _peaks(rotated := _rotated(rows))
        output: Tensor = multiply(rotated.div_(peaks), 1 / TOP, 128, packed)
        return output.mul_(peaks)

    return product


def _on_any_cpu(levels: Tensor, scales: Tensor) -> Linear:
    """This is for Arm, where the kernel has NEON code. Only the weights are rounded."""
    ones = torch.ones_like(scales).bfloat16()

    def product(rows: Tensor) -> Tensor:
        rotated = _rotated(rows)
        # The kernel reads whole vectors.
        if len(rows) < MANY_ROWS and levels.shape[1] % 16 == 0:
            return torch._weight_int8pack_mm(rotated.bfloat16(), levels, ones) * scales
        return torch.cat([rotated @ piece.float().T for piece in levels.split(4 * CONVERTED_ROWS)], dim=1).mul_(scales)

    return product


def _peaks(rows: Tensor) -> Tensor:
    return rows.abs().amax(dim=1, keepdim=True)


def _rotated_weights(parts: Sequence[Tensor]) -> Iterator[tuple[slice, Tensor]]:
    start = 0
    for piece in (piece for part in parts for piece in part.split(CONVERTED_ROWS)):
        yield slice(start, start := start + len(piece)), _rotated(piece.float())


def _rotated(rows: Tensor) -> Tensor:
    """A Fourier transform of neighbouring pairs, which is a rotation that mixes all the channels in one operation."""
    spectrum: Tensor = torch.fft.fft(rows.contiguous().view(torch.complex64), norm="ortho")
    return spectrum.view(torch.float32)
