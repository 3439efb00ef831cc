"""What requests have computed, for later ones that prove that they start the same way."""

import hashlib
import sys
from array import array
from collections import OrderedDict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from torch import Tensor

from guard.engine.cache import KeyValueCache, State

# Proofs map a number of tokens to the digest of that many from the start. The shortest comes first.
Proofs = dict[int, bytes]


def prove(tokens: Sequence[int], boundaries: Iterable[int]) -> Proofs:
    """Digests the tokens as far as each boundary, and all of them. A guess that is nearly right proves nothing."""
    digest, proofs = hashlib.sha256(), Proofs()
    for start, end in pairwise(sorted({0, *boundaries, len(tokens)})):
        digest.update(array("q", tokens[start:end]))
        proofs[end] = digest.digest()
    return proofs


@dataclass(frozen=True, eq=False)
class Piece:
    """The keys and values from one boundary to the next, and any recurrent state at its end."""

    name: tuple[Hashable, bytes]
    previous: "Piece | None"
    end: int
    contents: Tensor
    state: State

    @property
    def bytes(self) -> int:
        return self.contents.nbytes + sum(part.nbytes for parts in self.state.values() for part in parts)

    def back_to_start(self) -> Iterator["Piece"]:
        piece: Piece | None = self
        while piece:
            yield piece
            piece = piece.previous


class Prefixes:
    """A piece is stored once, and found only by its proof. The least recently used go first.

    `key` is whatever besides the tokens decides a request's states.
    """

    def __init__(self, most_bytes: int) -> None:
        self._most_bytes, self._bytes = most_bytes, 0
        self._pieces = OrderedDict[tuple[Hashable, bytes], Piece]()

    def keep(self, key: Hashable, proofs: Proofs, cache: KeyValueCache, most: int = sys.maxsize) -> None:
        """Keeps up to `most` tokens. A recurrent cache is kept only at the boundaries where it has a state."""
        last = next(self._known(key, proofs), None)
        try:
            for length, proof in proofs.items():
                # A message's last token may not have been fed in.
                end = next((end for end in (length, length - 1) if end <= most and cache.reaches(end)), 0)
                if cache.contents[:, :, :, :end].nbytes > self._most_bytes:
                    break
                if (start := last.end if last else 0) < end and (key, proof) not in self._pieces:
                    # A state may be a view of a whole batch's.
                    state = {
                        layer: tuple(map(Tensor.clone, parts)) for layer, parts in cache.states.get(end, {}).items()
                    }
                    last = Piece((key, proof), last, end, cache.contents[:, :, :, start:end].clone(), state)
                    self._pieces[last.name] = last
                    self._bytes += last.bytes
        finally:
            self._refresh(last)
            while self._pieces and self._bytes > self._most_bytes:
                self._bytes -= self._pieces.popitem(last=False)[1].bytes

    def restore(self, key: Hashable, proofs: Proofs, cache: KeyValueCache, most: int = sys.maxsize) -> None:
        """Fills an empty cache as far as the last boundary that is known, with up to `most` tokens."""
        usable = (piece for piece in self._known(key, proofs) if piece.end <= most or not cache.is_recurrent)
        if last := next(usable, None):
            self._refresh(last)
            cache.reserve(last.end)
            cache.advance(last.end, last.state)
            pieces = [piece.contents for piece in last.back_to_start()][::-1]
            for target, piece in zip(cache.contents.split([part.shape[3] for part in pieces], 3), pieces, strict=True):
                target.copy_(piece)
            cache.length = min(last.end, most)

    def _known(self, key: Hashable, proofs: Proofs) -> Iterator[Piece]:
        """The longest comes first."""
        return filter(None, (self._pieces.get((key, proof)) for proof in reversed(proofs.values())))

    def _refresh(self, last: Piece | None) -> None:
        """Earlier pieces count as newer, so none goes before those that need it."""
        for piece in last.back_to_start() if last else ():
            self._pieces.move_to_end(piece.name)
