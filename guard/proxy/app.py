"""The routes."""

import asyncio
import json
import logging
import secrets
import time
from collections.abc import AsyncGenerator, Awaitable
from contextlib import aclosing
from importlib.metadata import version
from typing import TYPE_CHECKING, Annotated

from fastapi import APIRouter, Depends, FastAPI, Header, Request, Response
from fastapi.responses import JSONResponse
from sse_starlette import EventSourceResponse

from guard.engine.pack import Pack
from guard.proxy.completion import Completion, Json
from guard.proxy.errors import ApiError, answer_errors_as_openai, internal_error
from guard.proxy.modes import choose_modes, model_variants
from guard.proxy.prompting import engine_requests
from guard.proxy.schema import ChatRequest

if TYPE_CHECKING:
    from guard.engine.worker import Engine

log = logging.getLogger(__name__)
CLIENT_CLOSED_REQUEST = 499


def create_app(engine: "Engine", pack: Pack | None, api_key: str | None = None) -> FastAPI:
    # FastAPI's documentation pages would load scripts from elsewhere.
    app = FastAPI(title="citeprobe", version=version("citeprobe"), docs_url=None, redoc_url=None)
    answer_errors_as_openai(app)
    model, started = engine.checkpoint.name, int(time.time())
    models = {
        name: {"id": name, "object": "model", "created": started, "owned_by": "citeprobe"}
        for name in model_variants(model)
    }

    async def authorise(authorization: Annotated[str, Header()] = "") -> None:
        scheme, _, token = authorization.partition(" ")
        if api_key and not (scheme.lower() == "bearer" and secrets.compare_digest(token.encode(), api_key.encode())):
            raise ApiError("The API key is missing or wrong.", status=401, code="invalid_api_key")

    v1 = APIRouter(prefix="/v1", dependencies=[Depends(authorise)])

    @app.get("/health")
    async def health() -> Json:
        return {"status": "ok", "requests": engine.load}

    @v1.get("/models")
    async def list_models() -> Json:
        return {"object": "list", "data": list(models.values())}

    @v1.get("/models/{name:path}")
    async def get_model(name: str) -> Json:
        if name not in models:
            raise ApiError(f"The model {name!r} is not served here.", "model", status=404, code="model_not_found")
        return models[name]

    @v1.post("/chat/completions")
    async def chat_completions(chat: ChatRequest, request: Request) -> Response:
        modes = choose_modes(chat, request.headers, model)
        requests = await asyncio.to_thread(engine_requests, chat, engine.checkpoint, tapped=modes != ["off"])
        completion = Completion(engine, pack, chat, requests, modes)
        if chat.stream:
            return EventSourceResponse(_events(completion), sep="\n", ping=0)
        return await _unless_disconnected(request, completion.whole())

    app.include_router(v1)
    return app


async def _events(completion: Completion) -> AsyncGenerator[str]:
    try:
        async with aclosing(completion.chunks()) as chunks:
            async for chunk in chunks:
                yield json.dumps(chunk, separators=(",", ":"))
    except Exception:
        # The status line has gone. An error event is the one way of failing that every client reports.
        log.exception("A reply failed")
        yield json.dumps(internal_error().body)
    else:
        yield "[DONE]"


async def _unless_disconnected(request: Request, reply: Awaitable[Json]) -> Response:
    # The body has been read, so the only message left to receive is the disconnect.
    answer, disconnect = asyncio.ensure_future(reply), asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait([answer, disconnect], return_when=asyncio.FIRST_COMPLETED)
        return JSONResponse(answer.result()) if answer.done() else Response(status_code=CLIENT_CLOSED_REQUEST)
    finally:
        answer.cancel()
        disconnect.cancel()
