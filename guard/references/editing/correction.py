"""What is to be written into a reference, and the edits that write it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from guard.references.model import Detail, Field


@dataclass(frozen=True)
class Container:
    """What goes with a venue. None is unknown, and the old venue's value is then taken out."""

    kind: Literal["journal", "conference"] | None
    volume: str | None
    issue: str | None
    pages: str | None


@dataclass(frozen=True)
class Correction:
    # Authors have semicolons between them.
    values: Mapping[Field, str]
    # Whose record each value is from.
    sources: Mapping[Field | Detail, str]
    # An author who is cited already keeps the name as written. The key is the place in the new list.
    kept_names: Mapping[int, str] = field(default_factory=dict)
    container: Container | None = None
    # The wrong id and the right one.
    arxiv_ids: tuple[str, str] | None = None
    # The reference's link and the one to write, which is the same where it is known to be right.
    link: tuple[str, str] | None = None
    # Each other detail as it is written, and as it is to be.
    details: Mapping[Detail, tuple[str, str]] = field(default_factory=dict)

    @property
    def arxiv_place(self) -> Field | Detail:
        """What was found wrong, where an arXiv id is replaced."""
        return "venue" if "venue" in self.sources else "arxiv"


class Edit(NamedTuple):
    start: int
    end: int
    text: str


class Change(NamedTuple):
    """An edit, with the field whose correction called for it, and its own name, such as "pages"."""

    edit: Edit
    field: Field | Detail
    name: str


class Uneditable(Exception):
    """The correction cannot be written without spoiling the text, or leaving a part of it untrue."""


def require_undated(venue: str, year: str) -> None:
    """A number in a venue's name, as in "NIPS'19" or "the 33rd Conference", belongs to the old year."""
    if set(re.findall(r"\d{2,}|\d(?=st|nd|rd|th)", venue)) - {year, year[2:]}:
        raise Uneditable
