"""Putting a request as a chat completion, which is how the guard reads every request."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from guard.guarding.backend import ReplyRequest
from guard.proxy.errors import ApiError, validated
from guard.proxy.protocols.chat.request import reply_request, without_options
from guard.proxy.protocols.chat.schema import Envelope
from guard.proxy.protocols.modes import Offer
from guard.proxy.protocols.wire import ForwardedRequest, Forwarding, Json, TranslatedRequest


class Translation:
    """What has no translation is noted and left out, since an upstream that speaks the protocol may take it."""

    def __init__(self, body: Json, protocol: str) -> None:
        self._protocol = protocol
        self._messages: list[Json] = []
        self._refusal: ApiError | None = None
        self.options = {key: body.get(key) for key in ("stream", "temperature", "top_p", "guard")}
        self.options["model"] = body.get("model") or ""
        self.local_options: Json = {}
        # What a provider found or cited in the earlier turns.
        self.sources: list[str] = []
        self.has_unread_parts = False

    def refuse(self, param: str, what: str, is_unread: bool = False) -> None:
        """What `is_unread` can show the model a work, which the guard would not know of."""
        self.has_unread_parts |= is_unread
        message = f"{param}: {what} needs an upstream that speaks the {self._protocol} API, with --upstream-api same."
        self._refusal = self._refusal or ApiError(message, param)

    def say(self, role: str, parts: Sequence[Json], **rest: Any) -> None:
        """Some servers take only a string, so parts are kept only for what is not text."""
        is_plain = all(part["type"] == "text" for part in parts)
        content = "\n".join(part["text"] for part in parts) if is_plain else list(parts)
        match self._messages, role, content:
            # Many chat templates take only one system message, and Codex sends several.
            case [{"role": "system", "content": str()} as first], "system", str():
                first["content"] += f"\n\n{content}"
            case _:
                self._messages.append({"role": role, "content": content} | rest)

    def answer(self, key: str, addition: str | list[Json]) -> None:
        """The model's text, thinking and calls are one message there, until someone else speaks."""
        if not self._messages or self._messages[-1]["role"] != "assistant":
            self.say("assistant", [])
        message = self._messages[-1]
        message[key] = message[key] + addition if key in message else addition

    def call(self, call_id: str, name: str, arguments: str) -> None:
        self.answer(
            "tool_calls", [{"id": call_id, "type": "function", "function": {"name": name, "arguments": arguments}}]
        )

    def offer_tools(self, functions: Iterable[Json], **choices: Any) -> None:
        """Servers refuse a choice among no tools."""
        if tools := [{"type": "function", "function": given(function)} for function in functions]:
            self.options |= {"tools": tools} | choices

    def request(self, headers: Mapping[str, str], offer: Offer) -> ReplyRequest:
        if self._refusal:
            raise self._refusal
        return TranslatedRequest(**vars(self._read(self._messages, headers, offer)), local_options=self.local_options)

    def forwarded(self, body: Json, forwarding: Forwarding, headers: Mapping[str, str], offer: Offer) -> ReplyRequest:
        # The upstream may hold all of the conversation.
        request = self._read(self._messages or [{"role": "system", "content": ""}], headers, offer)
        sources = [{"role": "tool", "content": source} for source in dict.fromkeys(self.sources)]
        passed = {name: headers[name] for name in forwarding.headers if name in headers and headers[name].isascii()}
        request = replace(
            request,
            body=without_options(body),
            messages=[*sources, *request.messages],
            has_unread_parts=request.has_unread_parts or self.has_unread_parts,
            trace={**request.trace, **passed},
        )
        return ForwardedRequest(**vars(request), forwarding=forwarding)

    def _read(self, messages: list[Json], headers: Mapping[str, str], offer: Offer) -> ReplyRequest:
        usage = {"stream_options": {"include_usage": True}} if self.options["stream"] else {}
        chat = given(self.options) | usage | {"messages": messages}
        return reply_request(chat, validated(Envelope, chat), headers, offer)


def given(members: Json) -> Json:
    return {key: value for key, value in members.items() if value is not None}


def text_part(text: str) -> Json:
    return {"type": "text", "text": text}


def image_part(url: str) -> Json:
    return {"type": "image_url", "image_url": {"url": url}}


def type_of(block: Any) -> str:
    """For a refusal."""
    return repr(str(block.get("type") if isinstance(block, dict) else None)[:100])
