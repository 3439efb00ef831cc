"""What finds a work besides its title and its DOI: a PMID, an ISBN, or its place in a journal."""

from typing import NamedTuple

from guard.evidence.citation import Citation
from guard.evidence.matching.identifiers import identifiers_of
from guard.evidence.matching.locators import first_page, volume_number
from guard.evidence.records import Record

# A PMID and an ISBN are written with these, which tells them from each other, from a DOI and from a title's key.
PMID, ISBN = "pmid:", "isbn:"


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


def cited_dois(citation: Citation) -> list[str]:
    """Its identifiers, and the DOI that its link may carry."""
    return list(dict.fromkeys([*citation.identifiers, *citation.linked_dois]))


def cited_numbers(citation: Citation) -> list[str]:
    return [*([PMID + citation.pmid] if citation.pmid else []), *(ISBN + isbn for isbn in citation.isbns)]


def numbers_of(record: Record) -> list[str]:
    """The ISBN of a paper is its volume's, and does not find the paper."""
    isbns = identifiers_of(record, "isbn") if record.is_book else []
    return [*(PMID + pmid for pmid in identifiers_of(record, "pmid")), *(ISBN + isbn for isbn in isbns)]


def cited_place(citation: Citation) -> Place | None:
    """None for an entry with a title, which is found by that."""
    if "title" in citation.values or "venue" not in citation.values:
        return None
    return _place(citation.volume, citation.first_page, citation.year)


def place_of(record: Record) -> Place | None:
    return _place(volume_number(record.volume), first_page(record.pages), record.year)


def is_at_cited_place(record: Record, citation: Citation) -> bool:
    return citation.is_at_page_of(record) and citation.compare_venue(record) == []


def _place(volume: str | None, page: str | None, year: int | None) -> Place | None:
    return Place(volume, page, year) if volume and page and year else None
