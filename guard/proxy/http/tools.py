"""The MCP server's route."""

import asyncio
from collections.abc import Callable, Mapping
from functools import partial

from fastapi import FastAPI
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from guard.drafts.draft import Draft
from guard.errors import UserError
from guard.evidence.verifier import Verifier
from guard.mcp.tools import Tools
from guard.proxy.errors import ApiError
from guard.proxy.http.checks import DraftReader
from guard.proxy.http.metrics import Metrics
from guard.proxy.http.routes import MCP_PATH, TOOLS


def serve_tools(app: FastAPI, verifier: Verifier, reader: DraftReader, metrics: Metrics) -> None:
    async def read(files: Mapping[str, bytes]) -> list[Draft]:
        try:
            return await reader.read(files)
        except ApiError as error:
            raise UserError(str(error)) from error

    def load() -> ASGIApp:
        from guard.mcp.server import new_http_app

        return new_http_app(Tools(verifier, read, partial(metrics.count, TOOLS)))

    # A GET would open a stream that never has a message, and that keeps a place in the queue while its client runs.
    app.routes.append(Route(MCP_PATH, _LazyApp(load), methods=["POST"]))


class _LazyApp:
    """The SDK takes a second to import, which a server that gets no call is spared."""

    def __init__(self, load: Callable[[], ASGIApp]) -> None:
        self._load = load
        self._loading: asyncio.Future[ASGIApp] | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._loading = self._loading or asyncio.ensure_future(asyncio.to_thread(self._load))
        app = await asyncio.shield(self._loading)
        try:
            await app(scope, receive, send)
        except* ApiError as refusals:
            # The gate refuses a body while the SDK reads it, in a task group.
            raise refusals.exceptions[0] from None
