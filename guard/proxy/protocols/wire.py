"""What a wire protocol provides. The server gives each one its route, limits, key, metrics and keep-alives."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from pydantic import BaseModel

from guard.guarding.backend import ReplyRequest
from guard.guarding.events import Event
from guard.proxy.errors import ApiError
from guard.proxy.protocols.modes import Offer

Json = dict[str, Any]


@dataclass(frozen=True, slots=True)
class StreamMessage:
    """One server-sent event."""

    text: str
    name: str | None = None


class Exchange(Protocol):
    """One request as it was read, and the writing of its reply."""

    @property
    def request(self) -> ReplyRequest: ...

    @property
    def is_stream(self) -> bool: ...

    def whole(self, events: Iterable[Event]) -> Json: ...

    def stream(self, event: Event) -> Iterator[StreamMessage]: ...

    def keep_alive(self) -> StreamMessage:
        """A message that adds nothing to the reply."""

    def last_message(self, failure: ApiError | None) -> StreamMessage: ...


@dataclass(frozen=True)
class WireProtocol:
    name: str
    path: str
    # Takes the JSON body, the headers, and what the server offers. Raises ApiError for a bad request.
    read: Callable[[Any, Mapping[str, str], Offer], Exchange]
    # These two describe it in /openapi.json.
    request_shape: type[BaseModel]
    reply_shape: type[BaseModel]
