"""Products with a model's weights, each in the fastest way that the hardware has."""

from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from guard.engine.hardware import cpu_multiplies_bfloat16, cpu_widens_float16, multiplies_groups
from guard.engine.rounding import Linear, int4_product, int8_product

__all__ = ["GroupedLinear", "Linear", "grouped_product", "product"]

# This takes rows that are sorted by expert, and where each expert's end.
GroupedLinear = Callable[[Tensor, Tensor], Tensor]
USUAL_ROWS = 32


def product(parts: Sequence[Tensor], bias: Tensor | None, precision: str, device: torch.device) -> Linear:
    """One product for weights that share their input. Its output is theirs, side by side."""
    if precision in ("int8", "int4"):
        rounded = int8_product(parts) if precision == "int8" else int4_product(parts)
        return rounded if bias is None else _biased(rounded, bias)
    weight = torch.cat(list(parts)) if len(parts) > 1 else parts[0]
    if device.type == "cpu" and precision == "float16" and cpu_widens_float16():
        # Only the weights are narrow, so nothing can overflow.
        narrow = torch.ops.quantized.linear_prepack_fp16(weight.float(), None if bias is None else bias.float())
        return lambda rows: torch.ops.quantized.linear_dynamic_fp16(rows, narrow)
    dtype = getattr(torch, precision)
    weight, bias = weight.to(device, dtype), None if bias is None else bias.to(device, dtype)
    if weight.is_cpu and dtype == torch.bfloat16 and cpu_multiplies_bfloat16():
        return _packed_bfloat16(torch.ops.mkldnn._reorder_linear_weight(weight, USUAL_ROWS), bias)
    return _plain(weight, bias)


def grouped_product(weights: Iterable[Tensor], precision: str, device: torch.device) -> GroupedLinear:
    if multiplies_groups(device, precision):
        stacked = torch.stack([weight.to(device, torch.bfloat16) for weight in weights]).mT
        return lambda rows, ends: nn.functional.grouped_mm(rows.to(stacked), stacked, offs=ends.to(device)).to(
            rows.device
        )
    products = [product([weight], None, precision, device) for weight in weights]

    def one_by_one(rows: Tensor, ends: Tensor) -> Tensor:
        stretches = zip(products, pairwise([0, *ends.tolist()]), strict=True)
        return torch.cat([linear(rows[start:end]) for linear, (start, end) in stretches if start < end])

    return one_by_one


def _biased(linear: Linear, bias: Tensor) -> Linear:
    return lambda rows: linear(rows).add_(bias)


def _plain(weight: Tensor, bias: Tensor | None) -> Linear:
    return lambda rows: nn.functional.linear(rows.to(weight), weight, bias).to(rows.device)


def _packed_bfloat16(packed: Tensor, bias: Tensor | None) -> Linear:
    """The weights are laid out for oneDNN once, instead of at every product."""
    return lambda rows: torch.ops.mkldnn._linear_pointwise(rows.bfloat16(), packed, bias, "none", [], "")
