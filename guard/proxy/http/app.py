"""The routes."""

import asyncio
import json
import logging
import time
from collections import Counter
from collections.abc import AsyncGenerator, Awaitable
from contextlib import aclosing
from importlib.metadata import version

from fastapi import FastAPI, Request, Response
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from sse_starlette import EventSourceResponse

from guard.evidence.verifier import Verifier
from guard.guarding.backend import Backend
from guard.guarding.notes import without_notes
from guard.guarding.relay import Relay
from guard.proxy.errors import (
    CLIENT_CLOSED_REQUEST,
    ApiError,
    AsciiResponse,
    answer_errors_as_openai,
    internal_error,
    model_not_found,
    validated,
)
from guard.proxy.http.bodies import json_body, uploaded_files
from guard.proxy.http.checks import Checker, CheckReply
from guard.proxy.http.description import describe
from guard.proxy.http.gate import CHAT, CHECK, Access, Gate
from guard.proxy.http.metrics import Metrics
from guard.proxy.page import serve_page
from guard.proxy.protocols.chat.chunks import Json, as_whole
from guard.proxy.protocols.chat.schema import Envelope
from guard.proxy.protocols.modes import choose_modes, model_variants, split_model

log = logging.getLogger(__name__)


def create_app(backend: Backend, verifier: Verifier, deadline: float, access: Access) -> FastAPI:
    # FastAPI's documentation pages would load scripts from elsewhere.
    app = FastAPI(title="citeprobe", version=version("citeprobe"), docs_url=None, redoc_url=None)
    answer_errors_as_openai(app)
    serve_page(app)
    checker, metrics = Checker(verifier), Metrics(backend, verifier, admitted := Counter[str]())
    app.add_middleware(Gate, access, admitted)
    if access.origins:
        app.add_middleware(CORSMiddleware, access.origins, ["GET", "POST"], ["*"], expose_headers=["Retry-After"])
    app.add_middleware(metrics.middleware)

    @app.get("/health")
    async def health() -> Json:
        if not backend.is_healthy:
            raise ApiError("The engine has stopped. Restart the server.", status=503)
        return {"status": "ok", "requests": backend.load}

    @app.get("/metrics", response_class=PlainTextResponse)
    async def read_metrics() -> Response:
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    @app.get("/v1/models")
    async def list_models() -> Json:
        models = await backend.models()
        variants = [own | {"id": name} for own in models for name in model_variants(own["id"], backend.refusals)]
        return {"object": "list", "data": variants}

    @app.get("/v1/models/{name:path}")
    async def get_model(name: str) -> Json:
        base, modes = split_model(name)
        for model in await backend.models():
            if model["id"] == base and backend.refusals.keys().isdisjoint(modes):
                return model | {"id": name}
        raise model_not_found(name)

    @app.post(CHAT)
    async def chat_completions(request: Request) -> Response:
        start, body = time.monotonic(), await json_body(request)
        envelope = await asyncio.to_thread(validated, Envelope, body)
        modes = choose_modes(envelope, request.headers, backend.refusals)

        async def answer() -> Response:
            reply = await backend.start(envelope, await asyncio.to_thread(_for_the_model, body), modes)
            chunks = _measured(
                Relay(reply, envelope, modes, verifier, deadline), metrics, start if envelope.stream else None
            )
            if envelope.stream:
                return EventSourceResponse(_events(chunks), sep="\n", ping=0)
            async with aclosing(chunks):
                parts = [chunk async for chunk in chunks]
            return await asyncio.to_thread(lambda: AsciiResponse(as_whole(parts)))

        return await _unless_disconnected(request, answer())

    @app.post(CHECK, response_model=CheckReply)
    async def check_citations(request: Request, downloads: bool = False) -> Response:
        files = await uploaded_files(request)

        async def answer() -> Response:
            reply = await checker.check(files, downloads)
            references = (reference for file in reply.files for reference in file.references)
            await asyncio.to_thread(metrics.count, "check", references)
            return await asyncio.to_thread(lambda: AsciiResponse(reply.model_dump()))

        return await _unless_disconnected(request, answer())

    describe(app)
    return app


async def _measured(relay: Relay, metrics: Metrics, start: float | None) -> AsyncGenerator[Json]:
    with metrics.failures.count_exceptions():
        async with aclosing(relay.chunks()) as chunks:
            async for chunk in chunks:
                if start and any(part["delta"].get("content") for part in chunk["choices"]):
                    metrics.first_text.observe(time.monotonic() - start)
                    start = None
                yield chunk
    metrics.count("chat", relay.references)


def _for_the_model(body: Json) -> Json:
    """Without what is citeprobe's own."""
    messages = [
        own | {"content": without_notes(own["content"])} if own.get("role") == "assistant" and "content" in own else own
        for own in body["messages"]
    ]
    rest = {key: value for key, value in body.items() if key != "guard"}
    return rest | {"model": split_model(body["model"])[0], "messages": messages}


async def _events(chunks: AsyncGenerator[Json]) -> AsyncGenerator[str]:
    # Once the status line has gone, an error event is the one way of failing that every client reports.
    try:
        async with aclosing(chunks):
            async for chunk in chunks:
                yield json.dumps(chunk, separators=(",", ":"))
    except ApiError as error:
        yield json.dumps(error.body)
    except Exception:
        log.exception("A reply failed")
        yield json.dumps(internal_error().body)
    else:
        yield "[DONE]"


async def _unless_disconnected(request: Request, response: Awaitable[Response]) -> Response:
    # The body has been read, so the only message left to receive is the disconnect.
    answer, disconnect = asyncio.ensure_future(response), asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait([answer, disconnect], return_when=asyncio.FIRST_COMPLETED)
        return answer.result() if answer.done() else Response(status_code=CLIENT_CLOSED_REQUEST)
    finally:
        answer.cancel()
        disconnect.cancel()
