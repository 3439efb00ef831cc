"""What is kept from inside the model while it writes: each token's states, and each field's neuron contributions."""

from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor

from guard.toolkit.engine import Checkpoint, Point, StateTap
from guard.toolkit.packs import Token, token_range
from guard.toolkit.references import Reference, ReferenceParser


@dataclass
class Captured:
    # The states are shaped `[tokens, layers, width]`, and reach at least as far as the last field.
    states: Tensor
    # This maps a field's start and end to every neuron's mean CETT over its tokens, one layer after another.
    cett: dict[tuple[int, int], Tensor] = field(default_factory=dict)


class CaptureTap:
    """Reads the states and the CETT as one row. CETT is the length of a neuron's output over that of its layer's."""

    def __init__(self, checkpoint: Checkpoint, layers: Sequence[int]) -> None:
        family = checkpoint.family
        self._states, self._lengths = StateTap(layers), checkpoint.neuron_lengths
        self._shape, self._depth = (len(layers), family.width("residual")), family.depth
        self._is_sparse = bool(family.experts)
        self.points: Sequence[Point] = [
            *self._states.points,
            *(("neurons", layer) for layer in range(self._depth)),
            *(("mlp", layer) for layer in range(self._depth)),
        ]

    def read(self, states: Mapping[Point, Tensor]) -> Tensor:
        parts = [self._states.read(states).flatten(1)]
        self._lengths = self._lengths.to(parts[0].device)
        for layer in range(self._depth):
            whole = states["mlp", layer].float().norm(dim=1, keepdim=True).clamp_min(1e-12)
            parts.append(states["neurons", layer].float().abs().mul_(self._lengths[layer]).div_(whole))
        return torch.cat(parts, dim=1)

    def split(self, reading: Tensor) -> tuple[Tensor, Tensor]:
        size = self._shape[0] * self._shape[1]
        # bfloat16 halves the size and, unlike float16, holds the residual stream's largest values.
        states, cett = reading[:size].view(self._shape).bfloat16(), reading[size:].half()
        # A mixture has millions of neurons, and a token reaches few of them.
        return states, cett.to_sparse() if self._is_sparse else cett

    def stacked(self, states: Sequence[Tensor]) -> Tensor:
        return torch.stack(list(states)) if states else torch.empty(0, *self._shape, dtype=torch.bfloat16)


class Recorder:
    """Follows one reply. A token's CETT is megabytes in a large model, and is kept only until its reference ends."""

    def __init__(self, tap: CaptureTap, tokens: Sequence[Token]) -> None:
        """`tokens` grows with the reply."""
        self._tap, self._tokens, self._parser = tap, tokens, ReferenceParser()
        self._states: list[Tensor] = []
        self._recent: deque[Tensor] = deque()
        self._waiting: deque[Reference] = deque()
        self._pooled: dict[tuple[int, int], Tensor] = {}
        # For each titled reference so far, how many tokens had been written when it was read.
        self.found_at: list[int] = []

    def add(self, text: str, readings: Iterable[Tensor]) -> None:
        for states, cett in map(self._tap.split, readings):
            self._states.append(states)
            self._recent.append(cett)
        for reference in self._parser.feed(text):
            self._waiting.append(reference)
            self.found_at += [len(self._tokens)] if "title" in reference.fields else []
        while self._waiting and self._is_read(self._waiting[0]):
            self._pool(self._waiting.popleft())
        needed = self._waiting[0].start if self._waiting else self._parser.settled
        while self._recent and self._tokens[self._first_recent].end < needed:
            self._recent.popleft()

    def finish(self) -> Captured:
        for reference in (*self._waiting, *self._parser.finish()):
            self._pool(reference)
        return Captured(self._tap.stacked(self._states), self._pooled)

    @property
    def _first_recent(self) -> int:
        return len(self._states) - len(self._recent)

    def _is_read(self, reference: Reference) -> bool:
        return all(
            token_range(self._tokens, written).stop <= len(self._states) for written in reference.fields.values()
        )

    def _pool(self, reference: Reference) -> None:
        for written in reference.fields.values():
            span, first = token_range(self._tokens, written), self._first_recent
            if span and first <= span.start and span.stop <= len(self._states):
                rows = torch.stack([self._recent[index - first].to_dense() for index in span])
                self._pooled[written.start, written.end] = rows.mean(dim=0)
