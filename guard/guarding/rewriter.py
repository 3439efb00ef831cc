"""Changing text while it streams, and keeping track of where everything ends up."""

from bisect import bisect_right

from guard.guarding.events import Splice
from guard.references.editing.correction import Edit


class Rewriter:
    """Works from left to right: `position` is how much of the source has been dealt with."""

    def __init__(self) -> None:
        self.position = self._taken = 0
        self.output = ""
        # Each edit, with the offset of its text in the output.
        self._edits: list[tuple[Edit, int]] = []

    @property
    def splices(self) -> list[Splice]:
        return [Splice(placed, placed + edit.end - edit.start, len(edit.text)) for edit, placed in self._edits]

    def copy(self, source: str, end: int) -> None:
        self.output += source[self.position : end]
        self.position = max(self.position, end)

    def apply(self, source: str, edit: Edit) -> bool:
        """Gives False if the edit comes too late."""
        if edit.start < self.position:
            return False
        self.copy(source, edit.start)
        self._edits.append((edit, len(self.output)))
        self.output += edit.text
        self.position = edit.end
        return True

    def take(self) -> str:
        """The output since the last call."""
        text, self._taken = self.output[self._taken :], len(self.output)
        return text

    def moved(self, start: int, end: int) -> tuple[int, int]:
        """A span of the source in the output. An end that lies inside an edit takes in all of its text."""
        return self._moved(start, is_end=False), self._moved(end, is_end=True)

    def _moved(self, offset: int, is_end: bool) -> int:
        # What is inserted at a span's end is no part of it.
        count = bisect_right(self._edits, offset - 1 if is_end else offset, key=lambda pair: pair[0].start)
        if not count:
            return offset
        edit, placed = self._edits[count - 1]
        if offset < edit.end and not is_end:
            return placed
        return placed + len(edit.text) + max(offset - edit.end, 0)
