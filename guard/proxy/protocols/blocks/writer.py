"""What such a protocol must say of its stream's messages."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol

from guard.guarding.events import End, ToolUse, Usage
from guard.guarding.report import Guard
from guard.proxy.errors import ApiError
from guard.proxy.protocols.blocks.alignment import Alignment
from guard.proxy.protocols.wire import Json

# What a block holds.
Content = Literal["text", "thinking"] | ToolUse


class Frame(NamedTuple):
    """The messages of one block. Its delta is still to be filled."""

    opening: list[Json]
    delta: Json
    closing: list[Json]


class Piece(NamedTuple):
    """What an upstream's message is. An "opening" and a "closing" are a block's, and an "ending" the reply's."""

    kind: Literal["opening", "text", "arguments", "closing", "ending", "other"]
    text: str = ""
    # The index of the call that the arguments belong to.
    call: int = 0


@dataclass
class Outcome:
    """What guarding has made of the reply so far."""

    alignment: Alignment = field(default_factory=Alignment)
    guard: Guard | None = None
    # None where an upstream's messages have the right usage already.
    usage: Usage | None = None


class Writer(Protocol):
    @property
    def outcome(self) -> Outcome:
        """The exchange keeps it up to date."""

    def opening(self) -> list[Json]: ...

    def frame(self, content: Content) -> Frame:
        """For a new block, after all that have been sent."""

    def filled(self, delta: Json, text: str) -> Json: ...

    def ending(self, end: End) -> list[Json]: ...

    def piece_of(self, message: Json) -> Piece: ...

    def sent(self, message: Json) -> Iterator[Json]:
        """Every message passes here last, in order."""

    def keep_alive(self) -> Json | None: ...

    def failure(self, error: ApiError) -> list[Json]: ...

    def whole(self, messages: Sequence[Json]) -> Json: ...
