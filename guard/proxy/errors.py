"""A request's failure, as the client is told it."""

from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

NOT_JSON = "The body must be a JSON object."
Shape = TypeVar("Shape", bound=BaseModel)


class Failure(BaseModel):
    message: str
    type: str
    param: str | None
    code: str | int | None


class ErrorReply(BaseModel):
    error: Failure


class ApiError(Exception):
    def __init__(self, message: str, param: str | None = None, *, status: int = 400, code: str | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.headers: dict[str, str] = {}
        kind = "server_error" if status >= 500 else "invalid_request_error"
        self.body: dict[str, Any] = {"error": {"message": message, "type": kind, "param": param, "code": code}}


def model_not_found(name: str, advice: str = "") -> ApiError:
    return ApiError(f"The model {name!r} is not served here.{advice}", "model", status=404, code="model_not_found")


def too_large(message: str) -> ApiError:
    return ApiError(message, status=413, code="request_too_large")


def internal_error() -> ApiError:
    return ApiError("The server failed while answering. Its log has the cause.", status=500)


def invalid_value(location: tuple[int | str, ...], message: str) -> ApiError:
    if not location:
        return ApiError(NOT_JSON)
    param = ".".join(map(str, location))
    return ApiError(f"{param}: {message.removeprefix('Value error, ')}", param)


def validated(shape: type[Shape], body: Any) -> Shape:
    try:
        return shape.model_validate(body)
    except ValidationError as error:
        # Of a union's alternatives, the one that got furthest says most.
        problem = max(error.errors(), key=lambda problem: len(problem["loc"]))
        raise invalid_value(problem["loc"], problem["msg"]) from error
