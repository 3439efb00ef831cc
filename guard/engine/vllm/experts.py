"""Scaling a mixture's neurons, which vLLM's fused kernel hides. The change that they make is computed beside it."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache

import torch
from torch import Tensor
from torch.nn.functional import silu

from guard.engine.families.family import Family
from guard.engine.messages import Neuron, Suppression
from guard.engine.weights import Weights


class ScaledNeurons:
    """A few neurons of one layer, with their weights from the checkpoint."""

    def __init__(self, neurons: Sequence[Neuron], weights: Weights, family: Family, device: torch.device) -> None:
        mlp, self._family = f"model.layers.{neurons[0][0]}.mlp", family
        routers = [f"{mlp}.{name}.weight" for name in ("gate", "shared_expert_gate")]
        self._routers = torch.cat([weights.read(name) for name in routers if name in weights]).to(device)
        self._experts = torch.tensor([min(expert, family.experts) for _, expert, _ in neurons], device=device)
        parts = torch.stack([_weights_of(mlp, expert, index, weights, family) for _, expert, index in neurons])
        self._gate, self._up, self._down = parts.to(device, torch.float32).unbind(dim=1)

    def output(self, rows: Tensor) -> Tensor:
        """What they add to the layer's output."""
        # The router runs in the rows' precision, as vLLM's does, so that both choose the same experts.
        logits = (rows @ self._routers.to(rows.dtype).T).float()
        routed, shared = logits.tensor_split([self._family.experts], dim=1)
        shares, chosen = routed.softmax(dim=1).topk(self._family.config.num_experts_per_tok)
        if getattr(self._family.config, "norm_topk_prob", True):
            shares = shares / shares.sum(dim=1, keepdim=True)
        shares = torch.cat([torch.zeros_like(routed).scatter_(1, chosen, shares), shared.sigmoid()], dim=1)
        activations = silu(rows.float() @ self._gate.T) * (rows.float() @ self._up.T)
        return (activations * shares[:, self._experts]) @ self._down


@lru_cache(maxsize=64)
def by_layer(
    suppression: Suppression, weights: Weights, family: Family, device: torch.device
) -> dict[int, ScaledNeurons]:
    layers = defaultdict(list)
    for neuron in suppression.neurons:
        layers[neuron[0]].append(neuron)
    return {layer: ScaledNeurons(neurons, weights, family, device) for layer, neurons in layers.items()}


def _weights_of(mlp: str, expert: int, index: int, weights: Weights, family: Family) -> Tensor:
    if expert < family.experts:
        [gate_up], [down] = weights.experts(mlp, [expert], "gate", "up"), weights.experts(mlp, [expert], "down")
        gate, up = gate_up.chunk(2)
    else:
        gate, up, down = (weights.mapped(f"{mlp}.shared_expert.{name}_proj.weight") for name in ("gate", "up", "down"))
        index += (expert - family.experts) * family.expert_width
    return torch.stack([gate[index], up[index], down[:, index]])
