"""From the body of a chat completion to a `ReplyRequest`. Another protocol translates its body, and then calls this."""

from collections.abc import Mapping
from typing import Any

from guard.guarding.backend import ReplyRequest
from guard.guarding.notes import without_notes
from guard.proxy.protocols.chat.schema import Envelope
from guard.proxy.protocols.modes import choose_modes, split_model
from guard.proxy.protocols.wire import Json


def reply_request(
    body: Json, envelope: Envelope, headers: Mapping[str, str], refusals: Mapping[str, str]
) -> ReplyRequest:
    """`envelope` is the body once it has been validated."""
    return ReplyRequest(
        model=envelope.model,
        body=_for_the_model(body),
        messages=[_as_text(message) for message in envelope.messages],
        modes=choose_modes(envelope.guard.mode, headers, envelope.model, refusals),
        tuning=envelope.guard.tuning,
        threshold=envelope.guard.threshold,
        notes=envelope.guard.notes,
        wants_json=envelope.wants_json,
        schema=envelope.reply_schema,
    )


def _for_the_model(body: Json) -> Json:
    """The body without the guard's options, the modes in the model's name, or the notes of earlier replies."""
    rest = {key: value for key, value in body.items() if key != "guard"}
    return rest | {"model": split_model(body["model"])[0], "messages": list(map(_without_notes, body["messages"]))}


def _without_notes(message: Json) -> Json:
    content = message.get("content")
    if message.get("role") != "assistant" or not isinstance(content, str | list):
        return message
    if isinstance(content, str):
        return message | {"content": without_notes(content)}
    parts = [part | {"text": without_notes(part["text"])} if _has_text(part, "text") else part for part in content]
    return message | {"content": parts}


def _as_text(message: Json) -> dict[str, str]:
    """An upstream may take other content, such as pictures, which the guard leaves unread."""
    content = message.get("content")
    if isinstance(content, list):
        content = "\n".join(part[key] for part in content for key in ("text", "refusal") if _has_text(part, key))
    return {"role": str(message.get("role")), "content": content if isinstance(content, str) else ""}


def _has_text(part: Any, key: str) -> bool:
    return isinstance(part, dict) and isinstance(part.get(key), str)
