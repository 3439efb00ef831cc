"""Checkpoints that were published quantised. vLLM runs them, and their base model's pack reads them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

from guard.errors import UserError

METHODS = ("awq", "gptq", "fp8", "compressed-tensors")
_ENDING = re.compile(r"([-_.](awq|gptq|fp8|int[48]|[48]bit|w\d+a\d+|dynamic|block|quantized|g\d+))+$", re.IGNORECASE)


@dataclass(frozen=True)
class Quantisation:
    # This is the base model's name, without its owner.
    base: str
    # AWQ may move a scale from the output projection into the values, and the heads are then not the base model's.
    keeps_heads: bool


def quantisation_of(name: str, stated: Mapping[str, Any], is_allowed: bool) -> Quantisation | None:
    if not (settings := stated.get("quantization_config") or stated.get("text_config", {}).get("quantization_config")):
        return None
    # A transform turns the residual stream away from the probes.
    if (method := settings.get("quant_method")) not in METHODS or settings.get("transform_config"):
        raise UserError(
            f"{name} is quantised in a way that the probes cannot read. Use the model's original weights, "
            "or an AWQ, GPTQ or FP8 checkpoint with --engine vllm."
        )
    if not is_allowed:
        raise UserError(
            f"{name} is a quantised checkpoint. Use the model's original weights, or serve it with --engine vllm."
        )
    return Quantisation(_ENDING.sub("", PurePath(name).name), keeps_heads=method in ("gptq", "fp8"))
