"""What a provider found or cited, as text for the reader of a conversation's sources."""

import json
import re
from collections.abc import Iterator
from typing import Any

from guard.guarding.events import Source
from guard.proxy.protocols.blocks.translation import given

# These hold what the model wrote, or what it asked a tool for.
_MODELS_WORDS = ("input", "arguments", "logprobs", "summary")
_MODELS_BLOCKS = ("text", "output_text", "reasoning_text")
_KEYS = {
    "page_title": ("title", "document_title"),
    "url": ("url", "source"),
    "text": ("cited_text", "snippet", "text", "data"),
}
_FILE_MARK = re.compile(r"^(?:[\[(](?:PDF|HTML|[\d.v]+)[\])] )+")


def sources_in(block: Any, is_result: bool = False) -> Iterator[str]:
    """A page's date is left out, since it is seldom the work's."""
    if isinstance(block, list):
        for element in block:
            yield from sources_in(element, is_result)
    elif isinstance(block, dict) and block.get("type") not in ("base64", "image", "image_result"):
        is_result = is_result or str(block.get("type")).endswith("tool_result")
        found = {name: _first_text(block, keys) for name, keys in _KEYS.items()}
        if block.get("type") == "mcp_call":
            found["text"] = _first_text(block, ("output",))
        if any(found.values()) and (is_result or block.get("type") not in _MODELS_BLOCKS):
            title = found["page_title"] and _FILE_MARK.sub("", found["page_title"])
            yield json.dumps(given(found | {"page_title": title}), ensure_ascii=False)
        for key, member in block.items():
            yield from () if key in _MODELS_WORDS else sources_in(member, is_result)


class Sources:
    """A stream repeats them."""

    def __init__(self) -> None:
        self._seen = set[str]()

    def new_in(self, block: Any) -> Iterator[Source]:
        for text in sources_in(block):
            if text not in self._seen:
                self._seen.add(text)
                yield Source(text)


def _first_text(block: dict[str, Any], keys: tuple[str, ...]) -> str | None:
    return next((block[key] for key in keys if isinstance(block.get(key), str) and block[key]), None)
