"""What is read and changed inside the model. Taps see flat `[tokens, width]` rows, whatever their requests."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Literal, Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import pad

# The sites, in order, are all heads' outputs side by side, the attention block's output, the input of `down_proj`, the
# MLP's output, and the residual stream after the layer.
Site = Literal["heads", "attention", "neurons", "mlp", "residual"]
Point = tuple[Site, int]
# A row edit takes the values of one or more requests' rows, and gives new ones.
RowEdit = Callable[[Tensor], Tensor]


class Hooks:
    """What one forward pass changes, and which of its rows it keeps, as they are after any change."""

    def __init__(self, points: Collection[Point] = (), rows: Tensor | slice = slice(None)) -> None:
        self._points, self._rows = set(points), rows
        self._edits: dict[Point, list[tuple[Tensor, RowEdit]]] = {}
        self.states: dict[Point, Tensor] = {}

    @property
    def points(self) -> set[Point]:
        """All that it reads or changes."""
        return self._points | self._edits.keys()

    def touches(self, point: Point) -> bool:
        return point in self._points or point in self._edits

    def edit(self, edits: Mapping[Point, RowEdit], rows: Tensor) -> None:
        for point, edit in edits.items():
            self._edits.setdefault(point, []).append((rows, edit))

    def visit(self, site: Site, layer: int, values: Tensor, width: int = 0) -> Tensor:
        """Narrower values are padded to `width` for the visit."""
        if width and width > values.shape[1] and self.touches((site, layer)):
            return self.visit(site, layer, pad(values, (0, width - values.shape[1])))[:, : values.shape[1]]
        for rows, edit in self._edits.get((site, layer), ()):
            is_all = len(rows) == len(values)
            values = edit(values) if is_all else values.index_copy(0, rows, edit(values.index_select(0, rows)))
        if (site, layer) in self._points:
            self.states[site, layer] = values[self._rows]
        return values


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
    """Each probe's log-odds, shaped `[tokens, probes]`. The weights are `[probes, layers, width]`."""

    def __init__(self, layers: Sequence[int], weights: NDArray[np.float32], biases: NDArray[np.float32]) -> None:
        super().__init__(layers)
        self._weights, self._biases = torch.tensor(weights).flatten(1), torch.tensor(biases)

    def read(self, states: Mapping[Point, Tensor]) -> Tensor:
        rows = super().read(states)
        # Only now is the device known, since a tap can be sent to a worker.
        self._weights, self._biases = self._weights.to(rows.device), self._biases.to(rows.device)
        return (rows.flatten(1)[:, None] * self._weights).sum(dim=-1) + self._biases
