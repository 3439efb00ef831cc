"""BibTeX as a draft's bibliography."""

import re
from collections.abc import Iterable
from dataclasses import replace

from guard.drafts.draft import Draft, Entry, Problem
from guard.evidence.citation import Citation
from guard.references.bibtex.entry import FIELD_NAMES, BibtexEntry
from guard.references.bibtex.library import read_bibtex
from guard.references.years import year_fault

_ENTRY_START = re.compile(r"(?m)^[ \t]*@\w+\s*[{(]")
_CITES = re.compile(r"(?m)^[^%\n]*(?:\d{4}|```)")


def is_bib(text: str) -> bool:
    """A chat reply can have an entry among its other references, so the text around the entries must cite nothing."""
    first = _ENTRY_START.search(text)
    return first is not None and not _CITES.search(text[: first.start()] + text.rpartition("}")[2])


def count_bib(text: str) -> int:
    return len(_ENTRY_START.findall(text))


def add_entries(draft: Draft, entries: Iterable[BibtexEntry]) -> None:
    """A broken entry's fault is a problem. It has a row too only if some of its fields can be looked up."""
    for entry in entries:
        label = entry.key or None
        if entry.is_work and (entry.fields or not entry.error):
            citation = Citation.from_bibtex(entry)
            # Its syntax is reported already, so a malformed entry is accused of nothing more until that is mended.
            if entry.is_malformed:
                citation = replace(
                    citation, unclear=frozenset(entry.fields), unclear_details=frozenset(citation.details)
                )
            draft.entries.append(Entry(entry.start, entry.end, label, entry.fields, citation, details=entry.details))
        if entry.error:
            draft.problems.append(Problem("error", entry.error, entry.start, label))
        elif "year" not in entry.fields and (fault := year_fault(_date_of(entry))):
            draft.problems.append(Problem(*fault, entry.start, label))


def _date_of(entry: BibtexEntry) -> str:
    """An undefined macro stands for itself."""
    names = (name for name in FIELD_NAMES["year"] if name in entry.places)
    return " ".join(entry.text_of(name) or entry.places[name].value for name in names)


def read_bib(draft: Draft) -> None:
    draft.is_bibtex = True
    add_entries(draft, read_bibtex(draft.text))
