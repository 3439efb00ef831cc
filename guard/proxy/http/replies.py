"""Answering a request for a reply, whole or streamed, in any protocol."""

import asyncio
import logging
import time
from collections.abc import AsyncGenerator, Mapping
from contextlib import aclosing
from functools import partial
from typing import Any

from fastapi import Response
from sse_starlette import EventSourceResponse, ServerSentEvent

from guard.evidence.verifier import Verifier
from guard.guarding.backend import Backend
from guard.guarding.events import End, Event, Text
from guard.guarding.grounding.start import start_reply
from guard.guarding.relay import guarded
from guard.proxy.backends.counting import prompt_tokens
from guard.proxy.backends.upstream import Upstream
from guard.proxy.errors import ApiError, internal_error
from guard.proxy.http.bodies import worked_out
from guard.proxy.http.metrics import Metrics
from guard.proxy.http.responses import AsciiResponse
from guard.proxy.http.routes import REPLIES
from guard.proxy.protocols.modes import Offer
from guard.proxy.protocols.wire import Counting, Exchange, ForwardedRequest, StreamMessage, WireProtocol

log = logging.getLogger(__name__)
# Clients give up on a silent stream, so none is silent for longer than this.
KEEP_ALIVE_SECONDS = 10


class Replier:
    def __init__(self, backend: Backend, offer: Offer, verifier: Verifier, deadline: float, metrics: Metrics) -> None:
        self._offer = offer
        self._backend, self._verifier, self._deadline, self._metrics = backend, verifier, deadline, metrics
        self._is_forwarded = isinstance(backend, Upstream) and not backend.translates

    async def answer(self, protocol: WireProtocol, body: Any, headers: Mapping[str, str], asked_at: float) -> Response:
        exchange = await worked_out(headers, partial(protocol.read, body, headers, self._offer, self._is_forwarded))
        reply = await start_reply(self._backend, exchange.request, self._verifier, self._deadline)
        events = guarded(reply, exchange.request, self._verifier, self._deadline)
        if exchange.is_stream:
            return _Stream(exchange).response(self._measured(events, asked_at))
        async with aclosing(self._measured(events, None)) as events:
            collected = [event async for event in events]
        return await asyncio.to_thread(lambda: AsciiResponse(exchange.whole(collected)))

    async def count(
        self, protocol: WireProtocol, counting: Counting, body: Any, headers: Mapping[str, str]
    ) -> Response:
        request = (await asyncio.to_thread(protocol.read, body, headers, self._offer, self._is_forwarded)).request
        if isinstance(self._backend, Upstream) and isinstance(request, ForwardedRequest):
            return AsciiResponse(await self._backend.count(request, counting.name))
        return AsciiResponse({**counting.head, "input_tokens": await prompt_tokens(self._backend, request)})

    async def _measured(self, events: AsyncGenerator[Event], waiting_since: float | None) -> AsyncGenerator[Event]:
        """`waiting_since` is when a stream's client began to wait for its first text."""
        last_guard = None
        with self._metrics.failures.count_exceptions():
            async with aclosing(events):
                async for event in events:
                    if waiting_since and isinstance(event, Text) and event.text:
                        self._metrics.first_text.observe(time.monotonic() - waiting_since)
                        waiting_since = None
                    elif isinstance(event, End):
                        last_guard = event.guard or last_guard
                    yield event
        if last_guard:
            self._metrics.count(REPLIES, last_guard.references)


class _Stream:
    def __init__(self, exchange: Exchange) -> None:
        self._exchange = exchange
        self._is_silent, self._is_over = True, False

    def response(self, events: AsyncGenerator[Event]) -> Response:
        return EventSourceResponse(
            self._messages(events), sep="\n", ping=KEEP_ALIVE_SECONDS // 2, ping_message_factory=self._keep_alive
        )

    async def _messages(self, events: AsyncGenerator[Event]) -> AsyncGenerator[ServerSentEvent]:
        # Once the status line has gone, an error event is the one way of failing that every client reports.
        failure = None
        try:
            async with aclosing(events):
                async for event in events:
                    for message in self._exchange.stream(event):
                        self._is_silent = False
                        yield _server_event(message)
        except ApiError as error:
            failure = error
        except Exception:
            log.exception("A reply failed")
            failure = internal_error()
        self._is_over = True
        for message in self._exchange.last_messages(failure):
            yield _server_event(message)

    def _keep_alive(self) -> Any:
        """This is called on a timer, whether or not the stream has been silent. Empty bytes send nothing."""
        was_silent, self._is_silent = self._is_silent, True
        if not was_silent or self._is_over:
            return b""
        message = self._exchange.keep_alive()
        return _server_event(message) if message else ServerSentEvent(comment="keep-alive", sep="\n")


def _server_event(message: StreamMessage) -> ServerSentEvent:
    return ServerSentEvent(message.text, event=message.name, sep="\n")
