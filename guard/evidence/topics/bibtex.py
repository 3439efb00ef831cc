"""Writing a record as a BibTeX entry."""

import re
from collections.abc import Iterable
from itertools import chain, count

from guard.evidence.matching.venues import venue_of
from guard.evidence.records import Record
from guard.evidence.topics.query import Person
from guard.evidence.topics.terms import first_content_word
from guard.references.editing.bibtex import escaped, name_text, title_word


def bibtex_entry(record: Record, key: str | None = None) -> str:
    kind, container = container_of(record)
    values = {
        "author": " and ".join(name_text(name, is_inverted=True) for name in record.authors),
        "title": " ".join(title_word(word, is_lower_case=False) for word in record.title.split()),
        **{name: escaped(value) for name, value in container.items()},
        "year": record.year,
        "volume": escaped(str(record.volume or "")),
        "number": escaped(str(record.issue or "")),
        "pages": re.sub("[-–]+", "--", escaped(str(record.pages or ""))),
        "doi": re.sub(r"[{}\\]", "", record.doi or ""),
    }
    fields = "".join(f"  {name} = {{{value}}},\n" for name, value in values.items() if value)
    return f"@{kind}{{{key or _key(record)},\n{fields}}}"


def bibtex_entries(records: Iterable[Record]) -> list[str]:
    """No two have one key."""
    by_key: dict[str, Record] = {}
    for record in records:
        keys = (f"{_key(record)}{suffix}" for suffix in chain([""], count(2)))
        by_key[next(key for key in keys if key not in by_key)] = record
    return [bibtex_entry(record, key) for key, record in by_key.items()]


def _key(record: Record) -> str:
    family = Person.named(record.authors[0]).family if record.authors else ""
    return f"{family}{record.year or ''}{first_content_word(record.title)}" or "work"


def container_of(record: Record) -> tuple[str, dict[str, str]]:
    """The entry's type, and the fields that say where the work appeared."""
    venue = venue_of(record)
    if record.is_book:
        return "book", {"publisher": venue.name}
    if record.arxiv and (venue.kind == "preprint" or not venue.name):
        return "misc", {"eprint": record.arxiv, "archiveprefix": "arXiv"}
    if venue.kind == "preprint" or not venue.name:
        return "misc", {"howpublished": venue.name}
    if venue.kind in ("journal", "newsletter") or record.issue:
        return "article", {"journal": venue.name}
    return "inproceedings", {"booktitle": venue.name}
