"""A stream in Anthropic's protocol as a whole message."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress

from guard.json_limits import parse_json
from guard.proxy.errors import ApiError
from guard.proxy.protocols.wire import Json


def as_whole(messages: Iterable[Json]) -> Json:
    whole: Json = {}
    blocks, arguments = dict[int, Json](), defaultdict[int, str](str)
    for message in messages:
        match message:
            case {"type": "message_start", "message": head}:
                whole = dict(head)
            case {"type": "content_block_start", "index": index, "content_block": block}:
                blocks[index] = dict(block)
            case {"type": "content_block_delta", "index": index, "delta": {"partial_json": more}}:
                arguments[index] += more
            case {"type": "content_block_delta", "index": index, "delta": {"citation": citation}}:
                blocks[index]["citations"] = [*(blocks[index].get("citations") or ()), citation]
            case {"type": "content_block_delta", "index": index, "delta": delta}:
                for key in delta.keys() & {"text", "thinking", "signature"}:
                    blocks[index][key] = f"{blocks[index].get(key) or ''}{delta[key]}"
            case {"type": "message_delta", "delta": delta}:
                usage = (whole.get("usage") or {}) | (message.get("usage") or {})
                whole |= {key: value for key, value in message.items() if key not in ("type", "delta")}
                whole |= delta | {"usage": usage}
    for index, text in arguments.items():
        blocks[index]["input"] = _input(text or "{}", is_awaited=whole.get("stop_reason") == "tool_use")
    return whole | {"content": list(blocks.values())}


def _input(arguments: str, is_awaited: bool) -> Json:
    with suppress(ValueError):
        if isinstance(members := parse_json(arguments), dict):
            return members
    if is_awaited:
        raise ApiError("The model called a tool with arguments that are no JSON object.", status=502)
    return {}
