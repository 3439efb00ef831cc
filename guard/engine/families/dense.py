"""The fast path: a dense layer in as few operations as will do."""

from collections.abc import Callable
from functools import partial
from typing import Any

from torch import Tensor
from torch.nn.functional import rms_norm

from guard.engine.attention import attend
from guard.engine.families.family import Family
from guard.engine.loading import Loader
from guard.engine.step import Step


class DenseLayer:
    def __init__(self, index: int, layer: Any, family: Family, loader: Loader) -> None:
        attention, mlp = layer.self_attn, layer.mlp
        self._index, self._activation = index, mlp.act_fn.forward
        self._heads, self._shared_heads = family.heads, family.shared_heads
        self._attention_norm = _norm(loader.small(layer.input_layernorm))
        self._mlp_norm = _norm(loader.small(layer.post_attention_layernorm))
        self._head_norms = [
            _norm(loader.small(module)) for name, module in attention.named_children() if name.endswith("_norm")
        ]
        self._qkv = loader.linear(attention.q_proj, attention.k_proj, attention.v_proj)
        self._output = loader.linear(attention.o_proj)
        self._gate_up, self._down = loader.linear(mlp.gate_proj, mlp.up_proj), loader.linear(mlp.down_proj)

    def forward(self, hidden: Tensor, step: Step) -> Tensor:
        index, hooks = self._index, step.hooks
        heads = hooks.visit("heads", index, self._attend(self._attention_norm(hidden), step))
        hidden = hidden + hooks.visit("attention", index, self._output(heads))
        gate, up = self._gate_up(self._mlp_norm(hidden)).chunk(2, dim=1)
        neurons = hooks.visit("neurons", index, self._activation(gate).mul_(up))
        return hooks.visit("residual", index, hidden + hooks.visit("mlp", index, self._down(neurons)))

    def _attend(self, hidden: Tensor, step: Step) -> Tensor:
        heads = self._qkv(hidden).to(hidden.dtype).view(len(hidden), self._heads + 2 * self._shared_heads, -1)
        turned = heads[:, : -self._shared_heads]
        if self._head_norms:
            for norm, projected in zip(self._head_norms, turned.tensor_split([self._heads], dim=1), strict=True):
                projected.copy_(norm(projected))
        swapped, (cos, sin) = turned.roll(turned.shape[-1] // 2, dims=-1), step.turn
        turned.mul_(cos).addcmul_(swapped, sin)
        return attend(step.groups, self._index, heads[:, : self._heads], heads[:, self._heads :].unflatten(1, (2, -1)))


def _norm(module: Any) -> Callable[[Tensor], Tensor]:
    weight = module.weight.data
    return partial(rms_norm, normalized_shape=weight.shape, weight=weight, eps=module.variance_epsilon)
