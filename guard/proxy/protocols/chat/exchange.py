"""Reading a client's chat request, and answering it."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from guard.guarding.events import Event
from guard.proxy.errors import ApiError, validated
from guard.proxy.protocols.chat.request import reply_request
from guard.proxy.protocols.chat.schema import Completion, Envelope, GuardedRequest
from guard.proxy.protocols.chat.whole import as_whole
from guard.proxy.protocols.chat.writing import ChunkWriter
from guard.proxy.protocols.modes import Offer
from guard.proxy.protocols.wire import Json, StreamMessage, WireProtocol


class ChatExchange:
    def __init__(self, body: Any, headers: Mapping[str, str], offer: Offer, _is_forwarded: bool) -> None:
        envelope = validated(Envelope, body)
        self.is_stream = envelope.stream
        self.request = reply_request(body, envelope, headers, offer)
        self._writer = ChunkWriter(envelope.model, envelope.stream, envelope.includes_usage)

    def whole(self, events: Iterable[Event]) -> Json:
        reply = as_whole(filter(None, map(self._writer.chunk, events)))
        return self._writer.head | reply if self.request.is_guarded else reply

    def stream(self, event: Event) -> Iterator[StreamMessage]:
        if chunk := self._writer.chunk(event):
            yield StreamMessage.of(chunk)

    def keep_alive(self) -> StreamMessage:
        # LangChain does not count a comment as a sign of life.
        return StreamMessage.of(self._writer.new_chunk(0, {}))

    def last_messages(self, failure: ApiError | None) -> Iterator[StreamMessage]:
        yield StreamMessage(json.dumps(failure.body) if failure else "[DONE]")


CHAT_COMPLETIONS = WireProtocol("chat_completions", "/v1/chat/completions", ChatExchange, GuardedRequest, Completion)
