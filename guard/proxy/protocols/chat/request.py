"""From the body of a chat completion to a `ReplyRequest`. Another protocol translates its body, and then calls this."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from guard.guarding.backend import ReplyRequest
from guard.guarding.history import feedback, without_notes
from guard.proxy.protocols.chat.schema import Envelope
from guard.proxy.protocols.modes import Offer, split_model
from guard.proxy.protocols.wire import Json

# W3C's `baggage` is left out, since it can carry anything about a user.
_TRACE_HEADER = re.compile(
    r"trace(?:parent|state)|b3|x-b3-\w+|x-(?:request|correlation|amzn-trace)-id|x-cloud-trace-context|uber-trace-id"
)


def reply_request(body: Json, envelope: Envelope, headers: Mapping[str, str], offer: Offer) -> ReplyRequest:
    """`envelope` is the body once it has been validated."""
    options, modes = envelope.guard, ["off"]
    # A client's background request has the same options as its chat, and no use for them.
    if not headers.get("x-guard-task", "").strip():
        modes = offer.choose_modes(options.mode, headers, envelope.model)
        options.require_effect(modes, offer.refusals)
    return ReplyRequest(
        model=envelope.model,
        body=_for_the_model(body),
        messages=[_as_text(message) for message in envelope.messages],
        modes=modes,
        tuning=options.tuning,
        threshold=options.threshold,
        notes=options.chosen_notes(headers),
        choices=body["n"] if isinstance(body.get("n"), int) else 1,
        wants_json=envelope.wants_json,
        schema=envelope.reply_schema,
        tool_schemas=dict(_tool_schemas(body.get("tools"))),
        trace={name: value for name, value in headers.items() if _TRACE_HEADER.fullmatch(name) and value.isascii()},
    )


def _for_the_model(body: Json) -> Json:
    """The body without the guard's options, or the modes in the model's name."""
    rest = {key: value for key, value in body.items() if key != "guard"}
    return rest | {"model": split_model(body["model"])[0], "messages": list(_with_notes_moved(body["messages"]))}


def _with_notes_moved(messages: Sequence[Json]) -> Iterator[Json]:
    """A model imitates what its own turns hold, and not what the user's do. So the user passes the findings on."""
    findings = ""
    for message in messages:
        content = message.get("content")
        if message.get("role") == "assistant" and isinstance(content, str | list):
            findings += feedback(_as_text(message)["content"])
            message = message | {"content": _without_notes(content)}
        elif message.get("role") == "user" and findings and isinstance(content, str | list):
            joined = findings + content if isinstance(content, str) else [{"type": "text", "text": findings}, *content]
            message, findings = message | {"content": joined}, ""
        yield message


def _without_notes(content: str | list[Any]) -> str | list[Any]:
    if isinstance(content, str):
        return without_notes(content)
    return [part | {"text": without_notes(part["text"])} if _has_text(part, "text") else part for part in content]


def _tool_schemas(tools: Any) -> Iterator[tuple[str, Json]]:
    for tool in tools if isinstance(tools, list) else ():
        match tool:
            case {"function": {"name": str(name), "parameters": dict(schema)}}:
                yield name, schema


def _as_text(message: Json) -> dict[str, str]:
    """An upstream may take other content, such as pictures, which the guard leaves unread."""
    content = message.get("content")
    if isinstance(content, list):
        content = "\n".join(part[key] for part in content for key in ("text", "refusal") if _has_text(part, key))
    return {"role": str(message.get("role")), "content": content if isinstance(content, str) else ""}


def _has_text(part: Any, key: str) -> bool:
    return isinstance(part, dict) and isinstance(part.get(key), str)
