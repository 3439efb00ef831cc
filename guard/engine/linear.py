"""Products with a model's weights, each in the fastest way that the hardware has."""

import math
import warnings
from collections.abc import Callable
from functools import cache, reduce

import torch
from torch import Tensor, nn

from guard.engine.hardware import (
    cpu_multiplies_bfloat16,
    cpu_multiplies_int8,
    cpu_sums_int8_narrowly,
    cpu_widens_float16,
)

Linear = Callable[[Tensor], Tensor]
ROTATION_WIDTH = 64
USUAL_ROWS = 32


def fused(*parts: nn.Linear, precision: str, device: torch.device) -> Linear:
    """One product for layers that share their input. Its output is theirs, side by side."""
    weight = (torch.cat([part.weight for part in parts]) if len(parts) > 1 else parts[0].weight).to(device)
    bias = None if parts[0].bias is None else torch.cat([part.bias for part in parts]).to(device)
    if precision == "int8":
        return Int8Linear(weight, bias)
    if weight.is_cpu and precision == "float16" and cpu_widens_float16():
        # Only the weights are narrow, so nothing can overflow.
        narrow = torch.ops.quantized.linear_prepack_fp16(weight.float(), None if bias is None else bias.float())
        return lambda rows: torch.ops.quantized.linear_dynamic_fp16(rows, narrow)
    dtype = getattr(torch, precision)
    weight, bias = weight.to(dtype), None if bias is None else bias.to(dtype)
    if weight.is_cpu and dtype == torch.bfloat16 and cpu_multiplies_bfloat16():
        # The weights are laid out for oneDNN once, instead of at every product.
        packed = torch.ops.mkldnn._reorder_linear_weight(weight, USUAL_ROWS)
        return lambda rows: torch.ops.mkldnn._linear_pointwise(rows.to(dtype), packed, bias, "none", [], "")
    return lambda rows: nn.functional.linear(rows.to(device, dtype), weight, bias).to(rows.device)


class Int8Linear:
    """Rounds the weights and each row of the input to 8 bits, so a row's result does not depend on its neighbours.

    A few channels are far larger than the rest, and would leave those only a few levels. Rotating both sides first
    spreads them out, and leaves the product as it is.
    """

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        self._rotation, self._bias = _hadamard(math.gcd(weight.shape[1], ROTATION_WIDTH)), bias
        top = 63 if cpu_sums_int8_narrowly() else 127
        levels, scales = zip(*(self._rounded(part.float(), top) for part in weight.split(1024)), strict=True)
        self._product = _int8_product(torch.cat(levels), torch.cat(scales).flatten())

    def __call__(self, rows: Tensor) -> Tensor:
        levels, scales = self._rounded(rows)
        output = self._product(levels).mul_(scales)
        return output if self._bias is None else output.add_(self._bias)

    def _rounded(self, rows: Tensor, top: int = 127) -> tuple[Tensor, Tensor]:
        rotated = (rows.reshape(-1, len(self._rotation)) @ self._rotation).view(rows.shape)
        scales = rotated.abs().amax(dim=1, keepdim=True).clamp_min_(1e-30).div_(top)
        return rotated.div_(scales).round_().to(torch.int8), scales


def _int8_product(levels: Tensor, scales: Tensor) -> Linear:
    zeros = torch.zeros(len(scales), dtype=torch.int64)
    if cpu_sums_int8_narrowly():
        # Here oneDNN is several times slower than FBGEMM on a few rows.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            weight = torch._make_per_channel_quantized_tensor(levels, scales.double(), zeros, 0)
        narrow = torch.ops.quantized.linear_prepack(weight, None)
        multiply = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32
        return lambda rows: multiply(rows.float(), 1.0, 128, narrow)
    if not cpu_multiplies_int8():
        return lambda rows: torch._int_mm(rows, levels.T).float().mul_(scales)
    packed = torch.ops.onednn.qlinear_prepack(levels, [USUAL_ROWS, levels.shape[1]])
    # oneDNN's fast kernels want unsigned rows. Flipping the top bit adds 128.
    return lambda rows: torch.ops.onednn.qlinear_pointwise(
        rows.view(torch.uint8) ^ 128, 1.0, 128, packed, scales, zeros, None, 1.0, 0, torch.float32, "none", [], ""
    )


@cache
def _hadamard(width: int) -> Tensor:
    pair = torch.tensor([[1.0, 1.0], [1.0, -1.0]]) / math.sqrt(2)
    return reduce(torch.kron, [pair] * int(math.log2(width)), torch.ones(1, 1))
