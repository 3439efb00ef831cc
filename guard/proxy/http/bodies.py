"""Reading what is posted: JSON, or uploaded files."""

import asyncio
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import PureWindowsPath
from typing import Any, TypeVar

from fastapi import Request

from guard.json_limits import PastLimit, count_values, parse_json
from guard.proxy.errors import NOT_JSON, ApiError, too_large, validated
from guard.proxy.protocols.options import Body, ValidText

MOST_VALUES = 200_000
MOST_FILES, LARGEST_PART = 200, 2**26
# A body of under 10,000 bytes is short.
SHORT_LENGTH_DIGITS = 4
Result = TypeVar("Result")


class CheckRequest(Body):
    text: ValidText
    # Its suffix says what format the text is in. Without one, the format is told from the text.
    filename: ValidText | None = None


async def json_body(request: Request) -> Any:
    return await worked_out(request.headers, partial(_parsed, await request.body()))


async def worked_out(headers: Mapping[str, str], work: Callable[[], Result]) -> Result:
    """Work on a long body would hold up other replies. On a short one, it takes less time than a thread's start."""
    length = headers.get("content-length", "")
    is_short = length.isdecimal() and len(length) <= SHORT_LENGTH_DIGITS and "transfer-encoding" not in headers
    return work() if is_short else await asyncio.to_thread(work)


def _parsed(body: bytes) -> Any:
    if count_values(body, MOST_VALUES) > MOST_VALUES:
        raise too_large(f"The JSON has more than {MOST_VALUES:,} values.")
    try:
        return parse_json(body.decode("utf-8", "surrogatepass"))
    except PastLimit as error:
        raise ApiError(str(error)) from error
    except ValueError as error:
        raise ApiError(NOT_JSON) from error


async def uploaded_files(request: Request) -> dict[str, bytes]:
    """Each file's name and its bytes. Only a file that is sent as `folder` keeps the folders in its name."""
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        given = validated(CheckRequest, await json_body(request))
        return {_name(given.filename): given.text.encode()}
    files: dict[str, bytes] = {}
    async with request.form(max_files=MOST_FILES, max_part_size=LARGEST_PART) as form:
        for key, part in form.multi_items():
            if isinstance(part, str):
                if key == "text":
                    files[_name(None)] = part.encode()
            elif (name := _name(part.filename, keeps_folders=key == "folder")) in files:
                raise ApiError(f"Two files are named {name}. Send them one at a time.", "file")
            else:
                files[name] = await part.read()
    if not files:
        raise ApiError('Send a file, or JSON such as {"text": "…"}.', "file")
    return files


def _name(filename: str | None, keeps_folders: bool = False) -> str:
    # Either kind of slash ends a folder's name.
    path = PureWindowsPath(filename or "")
    folders = [part for part in path.parts[:-1] if keeps_folders and part not in (path.anchor, "..")]
    return "/".join([*folders, path.name or "text"])
