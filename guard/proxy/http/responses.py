"""JSON responses, and a response for every kind of failure, in the shape of the route's protocol or else OpenAI's."""

import asyncio
import json
from collections.abc import Awaitable
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from guard.proxy.errors import ApiError, internal_error, invalid_value
from guard.proxy.protocols.registry import protocol_at

CLIENT_CLOSED_REQUEST = 499


class AsciiResponse(JSONResponse):
    """What a client or an upstream server sent can hold half a surrogate pair, which only an escape can carry."""

    def render(self, content: Any) -> bytes:
        return json.dumps(content, separators=(",", ":")).encode()


def error_response(error: ApiError, path: str) -> Response:
    protocol = protocol_at(path)
    return AsciiResponse(protocol.error_body(error) if protocol else error.body, error.status, error.headers)


def answer_errors(app: FastAPI) -> None:
    @app.exception_handler(ApiError)
    async def refused(request: Request, error: ApiError) -> Response:
        return error_response(error, request.scope["path"])

    @app.exception_handler(RequestValidationError)
    async def invalid_parameter(request: Request, error: RequestValidationError) -> Response:
        problem = error.errors()[0]
        return error_response(invalid_value(problem["loc"][1:], problem["msg"]), request.scope["path"])

    @app.exception_handler(HTTPException)
    async def unrouted(request: Request, error: HTTPException) -> Response:
        refusal = ApiError(f"{error.detail}: {request.method} {request.url.path}", status=error.status_code)
        refusal.headers.update(error.headers or {})
        return error_response(refusal, request.scope["path"])

    @app.exception_handler(ClientDisconnect)
    async def left(_: Request, _error: ClientDisconnect) -> Response:
        return Response(status_code=CLIENT_CLOSED_REQUEST)

    @app.exception_handler(Exception)
    async def failed(request: Request, _error: Exception) -> Response:
        return error_response(internal_error(), request.scope["path"])


async def unless_disconnected(request: Request, response: Awaitable[Response]) -> Response:
    # The body has been read, so the only message left to receive is the disconnect.
    answer, disconnect = asyncio.ensure_future(response), asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait([answer, disconnect], return_when=asyncio.FIRST_COMPLETED)
        return answer.result() if answer.done() else Response(status_code=CLIENT_CLOSED_REQUEST)
    finally:
        answer.cancel()
        disconnect.cancel()
