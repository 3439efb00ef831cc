"""An upstream's routes that pass through unread."""

from contextlib import aclosing

import httpx
from fastapi import FastAPI, Request, Response
from fastapi.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from guard.proxy.backends.upstream import Upstream
from guard.proxy.http.responses import unless_disconnected

# The list is fixed, since a client would otherwise reach the upstream's files, keys and models with this server's key.
ROUTES = ("embeddings", "completions", "moderations", "rerank")


def serve_unread_routes(app: FastAPI, upstream: Upstream) -> None:
    def serve(route: str) -> None:
        @app.post(f"/v1/{route}", name=route)
        async def relay(request: Request) -> Response:
            content = await request.body()

            async def answer() -> Response:
                return _Relayed(await upstream.relay(route, content, request.headers))

            return await unless_disconnected(request, answer())

    for route in ROUTES:
        serve(route)


class _Relayed(StreamingResponse):
    def __init__(self, reply: httpx.Response) -> None:
        super().__init__(reply.aiter_bytes(), reply.status_code, media_type=reply.headers.get("content-type"))
        self._reply = reply

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async with aclosing(self._reply):
            await super().__call__(scope, receive, send)
