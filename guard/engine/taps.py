"""What is read and changed inside the model. Taps see flat `[tokens, width]` rows, whatever their requests."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import lru_cache
from typing import Literal, Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from guard.engine.messages import Suppression

# In a layer's order: all heads' outputs side by side, the attention block's output, the input of `down_proj`, the
# MLP's output, and the residual stream after the layer.
Site = Literal["heads", "attention", "neurons", "mlp", "residual"]
Point = tuple[Site, int]
# New values for one or more requests' rows.
Edit = Callable[[Tensor], Tensor]


class Hooks:
    """What one forward pass changes, and which of its rows it keeps, as they are after any change."""

    def __init__(self, points: Collection[Point] = (), rows: Tensor | slice = slice(None)) -> None:
        self._points, self._rows = set(points), rows
        self._edits: dict[Point, list[tuple[Tensor, Edit]]] = {}
        self.states: dict[Point, Tensor] = {}

    def edit(self, edits: Mapping[Point, Edit], rows: Tensor) -> None:
        for point, edit in edits.items():
            self._edits.setdefault(point, []).append((rows, edit))

    def visit(self, site: Site, layer: int, values: Tensor) -> Tensor:
        for rows, edit in self._edits.get((site, layer), ()):
            is_all = len(rows) == len(values)
            values = edit(values) if is_all else values.index_copy(0, rows, edit(values.index_select(0, rows)))
        if (site, layer) in self._points:
            self.states[site, layer] = values[self._rows]
        return values


@lru_cache(maxsize=64)
def scaling(suppression: Suppression, width: int, device: torch.device) -> dict[Point, Edit]:
    factors = {layer: torch.ones(width, device=device) for layer, _ in suppression.neurons}
    for layer in factors:
        factors[layer][[neuron for own, neuron in suppression.neurons if own == layer]] = suppression.beta

    def by(factor: Tensor) -> Edit:
        return lambda values: (values * factor).to(values.dtype)

    return {("neurons", layer): by(factor) for layer, factor in factors.items()}


class Tap(Protocol):
    points: Sequence[Point]

    def read(self, states: Mapping[Point, Tensor]) -> Tensor:
        """One reading a row, from the rows' values at each of `points`."""


class StateTap:
    """The residual stream itself, shaped `[tokens, layers, width]`: what probes are trained on."""

    def __init__(self, layers: Sequence[int]) -> None:
        self.points: Sequence[Point] = [("residual", layer) for layer in layers]

    def read(self, states: Mapping[Point, Tensor]) -> Tensor:
        return torch.stack([states[point] for point in self.points], dim=1).float()


class ProbeTap(StateTap):
    """Each probe's output before the sigmoid, shaped `[tokens, probes]`. Probe `i` reads `layers[i]`."""

    def __init__(
        self, layers: Sequence[int], weights: NDArray[np.float32], biases: NDArray[np.float32], device: torch.device
    ) -> None:
        super().__init__(layers)
        self._weights = torch.tensor(weights, device=device)
        self._biases = torch.tensor(biases, device=device)

    def read(self, states: Mapping[Point, Tensor]) -> Tensor:
        return (super().read(states) * self._weights).sum(dim=-1) + self._biases
