"""Sending an upstream's messages on in their order, with the guarded text and arguments in place of its own."""

from collections import defaultdict, deque
from collections.abc import Iterator
from typing import NamedTuple

from guard.guarding.events import End, Event, Text, ToolUse
from guard.proxy.protocols.blocks.writer import Piece, Writer
from guard.proxy.protocols.wire import Json


class _Step(NamedTuple):
    message: Json
    piece: Piece
    # How much text the upstream had written, with this message's.
    written: int


class Splicer:
    """Guarding sees the blocks' texts as one, and can hold text back past the end of its block."""

    def __init__(self, writer: Writer, holds_calls: bool) -> None:
        self._writer, self._alignment, self._holds_calls = writer, writer.outcome.alignment, holds_calls
        self._waiting = deque[_Step]()
        # How much text the upstream has written, and how much of the guarded text has been sent.
        self._written = self._sent = 0
        self._guarded = ""
        self._arguments = defaultdict[int, str](str)
        self._is_over = False
        self.open_delta: Json | None = None

    def add(self, event: Event) -> Iterator[Json]:
        if event.extras:
            piece = self._writer.piece_of(message := dict(event.extras))
            self._written += len(piece.text)
            self._waiting.append(_Step(message, piece, self._written))
        if isinstance(event, ToolUse):
            self._arguments[event.index] += event.arguments
        elif isinstance(event, Text):
            self._guarded += event.text
        return self._due()

    def finish(self, _end: End | None) -> Iterator[Json]:
        self._is_over = True
        return self._due()

    def _due(self) -> Iterator[Json]:
        while self._waiting and self._is_ready(self._waiting[0]):
            message, piece, written = self._waiting.popleft()
            if piece.kind == "text":
                self.open_delta = message
                yield from self._text_until(self._place_of(written))
            elif piece.kind == "arguments" and self._holds_calls:
                # The first delta of a call has all of its arguments.
                if arguments := self._arguments.pop(piece.call, ""):
                    yield self._writer.filled(message, arguments)
            else:
                if piece.kind == "closing":
                    yield from self._text_until(self._place_of(written))
                    self.open_delta = None
                elif piece.kind == "ending":
                    yield from self._rest()
                yield message
        written = self._waiting[0].written if self._waiting else self._written
        yield from self._rest() if self._is_over else self._text_until(self._place_of(written))

    def _is_ready(self, step: _Step) -> bool:
        if self._is_over:
            return True
        if step.piece.kind == "closing":
            # The last block stays open for the note.
            is_followed = any(later.piece.kind in ("opening", "text") for later in self._waiting)
            return is_followed and self._alignment.border(step.written) <= len(self._guarded)
        return step.piece.kind != "ending" and not (step.piece.kind == "arguments" and self._holds_calls)

    def _place_of(self, written: int) -> int:
        """How much of the guarded text stands for that much of the upstream's. The note goes with the last of it."""
        if written == self._written:
            return len(self._guarded)
        return min(self._alignment.border(written), len(self._guarded))

    def _text_until(self, end: int) -> Iterator[Json]:
        if self.open_delta and end > self._sent:
            text, self._sent = self._guarded[self._sent : end], end
            yield self._writer.filled(self.open_delta, text)

    def _rest(self) -> Iterator[Json]:
        """Where a call came after the last text, the note needs a block of its own."""
        yield from self._text_until(len(self._guarded))
        if self._sent < len(self._guarded):
            frame, text, self._sent = self._writer.frame("text"), self._guarded[self._sent :], len(self._guarded)
            yield from (*frame.opening, self._writer.filled(frame.delta, text), *frame.closing)
