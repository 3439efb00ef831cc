"""What a model needs, and what is free. A system that runs out kills the process in silence."""

import sys
from contextlib import suppress
from pathlib import Path

import psutil
import torch

from guard.engine.families.family import Family
from guard.engine.hardware import gpus_of
from guard.engine.settings import SMALL_MODEL
from guard.errors import UserError

WEIGHT_BYTES = {"int4": 0.6, "int8": 1, "bfloat16": 2, "float16": 2, "float32": 4}
# A first reply's cache and activations need this much.
HEADROOM = 5 * 10**8
# Every step reads the whole cache, so a larger one is no faster.
LARGEST_CPU_CACHE = 2**32
# At the end of its prompt, a request holds its recurrent state and those at both ends of its last message.
STATES_HELD = 3
CGROUP = Path("/sys/fs/cgroup")
# For each version of cgroups: its folder, its files of the limit and the use, and how its statistics' names start.
CGROUP_FILES = [
    (".", "memory.max", "memory.current", ""),
    ("memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
]


def require_memory(family: Family, device: torch.device, precision: str, gpus: int = 1) -> None:
    needed, free = weight_bytes(family, precision) + HEADROOM, sum(map(_free_bytes, gpus_of(device, gpus)))
    if needed > free:
        raise too_little(
            f"It needs {needed / 1e9:.1f} GB in {precision}, and {free / 1e9:.1f} GB is free", device, precision
        )


def too_little(detail: str, device: torch.device, precision: str) -> UserError:
    on_cpu = {"int4": "closing other programs", "int8": "--dtype int4"}.get(precision, "--dtype int8")
    return UserError(
        f"There is too little {device.type} memory for this model. {detail}. "
        f"Try {on_cpu if device.type == 'cpu' else '--device cpu'}, or a smaller model, such as --model {SMALL_MODEL}."
    )


def cache_room(family: Family, device: torch.device, precision: str) -> int:
    """In tokens. A third of what is free, since a request's slot can be twice its length."""
    spare = _free_bytes(device) // 3
    if device.type == "cpu":
        spare = min(spare, LARGEST_CPU_CACHE)
    return max(spare // _token_bytes(family, device, precision), 1)


def state_tokens(family: Family, device: torch.device, precision: str) -> int:
    """A running request's recurrent states, in tokens. They are in float32 whatever the precision."""
    return STATES_HELD * 4 * family.state_size // _token_bytes(family, device, precision)


def weight_bytes(family: Family, precision: str) -> int:
    return int(family.weight_count * WEIGHT_BYTES[precision])


def _token_bytes(family: Family, device: torch.device, precision: str) -> int:
    return int(family.token_size * WEIGHT_BYTES["float32" if device.type == "cpu" else precision])


def _free_bytes(device: torch.device) -> int:
    if device.type == "cuda":
        return torch.cuda.mem_get_info(device)[0]
    memory = psutil.virtual_memory()
    # macOS makes room as it is needed.
    free = memory.total if sys.platform == "darwin" else memory.available + psutil.swap_memory().free
    for folder, *names in CGROUP_FILES:
        with suppress(OSError, ValueError, KeyError):
            free = min(free, _free_in_container(CGROUP / folder, *names))
    return int(free)


def _free_in_container(folder: Path, limit: str, use: str, prefix: str) -> int:
    """Cached files count as used, a model that was just downloaded among them, but they give way."""
    statistics = dict(line.split() for line in (folder / "memory.stat").read_text(encoding="ascii").splitlines())
    cached = sum(int(statistics[f"{prefix}{kind}_file"]) for kind in ("active", "inactive"))
    most, used = (int((folder / name).read_text(encoding="ascii")) for name in (limit, use))
    return most - used + cached
