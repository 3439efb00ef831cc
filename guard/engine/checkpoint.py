"""A model's files: its tokenizer, chat template, sampling defaults and identity."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import Any, cast

import llguidance.hf
import torch
from transformers import AutoConfig, AutoTokenizer, GenerationConfig, PreTrainedConfig

from guard.engine.download import WEIGHTS, locate, missing_file
from guard.engine.families.family import Family, require_supported
from guard.engine.grammar import Grammar, compile_lark, compile_schema
from guard.engine.messages import END_THINK, THINK, Sampling
from guard.engine.quantisation import Quantisation, quantisation_of
from guard.engine.weights import Weights
from guard.errors import UserError

# This is for checkpoints that state nothing, since greedy decoding makes small models repeat one entry for ever.
UNSTATED_SAMPLING = Sampling(temperature=0.7, top_p=0.9)
Admission = Callable[[Family], None]


class Checkpoint:
    def __init__(self, name: str, require_room: Admission | None = None, takes_quantised: bool = False) -> None:
        """A model that cannot be run, or that `require_room` refuses, has nothing but its config downloaded."""
        self.name, admit = name, partial(_admitted, name, require_room, takes_quantised)
        with _loading(name):
            self.directory = locate(name, admit)
            self.family, self.quantisation = admit(self.directory)
            self.config = self.family.config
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
        ends = (generation if stated else self.config).eos_token_id
        ends = ends if isinstance(ends, list) else [ends]
        self.end_tokens = frozenset({*ends, self.tokenizer.eos_token_id} - {None})
        self._special_tokens = frozenset(self.tokenizer.all_special_ids) | self.end_tokens
        # The embedding can have more rows than the tokenizer has tokens.
        size = max(self.config.vocab_size, len(self.tokenizer))
        self._special_tokens |= frozenset(range(len(self.tokenizer), size))
        self._vocabulary = llguidance.hf.from_tokenizer(self.tokenizer, size, sorted(self.end_tokens))
        self.context_length = self.family.context_length

    @cached_property
    def weights(self) -> Weights:
        return Weights(self.directory)

    @cached_property
    def fingerprint(self) -> str:
        return self.weights.fingerprint()

    @cached_property
    def neuron_lengths(self) -> torch.Tensor:
        """By layer, the length of what each neuron adds to the residual stream at an activation of 1."""
        lengths = torch.zeros(self.family.depth, self.family.width("neurons"))
        for layer, row in enumerate(lengths):
            mlp = f"model.layers.{layer}.mlp"
            experts = range(self.family.experts if self.family.has_experts(layer) else 0)
            routed = self.weights.experts(mlp, experts, "down")
            others = [
                name for part in ("", "shared_expert.") if (name := f"{mlp}.{part}down_proj.weight") in self.weights
            ]
            found = torch.cat([weight.float().norm(dim=0) for weight in chain(routed, map(self.weights.read, others))])
            row[: len(found)] = found
        return lengths

    def render_chat(
        self,
        messages: Sequence[Mapping[str, Any]],
        tools: Sequence[Mapping[str, Any]] = (),
        thinking: bool | None = False,
        effort: str | None = None,
    ) -> str:
        """The prompt for the assistant's next turn. None leaves a choice to the template."""
        choices = {"enable_thinking": thinking, "reasoning_effort": effort}
        stated = {name: choice for name, choice in choices.items() if choice is not None}
        return str(
            self.tokenizer.apply_chat_template(
                messages, list(tools) or None, add_generation_prompt=True, tokenize=False, **stated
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
        return self.before_answer(messages) != self.render_chat(messages, thinking=None)

    def before_answer(self, messages: Sequence[Mapping[str, str]], thought: str = "") -> str:
        """The prompt for an answer without tools, which follows the model's `thought`."""
        text = self.render_chat(messages, thinking=bool(thought))
        if not thought:
            return without_thinking(text)
        return text + (thought.lstrip().removeprefix(THINK).lstrip() if text.rstrip().endswith(THINK) else thought)

    def encode_chat(self, messages: Sequence[Mapping[str, str]], opening: str = "", thought: str = "") -> list[int]:
        return self.encode(self.before_answer(messages, thought) + opening)

    def token_bytes(self, token: int) -> bytes:
        return b"" if token in self._special_tokens else self._vocabulary.decode_bytes([token])

    def json_grammar(self, schema: Mapping[str, Any], one_line: bool = False) -> Grammar:
        """Raises ValueError if the schema cannot be enforced."""
        return compile_schema(schema, self._vocabulary, one_line)

    def lark_grammar(self, text: str, is_advisory: bool = True) -> Grammar:
        return compile_lark(text, self._vocabulary, is_advisory)


def without_thinking(prompt: str) -> str:
    """Some templates open the thinking themselves, whatever they are told."""
    return f"{prompt}\n{END_THINK}\n\n" if prompt.rstrip().endswith(THINK) else prompt


def _admitted(
    name: str, require_room: Admission | None, takes_quantised: bool, folder: Path
) -> tuple[Family, Quantisation | None]:
    with _loading(name):
        stated, _ = PreTrainedConfig.get_config_dict(folder)
        if not stated:
            raise OSError("There is no config.json.")
        require_supported(name, stated)
        quantisation = quantisation_of(name, stated, takes_quantised)
        config = AutoConfig.from_pretrained(folder).get_text_config()
        # A multimodal config may say this only at its top.
        config.tie_word_embeddings = stated.get("tie_word_embeddings") or config.tie_word_embeddings
        family = Family(config)
    if require_room:
        require_room(family)
    return family, quantisation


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
