"""A file's bibliography, as read."""

import re
from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

from guard.errors import UserError
from guard.evidence.citation import Citation
from guard.references import Field, Written

# "error" is a finding about the draft, "unreadable" a file that could not be checked, and "notice" neither.
Severity = Literal["error", "unreadable", "notice"]
LARGEST_FILE = 200_000_000


@dataclass(frozen=True)
class Entry:
    start: int
    end: int
    label: str | None
    fields: Mapping[Field, Written]
    citation: Citation
    # Set when the entry is too broken to look up.
    error: str | None = None


@dataclass(frozen=True)
class Problem:
    severity: Severity
    message: str
    offset: int | None = None
    label: str | None = None


class Files:
    """Where a draft, and whatever it includes, is read from."""

    def has(self, path: Path) -> bool:
        return path.is_file()

    def read(self, path: Path) -> bytes:
        return read_bytes(path)

    def identity(self, path: Path) -> Path:
        return path.resolve()


@dataclass(frozen=True)
class Uploads(Files):
    """Files that were sent to a server. They have no folders, and can include only each other."""

    contents: Mapping[str, bytes]

    def has(self, path: Path) -> bool:
        return path.name in self.contents

    def read(self, path: Path) -> bytes:
        if not self.has(path):
            raise UserError("It was not uploaded.")
        return self.contents[path.name]

    def identity(self, path: Path) -> Path:
        return Path(path.name)


DISK = Files()


@dataclass
class Draft:
    path: Path
    # What offsets count in: the file's own text, or what was extracted from it. A form feed starts a page.
    text: str = ""
    entries: list[Entry] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    is_paged: bool = False
    is_bibtex: bool = False
    files: Files = DISK

    def place(self, offset: int) -> dict[str, int]:
        return {"page" if self.is_paged else "line": bisect_right(self._breaks, offset - 1) + 1}

    @cached_property
    def _breaks(self) -> list[int]:
        return [match.start() for match in re.finditer("\f" if self.is_paged else r"\n|\r(?!\n)", self.text)]


def read_bytes(path: Path) -> bytes:
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise UserError(f"It is larger than {LARGEST_FILE // 1_000_000} MB.")
        return path.read_bytes()
    except OSError as error:
        raise UserError(f"{error.strerror}.") from error


def decode(data: bytes) -> str:
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UserError(f"It is not UTF-8 text (line {line}). Save it as UTF-8.") from error
    if "\0" in text:
        raise UserError("It is not UTF-8 text. Save it as UTF-8.")
    return text


def located(values: Mapping[Field, str], text: str, start: int, end: int) -> dict[Field, Written]:
    """Decoded values, each at its own characters where it is written as it reads, and otherwise at the whole entry."""
    offsets = {name: text.find(value, start, end) for name, value in values.items()}
    return {
        name: Written(value, offsets[name], offsets[name] + len(value))
        if offsets[name] >= 0
        else Written(value, start, end)
        for name, value in values.items()
    }
