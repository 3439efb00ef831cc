"""The entries that an answer has so far: which works, how many, and under what numbers."""

import re

from guard.guarding.grounding import entries
from guard.guarding.grounding.wishes import Wish
from guard.references import Reference
from guard.references.clarity import line_start
from guard.references.editing.correction import Edit
from guard.text import squashed

_MARKER = re.compile(r"\S ?\[\^?\d{1,3}(?: ?[,–-] ?\d{1,3})*\](?!\()")
_NUMBER = re.compile(r"[|#*\[( ]{0,8}(\d{1,3})(?=[.)\] |])")


class Listing:
    def __init__(self, wish: Wish) -> None:
        self._wish = wish
        self.last: Reference | None = None
        # An entry has been taken out, so the later ones' numbers are too high.
        self.has_gap = False
        self._start: int | None = None
        # The titles of the real works in the whole answer, and in its latest list.
        self._cited: set[str] = set()
        self._listed: set[str] = set()

    @property
    def is_short(self) -> bool:
        return len(self._cited) < (self._wish.least or 0)

    @property
    def is_full(self) -> bool:
        return self._wish.most is not None and len(self._listed) >= self._wish.most

    def has(self, title: str) -> bool:
        return squashed(title) in self._listed or self._wish.has_had(title)

    def reach(self, entry: Reference, source: str) -> None:
        """A list in another layout, such as a summary or the BibTeX, may give the same works again."""
        self._start = entry.start if self._start is None else self._start
        if self.last and _layout(self.last, source) != _layout(entry, source):
            between = source[entries.body_of(self.last, source, entry.start)[1] : entry.start]
            if between.strip() or (entry.syntax in ("bibtex", "table") and "\n\n" in between):
                self._listed, self.last, self.has_gap = set(), None, False

    def add(self, reference: Reference, is_entry: bool, real_title: str | None) -> None:
        titles = {squashed(real_title)} if real_title else set()
        self._cited |= titles
        if is_entry:
            self._listed, self.last = self._listed | titles, reference

    def renumbering(self, entry: Reference, source: str) -> list[Edit]:
        if not (self.has_gap and self.last):
            return []
        before, number = _NUMBER.match(source, self.last.start), _NUMBER.match(source, entry.start)
        is_too_high = before and number and int(number[1]) > int(before[1]) + 1
        return [Edit(*number.span(1), str(int(before[1]) + 1))] if before and number and is_too_high else []

    def has_markers(self, source: str) -> bool:
        """Whether the text ahead of the entries cites them by number."""
        return bool(_MARKER.search(source, 0, len(source) if self._start is None else self._start))

    def is_pointed_to(self, reference: Reference, source: str) -> bool:
        """Whether the text ahead of the entries cites it, by number or as in "Roe et al. (2019)"."""
        if self._start is None or reference.start < self._start:
            return False
        ahead, year = source[: line_start(source, self._start)], reference.value("year")
        named = (rf"\b{re.escape(name)}\b[^()\n]{{0,40}}\(?{year}" for name in entries.names_of(reference)[:3] if year)
        return bool(reference.label and self.has_markers(source)) or any(re.search(form, ahead) for form in named)


def _layout(entry: Reference, source: str) -> tuple[str, str]:
    if entry.syntax not in ("text", "keyed"):
        return entry.syntax, ""
    return "text", re.sub(r"\d+", "1", source[entry.start : entries.body_of(entry, source, entry.end)[0]]).strip()
