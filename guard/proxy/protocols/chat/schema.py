"""The shapes of a chat request and its reply."""

# pydantic copies a mutable default for each instance.
# ruff: noqa: RUF012

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from guard.guarding.report import Guard
from guard.proxy.protocols.options import Body, GuardOptions, Items, OneOrMore, ValidText

MOST_CHOICES = 16


def _joined(content: Any) -> Any:
    if not isinstance(content, list):
        return content
    texts = []
    for part in content:
        kind = part.get("type") if isinstance(part, dict) else None
        if kind not in ("text", "refusal") or not isinstance(part.get(kind), str):
            raise ValueError(f"only text parts are supported, not {kind!r}")
        texts.append(part[kind])
    return "\n".join(texts)


class Function(Body):
    # Templates show the model all of a tool.
    model_config = ConfigDict(extra="allow")

    name: ValidText
    description: str = ""
    parameters: dict[str, Any] = {"type": "object", "additionalProperties": False}


class Tool(Body):
    type: str = "function"
    function: Function | None = None


class NamedTool(Body):
    function: Function


class Call(Body):
    name: str
    arguments: str = "{}"


class ToolCall(Body):
    function: Call


class Message(Body):
    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: Annotated[ValidText, BeforeValidator(_joined)] = ""
    tool_calls: Items[ToolCall] = []
    reasoning_content: ValidText = ""


class StreamOptions(Body):
    include_usage: bool = False


class JsonSchema(Body):
    content: dict[str, Any] = Field({"type": "object"}, alias="schema")


class ResponseFormat(Body):
    type: Literal["text", "json_object", "json_schema"]
    json_schema: JsonSchema | None = None


class TemplateOptions(Body):
    enable_thinking: bool | None = None


class Envelope(Body):
    """As much of a chat request as the guard reads. The rest is the model's business, here or upstream."""

    model: ValidText = Field(max_length=1_000)
    messages: Items[dict[str, Any]] = Field(min_length=1)
    stream: bool = False
    stream_options: Any = None
    response_format: dict[str, Any] = {}
    guard: GuardOptions = GuardOptions()

    @property
    def wants_json(self) -> bool:
        return self.response_format.get("type") in ("json_object", "json_schema")

    @property
    def reply_schema(self) -> dict[str, Any] | None:
        named = self.response_format.get("json_schema")
        schema = named.get("schema") if isinstance(named, dict) else None
        return schema if isinstance(schema, dict) else None

    @property
    def includes_usage(self) -> bool:
        return isinstance(self.stream_options, dict) and bool(self.stream_options.get("include_usage"))


class ChatRequest(Body):
    """For the model that this server runs."""

    model: ValidText
    messages: Items[Message] = Field(min_length=1)
    stream: bool = False
    stream_options: StreamOptions = StreamOptions()
    n: int = Field(1, ge=1, le=MOST_CHOICES)
    max_tokens: int | None = Field(None, ge=1)
    max_completion_tokens: int | None = Field(None, ge=1)
    temperature: float | None = Field(None, ge=0, le=2)
    top_p: float | None = Field(None, ge=0, le=1)
    top_k: int | None = Field(None, ge=-1)
    repetition_penalty: float | None = Field(None, ge=0.01, le=100)
    presence_penalty: float | None = Field(None, ge=-2, le=2)
    frequency_penalty: float | None = Field(None, ge=-2, le=2)
    logit_bias: Annotated[dict[int, Annotated[float, Field(ge=-100, le=100)]], Field(fail_fast=True)] | None = None
    seed: int | None = None
    stop: Annotated[Items[Annotated[str, Field(max_length=200)]], Field(max_length=16), OneOrMore] = []
    logprobs: bool = False
    top_logprobs: int = Field(0, ge=0, le=20)
    response_format: ResponseFormat = ResponseFormat(type="text")
    tools: Items[Tool] = []
    tool_choice: Literal["auto", "none", "required"] | NamedTool = "auto"
    reasoning_effort: str | None = None
    chat_template_kwargs: TemplateOptions = TemplateOptions()

    @property
    def thinks(self) -> bool | None:
        """None leaves it to the model's template."""
        switch = self.chat_template_kwargs.enable_thinking
        return switch if self.reasoning_effort is None else switch is not False and self.reasoning_effort != "none"


class GuardedRequest(ChatRequest):
    guard: GuardOptions = GuardOptions()


class Completion(BaseModel):
    """OpenAI's chat completion, with the `guard` object in every mode but `off`."""

    id: str
    model: str
    choices: list[dict[str, Any]]
    guard: Guard | None = None
