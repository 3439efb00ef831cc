"""JSON responses, and a response in OpenAI's shape for every kind of failure."""

import json
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from guard.proxy.errors import ApiError, internal_error, invalid_value

CLIENT_CLOSED_REQUEST = 499


class AsciiResponse(JSONResponse):
    """What a client or an upstream server sent can hold half a surrogate pair, which only an escape can carry."""

    def render(self, content: Any) -> bytes:
        return json.dumps(content, separators=(",", ":")).encode()


def error_response(error: ApiError) -> Response:
    return AsciiResponse(error.body, error.status, error.headers)


def answer_errors_as_openai(app: FastAPI) -> None:
    @app.exception_handler(ApiError)
    async def refused(_: Request, error: ApiError) -> Response:
        return error_response(error)

    @app.exception_handler(RequestValidationError)
    async def invalid_parameter(_: Request, error: RequestValidationError) -> Response:
        problem = error.errors()[0]
        return error_response(invalid_value(problem["loc"][1:], problem["msg"]))

    @app.exception_handler(HTTPException)
    async def unrouted(request: Request, error: HTTPException) -> Response:
        refusal = ApiError(f"{error.detail}: {request.method} {request.url.path}", status=error.status_code)
        refusal.headers.update(error.headers or {})
        return error_response(refusal)

    @app.exception_handler(ClientDisconnect)
    async def left(_: Request, _error: ClientDisconnect) -> Response:
        return Response(status_code=CLIENT_CLOSED_REQUEST)

    @app.exception_handler(Exception)
    async def failed(_: Request, _error: Exception) -> Response:
        return error_response(internal_error())
