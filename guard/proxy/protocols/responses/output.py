"""A response's output as the client has been sent it, for the messages that repeat it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from guard.proxy.protocols.blocks.alignment import Alignment
from guard.proxy.protocols.responses.items import Place
from guard.proxy.protocols.wire import Json


class Output:
    def __init__(self, alignment: Alignment) -> None:
        self.texts, self._alignment = defaultdict[Place, str](str), alignment
        # Where each part starts in all the text that the upstream wrote.
        self._starts: dict[Place, int] = {}
        self._written = 0

    def add_written(self, place: Place, text: str) -> None:
        self._starts.setdefault(place, self._written)
        self._written += len(text)

    def item(self, index: int, item: Json) -> Json:
        if item["type"] == "function_call":
            return item | {"arguments": self.texts[index, 0]}
        if item["type"] == "message" or (item["type"] == "reasoning" and isinstance(item.get("content"), list)):
            return item | {"content": [self.part((index, place), part) for place, part in enumerate(item["content"])]}
        return item

    def part(self, place: Place, part: Json) -> Json:
        """An upstream's thinking is never recorded, and so stays as it is."""
        if place not in self.texts and part["type"] != "output_text":
            return part
        if not part.get("annotations"):
            return part | {"text": self.texts[place]}
        annotations = list(self.annotations(place, part["annotations"]))
        return part | {"text": self.texts[place], "annotations": annotations}

    def annotations(self, place: Place, annotations: Sequence[Json]) -> Iterator[Json]:
        """With their offsets in the guarded text. One whose text was taken out goes with it."""
        for annotation in annotations:
            match annotation:
                case {"start_index": int(start), "end_index": int(end)}:
                    if span := self._moved(place, start, end):
                        yield annotation | {"start_index": span[0], "end_index": span[1]}
                case {"index": int(index)}:
                    # It follows the text that it is for.
                    if span := self._moved(place, max(index - 1, 0), index):
                        yield annotation | {"index": span[1]}
                case _:
                    yield annotation

    def _moved(self, place: Place, start: int, end: int) -> list[int] | None:
        ahead = self._starts.get(place, 0)
        span, new_ahead = (
            self._alignment.span(ahead + start, ahead + end),
            self._alignment.border(ahead) if ahead else 0,
        )
        return [max(offset - new_ahead, 0) for offset in span] if span else None
