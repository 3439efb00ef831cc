"""From events to OpenAI's stream chunks."""

import time
import uuid
from collections.abc import Mapping
from typing import Any

from guard.guarding.events import End, Event, Logprob, ScoredToken, Start, Text, Thinking, ToolUse, Usage
from guard.proxy.protocols.wire import Json

CHUNK = "chat.completion.chunk"
# These are the same in every chunk of a reply.
HEAD_KEYS = ("id", "object", "created", "model")
_PLAIN_KEYS = {*HEAD_KEYS, "system_fingerprint", "choices"}
LOWEST_LOGPROB = -9999.0


class ChunkWriter:
    def __init__(self, model: str, is_stream: bool, includes_usage: bool) -> None:
        self.head = {"id": f"chatcmpl-{uuid.uuid4().hex}", "object": CHUNK, "created": int(time.time()), "model": model}
        self._sends_usage = includes_usage or not is_stream
        self._null_usage = {"usage": None} if includes_usage and is_stream else {}

    def chunk(self, event: Event) -> Json | None:
        """None when the event adds nothing that a client would see."""
        guard = event.guard if isinstance(event, Text | End) else None
        chunk = self._made(event) if event.extras is None else self._passed_on(event, event.extras)
        return chunk | {"guard": guard.model_dump()} if chunk and guard else chunk

    def new_chunk(
        self, choice: int | None, delta: Json, logprob: Logprob | None = None, finish_reason: str | None = None
    ) -> Json:
        logprobs = {"content": [_logprob_entry(logprob)], "refusal": None} if logprob else None
        part = {"index": choice, "delta": delta, "logprobs": logprobs, "finish_reason": finish_reason}
        return self.head | self._null_usage | {"choices": [part]}

    def _made(self, event: Event) -> Json | None:
        delta: Json = {}
        match event:
            case Start():
                delta = {"role": "assistant", "content": ""}
            case Text() if event.text or event.guard or event.logprob:
                delta = {"content": event.text}
            case Thinking():
                delta = {"reasoning_content": event.text}
            case ToolUse():
                function = {"name": event.name, "arguments": event.arguments}
                delta = {
                    "tool_calls": [{"index": event.index, "id": event.id, "type": "function", "function": function}]
                }
            case End():
                return self.new_chunk(event.choice, {}, finish_reason=event.reason)
            case Usage() if self._sends_usage:
                return self.head | {"choices": [], "usage": _usage(event)}
            case Text() | Usage() | ScoredToken():
                return None
        return self.new_chunk(event.choice, delta, event.logprob)

    def _passed_on(self, event: Event, extras: Mapping[str, Any]) -> Json | None:
        """The upstream's own chunk, with the guarded text in place of its text."""
        if not extras:
            return None
        self.head |= {key: extras[key] for key in HEAD_KEYS if extras.get(key)}
        chunk = {**extras, **{key: self.head[key] for key in HEAD_KEYS if extras.get(key, "") is None}}
        if not isinstance(event, Text | ToolUse):
            return chunk
        [part] = chunk["choices"]
        if isinstance(event, ToolUse):
            return chunk | {"choices": [part | {"delta": _with_arguments(part["delta"], event.arguments)}]}
        delta = part["delta"] | {"content": event.text}
        has_news = any(delta.values()) or part.get("logprobs") or any(chunk[key] for key in chunk.keys() - _PLAIN_KEYS)
        if isinstance(parts := part["delta"]["content"], list):
            delta["content"], has_news = [parts[0] | {"text": event.text}], True
        return {**chunk, "choices": [part | {"delta": delta}]} if has_news or event.guard else None


def _with_arguments(delta: Json, arguments: str) -> Json:
    [call] = delta["tool_calls"]
    function = call.get("function") or {}
    if not (arguments or isinstance(function.get("arguments"), str)):
        return delta
    return delta | {"tool_calls": [call | {"function": function | {"arguments": arguments}}]}


def _logprob_entry(logprob: Logprob) -> Json:
    def entry(token: Logprob) -> Json:
        return {"token": token.text, "logprob": max(token.value, LOWEST_LOGPROB), "bytes": list(token.encoded) or None}

    return entry(logprob) | {"top_logprobs": list(map(entry, logprob.alternatives))}


def _usage(usage: Usage) -> Json:
    return {
        "prompt_tokens": usage.prompt_tokens,
        "completion_tokens": usage.completion_tokens,
        "total_tokens": usage.prompt_tokens + usage.completion_tokens,
        "prompt_tokens_details": {"cached_tokens": usage.cached_tokens},
    }
