"""The route that finds real works on a topic."""

from typing import Annotated

from fastapi import FastAPI, Query, Response

from guard.evidence.topics.finder import DEFAULT_LIMIT, MOST_WORKS, NO_SOURCE, WorkFinder, query_fault
from guard.proxy.errors import ApiError
from guard.proxy.http.responses import AsciiResponse
from guard.report import WorkList


def serve_works(app: FastAPI, finder: WorkFinder) -> None:
    @app.get("/v1/works", response_model=WorkList)
    async def search_works(query: str, limit: Annotated[int, Query(ge=1, le=MOST_WORKS)] = DEFAULT_LIMIT) -> Response:
        if fault := query_fault(query):
            raise ApiError(fault, "query")
        if not finder.can_search:
            raise ApiError(f"On this server, {NO_SOURCE}.", status=501, code="no_source")
        return AsciiResponse(WorkList.of(await finder.find(query, limit)).model_dump())
