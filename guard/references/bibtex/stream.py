"""BibTeX in a text that is still being written, and that has prose around its entries."""

import re

from guard.references.bibtex.blocks import BLOCK_START, Block, BlockFinder
from guard.references.bibtex.entry import BibtexEntry
from guard.references.bibtex.inheritance import parent_keys
from guard.references.bibtex.library import Library
from guard.references.model import Reference

_FIELD_NAME = re.compile(r'(?<![\w-])([\w-]++)\s*+=\s*+[{"]')
# Only these fields have paragraphs.
_REMARKS = ("abstract", "annotation", "annote", "comment", "note", "review")


class BibtexReader:
    def __init__(self) -> None:
        self._blocks, self._library = BlockFinder(), Library()
        # A parent follows the entries that name it, so they wait for it, as long as only BibTeX comes.
        self._waiting: list[BibtexEntry] = []
        self._missing_keys: set[str] = set()
        self._has_started = self._follows_blank = self._is_in_remark = False

    @property
    def inside(self) -> bool:
        return self._blocks.is_open

    @property
    def open_start(self) -> int | None:
        return self._waiting[0].start if self._waiting else self._blocks.start

    def wants(self, line: str) -> bool:
        """At a line that it does not want, the reader must be told to `finish`."""
        text = line.strip()
        if any(start["rare"] is None or not start.start() for start in BLOCK_START.finditer(text)):
            return True
        if (self._has_started and text.startswith("%")) or (self._waiting and not text):
            return True
        # An entry that was never closed ends at the first paragraph that is not one of its fields.
        is_prose = self._follows_blank and "=" not in text and text not in ("", "}")
        return self._blocks.goes_on_in(line) and (not is_prose or (self._is_in_remark and self._blocks.is_in_value))

    def feed(self, line: str, offset: int) -> list[Reference]:
        self._has_started, self._follows_blank = True, not line.strip()
        if names := _FIELD_NAME.findall(line):
            self._is_in_remark = names[-1].lower() in _REMARKS
        return [reference for block in self._blocks.feed(line, offset) for reference in self._add(block)]

    def finish(self) -> list[Reference]:
        return [reference for block in self._blocks.finish() for reference in self._add(block)] + self._release()

    def _add(self, block: Block) -> list[Reference]:
        if entry := self._library.add(block):
            self._waiting.append(entry)
            self._missing_keys.difference_update(map(str.lower, entry.keys))
            self._missing_keys.update(key.lower() for key in parent_keys(entry) if key not in self._library)
        return [] if self._missing_keys else self._release()

    def _release(self) -> list[Reference]:
        self._library.inherit()
        entries, self._waiting, self._missing_keys = self._waiting, [], set()
        references = []
        for entry in entries:
            # An inherited value is judged, but has no characters in this entry to score or to rewrite.
            written = sorted(entry.fields.items(), key=lambda item: item[1].start)
            fields = {name: value for name, value in written if name not in entry.inherited}
            if entry.is_work and ("title" in fields or len(fields) > 1):
                place, label = (entry.start, entry.end), entry.key or None
                references.append(Reference(*place, fields, "bibtex", label, bibtex=entry, details=entry.details))
        return references
