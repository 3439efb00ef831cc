"""The OpenAPI description. The routes read their own bodies, so FastAPI cannot work it out alone."""

from typing import Any

from fastapi import FastAPI
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from guard.proxy.http.bodies import CheckRequest
from guard.proxy.http.routes import CHECK_PATH
from guard.proxy.protocols.registry import PROTOCOLS


class Failure(BaseModel):
    message: str
    type: str
    param: str | None
    code: str | int | None


class ErrorReply(BaseModel):
    error: Failure


def describe(app: FastAPI) -> None:
    description, shapes = app.openapi(), list[type[BaseModel]]([CheckRequest, ErrorReply])
    for protocol in PROTOCOLS:
        shapes += protocol.request_shape, protocol.reply_shape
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
    for protocol in PROTOCOLS:
        reply = description["paths"][protocol.path]["post"]
        reply["requestBody"] = {"required": True, "content": as_json(protocol.request_shape)}
        reply["responses"]["200"]["content"] = as_json(protocol.reply_shape) | {"text/event-stream": {}}
    check = description["paths"][CHECK_PATH]["post"]
    files = {"type": "array", "minItems": 1, "items": {"type": "string", "format": "binary"}}
    form = {"schema": {"type": "object", "properties": {"file": files}, "required": ["file"]}}
    check["requestBody"] = {"required": True, "content": as_json(CheckRequest) | {"multipart/form-data": form}}
