"""The MCP server's route."""

import asyncio
from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING

from fastapi import FastAPI
from starlette.types import Receive, Scope, Send

from guard.drafts.draft import Draft
from guard.errors import UserError
from guard.evidence.verifier import Verifier
from guard.mcp.tools import Tools
from guard.proxy.errors import ApiError
from guard.proxy.http.checks import Checker
from guard.proxy.http.metrics import Metrics
from guard.proxy.http.routes import MCP_PATH, TOOLS

if TYPE_CHECKING:
    from mcp.server import MCPServer


def serve_tools(app: FastAPI, verifier: Verifier, checker: Checker, metrics: Metrics) -> None:
    async def read(files: Mapping[str, bytes]) -> list[Draft]:
        try:
            return await checker.read(files)
        except ApiError as error:
            raise UserError(str(error)) from error

    app.add_route(MCP_PATH, _Route(Tools(verifier, read, partial(metrics.count, TOOLS))), include_in_schema=False)  # type: ignore[arg-type]  # Starlette takes an application too.


class _Route:
    """No session is kept, so any replica can answer. The SDK takes a second to load, so the first call does that."""

    def __init__(self, tools: Tools) -> None:
        self._tools = tools
        self._server: asyncio.Future[MCPServer] | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._server = self._server or asyncio.ensure_future(asyncio.to_thread(self._load))
        server = await asyncio.shield(self._server)
        from guard.mcp.server import answer_over_http

        await answer_over_http(server, scope, receive, send)

    def _load(self) -> "MCPServer":
        from guard.mcp.server import new_server

        return new_server(self._tools)
