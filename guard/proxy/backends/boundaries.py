"""Where a prompt's messages start and end. A message can hold the template's own tokens, so the text cannot tell."""

import secrets
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from jinja2 import TemplateError

Messages = Sequence[dict[str, Any]]


def message_edges(messages: Messages, render: Callable[[Messages], str], text: str) -> Iterator[int]:
    """Offsets into `text`, found by rendering the messages again between marks that no client can know."""
    mark, offset = secrets.token_hex(16), 0
    try:
        *stretches, _ = render([_marked(message, mark) for message in messages]).split(mark)
    except TemplateError:
        return
    for stretch in stretches:
        # From here on, a mark has changed what the template does.
        if not text.startswith(stretch, offset):
            return
        # White space can share a token with what follows it.
        yield offset + len(stretch.rstrip())
        offset += len(stretch)


def _marked(message: dict[str, Any], mark: str) -> dict[str, Any]:
    """Templates trim a message and ask whether it is empty. One with tool calls does not end with its text."""
    words = message["content"].strip()
    if not words or "tool_calls" in message:
        return message
    return message | {"content": message["content"].replace(words, f"{mark}{words}{mark}", 1)}
