"""Asking an upstream for a chat completion."""

from collections.abc import Iterator, Mapping
from typing import Any

from guard.guarding.backend import ReplyRequest
from guard.guarding.events import Event
from guard.proxy.backends.additions import body_of
from guard.proxy.backends.continuation import Continuation
from guard.proxy.backends.upstream_format import checked_chunk
from guard.proxy.protocols.chat.reading import ChunkReader
from guard.proxy.protocols.chat.whole import as_chunk
from guard.proxy.protocols.wire import Forwarding, Json


class ChatReader:
    def __init__(self, request: ReplyRequest) -> None:
        self._chunks = ChunkReader(request)
        self._continuation = Continuation(request.prefix) if request.prefix else None
        self._finish_reasons: dict[int, str | None] = {}

    @property
    def is_finished(self) -> bool:
        return bool(self._finish_reasons) and all(self._finish_reasons.values())

    def whole(self, reply: Json) -> Iterator[Event]:
        return self.events(as_chunk(reply))

    def events(self, message: Json) -> Iterator[Event]:
        chunk = checked_chunk(message)
        for part in chunk["choices"]:
            self._finish_reasons[part["index"]] = self._finish_reasons.get(part["index"]) or part["finish_reason"]
        return self._chunks.events(self._continuation.without_repeat(chunk) if self._continuation else chunk)


def _body_of(request: ReplyRequest) -> Mapping[str, Any]:
    return Continuation(request.prefix).asked_in(body_of(request)) if request.prefix else body_of(request)


CHAT = Forwarding("chat/completions", _body_of, ChatReader)
