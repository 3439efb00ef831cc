"""Where the places in what a model wrote are in the guarded text."""

from collections.abc import Sequence

from guard.guarding.events import Splice, Text


class Alignment:
    def __init__(self) -> None:
        self._revisions: Sequence[Splice] = ()
        self._repairs: Sequence[Splice] = ()

    def add(self, event: Text) -> None:
        self._revisions, self._repairs = event.revisions or self._revisions, event.repairs or self._repairs

    def border(self, offset: int) -> int:
        """What is added at a border between two blocks belongs to the first, as does a change that crosses it."""
        for splice in (*self._revisions, *self._repairs):
            offset = _after(splice, offset) if splice.start < offset or splice.end == offset else offset
        return offset

    def span(self, start: int, end: int) -> tuple[int, int] | None:
        """What is added at either end is no part of it. None where a change took most of its text."""
        for splice in (*self._revisions, *self._repairs):
            if 2 * (min(end, splice.end) - max(start, splice.start)) > end - start:
                return None
            start = _after(splice, start) if splice.end <= start else min(start, splice.start)
            end = max(start, _after(splice, end) if splice.start < end else end)
        return start, end


def _after(splice: Splice, offset: int) -> int:
    return splice.start + splice.new_length + max(offset - splice.end, 0)
