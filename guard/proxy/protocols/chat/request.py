"""From the body of a chat completion to a `ReplyRequest`. Another protocol translates its body, and then calls this."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from guard.guarding.backend import ReplyRequest
from guard.proxy.protocols.chat.schema import Envelope
from guard.proxy.protocols.modes import Offer, split_model
from guard.proxy.protocols.turns import has_unread_part, text_of, with_notes_moved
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
        body=without_options(body) | {"messages": list(with_notes_moved(body["messages"]))},
        messages=[
            {"role": str(turn.get("role")), "content": text_of(turn.get("content"))} for turn in envelope.messages
        ],
        has_unread_parts=any(map(has_unread_part, envelope.messages)),
        modes=modes,
        tuning=options.tuning,
        threshold=options.threshold,
        notes=options.chosen_notes(headers),
        choices=body["n"] if isinstance(body.get("n"), int) else 1,
        wants_json=envelope.wants_json,
        schema=envelope.reply_schema,
        tool_schemas=dict(_tool_schemas(body.get("tools"))),
        trace=trace_headers(headers),
    )


def trace_headers(headers: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in headers.items() if _TRACE_HEADER.fullmatch(name) and value.isascii()}


def without_options(body: Json) -> Json:
    """The body without the guard's options, or the modes in the model's name."""
    rest = {key: value for key, value in body.items() if key != "guard"}
    return rest | {"model": split_model(body["model"])[0]} if rest.get("model") else rest


def _tool_schemas(tools: Any) -> Iterator[tuple[str, Json]]:
    for tool in tools if isinstance(tools, list) else ():
        match tool:
            case {"function": {"name": str(name), "parameters": dict(schema)}}:
                yield name, schema
