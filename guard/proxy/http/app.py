"""The routes."""

import time
from collections import Counter
from collections.abc import Sequence

from fastapi import FastAPI, Request, Response
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from guard.errors import UserError
from guard.evidence.topics.finder import NO_SOURCE
from guard.evidence.verifier import Verifier
from guard.guarding.backend import Backend
from guard.proxy.backends.upstream import Upstream
from guard.proxy.errors import ApiError, model_not_found
from guard.proxy.http.bodies import json_body
from guard.proxy.http.capabilities import serve_capabilities
from guard.proxy.http.checks import DraftReader, serve_checks
from guard.proxy.http.description import describe
from guard.proxy.http.gate import Access, Gate
from guard.proxy.http.metrics import Metrics
from guard.proxy.http.page import serve_page
from guard.proxy.http.replies import Replier
from guard.proxy.http.responses import answer_errors, unless_disconnected
from guard.proxy.http.routes import RouteGroup
from guard.proxy.http.tools import serve_tools
from guard.proxy.http.unread import serve_unread_routes
from guard.proxy.http.works import serve_works
from guard.proxy.protocols.modes import Offer, split_model
from guard.proxy.protocols.registry import PROTOCOLS
from guard.proxy.protocols.wire import Json, WireProtocol
from guard.version import __version__


def create_app(
    backend: Backend, verifier: Verifier, deadline: float, access: Access, modes: Sequence[str] = ("flag",)
) -> FastAPI:
    """`modes` are those of a request that names none."""
    offer = Offer(modes, {**backend.refusals, **({} if verifier.finder.can_search else {"ground": NO_SOURCE})})
    if fault := offer.fault_of(modes):
        raise UserError(fault)
    # FastAPI's documentation pages would load scripts from elsewhere.
    app = FastAPI(title="citeprobe", version=__version__, docs_url=None, redoc_url=None)
    admitted = Counter[RouteGroup]()
    metrics = Metrics(backend, verifier, admitted)
    app.add_middleware(Gate, access, admitted)
    if access.origins:
        app.add_middleware(CORSMiddleware, access.origins, ["GET", "POST"], ["*"], expose_headers=["Retry-After"])
    app.add_middleware(metrics.middleware)
    answer_errors(app)

    serve_page(app)
    _serve_status(app, backend, metrics)
    _serve_models(app, backend, offer)
    serve_capabilities(app, offer)
    for protocol in PROTOCOLS:
        _serve_replies(app, protocol, Replier(backend, offer, verifier, deadline, metrics))
    if isinstance(backend, Upstream):
        serve_unread_routes(app, backend)
    serve_checks(app, reader := DraftReader(), verifier, metrics)
    serve_tools(app, verifier, reader, metrics)
    serve_works(app, verifier.finder)
    describe(app)
    return app


def _serve_status(app: FastAPI, backend: Backend, metrics: Metrics) -> None:
    @app.get("/health")
    async def health() -> Json:
        if not backend.is_healthy:
            raise ApiError("The engine has stopped. Restart the server.", status=503)
        return {"status": "ok", "requests": backend.load}

    @app.get("/metrics", response_class=PlainTextResponse)
    async def read_metrics() -> Response:
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)


def _serve_models(app: FastAPI, backend: Backend, offer: Offer) -> None:
    @app.get("/v1/models")
    async def list_models() -> Json:
        models = await backend.models()
        variants = [model | {"id": name} for model in models for name in offer.model_variants(model["id"])]
        return {"object": "list", "data": variants}

    @app.get("/v1/models/{name:path}")
    async def get_model(name: str) -> Json:
        base, modes = split_model(name)
        for model in await backend.models():
            if model["id"] == base and offer.refusals.keys().isdisjoint(modes):
                return model | {"id": name}
        raise model_not_found(name)


def _serve_replies(app: FastAPI, protocol: WireProtocol, replier: Replier) -> None:
    @app.post(protocol.path, name=protocol.name)
    async def reply(request: Request) -> Response:
        asked_at, body = time.monotonic(), await json_body(request)
        return await unless_disconnected(request, replier.answer(protocol, body, request.headers, asked_at))

    if counting := protocol.counting:

        @app.post(f"{protocol.path}/{counting.name}", name=counting.name)
        async def count_tokens(request: Request) -> Response:
            body = await json_body(request)
            return await unless_disconnected(request, replier.count(protocol, counting, body, request.headers))
