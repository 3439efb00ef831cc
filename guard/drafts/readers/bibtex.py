"""BibTeX as a draft's bibliography."""

import re
from collections.abc import Collection
from dataclasses import replace

from guard.drafts.draft import Draft, Entry, Problem
from guard.evidence.citation import Citation
from guard.references.bibtex.entry import FIELD_NAMES, BibtexEntry, read_bibtex
from guard.references.years import year_fault

_ENTRY_START = re.compile(r"(?m)^[ \t]*@\w+\s*[{(]")
_CITES = re.compile(r"(?m)^[^%\n]*(?:\d{4}|```)")


def is_bib(text: str) -> bool:
    """A chat reply can have an entry among its other references, so the text around the entries must cite nothing."""
    first = _ENTRY_START.search(text)
    return first is not None and not _CITES.search(text[: first.start()] + text.rpartition("}")[2])


def count_bib(text: str) -> int:
    return len(_ENTRY_START.findall(text))


def add_entries(
    draft: Draft, entries: list[BibtexEntry], cited: Collection[str] | None = None, offset: int = 0
) -> None:
    """Adds every entry, or with `cited` only those lower-case keys. `offset` is where their text starts."""
    for entry in entries:
        if cited is None or entry.key.lower() in cited or not entry.key:
            start = entry.start + offset
            fields = {
                name: replace(written, start=written.start + offset, end=written.end + offset)
                for name, written in entry.fields.items()
            }
            error = None if fields else entry.error
            draft.entries.append(
                Entry(start, entry.end + offset, entry.key or None, fields, Citation.from_bibtex(entry), error)
            )
            if entry.error:
                draft.problems.append(Problem("error", entry.error, start, entry.key or None))
            elif "year" not in entry.fields and (fault := year_fault(_date_of(entry))):
                draft.problems.append(Problem(*fault, start, entry.key or None))


def _date_of(entry: BibtexEntry) -> str:
    """An undefined macro stands for itself."""
    names = (name for name in FIELD_NAMES["year"] if name in entry.places)
    return " ".join(entry.other[name] or entry.places[name].value for name in names)


def read_bib(draft: Draft) -> None:
    draft.is_bibtex = True
    add_entries(draft, read_bibtex(draft.text))
