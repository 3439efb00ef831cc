"""Guarding scripted events, with no model and no server."""

import asyncio
from types import SimpleNamespace

from guard.evidence.verifier import Verifier
from guard.guarding.backend import ModelReply
from guard.guarding.events import End, Text
from guard.guarding.relay import guarded


def guard_events(events, request, verifier=None, **reply_options):
    """Gives the events that the client would get, with their text and the final references."""

    async def model():
        for event in events:
            yield event
            await asyncio.sleep(0)

    async def collect():
        reply = ModelReply(model(), **reply_options)
        return [event async for event in guarded(reply, request, verifier or Verifier(None, None), deadline=60)]

    sent = asyncio.run(collect())
    *_, end = (event for event in sent if isinstance(event, End))
    text = "".join(event.text for event in sent if isinstance(event, Text))
    return SimpleNamespace(events=sent, text=text, references=end.guard.references if end.guard else None)
