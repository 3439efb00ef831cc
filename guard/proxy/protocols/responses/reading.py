"""From an upstream's stream of a response to events."""

from collections import Counter
from collections.abc import Iterator

from pydantic import BaseModel, ConfigDict

from guard.guarding.backend import ReplyRequest
from guard.guarding.events import End, Event, Other, Source, ToolUse, Usage
from guard.proxy.protocols.blocks.reading import JoinedText, Typed, counts
from guard.proxy.protocols.blocks.sources import Sources
from guard.proxy.protocols.responses import items
from guard.proxy.protocols.wire import Json


class _Part(Typed):
    text: str | None = None
    annotations: list[Json] | None = None


class _Item(Typed):
    id: str | None = None
    content: list[_Part] | str | None = None


class _Response(BaseModel):
    model_config = ConfigDict(strict=True)

    output: list[_Item] | None = None
    usage: Json | None = None


class _Message(Typed):
    output_index: int = 0
    content_index: int = 0
    item_id: str | None = None
    item: _Item | None = None
    part: _Part | None = None
    annotation: Json | None = None
    response: _Response | None = None


class ResponseReader:
    def __init__(self, request: ReplyRequest) -> None:
        self._text, self._sources, self._is_repaired = JoinedText(request), Sources(), request.is_repaired
        self._indices: dict[str, int] = {}
        self._opened: list[int] = []
        self._lengths = Counter[items.Place]()
        self._has_searched = self._awaits_tool = False
        self._held: list[Event] = []
        self.is_finished = False

    def whole(self, reply: Json) -> Iterator[Event]:
        yield from self._sources.new_in(reply["output"])
        yield from self.events(
            {"type": "response.created", "response": reply | {"output": [], "status": "in_progress"}}
        )
        ending = f"response.{reply.get('status')}"
        yield from self.events({"type": ending if ending in items.ENDINGS else "response.completed", "response": reply})

    def events(self, message: Json) -> Iterator[Event]:
        """After a search, `repair` gets a text only with its annotations, lest it withdraw a work that was found."""
        _Message.model_validate(message)
        for event in self._events(message):
            if isinstance(event, Source):
                yield event
            else:
                self._held.append(event)
        is_writing = message["type"] in (items.TEXT_DELTA, items.ANNOTATION, items.TEXT_DONE, items.PART_DONE)
        if not (is_writing and self._has_searched and self._is_repaired):
            held, self._held = self._held, []
            yield from held

    def _events(self, message: Json) -> Iterator[Event]:
        message = self._placed(message)
        if message["type"] != items.TEXT_DELTA:
            yield from self._sources.new_in([message.get(key) for key in ("item", "part", "annotation")])
        match message["type"]:
            case items.TEXT_DELTA | items.ARGUMENTS_DELTA:
                yield from self._delta(message)
                return
            case items.ADDED:
                item, index = message["item"], message["output_index"]
                self._opened.append(index)
                self._has_searched |= item["type"].endswith("search_call")
                # Only a call that the client must answer has this.
                self._awaits_tool |= "call_id" in item
                if item["type"] == "function_call":
                    yield ToolUse(index, str(item["call_id"]), items.full_name(item), "")
                message = message | {"item": items.emptied(item)}
            case items.PART_ADDED if message["part"]["type"] == "output_text":
                message = message | {"part": message["part"] | {"text": ""}}
            case items.TEXT_DONE:
                yield from self._rest(message, items.TEXT_DELTA, message["text"])
            case items.PART_DONE if message["part"]["type"] == "output_text":
                yield from self._rest(message, items.TEXT_DELTA, message["part"]["text"])
            case items.ARGUMENTS_DONE:
                yield from self._rest(message, items.ARGUMENTS_DELTA, message["arguments"])
            case items.DONE if message["output_index"] not in self._opened:
                yield from self._unannounced(message["output_index"], message["item"])
                return
            case items.DONE:
                yield from self._rest_of_item(message["output_index"], message["item"])
            case ending if ending in items.ENDINGS:
                yield from self._ended(message, message["response"])
                return
        yield Other(extras=message)

    def _placed(self, message: Json) -> Json:
        """llama.cpp leaves out the indices and the empty lists that clients rely on."""
        kind, item_id = message["type"], message.get("item_id") or (message.get("item") or {}).get("id")
        if not (item_id or kind.startswith(("response.output_", "response.content_", "response.function_call_"))):
            return message
        index = len(self._opened) if kind == items.ADDED else self._indices.get(item_id or "", len(self._opened) - 1)
        missing: Json = {"output_index": index}
        if kind.startswith(("response.output_text.", "response.content_part.", "response.reasoning_text.")):
            missing["content_index"] = 0
        if kind in (items.TEXT_DELTA, items.TEXT_DONE):
            missing["logprobs"] = []
        message = message | {key: value for key, value in missing.items() if key not in message}
        if item_id:
            self._indices[item_id] = message["output_index"]
        return message

    def _delta(self, message: Json) -> Iterator[Event]:
        if not isinstance(text := message["delta"], str):
            raise TypeError("A delta must be a string.")
        self._lengths[items.place_of(message)] += len(text)
        if message["type"] == items.TEXT_DELTA:
            yield self._text.more(text, message)
        else:
            yield from (ToolUse(message["output_index"], None, None, text), Other(extras=message))

    def _rest(self, at: Json, kind: str, whole: str) -> Iterator[Event]:
        """What came in no delta is made into one, or it would pass unguarded."""
        if rest := whole[self._lengths[items.place_of(at)] :]:
            place = {key: at[key] for key in ("item_id", "output_index", "content_index") if key in at}
            yield from self._events({"type": kind, "delta": rest} | place)

    def _rest_of_item(self, index: int, item: Json) -> Iterator[Event]:
        at = {"item_id": item.get("id"), "output_index": index}
        if item["type"] == "function_call":
            yield from self._rest(at, items.ARGUMENTS_DELTA, item["arguments"])
        elif (text := items.free_text_of(item)) and not self._lengths[index, 0]:
            self._lengths[index, 0] = len(text)
            yield ToolUse(index, str(item.get("call_id") or item.get("id")), None, "", text)
        for place, part in enumerate(item["content"]) if item["type"] == "message" else ():
            if part["type"] == "output_text":
                yield from self._rest(at | {"content_index": place}, items.TEXT_DELTA, part["text"])

    def _unannounced(self, index: int, item: Json) -> Iterator[Event]:
        for message in items.item_messages(index, item):
            yield from self._events(message)

    def _ended(self, message: Json, response: Json) -> Iterator[Event]:
        self.is_finished = True
        yield from self._sources.new_in(response.get("output"))
        for place, item in enumerate(response.get("output") or ()):
            index = self._indices.get(item.get("id"), place)
            yield from (self._rest_of_item if index in self._opened else self._unannounced)(index, item)
        reason = "tool_calls" if self._awaits_tool else "stop"
        yield End(reason, is_cut_short=message["type"] != "response.completed", extras=message)
        usage = response.get("usage") or {}
        [cached] = counts(usage.get("input_tokens_details"), "cached_tokens")
        prompt, written = counts(usage, "input_tokens", "output_tokens")
        yield Usage(prompt, written, cached, choice=None)
