"""The routes."""

import asyncio
import json
import logging
import secrets
from collections.abc import AsyncGenerator, Awaitable
from contextlib import aclosing
from importlib.metadata import version
from typing import Annotated

from fastapi import APIRouter, Depends, FastAPI, Header, Request, Response
from sse_starlette import EventSourceResponse

from guard.drafts import checking
from guard.drafts.reading import read_uploads
from guard.drafts.report import Report
from guard.evidence.verifier import Verifier
from guard.proxy.backend import Backend
from guard.proxy.chunks import Json, as_whole
from guard.proxy.errors import ApiError, AsciiResponse, answer_errors_as_openai, internal_error, model_not_found
from guard.proxy.modes import choose_modes, model_variants, split_model
from guard.proxy.notes import without_notes
from guard.proxy.relay import Relay
from guard.proxy.schema import Envelope
from guard.proxy.uploads import uploaded_files

log = logging.getLogger(__name__)
CLIENT_CLOSED_REQUEST = 499
MOST_REFERENCES = 10_000


def create_app(backend: Backend, verifier: Verifier, deadline: float, api_key: str | None = None) -> FastAPI:
    # FastAPI's documentation pages would load scripts from elsewhere.
    app = FastAPI(title="citeprobe", version=version("citeprobe"), docs_url=None, redoc_url=None)
    answer_errors_as_openai(app)

    async def authorise(authorization: Annotated[str, Header()] = "") -> None:
        scheme, _, token = authorization.partition(" ")
        if api_key and not (scheme.lower() == "bearer" and secrets.compare_digest(token.encode(), api_key.encode())):
            raise ApiError("The API key is missing or wrong.", status=401, code="invalid_api_key")

    v1 = APIRouter(prefix="/v1", dependencies=[Depends(authorise)])

    @app.get("/health")
    async def health() -> Json:
        return {"status": "ok", "requests": backend.load}

    @v1.get("/models")
    async def list_models() -> Json:
        models = await backend.models()
        variants = [own | {"id": name} for own in models for name in model_variants(own["id"], backend.refusals)]
        return {"object": "list", "data": variants}

    @v1.get("/models/{name:path}")
    async def get_model(name: str) -> Json:
        base, modes = split_model(name)
        for model in await backend.models():
            if model["id"] == base and backend.refusals.keys().isdisjoint(modes):
                return model | {"id": name}
        raise model_not_found(name)

    @v1.post("/chat/completions")
    async def chat_completions(envelope: Envelope, request: Request) -> Response:
        modes = choose_modes(envelope, request.headers, backend.refusals)
        body = _for_the_model(await request.json())

        async def answer() -> Response:
            relay = Relay(await backend.start(envelope, body, modes), envelope, modes, verifier, deadline)
            if envelope.stream:
                return EventSourceResponse(_events(relay.chunks()), sep="\n", ping=0)
            async with aclosing(relay.chunks()) as chunks:
                return AsciiResponse(as_whole([chunk async for chunk in chunks]))

        return await _unless_disconnected(request, answer())

    @v1.post("/citations/check", response_model=Report)
    async def check_citations(request: Request) -> Response:
        files = await uploaded_files(request)

        async def answer() -> Response:
            drafts = await asyncio.to_thread(read_uploads, files)
            if sum(len(draft.entries) for draft in drafts) > MOST_REFERENCES:
                raise ApiError(
                    f"There are more than {MOST_REFERENCES:,} references. Use `citeprobe check`.", status=413
                )
            return AsciiResponse(checking.report(await checking.check(drafts, verifier)).model_dump())

        return await _unless_disconnected(request, answer())

    app.include_router(v1)
    return app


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
