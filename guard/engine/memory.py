"""What a model needs, and what is free. A system that runs out kills the process in silence."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
import torch

from guard.engine.hardware import gpus_of
from guard.engine.settings import SMALL_MODEL
from guard.errors import UserError

WEIGHT_BYTES = {"int8": 1, "bfloat16": 2, "float16": 2, "float32": 4}
# A first reply's cache and activations need this much.
HEADROOM = 5 * 10**8
# Every step reads the whole cache, so a larger one is no faster.
LARGEST_CPU_CACHE = 2**32
CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def require_memory(config: Any, device: torch.device, precision: str, gpus: int = 1) -> None:
    needed, free = weight_bytes(config, precision) + HEADROOM, sum(map(_free_bytes, gpus_of(device, gpus)))
    if needed > free:
        raise too_little(
            f"It needs {needed / 1e9:.1f} GB in {precision}, and {free / 1e9:.1f} GB is free", device, precision
        )


def too_little(detail: str, device: torch.device, precision: str) -> UserError:
    remedy = (
        "--device cpu" if device.type != "cpu" else "closing other programs" if precision == "int8" else "--dtype int8"
    )
    return UserError(
        f"There is too little {device.type} memory for this model. {detail}. "
        f"Try {remedy}, or a smaller model, such as --model {SMALL_MODEL}."
    )


def head_width(config: Any) -> int:
    return int(getattr(config, "head_dim", None) or config.hidden_size // config.num_attention_heads)


def cache_room(config: Any, device: torch.device, precision: str) -> int:
    """In tokens. A third of what is free, since a request's slot can be twice its length."""
    values, spare = (
        2 * config.num_hidden_layers * config.num_key_value_heads * head_width(config),
        _free_bytes(device) // 3,
    )
    if device.type == "cpu":
        precision, spare = "float32", min(spare, LARGEST_CPU_CACHE)
    return max(int(spare // (values * WEIGHT_BYTES[precision])), 1)


def weight_bytes(config: Any, precision: str) -> int:
    attention = 2 * (config.num_attention_heads + config.num_key_value_heads) * head_width(config)
    layers = config.num_hidden_layers * (attention + 3 * config.intermediate_size)
    weights = config.hidden_size * (layers + config.vocab_size * (1 if config.tie_word_embeddings else 2))
    return int(weights * WEIGHT_BYTES[precision])


def _free_bytes(device: torch.device) -> int:
    if device.type == "cuda":
        return torch.cuda.mem_get_info(device)[0]
    memory = psutil.virtual_memory()
    # macOS makes room as it is needed.
    free = memory.total if sys.platform == "darwin" else memory.available + psutil.swap_memory().free
    with suppress(OSError, ValueError):
        free = min(free, int(CONTAINER_LIMIT.read_text(encoding="ascii")))
    return int(free)
