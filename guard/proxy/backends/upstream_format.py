"""What an upstream server must send. Anything else raises a ValueError, and keys that are not named here pass."""

from collections.abc import AsyncGenerator, AsyncIterator
from typing import Any

from pydantic import BaseModel, ConfigDict, TypeAdapter

from guard.proxy.protocols.wire import Json


class _Strict(BaseModel):
    model_config = ConfigDict(strict=True)


class _ToolCall(_Strict):
    index: int | None = None
    function: dict[Any, Any] | None = None


class _Delta(_Strict):
    tool_calls: list[_ToolCall] | None = None


class _Logprobs(_Strict):
    content: list[Any] | None = None


class _Choice(_Strict):
    index: int = 0
    finish_reason: str | None = None
    delta: _Delta | None = None
    # Together sends a number.
    logprobs: _Logprobs | float | None = None


class _Chunk(_Strict):
    choices: list[_Choice] | None = None


class _Model(_Strict):
    id: str


_MODELS = TypeAdapter(list[_Model])


def checked_chunk(chunk: Json) -> Json:
    """Adds the keys that clients rely on, and that some servers leave out."""
    _Chunk.model_validate(chunk)
    chunk["choices"] = [
        {"index": 0, "finish_reason": None} | part | {"delta": part.get("delta") or {}}
        for part in chunk.get("choices") or ()
    ]
    return chunk


def checked_models(listed: Any) -> list[Json]:
    _MODELS.validate_python(models := listed if isinstance(listed, list) else listed["data"] or [])
    return [{"object": "model", "created": 0, "owned_by": "upstream"} | model for model in models]


async def server_events(blocks: AsyncIterator[bytes]) -> AsyncGenerator[tuple[str, str]]:
    """Each event's name and text. Older llama.cpp fails in a field named `error`, which SSE libraries drop."""
    unfinished, name, texts = b"", "", list[str]()
    async for block in blocks:
        *lines, unfinished = (unfinished + block).split(b"\n")
        for line in lines:
            field, _, value = line.decode(errors="replace").partition(":")
            if field in ("data", "error"):
                texts.append(value.strip())
                name = field if field == "error" else name
            elif field == "event":
                name = value.strip()
            elif not line.strip():
                yield name, "\n".join(texts).strip()
                name, texts = "", []
