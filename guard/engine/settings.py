"""The options that choose a model and what runs it. This module loads no torch, so the help can read it."""

import shlex
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator

from guard.settings import Option, Options, Positive

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
SMALL_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"


def _shell_words(value: Any) -> Any:
    try:
        return shlex.split(value) if isinstance(value, str) else value
    except ValueError:
        raise ValueError("should be quoted as in a shell") from None


class ModelSettings(Options):
    model: Annotated[str, Option("the model: its id on Hugging Face, or its folder", "ID_OR_DIR")] = DEFAULT_MODEL
    device: Annotated[Literal["auto", "cuda", "mps", "cpu"], Option("the device that the model runs on")] = "auto"
    dtype: Annotated[
        Literal["auto", "float32", "bfloat16", "float16", "int8", "int4"],
        Option("the model's precision; auto is int8 on a CPU, and 16 bits on a GPU"),
    ] = "auto"
    engine: Annotated[Literal["transformers", "vllm"], Option("the library that runs the model")] = "transformers"
    tensor_parallel_size: Annotated[Positive | None, Option("with vLLM, how many GPUs share the model", "N")] = None
    vllm_args: Annotated[
        tuple[str, ...],
        BeforeValidator(_shell_words),
        Option("more options for vLLM, as in --vllm-args='--seed 1'", "OPTIONS"),
    ] = ()
