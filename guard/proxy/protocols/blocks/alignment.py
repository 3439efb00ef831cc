"""Where the places in what a model wrote are in the guarded text, whichever mode changed it."""

import re
from bisect import bisect_right
from difflib import SequenceMatcher
from itertools import accumulate
from typing import NamedTuple

from guard.guarding.history import ALL_WELL, MARK

# A mark and a note repeat the model's words, so each is one token, which matches none of them.
_TOKEN = re.compile(rf"(?s) ?\[{MARK}[^\[\]\n]*\]|\n\n---\n(?:{MARK}|{ALL_WELL})(?!.*\n---\n).*|\w+|\W")


class _Stretch(NamedTuple):
    start: int
    end: int
    new_start: int
    new_end: int
    is_same: bool


class Alignment:
    def __init__(self, written: str, guarded: str) -> None:
        self._written, self._guarded = written, guarded
        if guarded.startswith(written):
            self._stretches = [_Stretch(0, len(written), 0, len(written), True)]
            return
        old, new = _TOKEN.findall(written), _TOKEN.findall(guarded)
        old_offsets, new_offsets = ([0, *accumulate(map(len, tokens))] for tokens in (old, new))
        self._stretches = [
            _Stretch(old_offsets[start], old_offsets[end], new_offsets[new_start], new_offsets[new_end], how == "equal")
            for how, start, end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes()
            if how != "insert"
        ]

    def border(self, offset: int) -> int:
        """What is added at a border between two blocks belongs to the first, as does a change that crosses it."""
        stretch = self._stretch_at(offset)
        if stretch.is_same or offset == stretch.start:
            return stretch.new_start + offset - stretch.start
        return stretch.new_end

    def point(self, offset: int) -> int:
        """The place that follows the same text."""
        if offset <= 0:
            return offset
        stretch = self._stretch_at(offset - 1)
        return min(stretch.new_start + offset - stretch.start, stretch.new_end) if stretch.is_same else stretch.new_end

    def span(self, start: int, end: int) -> tuple[int, int] | None:
        """None where most of its text is gone."""
        if not 0 <= start < end <= len(self._written):
            return self.point(start), self.point(end)
        first, text = self._stretch_at(start), self._written[start:end]
        new_start, new_end = first.new_start + (start - first.start if first.is_same else 0), self.point(end)
        kept = (min(one.end, end) - max(one.start, start) for one in self._stretches if one.is_same)
        if 2 * sum(length for length in kept if length > 0) < end - start:
            return None
        # Beside a change, the same few characters can be matched on either side of it.
        for place in (new_start, new_end - len(text)):
            if self._guarded.startswith(text, max(place, 0)):
                return max(place, 0), max(place, 0) + len(text)
        return new_start, new_end

    def _stretch_at(self, offset: int) -> _Stretch:
        return self._stretches[bisect_right(self._stretches, offset, key=lambda stretch: stretch.start) - 1]
