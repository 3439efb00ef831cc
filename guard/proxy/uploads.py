"""What is sent to `POST /v1/citations/check`."""

import json
from pathlib import PureWindowsPath

from fastapi import Request
from starlette.types import Message

from guard.proxy.errors import NOT_JSON, ApiError, validated
from guard.proxy.schema import CheckRequest

LARGEST_UPLOAD = 50_000_000
MOST_FILES = 200


async def uploaded_files(request: Request) -> dict[str, bytes]:
    """Each file's name, without its folders, and its bytes."""
    request = _limited(request)
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        try:
            given = validated(CheckRequest, json.loads(await request.body()))
        except (ValueError, RecursionError) as error:
            raise ApiError(NOT_JSON) from error
        return {_name(given.filename): given.text.encode()}
    files: dict[str, bytes] = {}
    async with request.form(max_files=MOST_FILES, max_part_size=LARGEST_UPLOAD) as form:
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


def _limited(request: Request) -> Request:
    """A body that is sent in chunks declares no length."""
    declared, received = int(request.headers.get("content-length", 0)), 0

    async def receive() -> Message:
        nonlocal received
        message = await request.receive()
        received += len(message.get("body", b""))
        if max(declared, received) > LARGEST_UPLOAD:
            raise ApiError(f"The request is larger than {LARGEST_UPLOAD // 1_000_000} MB.", status=413)
        return message

    return Request(request.scope, receive)


def _name(filename: str | None) -> str:
    # Either kind of slash ends a folder's name.
    return PureWindowsPath(filename or "").name or "text"
