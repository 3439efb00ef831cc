"""A response's output as the client has been sent it, for the messages that repeat it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from guard.proxy.protocols.blocks.alignment import Alignment
from guard.proxy.protocols.responses.items import Place
from guard.proxy.protocols.wire import Json


class Output:
    def __init__(self) -> None:
        self.texts = defaultdict[Place, str](str)
        self._alignments: dict[tuple[str, str], Alignment] = {}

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
        annotations = list(self.annotations(place, part["text"], part["annotations"]))
        return part | {"text": self.texts[place], "annotations": annotations}

    def annotations(self, place: Place, written: str, annotations: Sequence[Json]) -> Iterator[Json]:
        """With their offsets in the guarded text. One whose text was taken out goes with it."""
        if annotations and (pair := (written, self.texts[place])) not in self._alignments:
            self._alignments[pair] = Alignment(*pair)
        for annotation in annotations:
            match annotation:
                case {"start_index": int(start), "end_index": int(end)}:
                    if span := self._alignments[pair].span(start, end):
                        yield annotation | {"start_index": span[0], "end_index": span[1]}
                case {"index": int(index)}:
                    yield annotation | {"index": self._alignments[pair].point(index)}
                case _:
                    yield annotation
