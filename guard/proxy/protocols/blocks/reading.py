"""What the readers of an upstream's blocks share."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from guard.guarding.backend import ReplyRequest
from guard.guarding.events import Text
from guard.guarding.thinking import ThinkingFinder
from guard.proxy.protocols.wire import Json


class Typed(BaseModel):
    """A message or a block, as far as it must be right. Its type becomes the name of a server-sent event."""

    model_config = ConfigDict(strict=True)

    type: str = Field(pattern=r"^\S+$")


class JoinedText:
    """The texts of all the blocks, which guarding reads as one."""

    def __init__(self, request: ReplyRequest) -> None:
        self._thinking, self._length = ThinkingFinder(may_lack_opening=not request.wants_json), 0

    def more(self, text: str, message: Json) -> Text:
        offset, self._length = self._length, self._length + len(text)
        self._thinking.add(text)
        return Text(text, offset, self._thinking.thinking_length(offset, text), extras=message)


def counts(usage: Any, *keys: str) -> list[int]:
    found = (usage.get(key) if isinstance(usage, dict) else None for key in keys)
    return [count if isinstance(count, int) else 0 for count in found]
