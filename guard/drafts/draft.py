"""A file's bibliography, as read."""

import re
from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

from guard.drafts.encodings import FileEncoding
from guard.drafts.files import DISK, Files, decoded
from guard.evidence.citation import Citation
from guard.references import Detail, Field, Written

# "error" is a finding about the draft, "unreadable" a file that could not be checked, and "notice" neither.
ProblemSeverity = Literal["error", "unreadable", "notice"]


@dataclass(frozen=True)
class Entry:
    start: int
    end: int
    label: str | None
    fields: Mapping[Field, Written]
    citation: Citation
    # Set when the entry is too broken to look up.
    error: str | None = None
    # The places of its details, where its reader knows them.
    details: Mapping[Detail, Written] = field(default_factory=dict)
    # False for a note or a mention, which may well name a work again.
    is_listed: bool = True


@dataclass(frozen=True)
class Problem:
    severity: ProblemSeverity
    message: str
    offset: int | None = None
    label: str | None = None


@dataclass
class Draft:
    path: Path
    # What offsets count in: the file's own text, or what was extracted from it. A form feed starts a page.
    text: str = ""
    entries: list[Entry] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    is_paged: bool = False
    is_bibtex: bool = False
    is_encoding_guessed: bool = False
    files: Files = DISK
    # What came on standard input, which cannot be read again.
    piped: bytes | None = None
    # Where a Word file's citation fields stand in the text, in order.
    citation_spans: list[tuple[int, int]] = field(default_factory=list)

    def decode(self, content: bytes) -> None:
        self.text, encoding = decoded(content)
        self.is_encoding_guessed = not encoding.startswith("utf")

    def content(self) -> bytes:
        return self.files.read(self.path) if self.piped is None else self.piped

    @cached_property
    def encoding(self) -> FileEncoding:
        return FileEncoding.of(self.content())

    def place(self, offset: int) -> dict[str, int]:
        return {"page" if self.is_paged else "line": bisect_right(self._breaks, offset - 1) + 1}

    @cached_property
    def _breaks(self) -> list[int]:
        return [match.start() for match in re.finditer("\f" if self.is_paged else r"\n|\r(?!\n)", self.text)]


def located(values: Mapping[Field, str], text: str, start: int, end: int) -> dict[Field, Written]:
    """Decoded values, each at its own characters where it is written as it reads, and otherwise at the whole entry."""
    offsets = {name: text.find(value, start, end) for name, value in values.items()}
    return {
        name: Written(value, offsets[name], offsets[name] + len(value))
        if offsets[name] >= 0
        else Written(value, start, end)
        for name, value in values.items()
    }
