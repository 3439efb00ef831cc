"""From a chat request to the engine's requests."""

from dataclasses import fields, replace
from typing import TYPE_CHECKING

from jinja2 import TemplateError

from guard.engine.messages import Request, Sampling
from guard.proxy.errors import ApiError
from guard.proxy.notes import without_notes
from guard.proxy.schema import ChatRequest

if TYPE_CHECKING:
    from guard.engine.checkpoint import Checkpoint

# No tokenizer gets near this many characters a token, so longer text is refused without being tokenised.
CHARACTERS_PER_TOKEN = 32
_ROLES = {"developer": "system", "function": "tool"}


def _template_messages(request: ChatRequest) -> list[dict[str, str]]:
    """Chat templates drop the developer role in silence, and a model that sees our notes imitates them."""
    return [
        {
            "role": _ROLES.get(message.role, message.role),
            "content": without_notes(message.content) if message.role == "assistant" else message.content,
        }
        for message in request.messages
    ]


def engine_requests(request: ChatRequest, checkpoint: "Checkpoint", tapped: bool) -> list[Request]:
    """One for each choice."""
    _refuse_unsupported(request, checkpoint.config.vocab_size)
    prompt = _prompt(_template_messages(request), checkpoint)
    room = checkpoint.context_length - len(prompt)
    limit = min(request.max_completion_tokens or request.max_tokens or room, room)
    given = request.model_dump(include={field.name for field in fields(Sampling)}, exclude_none=True)
    sampling = replace(checkpoint.sampling, **given)
    # Seeds this far apart keep the second choice of seed 1 from being the first of seed 2.
    seeds = [None if request.seed is None else request.seed % 2**64 + (choice << 64) for choice in range(request.n)]
    stop = tuple(filter(None, request.stop))
    return [Request(prompt, limit, replace(sampling, seed=seed), stop, request.top_logprobs, tapped) for seed in seeds]


def _refuse_unsupported(request: ChatRequest, vocabulary_size: int) -> None:
    if request.response_format.type != "text":
        raise ApiError("This server cannot enforce a response format. Ask for JSON in the prompt.", "response_format")
    if request.tool_choice not in ("auto", "none"):
        raise ApiError("This server does not make tool calls, so it cannot be required to.", "tool_choice")
    if request.top_logprobs and not request.logprobs:
        raise ApiError("top_logprobs needs logprobs to be true.", "top_logprobs")
    if any(not 0 <= token < vocabulary_size for token in request.logit_bias or ()):
        raise ApiError(f"The keys of logit_bias must be token ids below {vocabulary_size}.", "logit_bias")


def _prompt(messages: list[dict[str, str]], checkpoint: "Checkpoint") -> list[int]:
    context = checkpoint.context_length
    if sum(len(message["content"]) + 1 for message in messages) <= context * CHARACTERS_PER_TOKEN:
        try:
            prompt = checkpoint.encode_chat(messages)
        except TemplateError as error:
            raise ApiError(f"The model's chat template refused these messages: {error}", "messages") from error
        if len(prompt) < context:
            return prompt
    message = f"These messages leave no room for a reply in the model's context of {context} tokens."
    raise ApiError(message, "messages", code="context_length_exceeded")
