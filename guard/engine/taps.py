"""What is read from the residual stream. Taps see flat `[tokens, width]` rows, whichever requests they belong to."""

from collections.abc import Mapping, Sequence
from typing import Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor


class Tap(Protocol):
    layers: Sequence[int]

    def read(self, states: Mapping[int, Tensor]) -> Tensor:
        """One reading a row, from the rows' states after each of `layers`."""


class StateTap:
    """The states themselves, shaped `[tokens, layers, width]`: what probes are trained on."""

    def __init__(self, layers: Sequence[int]) -> None:
        self.layers = layers

    def read(self, states: Mapping[int, Tensor]) -> Tensor:
        return torch.stack([states[layer] for layer in self.layers], dim=1).float()


class ProbeTap(StateTap):
    """Each probe's output before the sigmoid, shaped `[tokens, probes]`. Probe `i` reads `layers[i]`."""

    def __init__(
        self, layers: Sequence[int], weights: NDArray[np.float32], biases: NDArray[np.float32], device: torch.device
    ) -> None:
        super().__init__(layers)
        self._weights = torch.tensor(weights, device=device)
        self._biases = torch.tensor(biases, device=device)

    def read(self, states: Mapping[int, Tensor]) -> Tensor:
        return (super().read(states) * self._weights).sum(dim=-1) + self._biases
