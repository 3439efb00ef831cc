"""Reading a client's request in Anthropic's protocol."""

from collections.abc import Mapping
from typing import Any

from guard.guarding.backend import ReplyRequest
from guard.proxy.errors import validated
from guard.proxy.protocols.blocks.exchange import BlockExchange
from guard.proxy.protocols.messages.reading import MessageReader
from guard.proxy.protocols.messages.request import translated
from guard.proxy.protocols.messages.schema import MessagesError, MessagesReply, MessagesRequest
from guard.proxy.protocols.messages.writing import MessageWriter, error_body
from guard.proxy.protocols.modes import Offer
from guard.proxy.protocols.turns import with_notes_moved, with_text_added
from guard.proxy.protocols.wire import Counting, Forwarding, WireProtocol

# A side question wants one entry in plain words, whatever the answer's own shape is.
_OF_AN_ASIDE = ("model", "max_tokens", "temperature", "top_p", "top_k", "metadata")


def _read(body: Any, headers: Mapping[str, str], offer: Offer, is_forwarded: bool) -> BlockExchange:
    asked = validated(MessagesRequest, body)
    chat = translated(body, asked)
    if is_forwarded:
        request = chat.forwarded(
            body | {"messages": list(with_notes_moved(body["messages"]))}, FORWARDING, headers, offer
        )
    else:
        request = chat.request(headers, offer)
    return BlockExchange(request, asked.stream, MessageWriter(asked.model), asked.wants_thinking)


def _body_of(request: ReplyRequest) -> Mapping[str, Any]:
    body = request.body
    if request.aside:
        rest = {key: body[key] for key in _OF_AN_ASIDE if key in body}
        return rest | {"messages": [{"role": "user", "content": request.aside}]}
    if not request.offer:
        return body
    turns = list(body["messages"])
    place = max(place for place, turn in enumerate(turns) if turn["role"] == "user")
    turns[place] = with_text_added(turns[place], request.offer)
    return {**body, "messages": turns}


FORWARDING = Forwarding("messages", _body_of, MessageReader, ("anthropic-version", "anthropic-beta"))
MESSAGES = WireProtocol(
    "messages",
    "/v1/messages",
    _read,
    MessagesRequest,
    MessagesReply,
    MessagesError,
    error_body,
    Counting("count_tokens", {}),
)
