"""Errors in OpenAI's shape."""

from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException


class ApiError(Exception):
    def __init__(self, message: str, param: str | None = None, *, status: int = 400, code: str | None = None) -> None:
        super().__init__(message)
        self.status = status
        kind = "server_error" if status >= 500 else "invalid_request_error"
        # A message can quote the request, whose JSON can hold half a surrogate pair.
        message = message.encode(errors="replace").decode()
        self.body: dict[str, Any] = {"error": {"message": message, "type": kind, "param": param, "code": code}}

    def response(self) -> JSONResponse:
        return JSONResponse(self.body, self.status)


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
        if problem["type"] == "json_invalid" or len(problem["loc"]) < 2:
            return ApiError("The body must be a JSON object, sent with Content-Type: application/json.").response()
        param = ".".join(str(part) for part in problem["loc"][1:]).encode(errors="replace").decode()
        return ApiError(f"{param}: {problem['msg'].removeprefix('Value error, ')}", param).response()

    @app.exception_handler(HTTPException)
    async def unrouted(request: Request, error: HTTPException) -> JSONResponse:
        response = ApiError(f"{error.detail}: {request.method} {request.url.path}", status=error.status_code).response()
        response.headers.update(error.headers or {})
        return response

    @app.exception_handler(Exception)
    async def failed(_: Request, _error: Exception) -> JSONResponse:
        return internal_error().response()
