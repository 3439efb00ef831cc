"""The shapes of a request and its reply. Items and tools stay loose, since an upstream can know more kinds."""

# pydantic copies a mutable default for each instance.
# ruff: noqa: RUF012

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, Field

from guard.guarding.report import Guard
from guard.proxy.protocols.options import Body, GuardOptions, Items, ValidText


def as_items(given: Any) -> Any:
    return [{"role": "user", "content": given}] if isinstance(given, str) else given


class TextOptions(Body):
    format: dict[str, Any] = {}


class Reasoning(Body):
    effort: str | None = None


class ResponsesRequest(Body):
    # A prompt that an upstream has stored can name the model, and be all of the input.
    model: ValidText = Field("", max_length=1_000)
    input: Annotated[
        Items[dict[str, Any]], BeforeValidator(as_items, json_schema_input_type=str | list[dict[str, Any]])
    ] = []
    instructions: str = ""
    max_output_tokens: int | None = Field(None, ge=1)
    stream: bool = False
    temperature: float | None = None
    top_p: float | None = None
    tools: Items[dict[str, Any]] = []
    tool_choice: Literal["auto", "none", "required"] | dict[str, Any] = "auto"
    parallel_tool_calls: bool = True
    text: TextOptions = TextOptions()
    reasoning: Reasoning = Reasoning()
    include: Items[str] = []
    previous_response_id: str | None = None
    background: bool = False
    guard: GuardOptions = GuardOptions()


class ResponsesReply(BaseModel):
    """OpenAI's response, with the `guard` object in every mode but `off`."""

    id: str
    object: Literal["response"]
    model: str
    status: str
    output: list[dict[str, Any]]
    guard: Guard | None = None
