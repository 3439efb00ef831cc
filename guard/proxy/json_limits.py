"""Reading JSON from clients and upstream servers, whose size in bytes says little of its cost."""

import json
from typing import Any

DEEPEST = 64


class TooDeep(ValueError):
    def __init__(self) -> None:
        super().__init__(f"The JSON is nested more than {DEEPEST} deep.")


def parse_json(text: str) -> Any:
    try:
        content = json.loads(text)
    except RecursionError as error:
        raise TooDeep from error
    level, depth = [content] if isinstance(content, dict | list) else [], 0
    while level:
        if (depth := depth + 1) > DEEPEST:
            raise TooDeep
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
