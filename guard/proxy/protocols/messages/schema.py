"""The shapes of a request and its reply. Blocks and tools stay loose, since an upstream can know more kinds."""

# pydantic copies a mutable default for each instance.
# ruff: noqa: RUF012

from typing import Any, Literal

from pydantic import BaseModel, Field

from guard.guarding.report import Guard
from guard.proxy.protocols.blocks.schema import Blocks
from guard.proxy.protocols.options import Body, GuardOptions, Items, ValidText


class Turn(Body):
    role: Literal["user", "assistant", "system"]
    content: Blocks


class OutputConfig(Body):
    format: dict[str, Any] = {}


class MessagesRequest(Body):
    model: ValidText = Field(max_length=1_000)
    messages: Items[Turn] = Field(min_length=1)
    system: Blocks = []
    max_tokens: int | None = Field(None, ge=0)
    stream: bool = False
    temperature: float | None = None
    top_p: float | None = None
    top_k: int | None = None
    stop_sequences: Items[str] = []
    tools: Items[dict[str, Any]] = []
    tool_choice: dict[str, Any] = {}
    thinking: dict[str, Any] = {}
    output_config: OutputConfig = OutputConfig()
    # The earlier name of `output_config.format`.
    output_format: dict[str, Any] = {}
    guard: GuardOptions = GuardOptions()

    @property
    def wants_thinking(self) -> bool:
        return self.thinking.get("type") not in (None, "disabled")


class MessagesReply(BaseModel):
    """Anthropic's message, with the `guard` object in every mode but `off`."""

    id: str
    type: Literal["message"]
    model: str
    content: list[dict[str, Any]]
    stop_reason: str | None
    usage: dict[str, Any]
    guard: Guard | None = None


class MessagesFailure(BaseModel):
    type: str
    message: str


class MessagesError(BaseModel):
    type: Literal["error"]
    error: MessagesFailure
