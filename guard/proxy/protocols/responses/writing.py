"""The messages of a response's stream."""

import time
import uuid
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count

from guard.guarding.events import End, ToolUse, Usage
from guard.proxy.errors import ApiError
from guard.proxy.protocols.blocks.writer import Content, Frame, Outcome, Piece
from guard.proxy.protocols.responses import items
from guard.proxy.protocols.responses.output import Output
from guard.proxy.protocols.wire import Json

_PIECES = {
    **dict.fromkeys((items.ADDED, items.PART_ADDED), Piece("opening")),
    **dict.fromkeys((items.TEXT_DONE, items.PART_DONE, items.ARGUMENTS_DONE, items.DONE), Piece("closing")),
    **dict.fromkeys(items.ENDINGS, Piece("ending")),
}


class ResponseWriter:
    def __init__(self, settings: Json, is_repaired: bool) -> None:
        """A response repeats the `settings` of its request."""
        self._settings, self._is_repaired = settings, is_repaired
        self.outcome = Outcome()
        self._output, self._numbers = Output(self.outcome.alignment), count()
        # The response as it was last described, and the indices of its items by their ids.
        self._response: Json | None = None
        self._indices: dict[str | None, int] = {}
        self._item_count = 0
        self._made: dict[int, Json] = {}
        # Under `repair` an annotation waits for the end of its text, which alone shows its offsets.
        self._annotations = defaultdict[items.Place, list[Json]](list)

    def opening(self) -> list[Json]:
        head = {"id": f"resp_{uuid.uuid4().hex}", "object": "response", "created_at": int(time.time()), "store": False}
        empty: Json = {"status": "in_progress", "output": [], "error": None, "incomplete_details": None, "usage": None}
        response = self._settings | head | empty
        return [{"type": kind, "response": response} for kind in ("response.created", "response.in_progress")]

    def frame(self, content: Content) -> Frame:
        index = self._item_count
        item = self._made[index] = self._new_item(content) | {"status": "completed"}
        if isinstance(content, ToolUse):
            inner, opened = items.call_frame(index, item), item
        else:
            inner, opened = items.part_frame((index, 0), item, item["content"][0]), item | {"content": []}
        return Frame(
            [{"type": items.ADDED, "output_index": index, "item": opened | {"status": "in_progress"}}, *inner.opening],
            inner.delta,
            [*inner.closing, {"type": items.DONE, "output_index": index, "item": item}],
        )

    def filled(self, delta: Json, text: str) -> Json:
        """Log-probabilities go with the first use of an upstream's delta, and are not repeated."""
        message = delta | {"delta": text}
        if delta.get("logprobs"):
            delta["logprobs"] = []
        return message

    def ending(self, end: End) -> list[Json]:
        reason = "content_filter" if end.reason == "content_filter" else "max_output_tokens"
        status, details = ("incomplete", {"reason": reason}) if end.is_cut_short else ("completed", None)
        response = (self._response or {}) | {"status": status, "incomplete_details": details}
        return [{"type": f"response.{status}", "response": response}]

    def piece_of(self, message: Json) -> Piece:
        if message["type"] == items.TEXT_DELTA:
            self._output.add_written(items.place_of(message), message["delta"])
            return Piece("text", message["delta"])
        if message["type"] == items.ARGUMENTS_DELTA:
            return Piece("arguments", call=message["output_index"])
        return _PIECES.get(message["type"], Piece("other"))

    def sent(self, message: Json) -> Iterator[Json]:
        if message["type"] == items.ANNOTATION and self._is_repaired:
            self._annotations[items.place_of(message)].append(message)
            return
        if message["type"] == items.PART_DONE:
            yield from map(self._numbered, self._held_annotations(items.place_of(message)))
        elif message["type"] in items.ENDINGS:
            message = message | {"response": self._final(message["response"])}
        yield self._numbered(self._as_sent(message))

    def keep_alive(self) -> Json | None:
        """Some clients count only an event as a sign of life, and none may come before the first."""
        return self._response and self._numbered({"type": "response.in_progress", "response": self._response})

    def failure(self, error: ApiError) -> list[Json]:
        """OpenAI's SDKs raise the first, and other clients read only the second."""
        failure = error.body["error"]
        messages = [{key: failure[key] for key in ("code", "message", "param")} | {"type": "error", "error": failure}]
        if self._response:
            brief = {"code": failure["code"] or "server_error", "message": failure["message"]}
            messages.append(
                {"type": "response.failed", "response": self._response | {"status": "failed", "error": brief}}
            )
        return messages

    def whole(self, messages: Sequence[Json]) -> Json:
        return next(dict(message["response"]) for message in reversed(messages) if message["type"] in items.ENDINGS)

    def _new_item(self, content: Content) -> Json:
        name = f"{items.MADE_HERE}{uuid.uuid4().hex}"
        if isinstance(content, ToolUse):
            call = {"type": "function_call", "id": f"fc_{name}", "call_id": content.id, "name": content.name}
            for function in items.functions_in(self._settings["tools"]):
                if function.get("namespace") and items.full_name(function) == content.name:
                    call |= {key: function[key] for key in ("namespace", "name")}
            return call | {"arguments": ""}
        if content == "thinking":
            part: Json = {"type": "reasoning_text", "text": ""}
            return {"type": "reasoning", "id": f"rs_{name}", "summary": [], "content": [part]}
        part = {"type": "output_text", "text": "", "annotations": [], "logprobs": []}
        return {"type": "message", "id": f"msg_{name}", "role": "assistant", "content": [part]}

    def _as_sent(self, message: Json) -> Json:
        """Deltas are recorded, and a message that repeats them gets the guarded text."""
        output, is_made = self._output, message.get("output_index") in self._made
        match message["type"]:
            case "response.created" | "response.in_progress":
                self._response = message.get("response")
            case items.ADDED:
                self._indices[message["item"].get("id")] = message["output_index"]
                self._item_count = max(self._item_count, message["output_index"] + 1)
            case items.TEXT_DELTA | items.ARGUMENTS_DELTA:
                output.texts[items.place_of(message)] += message["delta"]
            case "response.reasoning_text.delta" if is_made:
                output.texts[items.place_of(message)] += message["delta"]
            case "response.reasoning_text.done" if is_made:
                return message | {"text": output.texts[items.place_of(message)]}
            case items.TEXT_DONE:
                return message | {"text": output.texts[items.place_of(message)]}
            case items.ARGUMENTS_DONE:
                return message | {"arguments": output.texts[items.place_of(message)]}
            case items.PART_DONE:
                return message | {"part": output.part(items.place_of(message), message["part"])}
            case items.DONE:
                return message | {"item": output.item(message["output_index"], message["item"])}
        return message

    def _held_annotations(self, place: items.Place) -> Iterator[Json]:
        numbers = count()
        for message in self._annotations.pop(place, ()):
            for moved in self._output.annotations(place, [message.get("annotation") or {}]):
                yield message | {"annotation": moved, "annotation_index": next(numbers)}

    def _final(self, response: Json) -> Json:
        guard, usage = self.outcome.guard, self.outcome.usage
        theirs = enumerate(response.get("output") or ())
        placed = [(self._indices.get(item["id"], place) if item.get("id") else place, item) for place, item in theirs]
        response = response | {"output": [self._output.item(*pair) for pair in (*placed, *self._made.items())]}
        if usage:
            response["usage"] = _usage(usage, response.get("usage") or {})
        return response | {"guard": guard.model_dump()} if guard else response

    def _numbered(self, message: Json) -> Json:
        return message | {"sequence_number": next(self._numbers)}


def _usage(usage: Usage, counted: Json) -> Json:
    """`counted` is what an upstream said of the first of its replies."""
    details = {"cache_write_tokens": 0} | (counted.get("input_tokens_details") or {})
    return {
        "output_tokens_details": {"reasoning_tokens": 0},
        **counted,
        "input_tokens": usage.prompt_tokens,
        "input_tokens_details": details | {"cached_tokens": usage.cached_tokens},
        "output_tokens": usage.completion_tokens,
        "total_tokens": usage.prompt_tokens + usage.completion_tokens,
    }
