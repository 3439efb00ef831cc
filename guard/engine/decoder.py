"""The forward pass, over the new tokens of several requests packed into flat `[tokens, width]` rows."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention
from transformers import AutoModelForCausalLM

from guard.engine.checkpoint import Checkpoint
from guard.engine.hardware import choose_device, choose_dtype, prepack_linears

CACHE_GROWTH = 128


class Cache:
    """One request's keys and values, shaped `[layers, 2, heads, capacity, head width]`."""

    def __init__(self, empty: Tensor) -> None:
        self.tensor = empty
        self.length = 0

    def reserve(self, tokens: int) -> None:
        layers, pair, heads, capacity, width = self.tensor.shape
        if self.length + tokens > capacity:
            larger = max(self.length + tokens + CACHE_GROWTH, capacity + capacity // 2)
            grown = self.tensor.new_empty(layers, pair, heads, larger, width)
            grown[:, :, :, :capacity] = self.tensor
            self.tensor = grown

    def append(self, layer: int, keys_values: Tensor) -> Tensor:
        """Store a layer's new keys and values, and return them with all earlier ones."""
        stored = self.tensor[layer, :, :, : self.length + keys_values.shape[2]]
        stored[:, :, self.length :] = keys_values
        return stored


@dataclass(frozen=True, slots=True)
class Segment:
    """The tokens that one request feeds in this step."""

    tokens: list[int]
    cache: Cache


class Decoder:
    """Runs transformers' own modules, but for attention, which keeps each request to its own cache."""

    def __init__(self, checkpoint: Checkpoint, device: str = "auto", dtype: str = "auto") -> None:
        self.checkpoint = checkpoint
        self.device = choose_device(device)
        self.dtype = choose_dtype(dtype, self.device)
        model: Any = AutoModelForCausalLM.from_pretrained(checkpoint.directory, dtype=self.dtype)
        model.to(self.device).requires_grad_(False)
        prepack_linears(model)
        self._body, self._head = model.model, model.lm_head
        self._head_width: int = self._body.layers[0].self_attn.head_dim
        # One-token attention on a CPU is faster in float32 than in bfloat16.
        self._attention_dtype = torch.float32 if self.device.type == "cpu" else self.dtype

    def new_cache(self) -> Cache:
        config = self.checkpoint.config
        shape = (config.num_hidden_layers, 2, config.num_key_value_heads, 0, self._head_width)
        return Cache(torch.empty(shape, dtype=self._attention_dtype, device=self.device))

    @torch.inference_mode()
    def forward(self, segments: Sequence[Segment], tapped: Collection[int] = ()) -> tuple[Tensor, dict[int, Tensor]]:
        """Each segment's next-token logits, and the residual stream of every row after each `tapped` layer."""
        tokens = [token for segment in segments for token in segment.tokens]
        positions = [segment.cache.length + offset for segment in segments for offset in range(len(segment.tokens))]
        for segment in segments:
            segment.cache.reserve(len(segment.tokens))

        hidden = self._body.embed_tokens(torch.tensor(tokens, device=self.device))
        angles = self._body.rotary_emb(hidden, torch.tensor([positions], device=self.device))
        cos, sin = (part[0, :, None] for part in angles)
        states = {}
        for index, layer in enumerate(self._body.layers):
            hidden = hidden + self._attend(index, layer.self_attn, layer.input_layernorm(hidden), cos, sin, segments)
            hidden = hidden + layer.mlp(layer.post_attention_layernorm(hidden))
            if index in tapped:
                states[index] = hidden

        for segment in segments:
            segment.cache.length += len(segment.tokens)
        return self._head(self._body.norm(hidden[last_rows(segments)])).float(), states

    def _attend(
        self, layer: int, attention: Any, hidden: Tensor, cos: Tensor, sin: Tensor, segments: Sequence[Segment]
    ) -> Tensor:
        by_head = (len(hidden), -1, self._head_width)
        queries, keys = attention.q_proj(hidden).view(by_head), attention.k_proj(hidden).view(by_head)
        if isinstance(getattr(attention, "q_norm", None), nn.Module):
            queries, keys = attention.q_norm(queries), attention.k_norm(keys)
        values = attention.v_proj(hidden).view(by_head)
        queries = _rotate(queries, cos, sin).to(self._attention_dtype)
        keys_values = torch.stack([_rotate(keys, cos, sin), values]).to(self._attention_dtype).transpose(1, 2)

        lengths = [len(segment.tokens) for segment in segments]
        outputs = [
            _attend_to_cache(own_queries, segment.cache.append(layer, new))
            for segment, own_queries, new in zip(
                segments, queries.split(lengths), keys_values.split(lengths, dim=2), strict=True
            )
        ]
        output: Tensor = attention.o_proj(torch.cat(outputs).to(hidden.dtype))
        return output


def last_rows(segments: Sequence[Segment]) -> list[int]:
    return [end - 1 for end in accumulate(len(segment.tokens) for segment in segments)]


def _rotate(heads: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    first, second = heads.chunk(2, dim=-1)
    return heads * cos + torch.cat([-second, first], dim=-1) * sin


def _attend_to_cache(queries: Tensor, keys_values: Tensor) -> Tensor:
    keys, values = keys_values.chunk(2)
    new, (_, shared_heads, known, width) = len(queries), keys.shape
    if new == 1:
        # The query heads that share a key head go in as its rows, so the cache is read once and needs no mask.
        return scaled_dot_product_attention(queries.view(1, shared_heads, -1, width), keys, values).reshape(1, -1)
    causal = torch.ones(new, known, dtype=torch.bool, device=keys.device).tril(known - new)
    output = scaled_dot_product_attention(queries.transpose(0, 1)[None], keys, values, causal, enable_gqa=True)
    return output[0].transpose(0, 1).reshape(new, -1)
