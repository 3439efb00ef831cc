"""Making blocks of the events of a model that does not speak the client's protocol."""

import uuid
from collections.abc import Iterator
from dataclasses import replace

from guard.guarding.events import End, Event, Text, Thinking, ToolUse
from guard.proxy.protocols.blocks.writer import Content, Frame, Writer
from guard.proxy.protocols.wire import Json


class Composer:
    def __init__(self, writer: Writer, shows_thinking: bool) -> None:
        self._writer, self._shows_thinking = writer, shows_thinking
        self._has_begun = False
        self._content: Content | None = None
        self._frame = Frame([], {}, [])
        # Chat completions can mix the pieces of several calls, and blocks cannot. So each goes out whole, at the end.
        self._calls: dict[int, ToolUse] = {}

    @property
    def open_delta(self) -> Json | None:
        return self._frame.delta if self._content == "text" else None

    def add(self, event: Event) -> Iterator[Json]:
        if not self._has_begun:
            self._has_begun = True
            yield from self._writer.opening()
        match event:
            case Text() if event.text:
                yield from self._written("text", event.text)
            case Thinking() if self._shows_thinking:
                yield from self._written("thinking", event.text)
            case ToolUse():
                call = self._calls.get(event.index) or ToolUse(event.index, f"call_{uuid.uuid4().hex[:24]}", "", "")
                arguments = call.arguments + event.arguments
                self._calls[event.index] = ToolUse(event.index, event.id or call.id, event.name or call.name, arguments)

    def finish(self, end: End | None) -> Iterator[Json]:
        """Without an end, the reply has failed."""
        if not end:
            return
        yield from self.add(end)
        for call in self._calls.values():
            yield from self._written(call, call.arguments or "{}")
        yield from self._frame.closing
        yield from self._writer.ending(
            replace(end, reason="tool_calls") if self._calls and not end.is_cut_short else end
        )

    def _written(self, content: Content, text: str) -> Iterator[Json]:
        if content != self._content:
            yield from self._frame.closing
            self._content, self._frame = content, self._writer.frame(content)
            yield from self._frame.opening
        yield self._writer.filled(self._frame.delta, text)
