"""What finds a work besides its title and its DOI: a PMID, an ISBN, or its place in a journal."""

import re
from typing import NamedTuple

from stdnum import isbn

from guard.evidence.citation import Citation
from guard.evidence.matching.venues import compare_venue
from guard.evidence.records import Record

# A PMID and an ISBN are written with these, which tells them from each other, from a DOI and from a title's key.
PMID, ISBN = "pmid:", "isbn:"
_PMID = re.compile(r"(?<![\w.])0*([1-9]\d{0,8})(?!\w)")
_ISBN = re.compile(r"(?<!\d)(?:97[89][ -]*)?(?:\d[ -]*){9}[\dXx](?!\d)")
# A page or an article's number can have letters, as L13 and e01567 do.
_NUMBER = re.compile(r"(?i)(?<![a-z])[a-z]{0,2}\d{1,12}")


class Place(NamedTuple):
    """The journal is no part of it, since its name is written in many ways."""

    volume: str
    page: str
    year: int

    @property
    def years(self) -> range:
        """A paper can be online in the year before its issue's."""
        return range(self.year - 1, self.year + 2)

    @property
    def key(self) -> str:
        return f"at {self.year} {self.volume} {self.page}"


def cited_numbers(citation: Citation) -> list[str]:
    """Its PMID and its ISBNs, where they are well formed."""
    return _numbers(citation.details.get("pmid"), citation.details.get("isbn"))


def numbers_of(record: Record) -> list[str]:
    """The ISBN of a paper is its volume's, and does not find the paper."""
    return _numbers(record.pmid, record.isbn if record.is_book else None)


def cited_place(citation: Citation) -> Place | None:
    """None for an entry with a title, which is found by that."""
    if "title" in citation.values or "venue" not in citation.values:
        return None
    return _place(citation.details.get("volume"), citation.details.get("pages"), citation.year)


def place_of(record: Record) -> Place | None:
    return _place(record.volume, record.pages, record.year)


def is_at_cited_place(record: Record, citation: Citation) -> bool:
    ours, theirs = cited_place(citation), place_of(record)
    if not ours or not theirs or (ours.volume, ours.page) != (theirs.volume, theirs.page):
        return False
    return compare_venue(citation.values["venue"], record) == []


def _numbers(pmid: str | int | None, isbns: str | tuple[str, ...] | None) -> list[str]:
    pmids = [PMID + found[1]] if pmid and (found := _PMID.search(str(pmid))) else []
    written = _ISBN.findall(re.sub("[‐-―]", "-", isbns if isinstance(isbns, str) else ",".join(isbns or ())))
    return [*pmids, *dict.fromkeys(ISBN + isbn.validate(each, convert=True) for each in filter(isbn.is_valid, written))]


def _place(volume: str | int | None, pages: str | int | None, year: int | None) -> Place | None:
    # The letter of "D 61" and "B716" belongs to the journal's name.
    number, page = re.search(r"\d{1,6}", str(volume or "")), _NUMBER.search(str(pages or ""))
    return Place(number[0], page[0].lower(), year) if number and page and year else None
