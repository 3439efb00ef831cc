"""The names that JSON, BibTeX, tables and labelled lines give to fields."""

import re
from collections.abc import Iterable

from guard.references.model import Detail, Field, Written
from guard.references.values import trim

_NAMES: dict[Field, str] = {
    "title": "title, paper, paper title, book title, article title, title of the paper, title of the book, "
    "book, article, headline",
    "authors": "author, authors, author s, author name, author names, written by, by, writer, creator, creators",
    "venue": "venue, journal, conference, booktitle, journaltitle, magazine, proceedings, published in, "
    "container title, journal name, journal title, "
    "publication venue, journal conference, conference journal, journal or conference",
    "year": "year, publication year, year of publication, year published, published year, publish year, pub year",
    "doi": "doi, doi link, doi url, digital object identifier",
}
KEYS = {name: field for field, names in _NAMES.items() for name in names.split(", ")}
# These keys are consulted only for a field that no key of its own gave.
FALLBACK_KEYS: dict[str, tuple[Field, ...]] = {
    **dict.fromkeys(("date", "publication date", "date published", "date of publication", "issued"), ("year",)),
    **dict.fromkeys(("publisher", "published by", "publication", "source", "school", "institution"), ("venue", "year")),
    **dict.fromkeys(("url", "link", "available at", "retrieved from"), ("doi",)),
    **dict.fromkeys(("editor", "editors"), ("authors",)),
    "published": ("year", "venue"),
}
_DETAIL_NAMES: dict[Detail, str] = {
    "volume": "volume, vol",
    "issue": "issue, issue number",
    "pages": "pages, page, page numbers, page range",
    "publisher": "publisher, published by",
    "isbn": "isbn",
    "pmid": "pmid, pubmed id, pub med id",
}
DETAIL_KEYS = {name: detail for detail, names in _DETAIL_NAMES.items() for name in names.split(", ")}
# A value under one of these keys can run on into other things, as in "Volume: 9, No. 8".
_PLAIN_NUMBER = re.compile(r"[A-Za-z]{0,4}\d[\dXx:]*+(?: ?[-–—]{1,2} ?[A-Za-z]{0,4}[\dXx:]++)*+")
_VAGUE_COLUMNS = ("work", "name", "document", "report", "resource", "source")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


def normal_key(key: str) -> str:
    """`publicationYear`, `Publication_Year` and `**Publication year**` are one key."""
    return " ".join(_WORD.findall(key)).lower()


def fields_of(key: str) -> tuple[Field, ...]:
    return (KEYS[key],) if key in KEYS else FALLBACK_KEYS.get(key, ())


def with_title_column(keys: list[str]) -> list[str]:
    """A table's keys. Beside authors and a date, a column called "Work" or "Document" has the titles."""
    fields = {field for key in keys for field in fields_of(key) if key not in _VAGUE_COLUMNS}
    if "title" in fields or not fields >= {"authors", "year"}:
        return keys
    vague = next((key for key in _VAGUE_COLUMNS if key in keys), None)
    return ["title" if key == vague else key for key in keys]


class Collector:
    """Gathers one reference's fields. The first value of each stands."""

    def __init__(self, pairs: Iterable[tuple[str, Written]] = ()) -> None:
        # A primary value came under the field's own key or from the tagger, and overrides a fallback.
        self.primary: dict[Field, Written] = {}
        self._fallbacks: dict[Field, Written] = {}
        # These fields' keys were seen, with a value or without.
        self.named: set[Field] = set()
        self.details: dict[Detail, Written] = {}
        for key, raw in pairs:
            self.add(key, raw)

    def add(self, key: str, raw: Written) -> None:
        self.named.update(fields_of(key) if key in KEYS else ())
        detail = DETAIL_KEYS.get(key)
        if detail and (value := trim("title", raw)) and (detail == "publisher" or _PLAIN_NUMBER.fullmatch(value.value)):
            self.details.setdefault(detail, value)
        for field in fields_of(key):
            if written := trim(field, raw):
                self.add_trimmed(key, field, written)
                if key == "published":  # This key gives a date or a place, never both.
                    break

    def add_trimmed(self, key: str, field: Field, written: Written) -> None:
        (self.primary if key in KEYS else self._fallbacks).setdefault(field, written)

    @property
    def fields(self) -> dict[Field, Written]:
        return dict(sorted((self._fallbacks | self.primary).items(), key=lambda item: item[1].start))

    @property
    def names_a_work(self) -> bool:
        """A title and a date alone could be a film, a job or a to-do item, unless there is a place for its author."""
        found = self.fields.keys()
        if "title" not in found:
            return "authors" in found and not self.primary.keys().isdisjoint(("venue", "doi"))
        return len(found) > 1 and (found != {"title", "year"} or "authors" in self.named)
