"""Reference managers' exports: RIS and CSL-JSON."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

import rispy

from guard.drafts.draft import Draft, Entry, Problem, located
from guard.errors import UserError
from guard.evidence.citation import Citation, Kind
from guard.evidence.matching.identifiers import find_arxiv_doi
from guard.references import Field
from guard.references.values import YEAR
from guard.text import valid_unicode, without_tags

_RIS_KINDS: dict[str, Kind] = {
    "JOUR": "paper",
    "EJOUR": "paper",
    "CONF": "paper",
    "CPAPER": "paper",
    "BOOK": "book",
    "CHAP": "book",
}
_RIS_TAGS = rispy.TAG_KEY_MAPPING | {"BT": "book"}
_RIS_FIELDS: dict[Field, tuple[str, ...]] = {
    "title": ("title", "primary_title"),
    "authors": ("authors", "first_authors"),
    "venue": ("secondary_title", "journal_name", "alternate_title3", "alternate_title2"),
    "year": ("year", "publication_year", "date"),
    "doi": ("doi",),
}
_CSL_KINDS: dict[str, Kind] = {
    "article-journal": "paper",
    "paper-conference": "paper",
    "journal-article": "paper",
    "proceedings-article": "paper",
    "article": "paper",
    "book": "book",
    "chapter": "book",
}
_REMARKS = {"abstract", "notes_abstract", "note", "notes", "research_notes", "annote", "references"}
RIS_START = re.compile(r"(?i)(?<![^\r\n])[ \t]*TY[ \xa0]+[-–][ \xa0]")
_RIS_TAG = re.compile(r"(?m)^[ \t]*([A-Za-z][A-Za-z0-9])[ \xa0]+[-–](?:[ \xa0]|$)")


def read_ris(draft: Draft) -> None:
    starts = [match.start() for match in RIS_START.finditer(draft.text)]
    for number, (start, end) in enumerate(zip(starts, [*starts[1:], len(draft.text)], strict=False), start=1):
        text = _RIS_TAG.sub(lambda match: f"{match[1].upper()}  - ", "\n".join(draft.text[start:end].splitlines()))
        # A record at a time, and closed, because rispy drops one that lacks its ER.
        record = rispy.loads(text + "\nER  - \n", mapping=_RIS_TAGS, skip_unknown_tags=True)[0]
        # BT is a book's own title, and anything else's container.
        if book := record.get("book"):
            record.setdefault("secondary_title" if "title" in record or "primary_title" in record else "title", book)
        values = {
            field: next((record[name] for name in names if record.get(name)), None)
            for field, names in _RIS_FIELDS.items()
        }
        kind = _RIS_KINDS.get(record.get("type_of_reference", "").upper(), "other")
        draft.entries.append(_entry(draft.text, start, end, str(record.get("id") or number), values, kind, record))


def read_csl(draft: Draft) -> None:
    try:
        content = json.loads(draft.text)
    except (ValueError, RecursionError) as error:
        raise UserError(f"It is not valid JSON: {error}.") from error
    if not isinstance(content, list) and not (isinstance(content, dict) and "title" in content):
        return
    for number, (item, start, end) in enumerate(
        _items(draft.text, len(content) if isinstance(content, list) else 1), start=1
    ):
        label = str(item.get("id", number) if isinstance(item, dict) else number)
        try:
            draft.entries.append(
                _entry(
                    draft.text, start, end, label, _csl_values(item), _CSL_KINDS.get(item.get("type"), "other"), item
                )
            )
        except (AttributeError, TypeError, IndexError):
            error_text = "It is not a CSL-JSON item."
            draft.entries.append(Entry(start, end, label, {}, Citation({}), error_text))
            draft.problems.append(Problem("error", error_text, start, label))


def _items(text: str, count: int) -> Iterator[tuple[Any, int, int]]:
    end = text.find("[") + 1 if text.lstrip().startswith("[") else 0
    for _ in range(count):
        start = re.compile(r"[^\s,]").search(text, end)
        assert start  # The whole text has been parsed already.
        item, end = json.JSONDecoder().raw_decode(text, start.start())
        yield item, start.start(), end


def _csl_values(item: dict[str, Any]) -> dict[Field, Any]:
    own = {key.lower(): value for key, value in item.items()}
    parts = ("given", "dropping-particle", "non-dropping-particle", "family")
    authors = own.get("author") or own.get("authors") or []
    return {
        "title": own.get("title"),
        "authors": authors
        if isinstance(authors, str)
        else [
            name if isinstance(name, str) else name.get("literal") or " ".join(filter(None, map(name.get, parts)))
            for name in authors
        ],
        "venue": own.get("container-title") or own.get("event-title") or own.get("venue") or own.get("journal"),
        "year": own.get("issued") or own.get("year"),
        "doi": own.get("doi"),
    }


def _entry(
    text: str, start: int, end: int, label: str, raw: Mapping[Field, Any], kind: Kind, item: Mapping[str, Any]
) -> Entry:
    values = {
        name: without_tags("; ".join(own) if isinstance(own, list) else str(own)) if name != "doi" else str(own).strip()
        for name, own in raw.items()
        if own
    }
    if year := YEAR.search(values.pop("year", "")):
        values["year"] = year[0]
    values = {name: valid_unicode(value) for name, value in values.items() if value}
    arxiv = _arxiv_of(item)
    return Entry(
        start, end, label, located(values, text, start, end), Citation(values, "paper" if arxiv else kind, arxiv)
    )


def _arxiv_of(item: Mapping[str, Any]) -> str | None:
    """A remark can mention another work. Zotero gives the entry's own id a line there."""
    places: list[str] = []
    for key, value in item.items():
        lines = [line for own in (value if isinstance(value, list) else [value]) for line in str(own).splitlines()]
        places += (own for own in lines if key.lower() not in _REMARKS or own.lower().startswith("arxiv"))
    return find_arxiv_doi(" ".join(places))
