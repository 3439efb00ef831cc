"""Answering a request in blocks."""

from collections.abc import Iterable, Iterator

from guard.guarding.backend import ReplyRequest
from guard.guarding.events import End, Event, Text, Usage
from guard.guarding.report import Guard
from guard.proxy.errors import ApiError
from guard.proxy.protocols.blocks.composer import Composer
from guard.proxy.protocols.blocks.splicer import Splicer
from guard.proxy.protocols.blocks.writer import Writer
from guard.proxy.protocols.wire import ForwardedRequest, Json, StreamMessage


class BlockExchange:
    def __init__(self, request: ReplyRequest, is_stream: bool, writer: Writer, shows_thinking: bool = True) -> None:
        self.request, self.is_stream, self._writer = request, is_stream, writer
        is_forwarded = isinstance(request, ForwardedRequest)
        self._blocks = Splicer(writer, request.is_repaired) if is_forwarded else Composer(writer, shows_thinking)
        # An upstream's usage is in its messages already, unless the reply is made of several.
        self._writes_usage = "ground" in request.modes or not is_forwarded
        self._end: End | None = None
        self._usage: Usage | None = None

    def whole(self, events: Iterable[Event]) -> Json:
        messages = [message for event in events for message in self._messages(event)]
        return self._writer.whole([*messages, *self._sent(self._blocks.finish(self._end or End("stop")))])

    def stream(self, event: Event) -> Iterator[StreamMessage]:
        return map(_named, self._messages(event))

    def keep_alive(self) -> StreamMessage | None:
        return _named(message) if (message := self._writer.keep_alive()) else None

    def last_messages(self, failure: ApiError | None) -> Iterator[StreamMessage]:
        yield from map(_named, self._sent(self._blocks.finish(None if failure else self._end or End("stop"))))
        yield from map(_named, self._sent(self._writer.failure(failure) if failure else ()))

    def _messages(self, event: Event) -> Iterator[Json]:
        if isinstance(event, End):
            self._end = event
        elif isinstance(event, Usage) and self._writes_usage:
            self._usage = event
        messages = self._blocks.add(event)
        return self._sent(
            self._with_guard(messages, event.guard) if isinstance(event, Text) and event.guard else messages
        )

    def _with_guard(self, messages: Iterable[Json], guard: Guard) -> Iterator[Json]:
        """While no text block is open, the references wait for the reply's end, which repeats them all."""
        yield from messages
        if delta := self._blocks.open_delta:
            yield self._writer.filled(delta, "") | {"guard": guard.model_dump()}

    def _sent(self, messages: Iterable[Json]) -> Iterator[Json]:
        for message in messages:
            yield from self._writer.sent(message, self._end.guard if self._end else None, self._usage)


def _named(message: Json) -> StreamMessage:
    return StreamMessage.of(message, message["type"])
