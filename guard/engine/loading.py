"""Giving weights to an empty model's parts. Each tensor is read, converted and let go before the next is read."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from guard.engine.linear import GroupedLinear, Linear, grouped_product, product
from guard.engine.weights import Weights
from guard.errors import UserError


@dataclass(frozen=True)
class Loader:
    weights: Weights
    # This maps each of the empty model's modules to its name.
    names: dict[nn.Module, str]
    precision: str
    # Activations have the device and the type of `like`. The large weights are on `holder`.
    like: Tensor
    holder: torch.device

    def small(self, module: nn.Module) -> nn.Module:
        """Fills the parameters that the module still has, in the activations' precision."""
        for part in module.modules():
            for name, _ in list(part.named_parameters(recurse=False)):
                setattr(part, name, nn.Parameter(self._read(part, name).to(self.like, copy=True), requires_grad=False))
        return module

    def linear(self, *parts: nn.Linear) -> Linear:
        bias = None if parts[0].bias is None else torch.cat([self._read(part, "bias") for part in parts])
        return product([self._read(part, "weight") for part in parts], bias, self.precision, self.holder)

    def experts(self, mlp: nn.Module, count: int, *projections: str) -> GroupedLinear:
        weights = self.weights.experts(self.names[mlp], range(count), *projections)
        return grouped_product(weights, self.precision, self.holder)

    def _read(self, module: nn.Module, parameter: str) -> Tensor:
        name = f"{self.names[module]}.{parameter}"
        tensor, expected = self.weights.mapped(name), module.get_parameter(parameter).shape
        if tensor.shape != expected:
            raise UserError(f"{name} has the shape {list(tensor.shape)}, and config.json gives it {list(expected)}.")
        return tensor
