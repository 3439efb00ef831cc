"""Products with weights that are rounded to 8 or 4 bits, on torch's own CPU kernels.

A few channels are far larger than the rest, and would leave those only a few levels. Rotating the weights and the rows
first spreads them out, and leaves the product as it is. No row's result depends on its neighbours.
"""

import math
import warnings
from collections.abc import Callable
from functools import cache, reduce

import torch
from torch import Tensor

from guard.engine.hardware import cpu_multiplies_int8, cpu_sums_int8_narrowly

Linear = Callable[[Tensor], Tensor]
ROTATION_WIDTH, USUAL_ROWS = 64, 32
# Weights are converted this many rows at a time, which stay in the processor's cache.
CONVERTED_ROWS = 128


def int8_product(weight: Tensor) -> Linear:
    top = 63 if cpu_sums_int8_narrowly() else 127
    levels, scales = torch.empty(weight.shape, dtype=torch.int8), torch.empty(len(weight), 1)
    for part, part_levels, part_scales in zip(*(whole.split(CONVERTED_ROWS) for whole in (weight, levels, scales))):
        part_levels[:], part_scales[:] = _rounded(part.float(), top)
    if cpu_multiplies_int8():
        return _on_onednn(levels, scales.flatten())
    return _on_fbgemm(levels, scales.flatten())


def int4_product(weight: Tensor) -> Linear:
    raise NotImplementedError


def _on_onednn(levels: Tensor, scales: Tensor) -> Linear:
    packed = torch.ops.onednn.qlinear_prepack(levels, [USUAL_ROWS, levels.shape[1]])
    zeros = torch.zeros(len(scales), dtype=torch.int64)

    def multiply(rows: Tensor) -> Tensor:
        row_levels, row_scales = _rounded(rows)
        # oneDNN's fast kernels want unsigned rows.
        unsigned = row_levels.add_(128).to(torch.uint8)
        output: Tensor = torch.ops.onednn.qlinear_pointwise(
            unsigned, 1.0, 128, packed, scales, zeros, None, 1.0, 0, torch.float32, "none", [], ""
        )
        return output.mul_(row_scales)

    return multiply


def _on_fbgemm(levels: Tensor, scales: Tensor) -> Linear:
    zeros = torch.zeros(len(scales), dtype=torch.int64)
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        weight = torch._make_per_channel_quantized_tensor(levels, scales.double(), zeros, 0)
    packed = torch.ops.quantized.linear_prepack(weight, None)

    def multiply(rows: Tensor) -> Tensor:
        row_levels, row_scales = _rounded(rows)
        output: Tensor = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32(row_levels, 1.0, 128, packed)
        return output.mul_(row_scales)

    return multiply


def _rounded(rows: Tensor, top: int = 127) -> tuple[Tensor, Tensor]:
    rotated = _rotated(rows)
    scales = rotated.abs().amax(dim=1, keepdim=True).clamp_min_(1e-30).div_(top)
    return rotated.div_(scales).round_(), scales


def _rotated(rows: Tensor) -> Tensor:
    rotation = _hadamard(math.gcd(rows.shape[1], ROTATION_WIDTH))
    return (rows.reshape(-1, len(rotation)) @ rotation).view(rows.shape)


@cache
def _hadamard(width: int) -> Tensor:
    pair = torch.tensor([[1.0, 1.0], [1.0, -1.0]]) / math.sqrt(2)
    return reduce(torch.kron, [pair] * int(math.log2(width)), torch.ones(1, 1))
