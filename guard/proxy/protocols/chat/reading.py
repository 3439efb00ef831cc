"""From an upstream's stream chunks to events."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from guard.guarding.backend import ReplyRequest
from guard.guarding.events import End, Event, Other, Text, Thinking, ToolUse, Usage
from guard.guarding.thinking import ThinkingFinder
from guard.proxy.protocols.chat.writing import HEAD_KEYS
from guard.proxy.protocols.wire import Json

# Any other reason, such as "length", "content_filter" or "abort", can leave half a field.
NATURAL_ENDS = {"stop", "tool_calls", "function_call", "eos", "eos_token", "end_turn", "stop_sequence"}


class ChunkReader:
    def __init__(self, request: ReplyRequest) -> None:
        self._is_guarded, self._passes_usage = request.is_guarded, not request.is_rewritten
        self._thinking = defaultdict[int, ThinkingFinder](
            lambda: ThinkingFinder(may_lack_opening=not request.wants_json)
        )
        self._text_lengths, self._calls = Counter[int](), Counter[int]()

    def events(self, chunk: Json) -> Iterator[Event]:
        """Guarding sends choices and their ends at different times, so each gets its own part of the chunk."""
        stays_whole = not (self._is_guarded and chunk["choices"])
        usage = _usage(chunk.get("usage"))
        if usage and not self._passes_usage:
            chunk = chunk | {"usage": None}
        if stays_whole and (self._passes_usage or not usage):
            yield Other(choice=None, extras=chunk)
        for part in chunk["choices"]:
            body, end = ({}, {}) if stays_whole else _body_and_end(chunk, part)
            yield from self._delta_events(part["index"], part["delta"], body)
            if reason := part["finish_reason"]:
                yield End(reason, is_cut_short=reason.lower() not in NATURAL_ENDS, choice=part["index"], extras=end)
        if usage:
            yield usage

    def _delta_events(self, choice: int, delta: Json, extras: Json) -> Iterator[Event]:
        """Guarding can hold back text and calls, so each has a chunk of its own. The first has the other keys too."""
        if thinking := _string(delta.get("reasoning_content") or delta.get("reasoning")):
            yield Thinking(thinking, choice=choice, extras={})
        content = delta.get("content")
        pieces: list[Json] = [{"content": [part]} for part in content] if isinstance(content, list) else []
        pieces += [{"content": content}] if _string(content) else []
        pieces += ({"tool_calls": [call]} for call in delta.get("tool_calls") or ())
        rest = {key: value for key, value in delta.items() if not any(key in piece for piece in pieces)}
        if extras and not pieces:
            yield Other(choice=choice, extras=extras)
        for place, piece in enumerate(pieces):
            chunk = {}
            if extras and place:
                head = {key: extras.get(key) or None for key in HEAD_KEYS}
                chunk = head | {"choices": [{"index": choice, "delta": piece, "finish_reason": None}]}
            elif extras:
                chunk = extras | {"choices": [extras["choices"][0] | {"delta": rest | piece}]}
            yield self._piece_event(choice, piece, chunk)

    def _piece_event(self, choice: int, piece: Json, extras: Json) -> Event:
        match piece:
            case {"content": str(text) | [{"type": "text", "text": str(text)}]}:
                finder, offset = self._thinking[choice], self._text_lengths[choice]
                finder.add(text)
                self._text_lengths[choice] += len(text)
                return Text(text, offset, finder.thinking_length(offset, text), choice=choice, extras=extras)
            case {"tool_calls": [call]}:
                function = call.get("function") or {}
                # Some servers give no index, and then each id starts a call.
                self._calls[choice] += bool(call.get("id"))
                index = max(self._calls[choice] - 1, 0) if call.get("index") is None else call["index"]
                name, arguments = _string(function.get("name")), _string(function.get("arguments")) or ""
                free_text = _string((call.get("custom") or {}).get("input")) or ""
                return ToolUse(index, _string(call.get("id")), name, arguments, free_text, choice=choice, extras=extras)
        return Other(choice=choice, extras=extras)


def _body_and_end(chunk: Json, part: Json) -> tuple[Json, Json]:
    """A finishing chunk is sent last, with its usage, and whatever else it brought goes ahead of it."""
    if not part["finish_reason"]:
        return chunk | {"choices": [part | {"finish_reason": None}]}, {}
    end: Json = chunk | {"choices": [part | {"delta": {}, "logprobs": None}]}
    if not (any(part["delta"].values()) or part.get("logprobs")):
        return {}, end
    head = {key: chunk.get(key) or None for key in HEAD_KEYS}
    return head | {"choices": [part | {"finish_reason": None}]}, end


def _usage(usage: Any) -> Usage | None:
    if not isinstance(usage, dict):
        return None
    details = usage.get("prompt_tokens_details")
    cached = details.get("cached_tokens") if isinstance(details, dict) else None
    given = (usage.get("prompt_tokens"), usage.get("completion_tokens"), cached)
    counts = [count if isinstance(count, int) else 0 for count in given]
    return Usage(*counts, choice=None, extras={}) if any(counts) else None


def _string(value: Any) -> str | None:
    return value if isinstance(value, str) else None
