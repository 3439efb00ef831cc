"""A whole reply as one stream chunk, and chunks as a whole reply. Keys that are not OpenAI's are kept."""

from collections.abc import Iterable, Sequence
from typing import Any

from guard.proxy.protocols.chat.writing import CHUNK
from guard.proxy.protocols.wire import Json


def as_chunk(whole: Json) -> Json:
    choices = []
    for choice in map(dict, whole["choices"]):
        delta = dict(choice.pop("message"))
        if delta.get("tool_calls"):
            delta["tool_calls"] = [call | {"index": index} for index, call in enumerate(delta["tool_calls"])]
        choices.append(choice | {"delta": delta, "finish_reason": choice.get("finish_reason") or "stop"})
    return whole | {"object": CHUNK, "choices": choices}


def as_whole(chunks: Iterable[Json]) -> Json:
    whole: Json = {}
    parts: dict[int, list[Json]] = {}
    for chunk in chunks:
        whole |= {key: value for key, value in chunk.items() if value is not None or key not in whole}
        for part in chunk["choices"]:
            parts.setdefault(part["index"], []).append(part)
    return whole | {"object": "chat.completion", "choices": [_choice(parts[index]) for index in sorted(parts)]}


def _choice(parts: Sequence[Json]) -> Json:
    choice = {key: value for part in parts for key, value in part.items() if key != "delta" and value is not None}
    if isinstance(choice.get("logprobs"), dict):
        listed = [part["logprobs"] for part in parts if isinstance(part.get("logprobs"), dict)]
        entries = [entry for logprobs in listed for entry in logprobs.get("content") or ()]
        choice["logprobs"] = choice["logprobs"] | {"content": entries}
    return {"logprobs": None} | choice | {"message": _message([part["delta"] for part in parts])}


def _message(deltas: Sequence[Json]) -> Json:
    message: Json = {"role": "assistant", "content": None, "refusal": None}
    message |= {key: value for delta in deltas for key, value in delta.items()}
    for key in ("content", "reasoning_content"):
        if texts := [delta[key] for delta in deltas if isinstance(delta.get(key), str)]:
            message[key] = "".join(texts)
    if any(isinstance(delta.get("content"), list) for delta in deltas):
        message["content"] = _parts(delta.get("content") for delta in deltas)
    if calls := _tool_calls(dict(piece) for delta in deltas for piece in delta.get("tool_calls") or ()):
        message |= {"tool_calls": calls, "content": message["content"] or None}
    return message


def _parts(contents: Iterable[Any]) -> list[Any]:
    """Text that guarding held back or added goes into the last part that has text."""
    parts: list[Any] = []
    for content in filter(None, contents):
        texts = [part for part in parts if isinstance(part, dict) and isinstance(part.get("text"), str)]
        if isinstance(content, list):
            parts += (dict(part) if isinstance(part, dict) else part for part in content)
        elif texts:
            texts[-1]["text"] += content
        else:
            parts.append({"type": "text", "text": content})
    return parts


def _tool_calls(pieces: Iterable[Json]) -> list[Json]:
    calls: dict[int, Json] = {}
    for piece in pieces:
        index = piece.pop("index", len(calls))
        if index not in calls:
            calls[index] = piece
            continue
        function, more = calls[index].get("function") or {}, (piece.get("function") or {}).get("arguments") or ""
        calls[index]["function"] = function | {"arguments": f"{function.get('arguments') or ''}{more}"}
    return list(calls.values())
