"""From an exported record to an entry. A format only says what it calls each value."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from guard.drafts.draft import Draft, Entry, Problem, located
from guard.evidence.citation import Citation, Kind
from guard.evidence.matching.identifiers import find_arxiv_doi
from guard.references import FIELDS, Detail, Field, Written
from guard.references.details import ISBN
from guard.references.links import links_in
from guard.references.values import trim
from guard.references.years import find_year, year_fault
from guard.text import squashed, valid_unicode, without_tags

# Every format's names for the kinds of work, in lower case and run together.
_KIND_NAMES: dict[Kind, str] = {
    "paper": "jour ejour conf cpaper article articlejournal journalarticle electronicarticle paperconference "
    "conferencepaper conferenceproceedings proceedingsarticle proceedingspaper review letter j c",
    "book": "book editedbook chap chapter bookchapter booksection b",
}
_KINDS = {name: kind for kind, names in _KIND_NAMES.items() for name in names.split()}
_REMARK = re.compile(r"(?i)abstract|note|references|^(?:extra|ab|cr)$")
_NO_VALUE = re.compile(r"NA|(?i:n/a|-+|\[(?:no [\w ]+ available|anonymous)\])")
_DOI_IN_FIELD = re.compile(r"10\.\d{3,9}/\S+")


@dataclass(frozen=True)
class Vocabulary:
    """A format's names for each value, the best first."""

    title: tuple[str, ...]
    authors: tuple[str, ...]
    venue: tuple[str, ...]
    year: tuple[str, ...]
    doi: tuple[str, ...]
    kind: tuple[str, ...]
    links: tuple[str, ...] = ()
    volume: tuple[str, ...] = ()
    issue: tuple[str, ...] = ()
    pages: tuple[str, ...] = ()
    # Some formats give the ends of the range apart.
    last_page: tuple[str, ...] = ()
    publisher: tuple[str, ...] = ()
    isbn: tuple[str, ...] = ()
    pmid: tuple[str, ...] = ()

    def of(self, field: Field | Detail) -> tuple[str, ...]:
        names: tuple[str, ...] = getattr(self, field)
        return names


@dataclass(frozen=True)
class ExportedWork:
    """What one record claims, wherever in the draft it stands."""

    citation: Citation
    problems: list[Problem]

    def add_to(self, draft: Draft, start: int, end: int, label: str) -> None:
        draft.problems += (Problem(problem.severity, problem.message, start, label) for problem in self.problems)
        fields = located(self.citation.values, draft.text, start, end)
        draft.entries.append(Entry(start, end, label, fields, self.citation))


def exported_work(record: Mapping[str, Any], vocabulary: Vocabulary) -> ExportedWork:
    """Each of the record's values is a text or a number, or a list of them."""
    values: dict[Field, str] = {}
    problems, unclear = [], set[Field]()
    for field in FIELDS:
        parts = _first(record, vocabulary.of(field))
        if not all(type(part) in (str, int, float) for part in parts):
            problems.append(Problem("error", f"The {field} cannot be read as text, and went unchecked."))
            continue
        text = valid_unicode("; ".join(map(str, parts)))
        text = _doi(text) if field == "doi" else without_tags(text)
        if field == "year":
            year = find_year(text)
            if not year and (fault := year_fault(text)):
                problems.append(Problem(*fault))
            text = year[0] if year else ""
        if text:
            values[field] = text
    # Indexes put brackets around their own translation of a title.
    if translation := re.fullmatch(r"\[([^\[\]]+)\]\.?", values.get("title", "")):
        values["title"] = translation[1]
        unclear.add("title")
    for link, doi in _linked_dois(record, vocabulary):
        if "doi" not in values:
            values["doi"] = doi
            # A publisher's link goes on after the DOI, with nothing to show where.
            if "doi.org/" not in link:
                unclear.add("doi")
    own_text = _without_remarks(record)
    arxiv = find_arxiv_doi(own_text)
    kind: Kind = "paper" if arxiv else _kind(_first(record, vocabulary.kind))
    links = links_in(" ".join(_text(_listed(record.get(name))) for name in vocabulary.links))
    citation = Citation(values, kind, arxiv, frozenset(unclear))
    return ExportedWork(citation.with_details(_details(record, vocabulary), links, own_text), problems)


def _details(record: Mapping[str, Any], vocabulary: Vocabulary) -> dict[Detail, str]:
    names: tuple[Detail, ...] = ("volume", "issue", "pages", "publisher", "isbn", "pmid")
    details = {name: text for name in names if (text := _text(_first(record, vocabulary.of(name))))}
    if details.get("pages", "").isalnum() and (last := _text(_first(record, vocabulary.last_page))):
        details["pages"] += f"-{last}"
    # One field serves for ISBNs and ISSNs.
    if not ISBN.search(details.get("isbn", "")):
        details.pop("isbn", None)
    return details


def _text(parts: list[Any]) -> str:
    return without_tags(valid_unicode("; ".join(str(part) for part in parts if type(part) in (str, int))))


def _listed(value: Any) -> list[Any]:
    parts = value if isinstance(value, list) else [value]
    return [part for part in parts if part and not (isinstance(part, str) and _is_blank(part))]


def _is_blank(text: str) -> bool:
    return text.isspace() or bool(_NO_VALUE.fullmatch(text.strip()))


def _first(record: Mapping[str, Any], names: tuple[str, ...]) -> list[Any]:
    return next(filter(None, (_listed(record.get(name)) for name in names)), [])


def _doi(text: str) -> str:
    """Exports run other things into the field. What holds no DOI at all stays, to be reported as malformed."""
    found = _DOI_IN_FIELD.search(text)
    return found[0].rstrip(".,;") if found else text.strip()


def _linked_dois(record: Mapping[str, Any], vocabulary: Vocabulary) -> Iterator[tuple[str, str]]:
    for name in vocabulary.links:
        for link in _listed(record.get(name)):
            for part in unquote(valid_unicode(str(link))).split("&"):
                if doi := trim("doi", Written(part, 0, len(part))):
                    yield part, doi.value


def _kind(types: list[Any]) -> Kind:
    """A work can have several types, as in "Article; Book Chapter". The kind that indexes hold less of wins."""
    kinds = {_KINDS.get(squashed(name)) for listed in types for name in str(listed).split(";")}
    if "book" in kinds:
        return "book"
    return "paper" if "paper" in kinds else "other"


def _without_remarks(record: Mapping[str, Any]) -> str:
    """A remark can mention another work. Zotero gives the entry's own arXiv id a line there."""
    places: list[str] = []
    for name, value in record.items():
        lines = [line for part in _listed(value) for line in str(part).splitlines()]
        places += (line for line in lines if not _REMARK.search(name) or line.lower().startswith("arxiv"))
    return " ".join(places)
