"""Errors in OpenAI's shape."""

import json
from typing import Any, TypeVar

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

NOT_JSON = "The body must be a JSON object."
CLIENT_CLOSED_REQUEST = 499
Shape = TypeVar("Shape", bound=BaseModel)


class AsciiResponse(JSONResponse):
    """What a client or an upstream server sent can hold half a surrogate pair, which only an escape can carry."""

    def render(self, content: Any) -> bytes:
        return json.dumps(content, separators=(",", ":")).encode()


class ApiError(Exception):
    def __init__(self, message: str, param: str | None = None, *, status: int = 400, code: str | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.headers: dict[str, str] = {}
        kind = "server_error" if status >= 500 else "invalid_request_error"
        self.body: dict[str, Any] = {"error": {"message": message, "type": kind, "param": param, "code": code}}

    def response(self) -> JSONResponse:
        return AsciiResponse(self.body, self.status, self.headers)


def model_not_found(name: str, advice: str = "") -> ApiError:
    return ApiError(f"The model {name!r} is not served here.{advice}", "model", status=404, code="model_not_found")


def too_large(message: str) -> ApiError:
    return ApiError(message, status=413, code="request_too_large")


def validated(shape: type[Shape], body: Any) -> Shape:
    try:
        return shape.model_validate(body)
    except ValidationError as error:
        raise RequestValidationError([own | {"loc": ("body", *own["loc"])} for own in error.errors()]) from error


def internal_error() -> ApiError:
    return ApiError("The server failed while answering. Its log has the cause.", status=500)


def answer_errors_as_openai(app: FastAPI) -> None:
    @app.exception_handler(ApiError)
    async def refused(_: Request, error: ApiError) -> JSONResponse:
        return error.response()

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> JSONResponse:
        # Of a union's alternatives, the one that got furthest says most.
        problem = max(error.errors(), key=lambda problem: len(problem["loc"]))
        if len(problem["loc"]) < 2:
            return ApiError(NOT_JSON).response()
        param = ".".join(str(part) for part in problem["loc"][1:])
        return ApiError(f"{param}: {problem['msg'].removeprefix('Value error, ')}", param).response()

    @app.exception_handler(HTTPException)
    async def unrouted(request: Request, error: HTTPException) -> JSONResponse:
        response = ApiError(f"{error.detail}: {request.method} {request.url.path}", status=error.status_code).response()
        response.headers.update(error.headers or {})
        return response

    @app.exception_handler(ClientDisconnect)
    async def left(_: Request, _error: ClientDisconnect) -> Response:
        return Response(status_code=CLIENT_CLOSED_REQUEST)

    @app.exception_handler(Exception)
    async def failed(_: Request, _error: Exception) -> JSONResponse:
        return internal_error().response()
