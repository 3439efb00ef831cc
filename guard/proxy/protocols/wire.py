"""What a wire protocol provides. The server gives each one its route, limits, key, metrics and keep-alives."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Protocol, Self

from pydantic import BaseModel

from guard.guarding.backend import ReplyRequest
from guard.guarding.events import Event
from guard.proxy.errors import ApiError, ErrorReply
from guard.proxy.protocols.modes import Offer

Json = dict[str, Any]


@dataclass(frozen=True, slots=True)
class StreamMessage:
    """One server-sent event."""

    text: str
    name: str | None = None

    @classmethod
    def of(cls, content: Json, name: str | None = None) -> Self:
        return cls(json.dumps(content, separators=(",", ":")), name)


class Exchange(Protocol):
    """One request as it was read, and the writing of its reply."""

    @property
    def request(self) -> ReplyRequest: ...

    @property
    def is_stream(self) -> bool: ...

    def whole(self, events: Iterable[Event]) -> Json: ...

    def stream(self, event: Event) -> Iterator[StreamMessage]: ...

    def keep_alive(self) -> StreamMessage | None:
        """A message that adds nothing to the reply, if the protocol has one at this point."""

    def last_messages(self, failure: ApiError | None) -> Iterator[StreamMessage]: ...


class ReplyReader(Protocol):
    """From one reply of an upstream to events. A reply in another format raises a ValueError or a LookupError."""

    @property
    def is_finished(self) -> bool: ...

    def whole(self, reply: Json) -> Iterator[Event]: ...

    def events(self, message: Json) -> Iterator[Event]: ...


@dataclass(frozen=True, kw_only=True)
class TranslatedRequest(ReplyRequest):
    # Only a local model's body has these. An upstream may refuse them.
    local_options: Mapping[str, Any]


@dataclass(frozen=True)
class Forwarding:
    """How an upstream is asked in a client's protocol."""

    # It is relative to the upstream's base URL.
    route: str
    # Gives the request's body with what `ground` adds.
    body_of: Callable[[ReplyRequest], Mapping[str, Any]]
    new_reader: Callable[[ReplyRequest], ReplyReader]
    # These headers of the client's choose a version or features of the API.
    headers: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class ForwardedRequest(ReplyRequest):
    """Its body is in the client's protocol, and not that of a chat completion."""

    forwarding: Forwarding


@dataclass(frozen=True)
class Counting:
    """A route that counts a prompt's tokens."""

    # The last part of its path, under that of the protocol.
    name: str
    # What its reply has besides the count.
    head: Mapping[str, str]


@dataclass(frozen=True)
class WireProtocol:
    name: str
    path: str
    # Takes the JSON body, the headers, what the server offers, and whether the backend speaks this protocol too.
    # Raises ApiError for a bad request.
    read: Callable[[Any, Mapping[str, str], Offer, bool], Exchange]
    # These three describe it in /openapi.json.
    request_shape: type[BaseModel]
    reply_shape: type[BaseModel]
    error_shape: type[BaseModel] = ErrorReply
    error_body: Callable[[ApiError], Json] = lambda error: error.body
    counting: Counting | None = None
