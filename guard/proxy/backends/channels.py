"""Telling a local model's thinking and tool calls, as Qwen writes them, from its answer."""

import uuid
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Literal

from guard.engine.messages import END_THINK
from guard.guarding.events import Event, Text, Thinking, ToolUse
from guard.guarding.thinking import ThinkingFinder
from guard.proxy.backends.tool_calls import CALL, END_CALL, read_call
from guard.proxy.protocols.chat.schema import Function

Channel = Literal["answer", "thinking", "call"]


class Channels:
    """Turns one choice's text into events. The tags, and the white space after them, go nowhere."""

    def __init__(self, choice: int, channel: Channel, functions: Sequence[Function], wants_json: bool) -> None:
        """`channel` is what the model's first words will be. It may call the `functions`."""
        self._choice, self._channel, self._functions = choice, channel, functions
        self._thinking = ThinkingFinder(is_open=channel == "thinking", may_lack_opening=not wants_json)
        # The text that no event has had yet, and where it starts in all that the model wrote.
        self._held, self._offset = "", 0
        self._is_after_tag = channel != "answer"
        self._thought: list[str] = []
        self.calls = 0

    def feed(self, text: str, is_final: bool = False) -> Iterator[Event]:
        yield from self._split(text, is_final)
        if is_final and self._channel == "thinking" and self._functions:
            # Qwen3.5 may call without closing its thinking. A call that anything else follows is only a draft.
            _, *parts = map(str.rstrip, "".join(self._thought).split(CALL))
            for part in reversed([*takewhile(lambda part: part.endswith(END_CALL), reversed(parts))]):
                if call := self._call(part.removesuffix(END_CALL)):
                    yield call

    def _split(self, text: str, is_final: bool) -> Iterator[Event]:
        self._held += text
        self._thinking.add(text)
        if self._thinking.is_undecided and not is_final:
            return
        if self._thinking.start and not self._offset:
            self._switch("thinking", self._thinking.start)
        while self._held:
            if self._is_after_tag:
                self._take(len(self._held) - len(self._held.lstrip()))
                self._is_after_tag = not self._held
            tag, position = self._next_tag()
            if position < 0:
                yield from self._emit(len(self._held) if is_final else self._safe_length(tag))
                return
            yield from self._emit(position)
            self._switch("call" if self._channel == "answer" else "answer", len(tag))

    def _next_tag(self) -> tuple[str, int]:
        """The tag that would end this channel, and where it is in the held text, or -1."""
        if self._channel == "thinking":
            tag_start = self._thinking.answer_start - len(END_THINK) - self._offset
            return END_THINK, -1 if self._thinking.is_open else tag_start
        if self._channel == "call":
            return END_CALL, self._held.find(END_CALL)
        return (CALL, self._held.find(CALL)) if self._functions else ("", -1)

    def _safe_length(self, tag: str) -> int:
        """A call goes out whole, and other text up to what could be the start of the tag."""
        if self._channel == "call":
            return 0
        start = self._held.rfind("<")
        return start if start >= 0 and tag.startswith(self._held[start:]) else len(self._held)

    def _emit(self, length: int) -> Iterator[Event]:
        offset, text = self._offset, self._take(length)
        if not text:
            return
        if self._channel == "thinking":
            self._thought.append(text)
            yield Thinking(text, choice=self._choice)
        elif self._channel == "call" and (call := self._call(text)):
            yield call
        else:
            # A call that cannot be read is shown as it was written.
            yield Text(text, offset, self._thinking.thinking_length(offset, text), choice=self._choice)

    def _call(self, text: str) -> ToolUse | None:
        if not (call := read_call(text, self._functions)):
            return None
        self.calls += 1
        return ToolUse(self.calls - 1, f"call_{uuid.uuid4().hex[:24]}", *call, choice=self._choice)

    def _switch(self, channel: Channel, tag_end: int) -> None:
        self._take(tag_end)
        self._channel, self._is_after_tag = channel, True

    def _take(self, length: int) -> str:
        text, self._held = self._held[:length], self._held[length:]
        self._offset += len(text)
        return text
