"""Reading JSON from clients, uploads and upstream servers, whose size in bytes says little of its cost."""

import json
from typing import Any

DEEPEST, MOST_DIGITS = 64, 100


class PastLimit(ValueError):
    pass


def _integer(digits: str) -> int:
    if len(digits) > MOST_DIGITS:
        raise PastLimit(f"The JSON has a number of more than {MOST_DIGITS} digits.")
    return int(digits)


# Between calls into Python, other threads get their turn.
_DECODER = json.JSONDecoder(parse_int=_integer, parse_float=lambda digits: float(digits))


def parse_json(text: str) -> Any:
    too_deep = PastLimit(f"The JSON is nested more than {DEEPEST} deep.")
    try:
        content = _DECODER.decode(text.removeprefix("\ufeff"))
    except RecursionError as error:
        raise too_deep from error
    level, depth = [content] if isinstance(content, dict | list) else [], 0
    while level:
        if (depth := depth + 1) > DEEPEST:
            raise too_deep
        inside = (container.values() if isinstance(container, dict) else container for container in level)
        level = [value for values in inside for value in values if isinstance(value, dict | list)]
    return content


def count_values(content: bytes, most: int) -> int:
    """About how many values it has, or some number over `most`, without building any of them."""
    unescaped = content.replace(b"\\\\", b"").replace(b'\\"', b"")
    # A member has at most two strings.
    if unescaped.count(b'"') > 4 * most:
        return most + 1
    outside_strings = b"".join(unescaped.split(b'"')[::2])
    return sum(map(outside_strings.count, (b",", b"[", b"{")))


def ascii_json(content: Any) -> str:
    """Encodes piece by piece, so that other threads get their turn. ASCII can carry half a surrogate pair."""
    return "".join(json.JSONEncoder().iterencode(content))
