"""The OpenAPI description. The routes read their own bodies, so FastAPI cannot work it out alone."""

from typing import Any

from fastapi import FastAPI
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from guard.proxy.errors import ErrorReply
from guard.proxy.http.bodies import CheckRequest
from guard.proxy.http.routes import CHECK_PATH, EXPORT_PATH
from guard.proxy.http.works import ExportRequest
from guard.proxy.protocols.registry import PROTOCOLS, protocol_at


class TokenCount(BaseModel):
    input_tokens: int


def describe(app: FastAPI) -> None:
    description, shapes = app.openapi(), list[type[BaseModel]]([CheckRequest, ExportRequest, ErrorReply, TokenCount])
    for protocol in PROTOCOLS:
        shapes += protocol.request_shape, protocol.reply_shape, protocol.error_shape
    named, schemas = models_json_schema(
        [(shape, "validation") for shape in shapes], ref_template="#/components/schemas/{model}"
    )
    description["components"]["schemas"] = schemas["$defs"] | description["components"]["schemas"]
    description["components"]["securitySchemes"] = {
        "key": {"type": "http", "scheme": "bearer"},
        "anthropic_key": {"type": "apiKey", "in": "header", "name": "x-api-key"},
    }
    description["security"] = [{}, {"key": []}, {"anthropic_key": []}]

    def as_json(shape: type[BaseModel]) -> dict[str, Any]:
        return {"application/json": {"schema": named[shape, "validation"]}}

    for path, operations in description["paths"].items():
        refusal = as_json(spoken.error_shape if (spoken := protocol_at(path)) else ErrorReply)
        for operation in operations.values():
            operation["responses"].pop("422", None)
            operation["responses"]["default"] = {"description": "A refusal", "content": refusal}
    for protocol in PROTOCOLS:
        reply = description["paths"][protocol.path]["post"]
        reply["requestBody"] = {"required": True, "content": as_json(protocol.request_shape)}
        reply["responses"]["200"]["content"] = as_json(protocol.reply_shape) | {"text/event-stream": {}}
        if protocol.counting:
            count = description["paths"][f"{protocol.path}/{protocol.counting.name}"]["post"]
            count["requestBody"], count["responses"]["200"]["content"] = reply["requestBody"], as_json(TokenCount)
    check = description["paths"][CHECK_PATH]["post"]
    files = {"type": "array", "minItems": 1, "items": {"type": "string", "format": "binary"}}
    form = {"schema": {"type": "object", "properties": {"file": files, "folder": files}, "minProperties": 1}}
    check["requestBody"] = {"required": True, "content": as_json(CheckRequest) | {"multipart/form-data": form}}
    check["responses"]["200"]["content"]["text/event-stream"] = {}
    export = description["paths"][EXPORT_PATH]["post"]
    export["requestBody"] = {"required": True, "content": as_json(ExportRequest)}
