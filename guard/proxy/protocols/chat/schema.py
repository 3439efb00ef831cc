"""The requests. Unknown keys are ignored, since clients add their own; null means "not given"."""

from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from guard import references

MOST_CHOICES = 16
# A constraint makes pydantic check that the text is valid Unicode. JSON can hold half a surrogate pair.
Text = Annotated[str, Field(min_length=0)]
Item = TypeVar("Item")
# Or a long list of wrong items would cost an error each.
Items = Annotated[list[Item], Field(fail_fast=True)]


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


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


class Body(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, data: Any) -> Any:
        return {key: value for key, value in data.items() if value is not None} if isinstance(data, dict) else data


class Function(Body):
    # Templates show the model all of a tool.
    model_config = ConfigDict(extra="allow")

    name: Text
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
    content: Annotated[Text, BeforeValidator(_joined)] = ""
    tool_calls: Items[ToolCall] = []


class GuardOptions(Body):
    mode: Annotated[Items[str] | None, BeforeValidator(_listed)] = None
    threshold: float | None = Field(default=None, ge=0, le=1)
    notes: bool = True
    # These four belong to the mitigation modes.
    fields: Annotated[Items[references.Field] | None, BeforeValidator(_listed)] = None
    beta: float | None = Field(default=None, ge=0, le=10)
    alpha: float | None = Field(default=None, ge=-100, le=100)
    dynamic: bool = True
    # A misspelt option here would otherwise be dropped in silence.
    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _with_one_unknown_key(cls, options: Any) -> Any:
        """Each would cost an error."""
        if not isinstance(options, dict):
            return options
        unknown = next((key for key in options if key not in cls.model_fields and options[key] is not None), None)
        return {key: value for key, value in options.items() if key in cls.model_fields or key == unknown}


class StreamOptions(Body):
    include_usage: bool = False


class JsonSchema(Body):
    content: dict[str, Any] = Field({"type": "object"}, alias="schema")


class ResponseFormat(Body):
    type: Literal["text", "json_object", "json_schema"]
    json_schema: JsonSchema | None = None


class TemplateOptions(Body):
    enable_thinking: bool = True


class Envelope(Body):
    """As much of a chat request as the guard reads. The rest is the model's business, here or upstream."""

    model: Text = Field(max_length=1_000)
    messages: Items[dict[str, Any]] = Field(min_length=1)
    stream: bool = False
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

    def texts(self) -> list[dict[str, str]]:
        """For a request that is a valid `ChatRequest`."""
        return [Message.model_validate(own).model_dump(include={"role", "content"}) for own in self.messages]


class CheckRequest(Body):
    text: Text
    # Its suffix says what format the text is in. Without one, that is told from the text.
    filename: Text | None = None


class ChatRequest(Body):
    """For the model that this server runs."""

    model: Text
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
    stop: Annotated[Items[Annotated[str, Field(max_length=200)]], Field(max_length=16), BeforeValidator(_listed)] = []
    logprobs: bool = False
    top_logprobs: int = Field(0, ge=0, le=20)
    response_format: ResponseFormat = ResponseFormat(type="text")
    tools: Items[Tool] = []
    tool_choice: Literal["auto", "none", "required"] | NamedTool = "auto"
    reasoning_effort: str | None = None
    chat_template_kwargs: TemplateOptions = TemplateOptions()

    @property
    def may_think(self) -> bool:
        return self.chat_template_kwargs.enable_thinking and self.reasoning_effort != "none"
