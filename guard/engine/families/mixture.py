"""A mixture of experts, with its neurons in view. transformers' own hides them inside one function."""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad

from guard.engine.families.family import Family
from guard.engine.loading import Loader
from guard.engine.taps import Hooks


class Mixture:
    """A neuron's activation includes its expert's share, so it is zero for a token that went to other experts."""

    def __init__(self, index: int, mlp: Any, family: Family, loader: Loader) -> None:
        self._index, self._experts, self._width = index, family.experts, family.width("neurons")
        self._router, self._activation = loader.small(mlp.gate), mlp.experts.act_fn
        self._gate_up = loader.experts(mlp, family.experts, "gate", "up")
        self._down = loader.experts(mlp, family.experts, "down")
        self._has_shared = hasattr(mlp, "shared_expert")
        if self._has_shared:
            self._shared_gate_up = loader.linear(mlp.shared_expert.gate_proj, mlp.shared_expert.up_proj)
            self._shared_down = loader.linear(mlp.shared_expert.down_proj)
            self._shared_router = loader.small(mlp.shared_expert_gate)

    def forward(self, rows: Tensor, hooks: Hooks) -> Tensor:
        _, shares, chosen = self._router(rows)
        # Each row comes once for each of its experts, and an expert's rows come together.
        experts, order = chosen.flatten().sort(stable=True)
        owners = order // chosen.shape[1]
        ends = torch.searchsorted(experts, torch.arange(self._experts, device=rows.device), right=True, out_int32=True)
        routed = self._neurons(self._gate_up(rows[owners], ends), shares.flatten()[order, None])
        shared = routed.new_empty(len(rows), 0)
        if self._has_shared:
            shared = self._neurons(self._shared_gate_up(rows), self._shared_router(rows).sigmoid())
        if hooks.touches(("neurons", self._index)):
            split = self._experts * routed.shape[1]
            neurons = pad(shared, (split, 0))
            neurons[:, :split].unflatten(1, (self._experts, -1))[owners, experts] = routed
            neurons = hooks.visit("neurons", self._index, neurons, self._width)
            routed, shared = neurons[:, :split].unflatten(1, (self._experts, -1))[owners, experts], neurons[:, split:]
        output = self._down(routed, ends)[order.argsort()].unflatten(0, chosen.shape).sum(dim=1, dtype=rows.dtype)
        return hooks.visit("mlp", self._index, output + self._shared_down(shared) if self._has_shared else output)

    def _neurons(self, gate_up: Tensor, shares: Tensor) -> Tensor:
        gate, up = gate_up.to(shares.dtype).chunk(2, dim=1)
        neurons: Tensor = self._activation(gate) * up * shares
        return neurons
