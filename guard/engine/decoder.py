"""The forward pass, over the new tokens of several requests packed into flat `[tokens, width]` rows."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate
from typing import Any
from weakref import WeakSet

import torch
from torch import Tensor
from torch.nn.functional import rms_norm
from transformers import AutoModelForCausalLM

from guard.engine.attention import Group, Segment, grouped
from guard.engine.cache import KeyValueCache, Shelf
from guard.engine.checkpoint import Checkpoint
from guard.engine.edits import Shard
from guard.engine.hardware import choose_device, choose_precision, weight_devices
from guard.engine.linear import Linear, fused
from guard.engine.memory import too_little
from guard.engine.taps import Hooks


class Decoder:
    """transformers reads the checkpoint, and gives the position angles and the activation function."""

    def __init__(self, checkpoint: Checkpoint, device: str = "auto", dtype: str = "auto", gpus: int = 1) -> None:
        """With several GPUs, each holds the weights of some layers. The first has the caches and does the rest."""
        self.checkpoint = checkpoint
        self.device = choose_device(device)
        self.shard = Shard(self.device, checkpoint.config.intermediate_size)
        self.precision = choose_precision(dtype, self.device)
        self._holders = weight_devices(self.device, gpus, checkpoint.config.num_hidden_layers)
        try:
            self._load(AutoModelForCausalLM.from_pretrained(checkpoint.directory, dtype="auto"))
        except (torch.OutOfMemoryError, MemoryError) as error:
            raise too_little("It ran out while loading", self.device, self.precision) from error

    def _load(self, model: Any) -> None:
        config, body = model.config, model.requires_grad_(False).model
        # All but the products with the weights, and one-token attention above all, is faster in float32 on a CPU.
        working = torch.float32 if self.device.type == "cpu" else getattr(torch, self.precision)
        like = torch.empty(0, dtype=working, device=self.device)
        shape = (config.num_hidden_layers, 2, config.num_key_value_heads, 0, body.layers[0].self_attn.head_dim)
        self._empty, self._shelves = like.new_empty(shape), WeakSet[Shelf]()
        self._embed, self._angles = body.embed_tokens.to(self.device), body.rotary_emb.to(self.device)
        fuse = partial(fused, precision=self.precision)
        self._layers = [
            Layer(index, layer, partial(fuse, device=holder), like)
            for index, (layer, holder) in enumerate(zip(body.layers, self._holders, strict=True))
        ]
        self._norm, self._head = _norm(body.norm, like), fuse(model.lm_head, device=self._holders[-1])

    def new_cache(self) -> KeyValueCache:
        return KeyValueCache(self._empty, self._shelves)

    def forward(self, segments: Sequence[Segment], hooks: Hooks | None = None) -> Tensor:
        """Each segment's next-token logits."""
        return self.logits(self.final_states(segments, hooks)[last_rows(segments)])

    @torch.inference_mode()
    def final_states(self, segments: Sequence[Segment], hooks: Hooks | None = None) -> Tensor:
        tokens = [token for segment in segments for token in segment.tokens]
        positions = [segment.cache.length + offset for segment in segments for offset in range(len(segment.tokens))]
        for segment in segments:
            segment.cache.reserve(segment.cache.length + len(segment.tokens))
        groups, hooks = grouped(segments), hooks or Hooks()

        hidden: Tensor = self._embed(torch.tensor(tokens, device=self.device)).to(self._empty.dtype)
        cos, sin = (part[0, :, None] for part in self._angles(hidden, torch.tensor([positions], device=self.device)))
        # With this sign, a rotation needs only a head's halves swapped.
        sin[..., : sin.shape[-1] // 2] *= -1
        for layer in self._layers:
            hidden = layer.forward(hidden, cos, sin, groups, hooks)
        for segment in segments:
            segment.cache.length += len(segment.tokens)
        return hidden

    @torch.inference_mode()
    def logits(self, final_states: Tensor) -> Tensor:
        return self._head(self._norm(final_states)).float()


class Layer:
    def __init__(self, index: int, layer: Any, fuse: Callable[..., Linear], like: Tensor) -> None:
        attention, mlp = layer.self_attn, layer.mlp
        self._index, self._activation = index, mlp.act_fn.forward
        self._heads, self._shared_heads = attention.config.num_attention_heads, attention.config.num_key_value_heads
        self._attention_norm = _norm(layer.input_layernorm, like)
        self._mlp_norm = _norm(layer.post_attention_layernorm, like)
        self._head_norms = [
            _norm(module, like) for name, module in attention.named_children() if name.endswith("_norm")
        ]
        self._qkv, self._output = fuse(attention.q_proj, attention.k_proj, attention.v_proj), fuse(attention.o_proj)
        self._gate_up, self._down = fuse(mlp.gate_proj, mlp.up_proj), fuse(mlp.down_proj)

    def forward(self, hidden: Tensor, cos: Tensor, sin: Tensor, groups: Sequence[Group], hooks: Hooks) -> Tensor:
        index = self._index
        heads = hooks.visit("heads", index, self._attend(self._attention_norm(hidden), cos, sin, groups))
        hidden = hidden + hooks.visit("attention", index, self._output(heads))
        gate, up = self._gate_up(self._mlp_norm(hidden)).chunk(2, dim=1)
        neurons = hooks.visit("neurons", index, self._activation(gate).mul_(up))
        return hooks.visit("residual", index, hidden + hooks.visit("mlp", index, self._down(neurons)))

    def _attend(self, hidden: Tensor, cos: Tensor, sin: Tensor, groups: Sequence[Group]) -> Tensor:
        heads = self._qkv(hidden).to(hidden.dtype).view(len(hidden), self._heads + 2 * self._shared_heads, -1)
        turned = heads[:, : -self._shared_heads]
        if self._head_norms:
            for norm, projected in zip(self._head_norms, turned.tensor_split([self._heads], dim=1), strict=True):
                projected.copy_(norm(projected))
        swapped = turned.roll(turned.shape[-1] // 2, dims=-1)
        turned.mul_(cos).addcmul_(swapped, sin)
        queries, keys_values = heads[:, : self._heads], heads[:, self._heads :].unflatten(1, (2, -1))
        outputs = [group.attend(self._index, queries, keys_values) for group in groups]
        return torch.cat(outputs) if len(outputs) > 1 else outputs[0]


def last_rows(segments: Sequence[Segment]) -> list[int]:
    return [end - 1 for end in accumulate(len(segment.tokens) for segment in segments)]


def _norm(module: Any, like: Tensor) -> Callable[[Tensor], Tensor]:
    weight = module.weight.to(like)
    return partial(rms_norm, normalized_shape=weight.shape, weight=weight, eps=module.variance_epsilon)
