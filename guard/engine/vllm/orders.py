"""What a worker is told about a request: numbers alone, in vLLM's `extra_args`."""

import hashlib
from collections.abc import Sequence
from typing import Self

from pydantic import BaseModel

from guard.engine.messages import Mitigation, Neuron, Steering, Suppression, Vectors

KEY = "citeprobe"


class Order(BaseModel):
    tapped: bool
    suppression: tuple[list[Neuron], float] | None
    # This holds the index of vectors that the workers already have, alpha, and whether steering is dynamic.
    steering: tuple[int, float, bool] | None

    @classmethod
    def of(cls, tapped: bool, mitigation: Mitigation, vectors: Sequence[Vectors]) -> Self:
        scaled, steering = mitigation.suppression, mitigation.steering
        return cls(
            tapped=tapped,
            suppression=(sorted(scaled.neurons), scaled.beta) if scaled else None,
            steering=(vectors.index(steering.vectors), steering.alpha, steering.dynamic) if steering else None,
        )

    def mitigation(self, vectors: Sequence[Vectors]) -> Mitigation:
        return Mitigation(
            Suppression(frozenset(self.suppression[0]), self.suppression[1]) if self.suppression else None,
            Steering(vectors[self.steering[0]], *self.steering[1:]) if self.steering else None,
        )

    def salt(self, prompt: Sequence[int]) -> str:
        """Requests share cached blocks only when this is equal.

        vLLM keeps a steered reply's blocks too. In the next turn that reply is prompt, which is not steered, so they
        must not be found.
        """
        return hashlib.sha256(repr([self.suppression, self.steering, self.steering and prompt]).encode()).hexdigest()
