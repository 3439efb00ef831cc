"""Requests' keys and values. Those of a like length sit side by side, so that one call attends for them all."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from weakref import WeakSet, WeakValueDictionary

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

Tokens = NDArray[np.int64]
SMALLEST_CAPACITY = 128
SHELF_TOKENS = 2048


class Shelf:
    """Slots of one capacity, shaped `[layers, slots, 2, heads, capacity, head width]`. It lives while any is in use."""

    def __init__(self, empty: Tensor, capacity: int) -> None:
        layers, pair, heads, _, width = empty.shape
        self.capacity, self.slots = capacity, max(SHELF_TOKENS // capacity, 1)
        self.tensor = empty.new_empty(layers, self.slots, pair, heads, capacity, width)
        self.owners: WeakValueDictionary[int, Cache] = WeakValueDictionary()


class Cache:
    """One request's slot. `tensor` is shaped `[layers, 2, heads, capacity, head width]`."""

    def __init__(self, empty: Tensor, shelves: WeakSet[Shelf]) -> None:
        self.tensor, self._shelves = empty, shelves
        self.shelf: Shelf | None = None
        self.slot = self.length = 0

    @property
    def place(self) -> tuple[int, int]:
        return id(self.shelf), self.slot

    @property
    def contents(self) -> Tensor:
        return self.tensor[:, :, :, : self.length]

    def reserve(self, tokens: int) -> None:
        """Room for this many in all."""
        if tokens <= self.tensor.shape[3]:
            return
        capacity = max(1 << (tokens - 1).bit_length(), SMALLEST_CAPACITY)
        roomy = (own for own in self._shelves if own.capacity == capacity and len(own.owners) < own.slots)
        shelf, earlier = next(roomy, None) or Shelf(self.tensor, capacity), self.contents
        self._shelves.add(shelf)
        if self.shelf:
            del self.shelf.owners[self.slot]
        self.shelf, self.slot = shelf, min(set(range(shelf.slots)) - set(shelf.owners))
        shelf.owners[self.slot], self.tensor = self, shelf.tensor[:, self.slot]
        # Attention reads as far as a neighbour's length, and a mask does not hide a NaN.
        if shelf.slots > 1:
            self.tensor[:, :, :, self.length :] = 0
        self.contents.copy_(earlier)


@dataclass(frozen=True, eq=False)
class Prefix:
    key: Hashable
    tokens: Tokens
    contents: Tensor


class Prefixes:
    """What finished requests had computed, for later ones that start the same way. The least recently used go first.

    `key` is whatever besides the tokens decides a request's states.
    """

    def __init__(self, most_bytes: int) -> None:
        self._most_bytes = most_bytes
        self._kept: list[Prefix] = []

    def keep(self, key: Hashable, tokens: Sequence[int], cache: Cache) -> None:
        if not 0 < cache.contents.nbytes <= self._most_bytes:
            return
        new = Prefix(key, np.array(tokens[: cache.length]), cache.contents.clone())
        self._kept = [own for own in self._kept if _shared(own, key, new.tokens) < len(own.tokens)] + [new]
        while sum(own.contents.nbytes for own in self._kept) > self._most_bytes:
            del self._kept[0]

    def restore(self, key: Hashable, tokens: list[int], cache: Cache) -> None:
        """Fill an empty cache for as many of the tokens as are known."""
        wanted = np.array(tokens)
        best = max(reversed(self._kept), key=lambda own: _shared(own, key, wanted), default=None)
        if best and (length := _shared(best, key, wanted)):
            self._kept.sort(key=lambda own: own is best)
            cache.reserve(length)
            cache.length = length
            cache.contents.copy_(best.contents[:, :, :, :length])


def _shared(prefix: Prefix, key: Hashable, tokens: Tokens) -> int:
    length = min(len(prefix.tokens), len(tokens)) if prefix.key == key else 0
    return int(np.append(prefix.tokens[:length] == tokens[:length], False).argmin())
