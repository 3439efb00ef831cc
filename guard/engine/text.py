"""Turning tokens' bytes into text that is safe to send."""

import codecs
from collections.abc import Sequence


class TextStream:
    """Holds back half a character, and anything that could still become a stop string."""

    def __init__(self, stop: Sequence[str] = ()) -> None:
        self._stop = stop
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        self._length = 0
        self._held = ""
        self.stopped = False

    def add(self, piece: bytes) -> tuple[int, int]:
        """Take one token's bytes, and return the offsets of the characters that they belong to."""
        start, text = self._length, self._decoder.decode(piece)
        self._length += len(text)
        self._held += text
        if found := [position for stop in self._stop if (position := self._held.find(stop)) >= 0]:
            self._held, self.stopped = self._held[: min(found)], True
        unfinished, _ = self._decoder.getstate()
        return start, self._length + 1 if unfinished else self._length

    def release(self, final: bool = False) -> str:
        held = self._held
        if final or self.stopped:
            self._held = ""
            return held if self.stopped else held + self._decoder.decode(b"", final=True)
        cut = next((i for i in range(len(held)) if any(stop.startswith(held[i:]) for stop in self._stop)), len(held))
        self._held = held[cut:]
        return held[:cut]
