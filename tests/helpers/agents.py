"""The official clients of the Responses API, the Messages API and MCP. The first two are asked in the same way."""

import asyncio
import json
from types import SimpleNamespace

import anthropic
import mcp


class _Client:
    def as_turns(self, asked):
        return [{"role": "user", "content": asked}] if isinstance(asked, str) else asked


class ResponsesClient(_Client):
    path = "/v1/responses"

    def __init__(self, served, model):
        self.sdk, self._model = served, model

    def close(self):
        pass

    def count(self, asked, mode=""):
        return self.sdk.responses.input_tokens.count(model=self._model + mode, input=asked).input_tokens

    def opened(self, asked, mode="", **options):
        return self.sdk.responses.stream(model=self._model + mode, input=asked, **options)

    def ask(self, asked, mode="", stream=False, tools=None, schema=None, system=None, limit=150, thinks=False, **options):  # fmt: skip
        options |= {"max_output_tokens": limit} | ({"instructions": system} if system else {})
        if tools:
            options["tools"] = [{"type": "function", "name": name, "parameters": shape} for name, shape in tools.items()]  # fmt: skip
        if schema:
            options["text"] = {"format": {"type": "json_schema", "name": "reply", "schema": schema}}
        events = []
        if stream:
            with self.opened(asked, mode, **options) as opened:
                events, reply = list(opened), opened.get_final_response()
            assert [event.sequence_number for event in events] == list(range(len(events)))
            assert "".join(event.delta for event in events if event.type == "response.output_text.delta") == reply.output_text  # fmt: skip
        else:
            reply = self.sdk.responses.create(model=self._model + mode, input=asked, **options)
        calls = [item for item in reply.output if item.type == "function_call"]
        return SimpleNamespace(
            raw=reply,
            events=events,
            text=reply.output_text,
            thinking="".join(item.content[0].text for item in reply.output if item.type == "reasoning"),
            calls=[(call.name, json.loads(call.arguments)) for call in calls],
            guard=getattr(reply, "guard", None),
            tokens=(reply.usage.input_tokens, reply.usage.output_tokens),
            is_cut_short=reply.status == "incomplete",
            turns=[item.model_dump(exclude_none=True, warnings=False) for item in reply.output],
            results=lambda text: [{"type": "function_call_output", "call_id": call.call_id, "output": text} for call in calls],
        )  # fmt: skip


class MessagesClient(_Client):
    path = "/v1/messages"

    def __init__(self, served, model):
        self.sdk = anthropic.Anthropic(base_url=str(served.base_url.join("/")), api_key=served.api_key, max_retries=0)
        self._model = model

    def close(self):
        self.sdk.close()

    def count(self, asked, mode=""):
        return self.sdk.messages.count_tokens(model=self._model + mode, messages=self.as_turns(asked)).input_tokens

    def opened(self, asked, mode="", max_tokens=150, **options):
        return self.sdk.messages.stream(model=self._model + mode, messages=self.as_turns(asked), max_tokens=max_tokens, **options)  # fmt: skip

    def ask(self, asked, mode="", stream=False, tools=None, schema=None, system=None, limit=150, thinks=False, **options):  # fmt: skip
        options |= {"max_tokens": limit} | ({"system": system} if system else {})
        if thinks:
            options["thinking"] = {"type": "adaptive"}
        if tools:
            options["tools"] = [{"name": name, "input_schema": shape} for name, shape in tools.items()]
        if schema:
            options["output_config"] = {"format": {"type": "json_schema", "schema": schema}}
        events = []
        if stream:
            with self.opened(asked, mode, **options) as opened:
                events, reply = list(opened), opened.get_final_message()
            [ending] = (event for event in events if event.type == "message_delta")
        else:
            reply = ending = self.sdk.messages.create(model=self._model + mode, messages=self.as_turns(asked), **options)  # fmt: skip
        calls, usage = [block for block in reply.content if block.type == "tool_use"], reply.usage
        assert (reply.stop_reason == "tool_use") == bool(calls)
        return SimpleNamespace(
            raw=reply,
            events=events,
            text="".join(block.text for block in reply.content if block.type == "text"),
            thinking="".join(block.thinking for block in reply.content if block.type == "thinking"),
            calls=[(call.name, call.input) for call in calls],
            guard=getattr(ending, "guard", None),
            tokens=(usage.input_tokens + (usage.cache_read_input_tokens or 0), usage.output_tokens),
            is_cut_short=reply.stop_reason == "max_tokens",
            turns=[{"role": "assistant", "content": reply.content}],
            results=lambda text: [{"role": "user", "content": [{"type": "tool_result", "tool_use_id": call.id, "content": text} for call in calls]}],
        )  # fmt: skip


def call_tools(server, *calls, **options):
    """Each call is a tool's name and its arguments."""

    async def call_each():
        async with mcp.Client(server, **options) as client:
            return [await client.call_tool(*call) for call in calls]

    return asyncio.run(call_each())
