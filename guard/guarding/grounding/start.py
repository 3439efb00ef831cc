"""Starting a reply, which under `ground` takes a search first."""

import asyncio
from dataclasses import replace

from guard.evidence.verifier import Verifier
from guard.guarding.backend import Backend, ModelReply, ReplyRequest
from guard.guarding.grounding.shelf import Shelf
from guard.guarding.grounding.wishes import wish_of
from guard.guarding.grounding.writer import GroundedWriter


async def start_reply(backend: Backend, request: ReplyRequest, verifier: Verifier, deadline: float) -> ModelReply:
    if "ground" not in request.modes or not (wish := wish_of(request.messages)):
        return await backend.start(request)
    try:
        shelf = await asyncio.wait_for(Shelf.for_wish(wish, verifier.finder), deadline)
    except TimeoutError:
        shelf = await Shelf.for_wish(wish, verifier.finder, online=False)
    request = replace(request, offer=shelf.offer, is_rewritten=request.choices == 1)
    reply = await backend.start(request)
    if not request.is_rewritten:
        return replace(reply, shelf=shelf)
    events = GroundedWriter(backend, request, shelf, verifier, deadline).events(reply)
    return ModelReply(events, shelf=shelf, effects=reply.effects)
