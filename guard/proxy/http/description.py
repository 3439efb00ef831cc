"""The OpenAPI description. The routes read their own bodies, so FastAPI cannot work it out alone."""

from typing import Any

from fastapi import FastAPI
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from guard.guarding.report import Guard
from guard.proxy.http.gate import CHAT, CHECK
from guard.proxy.protocols.chat.schema import ChatRequest, CheckRequest, GuardOptions


class GuardedRequest(ChatRequest):
    guard: GuardOptions = GuardOptions()


class Completion(BaseModel):
    """OpenAI's chat completion, with the `guard` object in every mode but `off`."""

    id: str
    model: str
    choices: list[dict[str, Any]]
    guard: Guard | None = None


class Failure(BaseModel):
    message: str
    type: str
    param: str | None
    code: str | int | None


class ErrorReply(BaseModel):
    error: Failure


def describe(app: FastAPI) -> None:
    description, shapes = app.openapi(), (GuardedRequest, CheckRequest, Completion, ErrorReply)
    named, schemas = models_json_schema(
        [(shape, "validation") for shape in shapes], ref_template="#/components/schemas/{model}"
    )
    description["components"]["schemas"] = schemas["$defs"] | description["components"]["schemas"]
    description["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    description["security"] = [{}, {"key": []}]

    def as_json(shape: type[BaseModel]) -> dict[str, Any]:
        return {"application/json": {"schema": named[shape, "validation"]}}

    for operations in description["paths"].values():
        for operation in operations.values():
            operation["responses"].pop("422", None)
            operation["responses"]["default"] = {"description": "A refusal", "content": as_json(ErrorReply)}
    chat, check = (description["paths"][path]["post"] for path in (CHAT, CHECK))
    files = {"type": "array", "minItems": 1, "items": {"type": "string", "format": "binary"}}
    form = {"schema": {"type": "object", "properties": {"file": files}, "required": ["file"]}}
    chat["requestBody"] = {"required": True, "content": as_json(GuardedRequest)}
    chat["responses"]["200"]["content"] = as_json(Completion) | {"text/event-stream": {}}
    check["requestBody"] = {"required": True, "content": as_json(CheckRequest) | {"multipart/form-data": form}}
