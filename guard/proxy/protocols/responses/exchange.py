"""Reading a client's request for a response."""

from collections.abc import Mapping
from typing import Any

from guard.guarding.backend import ReplyRequest
from guard.proxy.errors import ApiError, validated
from guard.proxy.protocols.blocks.exchange import BlockExchange
from guard.proxy.protocols.modes import Offer
from guard.proxy.protocols.responses.items import MADE_HERE
from guard.proxy.protocols.responses.reading import ResponseReader
from guard.proxy.protocols.responses.request import translated
from guard.proxy.protocols.responses.schema import ResponsesReply, ResponsesRequest, as_items
from guard.proxy.protocols.responses.writing import ResponseWriter
from guard.proxy.protocols.turns import with_notes_moved, with_text_added
from guard.proxy.protocols.wire import Counting, Forwarding, Json, WireProtocol

# A side question wants one entry in plain words, whatever the answer's own shape is.
_OF_AN_ASIDE = ("model", "max_output_tokens", "temperature", "top_p", "reasoning", "safety_identifier")
_REPEATED = {"model", "max_output_tokens", "temperature", "top_p", "tools", "tool_choice", "parallel_tool_calls"}


def _read(body: Any, headers: Mapping[str, str], offer: Offer, is_forwarded: bool) -> BlockExchange:
    asked = validated(ResponsesRequest, body)
    if asked.background:
        raise ApiError("background: a reply that is fetched later cannot be guarded. Leave it out.", "background")
    chat = translated(body, asked)
    request = (
        chat.forwarded(_without_notes(body), FORWARDING, headers, offer)
        if is_forwarded
        else chat.request(headers, offer)
    )
    settings = {key: getattr(asked, key) for key in sorted(_REPEATED)}
    settings |= {key: body.get(key) for key in ("instructions", "metadata")}
    return BlockExchange(request, asked.stream, ResponseWriter(settings, request.is_repaired))


def _without_notes(body: Json) -> Json:
    if not isinstance(body.get("input"), list):
        return body
    # The upstream has not stored the item that a note was given.
    moved = with_notes_moved(body["input"], "input_text")
    return body | {"input": [item for item in moved if not _refers_to_note(item)]}


def _refers_to_note(item: Json) -> bool:
    return "content" not in item and str(item.get("id")).startswith(f"msg_{MADE_HERE}")


def _body_of(request: ReplyRequest) -> Mapping[str, Any]:
    body = request.body
    if request.aside:
        return {key: body[key] for key in _OF_AN_ASIDE if key in body} | {"input": request.aside, "store": False}
    if not request.offer:
        return body
    items = list(as_items(body["input"]))
    place = max(place for place, item in enumerate(items) if item.get("role") == "user")
    items[place] = with_text_added(items[place], request.offer, "input_text")
    return {**body, "input": items}


FORWARDING = Forwarding("responses", _body_of, ResponseReader, ("openai-beta",))
RESPONSES = WireProtocol(
    "responses",
    "/v1/responses",
    _read,
    ResponsesRequest,
    ResponsesReply,
    counting=Counting("input_tokens", {"object": "response.input_tokens"}),
)
