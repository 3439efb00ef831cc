"""A model's files: its tokenizer, chat template, sampling defaults and identity."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import Any, cast

import llguidance.hf
import torch
from safetensors import SafetensorError, safe_open
from transformers import AutoConfig, AutoTokenizer, GenerationConfig, PreTrainedConfig

from guard.engine.download import WEIGHTS, locate, missing_file
from guard.engine.grammar import Grammar, compile_lark, compile_schema
from guard.engine.messages import END_THINK, THINK, Sampling
from guard.errors import UserError

ARCHITECTURES = ("llama", "mistral", "qwen2", "qwen3")
# This is for checkpoints that state nothing, since greedy decoding makes small models repeat one entry for ever.
UNSTATED_SAMPLING = Sampling(temperature=0.7, top_p=0.9)


class Checkpoint:
    def __init__(self, name: str, require_room: Callable[[Any], None] | None = None) -> None:
        """A model that cannot be run, or whose config `require_room` refuses, has nothing else downloaded."""
        self.name, admit = name, partial(_admitted_config, name, require_room)
        with _loading(name):
            self.directory = locate(name, admit)
            self.config = admit(self.directory)
            if (missing := missing_file(self.directory)) == WEIGHTS:
                raise UserError(f"{name} has no model*.safetensors weights, the only format that citeprobe reads.")
            if missing:
                raise UserError(f"{name} is incomplete: it lacks {missing}. Download the model again.")
            self.tokenizer = cast(Any, AutoTokenizer.from_pretrained(self.directory))
        if not self.tokenizer.chat_template:
            raise UserError(f"{name} has no chat template. Use the model's instruction-tuned version.")

        stated = (self.directory / "generation_config.json").exists()
        generation = GenerationConfig.from_pretrained(self.directory) if stated else GenerationConfig()
        self.sampling = _default_sampling(generation)
        ends = generation.eos_token_id if isinstance(generation.eos_token_id, list) else [generation.eos_token_id]
        self.end_tokens = frozenset({*ends, self.tokenizer.eos_token_id} - {None})
        self._special_tokens = frozenset(self.tokenizer.all_special_ids) | self.end_tokens
        # The embedding can have more rows than the tokenizer has tokens.
        size = max(self.config.vocab_size, len(self.tokenizer))
        self._special_tokens |= frozenset(range(len(self.tokenizer), size))
        self._vocabulary = llguidance.hf.from_tokenizer(self.tokenizer, size, sorted(self.end_tokens))
        # Within its window, sliding attention is full attention, the only kind that the decoder has.
        longest: int = self.config.max_position_embeddings
        self.context_length = min(longest, getattr(self.config, "sliding_window", None) or longest)

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the start of every tensor, the same however the weights are sharded or widened."""
        # A tied output layer is saved by some tools and not by others.
        starts = {name: tensor[:8] for name, tensor in self._tensors() if name != "lm_head.weight"}
        samples = {name: start.to(torch.bfloat16).float().numpy().tobytes() for name, start in starts.items()}
        return hashlib.sha256(b"".join(name.encode() + samples[name] for name in sorted(samples))).hexdigest()[:32]

    @cached_property
    def neuron_lengths(self) -> torch.Tensor:
        """By layer, the length of what each neuron adds to the residual stream at an activation of 1."""
        lengths = {
            int(name.split(".")[-4]): tensor[:].float().norm(dim=0)
            for name, tensor in self._tensors()
            if name.endswith(".mlp.down_proj.weight")
        }
        return torch.stack([lengths[layer] for layer in range(self.config.num_hidden_layers)])

    def render_chat(
        self, messages: Sequence[Mapping[str, Any]], tools: Sequence[Mapping[str, Any]] = (), thinking: bool = False
    ) -> str:
        """The prompt for the assistant's next turn."""
        return str(
            self.tokenizer.apply_chat_template(
                messages, list(tools) or None, add_generation_prompt=True, tokenize=False, enable_thinking=thinking
            )
        )

    def encode(self, text: str) -> list[int]:
        return list(self.tokenizer.encode(text, add_special_tokens=False))

    def encode_with_spans(self, text: str) -> tuple[list[int], list[tuple[int, int]]]:
        """The tokens, and where each starts and ends in the text."""
        encoded = self.tokenizer(text, add_special_tokens=False, return_offsets_mapping=True)
        return encoded["input_ids"], encoded["offset_mapping"]

    def token_counts(self, text: str, offsets: Iterable[int]) -> list[int]:
        """How many of the text's tokens come before each offset. One that falls inside a token is left out."""
        _, spans = self.encode_with_spans(text)
        counts = {end: count for count, (start, end) in enumerate(spans, 1) if start < end}
        return [counts[offset] for offset in offsets if offset in counts]

    @cached_property
    def thinks(self) -> bool:
        """Whether it thinks before it answers, unless it is told not to."""
        messages = [{"role": "user", "content": ""}]
        return without_thinking(self.render_chat(messages)) != self.render_chat(messages, thinking=True)

    def encode_chat(self, messages: Sequence[Mapping[str, str]], opening: str = "", thought: str = "") -> list[int]:
        """The prompt for an answer without tools, which starts with `opening`. It follows the model's `thought`."""
        text = self.render_chat(messages, thinking=bool(thought))
        return self.encode((text + thought if thought else without_thinking(text)) + opening)

    def token_bytes(self, token: int) -> bytes:
        return b"" if token in self._special_tokens else self._vocabulary.decode_bytes([token])

    def json_grammar(self, schema: Mapping[str, Any], one_line: bool = False) -> Grammar:
        """Raises ValueError if the schema cannot be enforced."""
        return compile_schema(schema, self._vocabulary, one_line)

    def lark_grammar(self, text: str) -> Grammar:
        return compile_lark(text, self._vocabulary)

    def _tensors(self) -> Iterator[tuple[str, Any]]:
        """Every tensor of the weights, by name. A tensor is read from disk only when it is sliced."""
        for path in self.directory.glob("model*.safetensors"):
            try:
                with safe_open(path, framework="pt") as tensors:
                    yield from ((name, tensors.get_slice(name)) for name in tensors.keys())  # noqa: SIM118
            except (OSError, SafetensorError) as error:
                raise UserError(f"Cannot read {path}. Delete it, and download it again. ({error})") from error


def without_thinking(prompt: str) -> str:
    """Some templates open the thinking themselves, whatever they are told."""
    return f"{prompt}\n{END_THINK}\n\n" if prompt.rstrip().endswith(THINK) else prompt


def _admitted_config(name: str, require_room: Callable[[Any], None] | None, folder: Path) -> Any:
    with _loading(name):
        stated, _ = PreTrainedConfig.get_config_dict(folder)
        if not stated:
            raise OSError("There is no config.json.")
        _require_supported(name, stated)
        config = AutoConfig.from_pretrained(folder)
    if require_room:
        require_room(config)
    return config


@contextmanager
def _loading(name: str) -> Iterator[None]:
    try:
        yield
    except UserError:
        raise
    # The hub's client, transformers and tokenizers each have errors of their own.
    except Exception as error:
        reason = str(error).strip().partition("\n")[0]
        raise UserError(
            f"Cannot load {name}. Give --model a Hugging Face id or a model folder; a first download needs a "
            f"connection, and a gated model needs HF_TOKEN. ({reason})"
        ) from error


def _require_supported(name: str, config: Mapping[str, Any]) -> None:
    if config.get("model_type") not in ARCHITECTURES:
        raise UserError(
            f"{name} has the architecture {config.get('model_type')!r}. "
            f"citeprobe runs dense models of these kinds: {', '.join(ARCHITECTURES)}."
        )
    if "quantization_config" in config:
        raise UserError(f"{name} is a quantised checkpoint. Use the model's original weights.")


def _default_sampling(generation: Any) -> Sampling:
    penalty = generation.repetition_penalty or 1.0
    if generation.do_sample is False:
        return Sampling(repetition_penalty=penalty)
    silent = generation.do_sample is None and generation.temperature is None
    unstated = UNSTATED_SAMPLING if silent else Sampling(temperature=1.0)
    return Sampling(
        temperature=unstated.temperature if generation.temperature is None else generation.temperature,
        top_p=generation.top_p or unstated.top_p,
        top_k=generation.top_k or 0,
        repetition_penalty=penalty,
    )
