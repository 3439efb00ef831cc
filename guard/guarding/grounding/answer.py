"""An answer that can still be changed where it has not been sent."""

from collections import deque
from collections.abc import Callable

from guard.references import Reference, ReferenceParser
from guard.references.editing.withdrawal import before_separator


def first_field(reference: Reference) -> int:
    return min((written.start for written in reference.fields.values()), default=reference.start)


class Answer:
    def __init__(self, new_parser: Callable[[], ReferenceParser]) -> None:
        self._new_parser, self._parser = new_parser, new_parser()
        self.text, self.sent, self.has_ended = "", 0, False
        # These references are still to be judged. Those whose fields start before `judged` have been.
        self.pending: deque[Reference] = deque()
        self.judged = 0

    @property
    def settled(self) -> int:
        """No reference that has yet to be read starts before this."""
        return len(self.text) if self.has_ended else self._parser.settled

    def add(self, text: str) -> None:
        self.text += text
        self._keep(self._parser.feed(text.encode(errors="replace").decode()))

    def end(self) -> None:
        self.has_ended = True
        self._keep(self._parser.finish())

    def rewrite(self, text: str, has_ended: bool) -> None:
        """All of it is read again, since a reference is read by what stands above it."""
        self._parser, self.text, self.has_ended, self.pending = self._new_parser(), "", False, deque()
        self.add(text)
        if has_ended:
            self.end()

    def accept(self) -> None:
        self.judged = first_field(self.pending.popleft()) + 1

    def release(self, limit: int) -> str:
        end = min(limit, self.pending[0].start if self.pending else limit, self.settled)
        start, self.sent = self.sent, max(self.sent, before_separator(self.text, end))
        return self.text[start : self.sent]

    def _keep(self, references: list[Reference]) -> None:
        self.pending += (reference for reference in references if first_field(reference) >= self.judged)
