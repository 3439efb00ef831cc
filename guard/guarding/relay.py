"""Guarding a reply while the model writes it and the sources answer."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing, closing

from guard.evidence.verifier import Verifier
from guard.guarding.backend import ModelReply, ReplyRequest
from guard.guarding.choices import Choices
from guard.guarding.events import Event
from guard.guarding.lookups import Lookups

# How far the model may get ahead of a client that reads slowly.
MOST_UNREAD_EVENTS = 256


def guarded(reply: ModelReply, request: ReplyRequest, verifier: Verifier, deadline: float) -> AsyncGenerator[Event]:
    """The events for the client. `deadline` is the most seconds that they wait for a look-up."""
    return _relay(reply, request, verifier, deadline) if request.is_guarded else reply.events


async def _relay(
    reply: ModelReply, request: ReplyRequest, verifier: Verifier, deadline: float
) -> AsyncGenerator[Event]:
    unread, news = asyncio.Queue[Event](MOST_UNREAD_EVENTS), asyncio.Event()
    lookups = Lookups(verifier, deadline, on_finding=news.set, shelf=reply.shelf)
    choices = Choices(request, reply, lookups)

    async def receive() -> Exception | None:
        """A failure is returned, since what the model wrote before it is still to be sent."""
        try:
            async with aclosing(reply.events) as events:
                async for event in events:
                    await unread.put(event)
                    news.set()
        except Exception as error:
            return error
        finally:
            news.set()
        return None

    receiving = asyncio.create_task(receive())
    try:
        with closing(lookups):
            has_ended, failure = False, None
            while not has_ended or choices.are_waiting:
                await news.wait()
                news.clear()
                events = [unread.get_nowait() for _ in range(unread.qsize())]
                if has_ended := receiving.done():
                    failure = receiving.result()
                # One long line can take seconds to read, and the server's other replies must not wait for that.
                ready = await asyncio.to_thread(list, choices.advance(events, has_ended, has_failed=bool(failure)))
                lookups.dispatch()
                for event in ready:
                    yield event
        if failure:
            raise failure
        for event in choices.trailing:
            yield event
    finally:
        receiving.cancel()
