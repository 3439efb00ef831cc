"""Attention over flat rows, in which each request sees only its own cache."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from guard.engine.cache import KeyValueCache


@dataclass(frozen=True, slots=True)
class Segment:
    """The tokens that one request feeds in this step."""

    tokens: list[int]
    cache: KeyValueCache


class Group:
    """Rows that attend in one call: a stretch of one prompt, or one token each from neighbouring slots."""

    def __init__(self, segments: Sequence[Segment], first_row: int) -> None:
        first, self._new = segments[0].cache, len(segments[0].tokens)
        assert first.shelf
        positions = [segment.cache.length + offset for segment in segments for offset in range(self._new)]
        known, device = max(positions) + 1, first.tensor.device
        self.rows = slice(first_row, first_row + len(positions))
        stored = first.shelf.tensor[:, first.slot : first.slot + len(segments), :, :, :known]
        self._keys, self._values = stored[:, :, 0].unbind(), stored[:, :, 1].unbind()
        self._by_position = stored.permute(0, 1, 4, 2, 3, 5).unbind()
        slots = torch.arange(len(segments), device=device).repeat_interleave(self._new)
        self._places = slots, torch.tensor(positions, device=device)
        self._mask = None
        if len(set(positions)) > 1:
            is_ahead = torch.arange(known, device=device) > self._places[1].view(len(segments), 1, self._new, 1)
            self._mask = stored.new_zeros(is_ahead.shape).masked_fill_(is_ahead, -torch.inf)

    def attend(self, layer: int, queries: Tensor, keys_values: Tensor, seen: Tensor | None) -> Tensor:
        self._by_position[layer].index_put_(self._places, keys_values[self.rows])
        queries, keys, values = queries[self.rows], self._keys[layer], self._values[layer]
        mask = self._mask if seen is None else _mask_of(seen[self.rows], keys)
        queries = queries.view(len(queries), keys.shape[1], -1, keys.shape[3])
        if self._new == 1:
            # The query heads that share a key head go in as its rows, so the cache is read once.
            return scaled_dot_product_attention(queries, keys, values, mask).flatten(1)
        # Each key head is a batch, and is repeated without a copy. With a mask, `enable_gqa` has no CUDA kernel but
        # the one that builds every score.
        queries = queries.permute(1, 2, 0, 3)
        keys, values = (part.transpose(0, 1).expand(-1, queries.shape[1], -1, -1) for part in (keys, values))
        return scaled_dot_product_attention(queries, keys, values, mask).permute(2, 0, 1, 3).flatten(1)


def attend(
    groups: Sequence[Group], layer: int, queries: Tensor, keys_values: Tensor, seen: Tensor | None = None
) -> Tensor:
    """Takes `[rows, heads, width]` and `[rows, 2, heads, width]`, and gives flat rows.

    Sparse attention lists the positions that each row may see in `seen`, padded with -1.
    """
    outputs = [group.attend(layer, queries, keys_values, seen) for group in groups]
    return torch.cat(outputs) if len(outputs) > 1 else outputs[0]


def _mask_of(seen: Tensor, keys: Tensor) -> Tensor:
    slots, _, known, _ = keys.shape
    # The padding goes to a spare column.
    mask = keys.new_full((len(seen), known + 1), -torch.inf).scatter_(1, torch.where(seen < 0, known, seen).long(), 0)
    return mask[:, :known].reshape(slots, 1, -1, known).contiguous()


def grouped(segments: Sequence[Segment]) -> list[Group]:
    runs: list[list[Segment]] = []
    for segment in segments:
        shelf, slot = segment.cache.place
        last = runs[-1][-1] if runs else None
        if last and len(last.tokens) == len(segment.tokens) == 1 and last.cache.place == (shelf, slot - 1):
            runs[-1].append(segment)
        else:
            runs.append([segment])
    groups: list[Group] = []
    for run in runs:
        groups.append(Group(run, groups[-1].rows.stop if groups else 0))
    return groups
