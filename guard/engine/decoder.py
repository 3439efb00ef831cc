"""The forward pass, over the new tokens of several requests packed into flat `[tokens, width]` rows."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from itertools import accumulate
from typing import Any
from weakref import WeakSet

import torch
from torch import Tensor
from transformers import AutoModelForCausalLM

from guard.engine.attention import Segment, grouped
from guard.engine.cache import KeyValueCache, Shelf
from guard.engine.checkpoint import Checkpoint
from guard.engine.edits import Shard
from guard.engine.families.dense import DenseLayer
from guard.engine.families.library import ATTENTION, LibraryLayer
from guard.engine.hardware import choose_device, choose_precision, weight_devices
from guard.engine.linear import product
from guard.engine.loading import Loader
from guard.engine.memory import too_little
from guard.engine.step import Layer, Step
from guard.engine.taps import Hooks
from guard.engine.weights import EMBEDDING, HEAD
from guard.progress import progress_bars


class Decoder:
    def __init__(self, checkpoint: Checkpoint, device: str = "auto", dtype: str = "auto", gpus: int = 1) -> None:
        """With several GPUs, each holds the weights of some layers. The first has the caches and does the rest."""
        self.checkpoint, self._family = checkpoint, checkpoint.family
        self.device = choose_device(device)
        self.shard = Shard(self.device, self._family)
        self.precision = choose_precision(dtype, self.device)
        # All but the products with the weights, and one-token attention above all, is faster in float32 on a CPU.
        working = torch.float32 if self.device.type == "cpu" else getattr(torch, self.precision)
        shape = (len(self._family.attention_layers), 2, self._family.shared_heads, 0, self._family.head_width)
        self._empty, self._shelves = torch.empty(shape, dtype=working, device=self.device), WeakSet[Shelf]()
        try:
            self._load(weight_devices(self.device, gpus, self._family.depth))
        except (torch.OutOfMemoryError, MemoryError) as error:
            raise too_little("It ran out while loading", self.device, self.precision) from error

    def _load(self, holders: Sequence[torch.device]) -> None:
        config, weights = deepcopy(self._family.config), self.checkpoint.weights
        with torch.device("meta"):
            model: Any = AutoModelForCausalLM.from_config(config).eval()
        config._attn_implementation = ATTENTION
        body, names = model.model, {module: name for name, module in model.named_modules()}
        loader = Loader(weights, names, self.precision, self._empty, self.device)
        head = HEAD if HEAD in weights or not config.tie_word_embeddings else EMBEDDING
        # A step needs only a few of its rows, so it stays in its file, and a tied one is not on the device twice.
        self._embedding = weights.mapped(EMBEDDING if EMBEDDING in weights else head)
        self._angles = type(body.rotary_emb)(config).to(self.device)
        self._norm = loader.small(body.norm if self._family.streams == 1 else body.hyper_connection_mixer)
        kind = DenseLayer if self._family.is_dense else LibraryLayer
        self._layers: list[Layer] = []
        with progress_bars() as bars:
            loading = bars.add_task("Loading the weights", total=1 + len(holders))
            # The largest tensor goes first, while there is most room to convert it. Its errors reach the reply.
            precision = "int8" if self.precision == "int4" else self.precision
            self._head = product([weights.mapped(head)], None, precision, holders[-1])
            for index, (layer, holder) in enumerate(zip(body.layers, holders, strict=True)):
                bars.advance(loading)
                self._layers.append(kind(index, layer, self._family, replace(loader, holder=holder)))

    def new_cache(self) -> KeyValueCache:
        return KeyValueCache(self._empty, self._shelves, self._family.is_recurrent)

    def forward(self, segments: Sequence[Segment], hooks: Hooks | None = None) -> Tensor:
        """Each segment's next-token logits."""
        return self.logits(self.final_states(segments, hooks)[last_rows(segments)])

    @torch.inference_mode()
    def final_states(self, segments: Sequence[Segment], hooks: Hooks | None = None) -> Tensor:
        tokens = [token for segment in segments for token in segment.tokens]
        positions = [segment.cache.length + offset for segment in segments for offset in range(len(segment.tokens))]
        for segment in segments:
            segment.cache.reserve(segment.cache.length + len(segment.tokens))

        hidden = self._embedding[torch.tensor(tokens)].to(self._empty)
        cos, sin = self._angles(hidden, torch.tensor([positions], device=self.device))
        step = Step(segments, grouped(segments), cos, sin, hooks or Hooks(), [{} for _ in segments])
        hidden = hidden.repeat(1, self._family.streams)
        for layer in self._layers:
            hidden = layer.forward(hidden, step)
        for segment, state in zip(segments, step.states, strict=True):
            segment.cache.advance(len(segment.tokens), state)
        return hidden

    @torch.inference_mode()
    def logits(self, final_states: Tensor) -> Tensor:
        return self._head(self._norm(final_states)).float()


def last_rows(segments: Sequence[Segment]) -> list[int]:
    return [end - 1 for end in accumulate(len(segment.tokens) for segment in segments)]
