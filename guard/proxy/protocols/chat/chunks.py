"""OpenAI's stream chunks, and whole replies as chunks. Keys that are not OpenAI's are kept."""

import time
import uuid
from collections.abc import Sequence
from typing import Any

Json = dict[str, Any]
CHUNK = "chat.completion.chunk"


def new_head(model: str) -> Json:
    return {"id": f"chatcmpl-{uuid.uuid4().hex}", "object": CHUNK, "created": int(time.time()), "model": model}


def chunk(head: Json, index: int, delta: Json, logprobs: Json | None = None, finish_reason: str | None = None) -> Json:
    return head | {"choices": [{"index": index, "delta": delta, "logprobs": logprobs, "finish_reason": finish_reason}]}


def as_chunk(whole: Json) -> Json:
    choices = []
    for choice in map(dict, whole["choices"]):
        delta = dict(choice.pop("message"))
        if delta.get("tool_calls"):
            delta["tool_calls"] = [call | {"index": index} for index, call in enumerate(delta["tool_calls"])]
        choices.append(choice | {"delta": delta, "finish_reason": choice.get("finish_reason") or "stop"})
    return whole | {"object": CHUNK, "choices": choices}


def as_whole(chunks: Sequence[Json]) -> Json:
    whole: Json = {}
    parts: dict[int, list[Json]] = {}
    for own in chunks:
        whole |= {key: value for key, value in own.items() if value is not None or key not in whole}
        for part in own["choices"]:
            parts.setdefault(part["index"], []).append(part)
    return whole | {"object": "chat.completion", "choices": [_joined(parts[index]) for index in sorted(parts)]}


def _joined(parts: Sequence[Json]) -> Json:
    choice = {key: value for part in parts for key, value in part.items() if key != "delta" and value is not None}
    deltas = [part["delta"] for part in parts]
    message: Json = {"role": "assistant", "content": None, "refusal": None}
    message |= {key: value for delta in deltas for key, value in delta.items()}
    for key in ("content", "reasoning_content"):
        if texts := [delta[key] for delta in deltas if isinstance(delta.get(key), str)]:
            message[key] = "".join(texts)
    calls: dict[int, Json] = {}
    for piece in (dict(piece) for delta in deltas for piece in delta.get("tool_calls") or ()):
        if (call := calls.setdefault(piece.pop("index", len(calls)), piece)) is not piece:
            function, more = call.get("function") or {}, (piece.get("function") or {}).get("arguments") or ""
            call["function"] = function | {"arguments": f"{function.get('arguments') or ''}{more}"}
    if calls:
        message |= {"tool_calls": list(calls.values()), "content": message["content"] or None}
    if isinstance(choice.get("logprobs"), dict):
        listed = [part["logprobs"] for part in parts if isinstance(part.get("logprobs"), dict)]
        entries = [entry for logprobs in listed for entry in logprobs.get("content") or ()]
        choice["logprobs"] = choice["logprobs"] | {"content": entries}
    return {"logprobs": None} | choice | {"message": message}
