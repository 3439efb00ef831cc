"""Any other layer runs as transformers wrote it. Only its products, and the parts that keep a cache, are replaced."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AttentionInterface

from guard.engine.attention import attend
from guard.engine.families.family import Family
from guard.engine.families.mixture import Mixture
from guard.engine.families.recurrence import run_indexer, run_recurrent
from guard.engine.linear import Linear
from guard.engine.loading import Loader
from guard.engine.step import Step
from guard.engine.taps import Site

ATTENTION = "citeprobe"
# A projection with no more outputs than this is a gate, which costs nothing and is better not rounded.
WIDEST_GATE = 128


class LibraryLayer:
    """transformers sees the step's rows as one sequence. Whatever mixes tokens tells the requests apart here."""

    _step: Step

    def __init__(self, index: int, layer: Any, family: Family, loader: Loader) -> None:
        self._index, self._layer, self._loader = index, layer, loader
        if family.has_experts(index):
            mixture = Mixture(index, layer.mlp, family, loader)
            _replace(layer, "mlp", lambda hidden: mixture.forward(hidden[0], self._step.hooks)[None])
        else:
            _replace(layer.mlp, "down_proj", self._tapped(layer.mlp.down_proj, family, "neurons", "mlp"))
        if index in family.attention_layers:
            self._take_attention(layer.self_attn, family)
        else:
            self._take_recurrence(layer.linear_attn, family)
        self._filled(layer)

    def forward(self, hidden: Tensor, step: Step) -> Tensor:
        self._step = step
        try:
            hidden = self._layer(hidden[None], position_embeddings=(step.cos, step.sin), attention_mask=None)[0]
        finally:
            # The step holds its requests' caches.
            del self._step
        return step.hooks.visit("residual", self._index, hidden)

    def _take_attention(self, attention: Any, family: Family) -> None:
        _replace(attention, "o_proj", self._tapped(attention.o_proj, family, "heads", "attention"))
        attention.attend = partial(self._attend, family.attention_layers.index(self._index))
        if hasattr(attention, "indexer"):
            indexer = self._filled(attention.indexer)
            _replace(attention, "indexer", lambda hidden_states, **_: run_indexer(indexer, hidden_states, self._step))

    def _take_recurrence(self, recurrence: Any, family: Family) -> None:
        # The requests run apart, and the taps need their rows together.
        output = self._tapped(recurrence.out_proj, family, "heads", "attention")
        recurrence.out_proj = nn.Identity()
        self._filled(recurrence)
        _replace(
            self._layer,
            "linear_attn",
            lambda hidden_states, **_: output(run_recurrent(recurrence, hidden_states, self._step)),
        )

    def _attend(self, place: int, queries: Tensor, keys: Tensor, values: Tensor, seen: Tensor | None) -> Tensor:
        keys_values = torch.stack([keys[0], values[0]]).permute(2, 0, 1, 3)
        return attend(self._step.groups, place, queries[0].transpose(0, 1), keys_values, seen)[None]

    def _tapped(self, projection: nn.Linear, family: Family, before: Site, after: Site) -> Linear:
        linear, width = self._loader.linear(projection), family.width(before)

        def project(sequence: Tensor) -> Tensor:
            rows = self._step.hooks.visit(before, self._index, sequence[0], width)
            return self._step.hooks.visit(after, self._index, linear(rows)).to(sequence.dtype)[None]

        return project

    def _filled(self, module: nn.Module) -> nn.Module:
        for parent in list(module.modules()):
            for name, child in list(parent.named_children()):
                if isinstance(child, nn.Linear) and child.out_features > WIDEST_GATE:
                    _replace(parent, name, partial(_over_sequences, self._loader.linear(child)))
        return self._loader.small(module)


def _over_sequences(linear: Linear, sequences: Tensor) -> Tensor:
    return linear(sequences.flatten(0, 1)).to(sequences.dtype).view(*sequences.shape[:2], -1)


def _replace(parent: nn.Module, name: str, function: Callable[..., Tensor]) -> None:
    # torch lets only a module take a module's place.
    delattr(parent, name)
    setattr(parent, name, function)


def _attention(module: Any, queries: Tensor, keys: Tensor, values: Tensor, *_: Any, **options: Any) -> Any:
    seen = options.get("indices")
    return module.attend(queries, keys, values, None if seen is None else seen[0]), None


AttentionInterface.register(ATTENTION, _attention)
