"""The messages of a stream in Anthropic's protocol, and its errors."""

import uuid
from collections.abc import Iterator, Sequence

from guard.guarding.events import End, ToolUse, Usage
from guard.proxy.errors import ApiError
from guard.proxy.protocols.blocks.writer import Content, Frame, Outcome, Piece
from guard.proxy.protocols.messages.reading import DELTA_KEYS
from guard.proxy.protocols.messages.whole import as_whole
from guard.proxy.protocols.wire import Json

_STOP_REASONS = {"tool_calls": "tool_use", "content_filter": "refusal"}
_ERROR_TYPES = {
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    500: "api_error",
    504: "timeout_error",
    529: "overloaded_error",
}


class MessageWriter:
    def __init__(self, model: str) -> None:
        self._model, self.outcome = model, Outcome()
        # The type of each block that has been sent, by its index.
        self._blocks: dict[int, str] = {}

    def opening(self) -> list[Json]:
        head = {"id": f"msg_{uuid.uuid4().hex}", "type": "message", "role": "assistant", "model": self._model}
        empty: Json = {"content": [], "stop_reason": None, "stop_sequence": None, "usage": _usage(Usage(0, 0))}
        return [{"type": "message_start", "message": head | empty}]

    def frame(self, content: Content) -> Frame:
        block: Json = {"type": "text", "text": ""}
        if isinstance(content, ToolUse):
            block = {"type": "tool_use", "id": content.id, "name": content.name, "input": {}}
        elif content == "thinking":
            block = {"type": "thinking", "thinking": "", "signature": ""}
        delta = {"type": "input_json_delta" if isinstance(content, ToolUse) else f"{content}_delta"}
        index = max(self._blocks, default=-1) + 1
        return Frame(
            [{"type": "content_block_start", "index": index, "content_block": block}],
            {"type": "content_block_delta", "index": index, "delta": delta},
            [{"type": "content_block_stop", "index": index}],
        )

    def filled(self, delta: Json, text: str) -> Json:
        return delta | {"delta": delta["delta"] | {DELTA_KEYS[delta["delta"]["type"]]: text}}

    def ending(self, end: End) -> list[Json]:
        reason = _STOP_REASONS.get(end.reason, "max_tokens" if end.is_cut_short else "end_turn")
        delta = {"stop_reason": reason, "stop_sequence": None}
        return [{"type": "message_delta", "delta": delta, "usage": _usage(Usage(0, 0))}, {"type": "message_stop"}]

    def piece_of(self, message: Json) -> Piece:
        match message:
            case {"type": "content_block_delta", "delta": {"type": "text_delta", "text": text}}:
                return Piece("text", text)
            case {"type": "content_block_start", "index": index, "content_block": {"type": block_type}}:
                self._blocks[index] = block_type
                return Piece("opening")
            # The calls of the provider's own tools are not guarded, so they need not wait.
            case {"type": "content_block_delta", "index": index, "delta": {"type": "input_json_delta"}}:
                return Piece("arguments" if self._blocks[index] == "tool_use" else "other", call=index)
            case {"type": "content_block_stop"}:
                return Piece("closing")
            case {"type": "message_delta" | "message_stop"}:
                return Piece("ending")
        return Piece("other")

    def sent(self, message: Json) -> Iterator[Json]:
        if message["type"] == "content_block_start":
            self._blocks[message["index"]] = message["content_block"]["type"]
        elif message["type"] == "message_delta":
            guard, usage = self.outcome.guard, self.outcome.usage
            if usage:
                counted = message.get("usage") or {}
                message = message | {"usage": counted | _usage(usage, counted.get("cache_creation_input_tokens") or 0)}
            message = message | {"guard": guard.model_dump()} if guard else message
        yield message

    def keep_alive(self) -> Json:
        return {"type": "ping"}

    def failure(self, error: ApiError) -> list[Json]:
        return [error_body(error)]

    def whole(self, messages: Sequence[Json]) -> Json:
        return as_whole(messages)


def error_body(error: ApiError) -> Json:
    """An upstream's error keeps its other keys, and its type if the protocol has that."""
    failure = {key: value for key, value in error.body["error"].items() if key not in ("param", "code")}
    if failure["type"] not in _ERROR_TYPES.values():
        failure["type"] = _ERROR_TYPES.get(
            error.status, "api_error" if error.status >= 500 else "invalid_request_error"
        )
    return {"type": "error", "error": failure}


def _usage(usage: Usage, stored: int = 0) -> Json:
    """Here the input does not count the tokens that were read from the cache, or stored in it."""
    return {
        "input_tokens": usage.prompt_tokens - usage.cached_tokens - stored,
        "cache_creation_input_tokens": stored,
        "cache_read_input_tokens": usage.cached_tokens,
        "output_tokens": usage.completion_tokens,
    }
