"""Telling a model's thinking and tool calls, as Qwen writes them, from its answer."""

import json
import uuid
from typing import Any, Literal

Channel = Literal["content", "reasoning_content", "tool_calls"]
THINK, END_THINK, CALL, END_CALL = "<think>", "</think>", "<tool_call>", "</tool_call>"


class Channels:
    """Turns one choice's text into deltas. The tags, and the white space after them, go nowhere."""

    def __init__(self, channel: Channel = "content", calls_tools: bool = False) -> None:
        self._channel, self._thinks, self._calls_tools = channel, True, calls_tools
        self._held = ""
        self._after_tag = channel != "content"
        self._taken = self._content_length = 0
        self.calls = 0
        # From each offset in the content on, how much of the text before it was left out.
        self.skipped = [(0, 0)]

    def feed(self, text: str, final: bool = False) -> list[dict[str, Any]]:
        self._held += text
        deltas: list[dict[str, Any]] = []
        while self._held:
            if self._after_tag:
                self._take(len(self._held) - len(self._held.lstrip()))
                self._after_tag = not self._held
            if self._thinks and self._channel == "content":
                opening = self._held.lstrip()
                if not final and THINK.startswith(opening) and opening != THINK:
                    break
                self._thinks = False
                if opening.startswith(THINK):
                    self._switch("reasoning_content", self._held.index(THINK) + len(THINK))
                    continue
            tag = {"content": CALL * self._calls_tools, "reasoning_content": END_THINK, "tool_calls": END_CALL}[
                self._channel
            ]
            if not tag or (position := self._held.find(tag)) < 0:
                return deltas + self._emit(len(self._held) if final else self._safe_length(tag))
            deltas += self._emit(position)
            self._switch("tool_calls" if self._channel == "content" else "content", len(tag))
        return deltas

    def _safe_length(self, tag: str) -> int:
        """A call goes out whole, and other text up to what could be the start of the tag."""
        if self._channel == "tool_calls":
            return 0
        start = self._held.rfind("<")
        return start if start >= 0 and tag.startswith(self._held[start:]) else len(self._held)

    def _emit(self, length: int) -> list[dict[str, Any]]:
        skipped = self._taken - self._content_length
        if not (text := self._take(length)):
            return []
        if self._channel == "reasoning_content":
            return [{"reasoning_content": text}]
        if self._channel == "tool_calls" and (function := _function(text)):
            self.calls += 1
            call = {"index": self.calls - 1, "id": f"call_{uuid.uuid4().hex[:24]}", "type": "function"}
            return [{"tool_calls": [call | {"function": function}]}]
        # A call that is not JSON is shown as it was written.
        if skipped != self.skipped[-1][1]:
            self.skipped.append((self._content_length, skipped))
        self._content_length += len(text)
        return [{"content": text}]

    def _switch(self, channel: Channel, tag_end: int) -> None:
        self._take(tag_end)
        self._channel, self._after_tag, self._thinks = channel, True, False

    def _take(self, length: int) -> str:
        text, self._held = self._held[:length], self._held[length:]
        self._taken += len(text)
        return text


def _function(text: str) -> dict[str, str] | None:
    try:
        call = json.loads(text)
    except (ValueError, RecursionError):
        return None
    if not isinstance(call, dict) or not isinstance(call.get("name"), str):
        return None
    arguments = call.get("arguments", {})
    return {"name": call["name"], "arguments": arguments if isinstance(arguments, str) else json.dumps(arguments)}
