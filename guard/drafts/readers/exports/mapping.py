"""From an exported record to an entry."""

from collections.abc import Mapping
from typing import Any

from guard.drafts.draft import Draft, Entry, Problem, located
from guard.evidence.citation import Citation, Kind
from guard.evidence.matching.identifiers import find_arxiv_doi
from guard.references import Field
from guard.references.years import find_year, year_fault
from guard.text import valid_unicode, without_tags

_REMARKS = {"abstract", "notes_abstract", "note", "notes", "research_notes", "annote", "references"}


def add_entry(
    draft: Draft, start: int, end: int, label: str, raw: Mapping[Field, Any], kind: Kind, item: Mapping[str, Any]
) -> None:
    values: dict[Field, str] = {}
    for name, value in raw.items():
        parts = value if isinstance(value, list) else [value or ""]
        if not all(type(part) in (str, int, float) for part in parts):
            message = f"The {name} cannot be read as text, and went unchecked."
            draft.problems.append(Problem("error", message, start, label))
            continue
        text = valid_unicode("; ".join(map(str, parts)))
        text = text.strip() if name == "doi" else without_tags(text)
        if name == "year":
            year = find_year(text)
            if not year and (fault := year_fault(text)):
                draft.problems.append(Problem(*fault, start, label))
            text = year[0] if year else ""
        if text:
            values[name] = text
    arxiv = _arxiv_of(item)
    citation = Citation(values, "paper" if arxiv else kind, arxiv)
    draft.entries.append(Entry(start, end, label, located(values, draft.text, start, end), citation))


def _arxiv_of(item: Mapping[str, Any]) -> str | None:
    """A remark can mention another work. Zotero gives the entry's own id a line there."""
    places: list[str] = []
    for key, value in item.items():
        lines = [line for part in (value if isinstance(value, list) else [value]) for line in str(part).splitlines()]
        places += (line for line in lines if key.lower() not in _REMARKS or line.lower().startswith("arxiv"))
    return find_arxiv_doi(" ".join(places))
