"""An answer that can still be changed where it has not been sent."""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence

from rapidfuzz.distance import Postfix, Prefix

from guard.guarding.events import Splice
from guard.guarding.grounding.conforming import edited
from guard.references import Reference, ReferenceParser
from guard.references.editing.correction import Edit
from guard.references.editing.withdrawal import before_separator

# Each change has all of the text read again, so changes stop after this many characters.
MOST_REREAD = 1_000_000


def first_field(reference: Reference) -> int:
    return min((written.start for written in reference.fields.values()), default=reference.start)


def _differences(old: str, new: str) -> list[Edit]:
    """As one edit, from the first to the last."""
    start = Prefix.similarity(old, new)
    kept = Postfix.similarity(old[start:], new[start:])
    return [Edit(start, len(old) - kept, new[start : len(new) - kept])]


class Answer:
    def __init__(self, new_parser: Callable[[], ReferenceParser]) -> None:
        self._new_parser, self._parser = new_parser, new_parser()
        self.text, self.sent, self.has_ended = "", 0, False
        # These references are still to be judged. Those whose fields start before `judged` have been.
        self.pending: deque[Reference] = deque()
        self.judged = 0
        # Where the text begins that the model wrote since it last started.
        self.resumed_at = 0
        self._reread = 0
        self.splices: list[Splice] = []

    @property
    def unsent(self) -> str:
        return self.text[self.sent :]

    @property
    def limit(self) -> int:
        """The first pending reference's description ends before this."""
        return self.pending[1].start if len(self.pending) > 1 else len(self.text)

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

    async def read(self, text: str) -> list[Reference]:
        """The references of another text, read as the answer's are. None once too much has been read."""
        self._reread += len(text)
        if self._reread > MOST_REREAD:
            return []
        return await asyncio.to_thread(self._new_parser().read, text.encode(errors="replace").decode())

    async def edit(self, edits: list[Edit]) -> bool:
        return bool(edits) and await self.change(edited(self.text, edits), edits)

    async def change(self, text: str, edits: Sequence[Edit] = ()) -> bool:
        """False if it is too late for that."""
        if text == self.text or not text.startswith(self.text[: self.sent]) or self._reread > MOST_REREAD:
            return False
        for start, end, new in sorted(edits or _differences(self.text, text), reverse=True):
            self.splices.append(Splice(start, end, len(new)))
        self.resumed_at += len(text) - len(self.text)
        await asyncio.to_thread(self._rewrite, text, self.has_ended)
        return True

    async def resume(self, prefix: str, has_ended: bool) -> None:
        self.resumed_at = len(prefix)
        await asyncio.to_thread(self._rewrite, prefix, has_ended)

    def accept(self) -> None:
        self.judged = first_field(self.pending.popleft()) + 1

    def release(self, limit: int) -> str:
        """The gap ahead of an entry waits with it, since the two are taken out together."""
        end = min(limit, self.pending[0].start if self.pending else limit, self.settled)
        end = self.sent + len(self.text[self.sent : end].rstrip())
        start, self.sent = self.sent, max(self.sent, before_separator(self.text, end))
        return self.text[start : self.sent]

    def _rewrite(self, text: str, has_ended: bool) -> None:
        """All of it is read again, since a reference is read by what stands above it."""
        self._reread += len(text)
        self._parser, self.text, self.has_ended, self.pending = self._new_parser(), "", False, deque()
        self.add(text)
        if has_ended:
            self.end()

    def _keep(self, references: list[Reference]) -> None:
        self.pending += (reference for reference in references if first_field(reference) >= self.judged)
