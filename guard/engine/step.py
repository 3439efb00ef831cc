"""What every layer is given in one forward pass."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import torch
from torch import Tensor

from guard.engine.attention import Group, Segment
from guard.engine.cache import State
from guard.engine.taps import Hooks


@dataclass(frozen=True)
class Step:
    segments: Sequence[Segment]
    groups: Sequence[Group]
    # The position angles are shaped `[1, rows, width]`.
    cos: Tensor
    sin: Tensor
    hooks: Hooks
    # Recurrent layers write each segment's next state here. Its last one stays as it is, in case the step fails.
    states: Sequence[State]

    @cached_property
    def turn(self) -> tuple[Tensor, Tensor]:
        """The angles for `[rows, heads, width]`, signed so that a rotation needs only a head's halves swapped."""
        first, second = self.sin[0, :, None].chunk(2, dim=-1)
        return self.cos[0, :, None], torch.cat([-first, second], dim=-1)


class Layer(Protocol):
    def forward(self, hidden: Tensor, step: Step) -> Tensor: ...
