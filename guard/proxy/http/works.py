"""The routes that find real works on a topic, and write works in a reference manager's format."""

import asyncio
from typing import Annotated

from fastapi import FastAPI, Query, Request, Response
from fastapi.responses import PlainTextResponse
from pydantic import ConfigDict

from guard.evidence.records import Record
from guard.evidence.topics.exports import ExportFormat, exported
from guard.evidence.topics.finder import DEFAULT_LIMIT, MOST_WORKS, NO_SOURCE, WorkFinder, query_fault
from guard.proxy.errors import ApiError, validated
from guard.proxy.http.bodies import json_body
from guard.proxy.http.responses import AsciiResponse
from guard.proxy.http.routes import EXPORT_PATH
from guard.proxy.protocols.options import Body, Items
from guard.report import WorkList
from guard.text import printable


class ExportedWork(Record):
    # Dividing a name takes more than linear time.
    model_config = ConfigDict(str_max_length=2_000)


class ExportRequest(Body):
    works: Items[ExportedWork]
    format: ExportFormat = "bibtex"


def serve_works(app: FastAPI, finder: WorkFinder) -> None:
    @app.get("/v1/works", response_model=WorkList)
    async def search_works(query: str, limit: Annotated[int, Query(ge=1, le=MOST_WORKS)] = DEFAULT_LIMIT) -> Response:
        if fault := query_fault(query):
            raise ApiError(fault, "query")
        if not finder.can_search:
            raise ApiError(f"On this server, {NO_SOURCE}.", status=501, code="no_source")
        return AsciiResponse(WorkList.of(await finder.find(query, limit)).model_dump())

    @app.post(EXPORT_PATH, response_class=PlainTextResponse)
    async def export_works(request: Request) -> str:
        asked = validated(ExportRequest, await json_body(request))
        return printable(await asyncio.to_thread(exported, asked.works, asked.format))
