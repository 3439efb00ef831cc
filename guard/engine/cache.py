"""Requests' keys and values. Those of a like length sit side by side, so that one call attends for them all."""

from weakref import WeakSet, WeakValueDictionary

from torch import Tensor

SMALLEST_CAPACITY = 128
SHELF_TOKENS = 2048
# By layer, what recurrent layers hold after some number of tokens. It is never changed in place.
State = dict[int, tuple[Tensor, ...]]


class Shelf:
    """Slots of one capacity, shaped `[layers, slots, 2, heads, capacity, head width]`. It lives while any is in use."""

    def __init__(self, empty: Tensor, capacity: int) -> None:
        layers, pair, heads, _, width = empty.shape
        self.capacity, self.slots = capacity, max(SHELF_TOKENS // capacity, 1)
        self.tensor = empty.new_empty(layers, self.slots, pair, heads, capacity, width)
        self.owners: WeakValueDictionary[int, KeyValueCache] = WeakValueDictionary()


class KeyValueCache:
    """One request's slot. `tensor` is shaped `[layers, 2, heads, capacity, head width]`."""

    def __init__(self, empty: Tensor, shelves: WeakSet[Shelf], is_recurrent: bool) -> None:
        self.tensor, self._shelves, self.is_recurrent = empty, shelves, is_recurrent
        self.shelf: Shelf | None = None
        self.slot = self.length = 0
        # A recurrent state cannot be cut. It is kept for the last two lengths, and for those among `stops`.
        self.states: dict[int, State] = {}
        self.stops: set[int] = set()

    @property
    def state(self) -> State:
        return self.states[self.length]

    def reaches(self, length: int) -> bool:
        """Whether it can go back to this length."""
        return length <= self.length and (not self.is_recurrent or length in self.states)

    def advance(self, tokens: int, state: State) -> None:
        kept = {length: earlier for length, earlier in self.states.items() if length in (self.length, *self.stops)}
        self.length += tokens
        self.states = kept | {self.length: state} if self.is_recurrent else {}

    @property
    def place(self) -> tuple[int, int]:
        return id(self.shelf), self.slot

    @property
    def contents(self) -> Tensor:
        return self.tensor[:, :, :, : self.length]

    @property
    def capacity(self) -> int:
        return self.tensor.shape[3]

    def cost(self, tokens: int) -> int:
        """The size, in tokens, of the shelf that `reserve` would have to make."""
        capacity = slot_capacity(tokens)
        return 0 if tokens <= self.capacity or self._vacant(capacity) else max(capacity, SHELF_TOKENS)

    def reserve(self, tokens: int) -> None:
        """Makes room for this many tokens in all, by moving to a larger slot if need be."""
        if tokens <= self.capacity:
            return
        capacity = slot_capacity(tokens)
        shelf, earlier = self._vacant(capacity) or Shelf(self.tensor, capacity), self.contents
        self._shelves.add(shelf)
        if self.shelf:
            del self.shelf.owners[self.slot]
        self.shelf, self.slot = shelf, min(set(range(shelf.slots)) - set(shelf.owners))
        shelf.owners[self.slot], self.tensor = self, shelf.tensor[:, self.slot]
        # Attention reads as far as a neighbour's length, and a mask does not hide a NaN.
        if shelf.slots > 1:
            self.tensor[:, :, :, self.length :] = 0
        self.contents.copy_(earlier)

    def _vacant(self, capacity: int) -> Shelf | None:
        fitting = (shelf for shelf in self._shelves if shelf.capacity == capacity)
        return next((shelf for shelf in fitting if len(shelf.owners) < shelf.slots), None)


def slot_capacity(tokens: int) -> int:
    return max(1 << (tokens - 1).bit_length(), SMALLEST_CAPACITY)
