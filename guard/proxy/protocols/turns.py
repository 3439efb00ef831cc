"""Reading and changing a conversation's turns, which every protocol gives a `role` and a `content`."""

from collections.abc import Iterator, Sequence
from typing import Any

from guard.guarding.history import feedback, without_notes
from guard.proxy.protocols.wire import Json


def with_notes_moved(turns: Sequence[Json], text_type: str = "text") -> Iterator[Json]:
    """A model imitates what its own turns hold, and not what the user's do. So the user passes the findings on."""
    findings = ""
    for turn in turns:
        content = turn.get("content")
        if turn.get("role") == "assistant" and isinstance(content, str | list):
            findings += feedback(text_of(content))
            turn = turn | {"content": _without_notes(content)}
            # A note that followed a call can be a turn of its own.
            if content and not turn["content"] and not turn.get("tool_calls"):
                continue
        elif findings and _is_question(turn):
            ahead = findings if isinstance(content, str) else [{"type": text_type, "text": findings}]
            turn, findings = turn | {"content": ahead + turn["content"]}, ""
        yield turn


def _is_question(turn: Json) -> bool:
    """In Anthropic's protocol the results of tools are a user's turn too."""
    content = turn.get("content")
    if turn.get("role") != "user" or not isinstance(content, str | list):
        return False
    return isinstance(content, str) or not any(_has_text(part, "tool_use_id") for part in content)


def text_of(content: Any) -> str:
    """An upstream may take other content, such as pictures, which the guard leaves unread."""
    if isinstance(content, list):
        return "\n".join(part[key] for part in content for key in ("text", "refusal") if _has_text(part, key))
    return content if isinstance(content, str) else ""


def has_unread_part(turn: Json) -> bool:
    """What the model itself said is no source, so it need not be read."""
    parts = turn.get("content") if turn.get("role") != "assistant" else None
    return isinstance(parts, list) and not all(_has_text(part, "text") for part in parts)


def with_text_added(turn: Json, text: str, text_type: str = "text") -> Json:
    content = turn.get("content")
    if isinstance(content, list):
        return turn | {"content": [*content, {"type": text_type, "text": text}]}
    return turn | {"content": f"{content or ''}{text}"}


def _without_notes(content: str | list[Any]) -> str | list[Any]:
    if isinstance(content, str):
        return without_notes(content)
    parts = [part | {"text": without_notes(part["text"])} if _has_text(part, "text") else part for part in content]
    # Anthropic refuses an empty text.
    return [part for part in parts if not _has_text(part, "text") or part["text"]] or ""


def _has_text(part: Any, key: str) -> bool:
    return isinstance(part, dict) and isinstance(part.get(key), str)
