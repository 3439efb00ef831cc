"""Reference managers' exports: RIS and CSL-JSON."""

import codecs
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import rispy

from guard.drafts.draft import Draft, Entry, Problem, located
from guard.errors import TooLarge, UserError
from guard.evidence.citation import Citation, Kind
from guard.evidence.matching.identifiers import find_arxiv_doi
from guard.json_limits import count_values
from guard.references import Field
from guard.references.years import find_year, year_fault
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
_RIS_START = re.compile(r"(?i)(?<![^\r\n])[ \t]*TY[ \xa0]+[-–][ \xa0]")
_RIS_TAG = re.compile(r"(?m)^[ \t]*([A-Za-z][A-Za-z0-9])[ \xa0]+[-–](?:[ \xa0]|$)")
_CSL_START = re.compile(rb'(?is)\s*\[\s*\{(?=.*"title")(?=.*"(?:authors?|issued|doi)")')
# Only uploads have this limit.
MOST_JSON_VALUES = 750_000


def is_ris(text: str) -> bool:
    return bool(_RIS_START.search(text))


def count_ris(text: str) -> int:
    return len(_RIS_START.findall(text))


def read_ris(draft: Draft) -> None:
    starts = [match.start() for match in _RIS_START.finditer(draft.text)]
    for number, (start, end) in enumerate(zip(starts, [*starts[1:], len(draft.text)], strict=False), start=1):
        text = _RIS_TAG.sub(lambda match: f"{match[1].upper()}  - ", "\n".join(draft.text[start:end].splitlines()))
        # Each record is read alone and closed, because rispy drops one that lacks its ER.
        record = rispy.loads(text + "\nER  - \n", mapping=_RIS_TAGS, skip_unknown_tags=True)[0]
        # BT is a book's own title, and anything else's container.
        if book := record.get("book"):
            record.setdefault("secondary_title" if "title" in record or "primary_title" in record else "title", book)
        values = {
            field: next((record[name] for name in names if record.get(name)), None)
            for field, names in _RIS_FIELDS.items()
        }
        kind = _RIS_KINDS.get(record.get("type_of_reference", "").upper(), "other")
        _add_entry(draft, start, end, str(record.get("id") or number), values, kind, record)


def is_csl(text: str) -> bool:
    return bool(re.match(r"\s*\[\s*\{", text))


def may_be_csl_file(file: Path) -> bool:
    """A project's folder holds other JSON too. A file that cannot be opened is left for the report to name."""
    with suppress(OSError), file.open("rb") as stream:
        return bool(_CSL_START.match(stream.read(100_000).removeprefix(codecs.BOM_UTF8)))
    return True


def count_csl(text: str) -> int:
    if count_values(text.encode(errors="replace"), MOST_JSON_VALUES) > MOST_JSON_VALUES:
        raise TooLarge(f"It has more than {MOST_JSON_VALUES:,} values.")
    return text.count('"title"')


def read_csl(draft: Draft) -> None:
    try:
        content = json.loads(draft.text)
    except (ValueError, RecursionError) as error:
        raise UserError(f"It is not valid JSON: {error}.") from error
    if not isinstance(content, list) and not (isinstance(content, dict) and "title" in content):
        return
    draft.files.admit(count := len(content) if isinstance(content, list) else 1)
    del content
    for number, (item, start, end) in enumerate(_items(draft.text, count), start=1):
        label = valid_unicode(str(item.get("id", number) if isinstance(item, dict) else number))
        try:
            _add_entry(draft, start, end, label, _csl_values(item), _CSL_KINDS.get(item.get("type"), "other"), item)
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
    members = {key.lower(): value for key, value in item.items()}
    authors = members.get("author") or members.get("authors") or []
    return {
        "title": members.get("title"),
        "authors": list(map(_csl_name, authors)) if isinstance(authors, list) else _csl_name(authors),
        "venue": members.get("container-title")
        or members.get("event-title")
        or members.get("venue")
        or members.get("journal"),
        "year": _csl_date(members.get("issued")) or _csl_date(members.get("year")),
        "doi": members.get("doi"),
    }


def _csl_name(name: Any) -> Any:
    """One of an unknown shape is left as it is, to be reported."""
    if not isinstance(name, dict) or not any(name.values()):
        return name or ""
    parts = ("given", "dropping-particle", "non-dropping-particle", "family")
    return name.get("literal") or " ".join(filter(None, map(name.get, parts))) or name.get("name") or name


def _csl_date(date: Any) -> str:
    """All that it holds, whether as parts, raw or literal."""
    if isinstance(date, dict | list):
        return " ".join(filter(None, map(_csl_date, date.values() if isinstance(date, dict) else date)))
    return "" if date is None else str(date)


def _add_entry(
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
