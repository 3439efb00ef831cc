"""The content of a turn, which can be a string or a list of blocks."""

from typing import Annotated, Any

from pydantic import BeforeValidator

from guard.proxy.protocols.options import Items


def as_blocks(content: Any) -> Any:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


Blocks = Annotated[Items[dict[str, Any]], BeforeValidator(as_blocks, json_schema_input_type=str | list[dict[str, Any]])]
