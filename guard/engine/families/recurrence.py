"""Running transformers' modules that carry a state from token to token, each request on a copy of its own."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

import torch
from torch import Tensor
from transformers import cache_utils

from guard.engine.step import Step


def run_recurrent(module: Any, hidden: Tensor, step: Step) -> Tensor:
    """Linear attention, up to its output projection."""
    index, outputs = module.layer_idx, []
    for members, rows in _batches(step):
        caches = [step.segments[member].cache for member in members]
        kept: Any = cache_utils.LinearAttentionLayer()
        if caches[0].length:
            window, memory = map(torch.cat, zip(*(cache.state[index] for cache in caches), strict=True))
            kept.update_conv_state(window)
            kept.update_recurrent_state(memory)
        outputs.append(module(hidden[0, rows].unflatten(0, (len(members), -1)), _cache(kept, index)).flatten(0, 1))
        for place, member in enumerate(members):
            step.states[member][index] = kept.conv_states[0][place, None], kept.recurrent_states[0][place, None]
    return torch.cat(outputs)[None]


def run_indexer(module: Any, hidden: Tensor, step: Step) -> Tensor:
    """The positions that Qwen4's sparse attention lets each row see, padded with -1."""
    index, first, outputs = module.layer_idx, 0, []
    for segment, state in zip(step.segments, step.states, strict=True):
        rows, cache = slice(first, first := first + len(segment.tokens)), segment.cache
        kept: Any = cache_utils.DynamicCompressedLayer()
        if cache.length:
            kept.compressed_states["indexer"], kept.compression_tails["indexer"] = map(torch.clone, cache.state[index])
        counts = torch.arange(cache.length + len(segment.tokens) + 1, device=hidden.device)[None]
        outputs.append(module(hidden[:, rows], (step.cos[:, rows], step.sin[:, rows]), counts, _cache(kept, index)))
        state[index] = kept.compressed_states["indexer"], kept.compression_tails["indexer"]
    return torch.cat(outputs, dim=1)


def _batches(step: Step) -> Iterator[tuple[list[int], slice]]:
    """Neighbours that feed as many tokens run as one batch, unless only some of them have a state."""
    shapes, first = [(len(segment.tokens), segment.cache.length > 0) for segment in step.segments], 0
    for (length, _), run in groupby(range(len(shapes)), shapes.__getitem__):
        members = list(run)
        yield members, slice(first, first := first + length * len(members))


def _cache(kept: Any, index: int) -> Any:
    return cache_utils.Cache(layers=[kept] * (index + 1))
