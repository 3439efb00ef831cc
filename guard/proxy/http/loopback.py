"""Serving a loaded model from inside another program."""

import asyncio
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import uvicorn

from guard.engine.worker import Engine
from guard.evidence.verifier import Verifier
from guard.packs.pack import Pack
from guard.proxy.backends.local import LocalModel
from guard.proxy.http.app import create_app
from guard.proxy.http.gate import Access


@asynccontextmanager
async def serving_on_loopback(engine: Engine, pack: Pack) -> AsyncIterator[str]:
    """Gives the server's address. It consults only the starter list."""
    app = create_app(LocalModel(engine, pack), Verifier(None, None), deadline=1, access=Access())
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        serving = asyncio.create_task(server.serve([listener]))
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            await serving
