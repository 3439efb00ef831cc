"""What requests have computed, for later ones that prove that they start the same way."""

import hashlib
from array import array
from collections import OrderedDict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from torch import Tensor

from guard.engine.cache import KeyValueCache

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
    """The keys and values from one boundary to the next."""

    name: tuple[Hashable, bytes]
    previous: "Piece | None"
    end: int
    contents: Tensor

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

    def keep(self, key: Hashable, proofs: Proofs, contents: Tensor) -> None:
        last = self._longest(key, proofs)
        try:
            for length, proof in proofs.items():
                start, end = last.end if last else 0, min(length, contents.shape[3])
                # A message's last token may not have been fed in.
                if length > end + 1 or contents[:, :, :, :end].nbytes > self._most_bytes:
                    break
                if start < end and (key, proof) not in self._pieces:
                    last = Piece((key, proof), last, end, contents[:, :, :, start:end].clone())
                    self._pieces[last.name] = last
                    self._bytes += last.contents.nbytes
        finally:
            self._refresh(last)
            while self._pieces and self._bytes > self._most_bytes:
                self._bytes -= self._pieces.popitem(last=False)[1].contents.nbytes

    def restore(self, key: Hashable, proofs: Proofs, cache: KeyValueCache) -> None:
        """Fill an empty cache as far as the last boundary that is known."""
        if last := self._longest(key, proofs):
            self._refresh(last)
            cache.reserve(last.end)
            cache.length = last.end
            pieces = [piece.contents for piece in last.back_to_start()][::-1]
            for target, piece in zip(cache.contents.split([part.shape[3] for part in pieces], 3), pieces, strict=True):
                target.copy_(piece)

    def _longest(self, key: Hashable, proofs: Proofs) -> Piece | None:
        return next(filter(None, (self._pieces.get((key, proof)) for proof in reversed(proofs.values()))), None)

    def _refresh(self, last: Piece | None) -> None:
        """Earlier pieces count as newer, so none goes before those that need it."""
        for piece in last.back_to_start() if last else ():
            self._pieces.move_to_end(piece.name)
