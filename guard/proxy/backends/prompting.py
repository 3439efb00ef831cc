"""From a chat request to the engine's requests."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, fields, replace
from functools import partial
from itertools import takewhile
from typing import Any

from jinja2 import TemplateError

from guard.engine.checkpoint import Checkpoint, without_thinking
from guard.engine.grammar import Grammar
from guard.engine.messages import THINK, Mitigation, Request, Sampling
from guard.proxy.backends.boundaries import Messages, message_edges
from guard.proxy.backends.channels import Channel
from guard.proxy.backends.tool_calls import CALL, FUNCTION, json_call_schema, tagged_call_grammar
from guard.proxy.errors import ApiError
from guard.proxy.protocols.chat.schema import ChatRequest, Function, Message, NamedTool
from guard.text import valid_unicode

# No tokenizer gets near this many characters a token, so longer text is refused without being tokenised.
CHARACTERS_PER_TOKEN = 32
LARGEST_SCHEMA = 100_000
# Chat templates drop the developer role in silence.
_ROLES = {"developer": "system", "function": "tool"}
_REFUSALS = (TemplateError, TypeError, RecursionError)
# A template that knows levels of effort has these two, and thinks hardest by default.
_EFFORTS: dict[str | None, str] = {"minimal": "low", "low": "low", "medium": "medium"}


@dataclass(frozen=True)
class EnginePrompt:
    # There is a request for each choice.
    requests: list[Request]
    # The model's first words go to this channel.
    channel: Channel
    functions: list[Function]


def build_prompt(
    chat: ChatRequest,
    checkpoint: Checkpoint,
    tapped: bool,
    mitigation: Mitigation,
    prefix: str = "",
    lark: str | None = None,
    takes_lark: bool = True,
) -> EnginePrompt:
    """The answer goes on from `prefix`, under the grammar `lark` unless the request has one of its own."""
    _refuse_unsupported(chat, checkpoint.config.vocab_size)
    can_call = CALL in str(checkpoint.tokenizer.chat_template)
    tools = [tool for tool in chat.tools if tool.function] if can_call and chat.tool_choice != "none" else []
    must_call = chat.tool_choice not in ("auto", "none")
    if must_call and not can_call:
        raise ApiError("This model's chat template has no tool calls in Qwen's format.", "tool_choice")
    grammar = _call_grammar(chat, checkpoint, takes_lark) if must_call else _format_grammar(chat, checkpoint)
    if grammar and prefix and not must_call:
        grammar = _after(grammar, checkpoint.encode(prefix))
    elif lark and not grammar:
        grammar = checkpoint.lark_grammar(lark)
    listed = [tool.model_dump(exclude_unset=True) for tool in tools]
    thinking, effort = False if grammar or prefix else chat.thinks, _EFFORTS.get(chat.reasoning_effort)
    render = partial(checkpoint.render_chat, tools=listed, thinking=thinking, effort=effort)
    messages, text = _rendered(list(map(_template_message, chat.messages)), render)

    # A grammar or a prefix leaves no room for thinking.
    text = without_thinking(text) if grammar or prefix else text
    channel: Channel = "thinking" if text.rstrip().endswith(THINK) else "answer"
    # An answer that is started again reuses what was computed for its earlier lines.
    line_ends = (
        [len(text), *(len(text) + found.start() for found in re.finditer(r"(?<=\S)\s*\n", prefix))] if prefix else []
    )
    text += prefix
    if must_call:
        text, channel = f"{text}{CALL}\n", "call"
    requests = _requests(chat, checkpoint, _encode(text, checkpoint), len(checkpoint.encode(prefix)) if prefix else 0)
    boundaries = checkpoint.token_counts(valid_unicode(text), [*message_edges(messages, render, text), *line_ends])
    first, *later = (
        replace(request, tapped=tapped, grammar=grammar, mitigation=mitigation, boundaries=boundaries)
        for request in requests
    )
    choices = [first, *(replace(request, first_choice=first) for request in later)]
    functions = [tool.function for tool in tools if tool.function and (must_call or not grammar)]
    return EnginePrompt(choices, channel, functions)


def _rendered(messages: Messages, render: Callable[[Messages], str]) -> tuple[Messages, str]:
    with suppress(*_REFUSALS):
        return messages, render(messages)
    try:
        return (messages := _for_strict_template(messages)), render(messages)
    except _REFUSALS as error:
        raise ApiError(f"The model's chat template refused these messages: {error}", "messages") from error


def _for_strict_template(messages: Messages) -> Messages:
    """Since Qwen3.5, a template takes one system message, at the start, and arguments only as an object."""
    opening = [message["content"] for message in takewhile(lambda message: message["role"] == "system", messages)]
    later = deepcopy(list(messages[len(opening) :]))
    for message in later:
        message["role"] = "user" if message["role"] == "system" else message["role"]
        for function in (call["function"] for call in message.get("tool_calls", ())):
            if not isinstance(given := function["arguments"], dict):
                function["arguments"] = {"arguments": given} if given else {}
    return [{"role": "system", "content": "\n\n".join(opening)}, *later] if opening else later


def _requests(chat: ChatRequest, checkpoint: Checkpoint, prompt: list[int], written: int) -> list[Request]:
    """The prompt ends with `written` tokens of the answer, which count against its limit."""
    room = checkpoint.context_length - len(prompt)
    asked = chat.max_completion_tokens or chat.max_tokens
    limit = min(max(asked - written, 1), room) if asked else room
    given = chat.model_dump(include={field.name for field in fields(Sampling)}, exclude_none=True)
    sampling = replace(checkpoint.sampling, **given)
    # Seeds this far apart keep the second choice of seed 1 from being the first of seed 2.
    seeds = [None if chat.seed is None else chat.seed % 2**64 + (choice << 64) for choice in range(chat.n)]
    stop = tuple(filter(None, chat.stop))
    return [Request(prompt, limit, replace(sampling, seed=seed), stop, chat.top_logprobs) for seed in seeds]


def _template_message(message: Message) -> dict[str, Any]:
    calls = [call.model_dump() for call in message.tool_calls]
    for call in calls:
        # Qwen2.5's template would encode a string twice.
        with suppress(ValueError, RecursionError):
            call["function"]["arguments"] = json.loads(call["function"]["arguments"])
    rendered: dict[str, Any] = {"role": _ROLES.get(message.role, message.role), "content": message.content}
    if message.reasoning_content:
        rendered["reasoning_content"] = message.reasoning_content
    return rendered | {"tool_calls": calls} if calls else rendered


def _format_grammar(chat: ChatRequest, checkpoint: Checkpoint) -> Grammar | None:
    wanted = chat.response_format
    if wanted.type == "text":
        return None
    if wanted.type == "json_schema" and not wanted.json_schema:
        raise ApiError("This response format needs a json_schema.", "response_format.json_schema")
    return _grammar(
        wanted.json_schema.content if wanted.json_schema else {"type": "object"}, checkpoint, "response_format"
    )


def _call_grammar(chat: ChatRequest, checkpoint: Checkpoint, takes_lark: bool) -> Grammar:
    name = chat.tool_choice.function.name if isinstance(chat.tool_choice, NamedTool) else None
    functions = [tool.function for tool in chat.tools if tool.function and name in (None, tool.function.name)]
    if not functions:
        raise ApiError("tool_choice asks for a function that is not among the tools.", "tool_choice")
    # This also refuses a schema that is too large or cannot be enforced.
    in_json = _grammar(json_call_schema(functions), checkpoint, "tools")
    if takes_lark and FUNCTION in str(checkpoint.tokenizer.chat_template) and (lark := tagged_call_grammar(functions)):
        with suppress(ValueError):
            return checkpoint.lark_grammar(lark, is_advisory=False)
    return in_json


def _grammar(schema: dict[str, Any], checkpoint: Checkpoint, param: str) -> Grammar:
    if len(json.dumps(schema)) > LARGEST_SCHEMA:
        raise ApiError(f"The JSON schema is longer than {LARGEST_SCHEMA:,} characters.", param)
    try:
        return checkpoint.json_grammar(schema)
    except ValueError as error:
        raise ApiError(f"The JSON schema cannot be enforced: {error}", param) from error


def _after(grammar: Grammar, prefix: list[int]) -> Grammar:
    try:
        return grammar.after(prefix)
    except ValueError as error:
        raise ApiError(str(error), "response_format") from error


def _refuse_unsupported(chat: ChatRequest, vocabulary_size: int) -> None:
    if chat.top_logprobs and not chat.logprobs:
        raise ApiError("top_logprobs needs logprobs to be true.", "top_logprobs")
    if any(not 0 <= token < vocabulary_size for token in chat.logit_bias or ()):
        raise ApiError(f"The keys of logit_bias must be token ids below {vocabulary_size}.", "logit_bias")


def _encode(text: str, checkpoint: Checkpoint) -> list[int]:
    context = checkpoint.context_length
    text = valid_unicode(text)
    if len(text) <= context * CHARACTERS_PER_TOKEN and len(prompt := checkpoint.encode(text)) < context:
        return prompt
    message = f"These messages leave no room for a reply in the model's context of {context} tokens."
    raise ApiError(message, "messages", code="context_length_exceeded")
