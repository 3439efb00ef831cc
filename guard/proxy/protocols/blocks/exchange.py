"""Answering a request in blocks."""

from collections.abc import Iterable, Iterator

from guard.guarding.backend import ReplyRequest
from guard.guarding.events import End, Event, Text, Usage
from guard.proxy.errors import ApiError
from guard.proxy.protocols.blocks.composer import Composer
from guard.proxy.protocols.blocks.splicer import Splicer
from guard.proxy.protocols.blocks.writer import Writer
from guard.proxy.protocols.wire import ForwardedRequest, Json, StreamMessage


class BlockExchange:
    def __init__(self, request: ReplyRequest, is_stream: bool, writer: Writer, shows_thinking: bool = True) -> None:
        self.request, self.is_stream, self._writer = request, is_stream, writer
        self._outcome = writer.outcome
        self._end = End("stop")
        self._blocks: Composer | Splicer = Composer(writer, shows_thinking)
        if is_forwarded := isinstance(request, ForwardedRequest):
            self._blocks = Splicer(writer, request.is_repaired)
        # A grounded reply can be made of several.
        self._writes_usage = "ground" in request.modes or not is_forwarded

    def whole(self, events: Iterable[Event]) -> Json:
        messages = [message for event in events for message in self._messages(event)]
        return self._writer.whole([*messages, *self._sent(self._blocks.finish(self._end))])

    def stream(self, event: Event) -> Iterator[StreamMessage]:
        return map(_named, self._messages(event))

    def keep_alive(self) -> StreamMessage | None:
        return _named(message) if (message := self._writer.keep_alive()) else None

    def last_messages(self, failure: ApiError | None) -> Iterator[StreamMessage]:
        yield from map(_named, self._sent(self._blocks.finish(None if failure else self._end)))
        yield from map(_named, self._sent(self._writer.failure(failure) if failure else ()))

    def _messages(self, event: Event) -> Iterator[Json]:
        match event:
            case Text():
                self._outcome.alignment.add(event)
            case End():
                self._end, self._outcome.guard = event, event.guard
            case Usage() if self._writes_usage:
                self._outcome.usage = event
        yield from self._sent(self._blocks.add(event))
        # While no text block is open, the references wait for the reply's end, which repeats them all.
        if isinstance(event, Text) and event.guard and (delta := self._blocks.open_delta):
            yield from self._sent([self._writer.filled(delta, "") | {"guard": event.guard.model_dump()}])

    def _sent(self, messages: Iterable[Json]) -> Iterator[Json]:
        for message in messages:
            yield from self._writer.sent(message)


def _named(message: Json) -> StreamMessage:
    return StreamMessage.of(message, message["type"])
