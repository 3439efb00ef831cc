"""Counting a prompt's tokens with a backend that takes chat completions, which have no route for that."""

from contextlib import aclosing
from dataclasses import replace

from guard.guarding.backend import Backend, ReplyRequest
from guard.proxy.errors import ApiError


async def prompt_tokens(backend: Backend, request: ReplyRequest) -> int:
    """A local model knows the count before it runs. An upstream tells it after a reply of one token."""
    body = {key: value for key, value in request.body.items() if key not in ("stream", "stream_options")}
    reply = await backend.start(replace(request, body=body | {"max_tokens": 1}, modes=["off"]))
    async with aclosing(reply.events) as events:
        async for _ in events:
            if reply.spent["prompt"]:
                break
    if not reply.spent["prompt"]:
        raise ApiError("The upstream server does not say how many tokens a prompt has.", status=502)
    return reply.spent["prompt"]
