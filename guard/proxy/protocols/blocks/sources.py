"""What a provider found or cited, as text for the reader of a conversation's sources."""

import json
import re
from collections.abc import Iterator
from typing import Any

from guard.guarding.events import Source
from guard.proxy.protocols.blocks.translation import given

# The types of what a provider supplies end with these. Any other block may hold the model's words, which are no source.
_SUPPLIED = ("tool_result", "search_call", "mcp_call", "call_output", "interpreter_call", "_citation", "_location")
# This holds another model's words.
_ADVICE = "advisor_tool_result"
_KEYS = {
    "page_title": ("title", "document_title"),
    "url": ("url", "source"),
    "text": ("cited_text", "snippet", "text", "data", "output", "stdout", "logs", "content"),
}
_FILE_MARK = re.compile(r"^(?:[\[(](?:PDF|HTML|[\d.v]+)[\])] )+")


def sources_in(block: Any) -> Iterator[str]:
    if isinstance(block, list):
        for element in block:
            yield from sources_in(element)
    elif isinstance(block, dict) and str(block.get("type")).endswith(_SUPPLIED):
        yield from _documents(block) if block["type"] != _ADVICE else ()
    elif isinstance(block, dict):
        yield from sources_in([block.get(key) for key in ("content", "annotations", "citations")])


class Sources:
    """A stream repeats them."""

    def __init__(self) -> None:
        self._seen = set[str]()

    def new_in(self, block: Any) -> Iterator[Source]:
        for text in sources_in(block):
            if text not in self._seen:
                self._seen.add(text)
                yield Source(text)


def _documents(supplied: Any) -> Iterator[str]:
    """A page's date is left out, since it is seldom the work's."""
    if isinstance(supplied, list):
        for element in supplied:
            yield from _documents(element)
    elif isinstance(supplied, dict) and supplied.get("type") not in ("base64", "image", "image_result"):
        found = given({name: _first_text(supplied, keys) for name, keys in _KEYS.items()})
        if title := found.get("page_title"):
            found["page_title"] = _FILE_MARK.sub("", title)
        if found:
            yield json.dumps(found, ensure_ascii=False)
        yield from _documents(list(supplied.values()))


def _first_text(block: dict[str, Any], keys: tuple[str, ...]) -> str | None:
    return next((block[key] for key in keys if isinstance(block.get(key), str) and block[key]), None)
