"""What a step changes for the requests that asked for it: neurons scaled, and vectors added."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np
import torch
from torch import Tensor

from guard.engine.families.family import Family
from guard.engine.messages import Mitigation, Steering, Suppression
from guard.engine.taps import Hooks


@dataclass(frozen=True, slots=True)
class Share:
    """One request's part of a step."""

    mitigation: Mitigation
    rows: range
    # These are the rows whose state chooses a token of the reply. The rest of a prompt is never steered.
    decoding: range


@dataclass(frozen=True, slots=True)
class Shard:
    """Where the rows are. Under tensor parallelism, a rank has an equal part of each layer's heads and neurons."""

    device: torch.device
    family: Family
    rank: int = 0
    ranks: int = 1


class Edits:
    """Adds the requests' mitigations to one step's hooks."""

    def __init__(self, hooks: Hooks, shares: Iterable[Share], shard: Shard) -> None:
        self.suppressed: dict[Suppression, list[int]] = defaultdict(list)
        self._steered: dict[Steering, list[int]] = defaultdict(list)
        self._fired: dict[Steering, list[Tensor]] = defaultdict(list)
        for share in shares:
            if share.mitigation.suppression:
                self.suppressed[share.mitigation.suppression] += share.rows
            if share.mitigation.steering and share.decoding:
                self._steered[share.mitigation.steering] += share.decoding
        for suppression, rows in self.suppressed.items():
            factors = _factors(suppression, shard).items()
            hooks.edit(
                {("neurons", layer): partial(_scaled, layer_factors) for layer, layer_factors in factors},
                torch.tensor(rows, device=shard.device),
            )
        for steering, rows in self._steered.items():
            component, fired = steering.vectors.component, self._fired[steering]
            sites = _sites(steering, shard).items()
            hooks.edit(
                {(component, layer): partial(layer_sites.steer, fired) for layer, layer_sites in sites},
                torch.tensor(rows, device=shard.device),
            )

    def steered_rows(self) -> set[int]:
        """After the step: the rows that a vector was added to, at any site."""
        return {
            row
            for steering, fired in self._fired.items()
            if fired
            for row, was in zip(self._steered[steering], torch.cat(fired, dim=1).any(dim=1).tolist(), strict=True)
            if was
        }


@dataclass(frozen=True, slots=True)
class _Sites:
    """One layer's detectors and shifts, shaped `[sites, width]`. A detector without weights goes by its bias alone."""

    weights: Tensor
    biases: Tensor
    shifts: Tensor

    def steer(self, fired: list[Tensor], values: Tensor) -> Tensor:
        sites: Tensor = values.float().unflatten(1, self.weights.shape)
        # A detector reads the activation at unit length. Multiplying through by the length keeps the sign.
        fired.append(torch.linalg.vecdot(sites, self.weights).addcmul_(sites.norm(dim=2), self.biases) > 0)
        return sites.addcmul(fired[-1][..., None], self.shifts).flatten(1).to(values.dtype)


@lru_cache(maxsize=64)
def _sites(steering: Steering, shard: Shard) -> dict[int, _Sites]:
    vectors = steering.vectors
    used = steering.sites
    if steering.dynamic:
        weights, biases = vectors.weights * used[..., None], np.where(used, vectors.biases, -1)
    else:
        weights, biases = np.zeros_like(vectors.weights), np.where(used, 1, -1)
    parts = [used, weights, biases, steering.alpha * vectors.directions]
    if vectors.component == "heads":
        parts = [np.split(array, shard.ranks, axis=1)[shard.rank] for array in parts]
    used, *parts = parts
    return {
        layer: _Sites(*(torch.tensor(array[layer], dtype=torch.float32, device=shard.device) for array in parts))
        for layer in np.flatnonzero(used.any(axis=1)).tolist()
    }


@lru_cache(maxsize=64)
def _factors(suppression: Suppression, shard: Shard) -> dict[int, Tensor]:
    family, factors = shard.family, {}
    for layer in {neuron[0] for neuron in suppression.neurons}:
        whole = torch.ones(family.width("neurons"), device=shard.device)
        whole[[family.column(neuron) for neuron in suppression.neurons if neuron[0] == layer]] = suppression.beta
        factors[layer] = whole.chunk(shard.ranks)[shard.rank]
    return factors


def _scaled(factors: Tensor, values: Tensor) -> Tensor:
    return (values * factors).to(values.dtype)
