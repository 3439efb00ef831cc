"""Reading what is posted: JSON, or uploaded files."""

import json
from pathlib import PureWindowsPath
from typing import Any

from fastapi import Request

from guard.proxy.errors import NOT_JSON, ApiError, validated
from guard.proxy.schema import CheckRequest

DEEPEST_JSON = 64
MOST_FILES, LARGEST_PART = 200, 2**26


async def json_body(request: Request) -> Any:
    too_deep = ApiError(f"The JSON is nested more than {DEEPEST_JSON} deep.")
    try:
        body = json.loads(await request.body())
    except RecursionError as error:
        raise too_deep from error
    except ValueError as error:
        raise ApiError(NOT_JSON) from error
    level = [body] if isinstance(body, dict | list) else []
    for _ in range(DEEPEST_JSON):
        inside = (own.values() if isinstance(own, dict) else own for own in level)
        level = [value for values in inside for value in values if isinstance(value, dict | list)]
    if level:
        raise too_deep
    return body


async def uploaded_files(request: Request) -> dict[str, bytes]:
    """Each file's name, without its folders, and its bytes."""
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        given = validated(CheckRequest, await json_body(request))
        return {_name(given.filename): given.text.encode()}
    files: dict[str, bytes] = {}
    async with request.form(max_files=MOST_FILES, max_part_size=LARGEST_PART) as form:
        for key, part in form.multi_items():
            if isinstance(part, str):
                files |= {_name(None): part.encode()} if key == "text" else {}
            elif _name(part.filename) in files:
                raise ApiError(f"Two files are named {_name(part.filename)}. Send them one at a time.", "file")
            else:
                files[_name(part.filename)] = await part.read()
    if not files:
        raise ApiError('Send a file, or JSON such as {"text": "…"}.', "file")
    return files


def _name(filename: str | None) -> str:
    # Either kind of slash ends a folder's name.
    return PureWindowsPath(filename or "").name or "text"
