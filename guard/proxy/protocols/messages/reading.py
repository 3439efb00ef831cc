"""From an upstream's stream in Anthropic's protocol to events."""

import json
from collections.abc import Iterator
from typing import Any

from pydantic import Field

from guard.guarding.backend import ReplyRequest
from guard.guarding.events import End, Event, Other, ToolUse, Usage
from guard.proxy.protocols.blocks.reading import JoinedText, Typed, counts
from guard.proxy.protocols.blocks.sources import Sources
from guard.proxy.protocols.wire import Json

NATURAL_ENDS = ("end_turn", "stop_sequence", "tool_use", "pause_turn")
# Each kind of delta, and the key of its text.
DELTA_KEYS = {"text_delta": "text", "thinking_delta": "thinking", "input_json_delta": "partial_json"}
_ENDING_KEYS = ("stop_reason", "stop_sequence")


class _Message(Typed):
    index: int = Field(0, ge=0)
    message: Json = Field(default_factory=dict)
    content_block: Typed | None = None
    delta: Json = Field(default_factory=dict)
    usage: Json | None = None


class MessageReader:
    def __init__(self, request: ReplyRequest) -> None:
        self._text, self._sources = JoinedText(request), Sources()
        self._blocks: dict[int, str] = {}
        self._usage: Json = {}
        self._reason: Any = None
        self.is_finished = False

    def whole(self, reply: Json) -> Iterator[Event]:
        yield from self._sources.new_in(reply["content"])
        head: Json = reply | {"content": []} | dict.fromkeys(_ENDING_KEYS)
        messages: list[Json] = [{"type": "message_start", "message": head}]
        for index, block in enumerate(reply["content"]):
            messages.append({"type": "content_block_start", "index": index, "content_block": block})
            messages.append({"type": "content_block_stop", "index": index})
        ending = {key: reply.get(key) for key in _ENDING_KEYS}
        messages += {"type": "message_delta", "delta": ending, "usage": reply.get("usage")}, {"type": "message_stop"}
        for message in messages:
            yield from self.events(message)

    def events(self, message: Json) -> Iterator[Event]:
        _Message.model_validate(message)
        match message["type"]:
            case "content_block_start":
                yield from self._opened(message, message["index"], message["content_block"])
                return
            case "content_block_delta":
                yield from self._delta(message, message["index"], message["delta"])
                return
            case "message_start":
                self._usage |= message["message"].get("usage") or {}
            case "message_delta":
                self._usage |= {key: count for key, count in (message.get("usage") or {}).items() if count is not None}
                self._reason = message["delta"].get("stop_reason")
            case "message_stop":
                self.is_finished = True
                reason = "tool_calls" if self._reason in ("tool_use", "pause_turn") else str(self._reason)
                yield End(reason, is_cut_short=self._reason not in NATURAL_ENDS, extras=message)
                keys = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens")
                fresh, stored, cached, written = counts(self._usage, *keys)
                yield Usage(fresh + stored + cached, written, cached, choice=None)
                return
        yield Other(extras=message)

    def _opened(self, message: Json, index: int, block: Json) -> Iterator[Event]:
        """What a block has from its start is moved to a delta, where it is guarded."""
        self._blocks[index], delta = block["type"], None
        yield from self._sources.new_in(block)
        if block["type"] == "text" and block["text"]:
            block, delta = block | {"text": ""}, {"type": "text_delta", "text": block["text"]}
        elif block["type"] == "tool_use":
            yield ToolUse(index, str(block["id"]), str(block["name"]), "")
            if block.get("input"):
                arguments = json.dumps(block["input"], ensure_ascii=False)
                block, delta = block | {"input": {}}, {"type": "input_json_delta", "partial_json": arguments}
        yield Other(extras=message | {"content_block": block})
        if delta:
            yield from self.events({"type": "content_block_delta", "index": index, "delta": delta})

    def _delta(self, message: Json, index: int, delta: Json) -> Iterator[Event]:
        block_type, key = self._blocks[index], DELTA_KEYS.get(delta["type"])
        if key and not isinstance(delta[key], str):
            raise TypeError(f"The {key} of a delta must be a string.")
        yield from self._sources.new_in(delta.get("citation"))
        if key == "partial_json" and block_type == "tool_use":
            yield ToolUse(index, None, None, delta[key])
        yield self._text.more(delta[key], message) if key == "text" else Other(extras=message)
