"""Guarding scripted events, with no model and no server."""

import asyncio
from types import SimpleNamespace

from guard.evidence.verifier import Verifier
from guard.guarding.backend import ModelReply, ReplyRequest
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
    references, problems = (end.guard.references, end.guard.problems) if end.guard else (None, None)
    return SimpleNamespace(events=sent, text=text, references=references, problems=problems)


def guard_text(text, verifier=None, prompt="", role="system", size=7, **options):
    """Guards a reply to one message. `body` is the text that the client gets, and `note` what follows it."""
    request = ReplyRequest(messages=[{"role": role, "content": prompt}], **options)
    pieces = [Text(text[start : start + size]) for start in range(0, len(text), size)]
    reply = guard_events([*pieces, End("stop")], request, verifier)
    reply.body, _, reply.note = reply.text.partition("\n\n---\n")
    reply.verdicts = [reference.verdict for reference in reply.references]
    return reply
