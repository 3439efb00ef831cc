"""Which architectures run, and the sizes of their parts. No other module reads a size from a config."""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from guard.engine.messages import Neuron
from guard.engine.taps import Site
from guard.errors import UserError

# These take the fast path of `dense.py`. The others run on transformers' own layers.
DENSE = ("llama", "mistral", "qwen2", "qwen3")
ARCHITECTURES = (*DENSE, "qwen3_moe", "qwen3_next", "qwen3_5", "qwen3_5_moe", "qwen4")


def require_supported(name: str, stated: Mapping[str, Any]) -> None:
    # The text part of a multimodal model, saved alone, has this ending.
    if str(stated.get("model_type")).removesuffix("_text") not in ARCHITECTURES:
        known = ", ".join(ARCHITECTURES)
        raise UserError(f"{name} has the architecture {stated.get('model_type')!r}. citeprobe runs these: {known}.")


class Family:
    def __init__(self, config: Any) -> None:
        """`config` is that of the model's text part."""
        self.config, self.is_dense = config, config.model_type in DENSE
        self.depth: int = config.num_hidden_layers
        self.hidden: int = config.hidden_size
        self.heads: int = config.num_attention_heads
        self.shared_heads: int = config.num_key_value_heads
        self.head_width: int = getattr(config, "head_dim", None) or self.hidden // self.heads
        # Qwen4 has several residual streams, side by side.
        self.streams: int = getattr(config, "hc_count", 1)
        kinds = getattr(config, "layer_types", None) or ["full_attention"] * self.depth
        self.attention_layers = [layer for layer, kind in enumerate(kinds) if kind != "linear_attention"]
        self.is_recurrent = len(self.attention_layers) < self.depth
        self.experts: int = getattr(config, "num_experts", 0)
        self.expert_width: int = config.moe_intermediate_size if self.experts else 0

    def has_experts(self, layer: int) -> bool:
        is_sparse = (layer + 1) % getattr(self.config, "decoder_sparse_step", 1) == 0
        return bool(self.experts) and is_sparse and layer not in (getattr(self.config, "mlp_only_layers", None) or ())

    def width(self, site: Site) -> int:
        """It is the same in every layer: one that has fewer heads or neurons is padded with zeros."""
        if site == "heads":
            return self.heads * max(self.head_width, math.ceil(self._recurrent_values / self.heads))
        if site == "neurons":
            return max(self._neurons)
        return self.hidden * (self.streams if site == "residual" else 1)

    @property
    def is_padded(self) -> bool:
        return len(set(self._neurons)) > 1 or self._recurrent_values not in (0, self.heads * self.head_width)

    def neuron(self, layer: int, column: int) -> Neuron:
        """The neuron in a column of the layer's site. A shared expert's are counted on after the routed experts'."""
        return (layer, *divmod(column, self.expert_width)) if self.experts else (layer, column)

    def column(self, neuron: Neuron) -> int:
        return neuron[1] * self.expert_width + neuron[2] if self.experts else neuron[1]

    @property
    def context_length(self) -> int:
        longest: int = self.config.max_position_embeddings
        rope = self.config.rope_parameters or {}
        if rope.get("rope_type") == "yarn" and rope.get("factor"):
            # Qwen's recipe adds YaRN to a config, and leaves its stated length as it was.
            longest = max(longest, int(rope["factor"] * rope.get("original_max_position_embeddings", longest)))
        # Within its window, sliding attention is full attention, the only kind that the decoder has.
        return min(longest, getattr(self.config, "sliding_window", None) or longest)

    @property
    def weight_count(self) -> int:
        """That of the large matrices, which are all but a few per cent."""
        # Beside recurrent layers, attention has a gate as large as its queries.
        attention = ((3 if self.is_recurrent else 2) * self.heads + 2 * self.shared_heads) * self.head_width
        recurrence = self._recurrent_inputs + 2 * self._recurrent_values
        mixing = len(self.attention_layers) * attention + self._recurrent_layers * recurrence
        vocabulary: int = self.config.vocab_size * (1 if self.config.tie_word_embeddings else 2)
        return self.hidden * (mixing + 3 * sum(self._neurons) + vocabulary)

    @property
    def token_size(self) -> int:
        """How many numbers are cached for each token."""
        return 2 * len(self.attention_layers) * self.shared_heads * self.head_width

    @property
    def state_size(self) -> int:
        """How many numbers a request's recurrent state has, whatever its length."""
        return self._recurrent_layers * self._recurrent_values * getattr(self.config, "linear_key_head_dim", 0)

    @cached_property
    def _neurons(self) -> list[int]:
        mixed = self.experts * self.expert_width + getattr(self.config, "shared_expert_intermediate_size", 0)
        return [mixed if self.has_experts(layer) else self.config.intermediate_size for layer in range(self.depth)]

    @property
    def _recurrent_layers(self) -> int:
        return self.depth - len(self.attention_layers)

    @property
    def _recurrent_values(self) -> int:
        return self.config.linear_num_value_heads * self.config.linear_value_head_dim if self.is_recurrent else 0

    @property
    def _recurrent_inputs(self) -> int:
        keys = self.config.linear_num_key_heads * self.config.linear_key_head_dim if self.is_recurrent else 0
        return 2 * keys + self._recurrent_values
