"""Which version of a work a citation means: its preprint, a conference's paper, a journal's, or a book."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from guard.evidence.citation import Citation, Evidence
from guard.evidence.matching.match import Match
from guard.evidence.matching.venues import compare_venue
from guard.evidence.records import Record


@dataclass(frozen=True)
class Work:
    # The records of all of its versions, the best first.
    matches: Sequence[Match]
    # The records of the version that is cited. A source seldom has every version, so there may be none.
    cited: Sequence[Match]
    # Whether the citation names that version, by a venue or a DOI. Otherwise only its year suggests it.
    is_named: bool

    @classmethod
    def of(cls, citation: Citation, evidence: Evidence, matches: Sequence[Match]) -> Self:
        if evidence.meant and not any(match.agrees("venue") for match in matches):
            return cls(matches, matches[:1], is_named=True)
        published = [match for match in matches if not match.is_preprint]
        at_venue = [match for match in matches if match.agrees("venue")]
        with_doi = [match for match in published if match.agrees("doi") and match.record.doi == citation.doi]
        if citation.is_preprint:
            return cls(matches, at_venue or [match for match in matches if match.is_preprint], is_named=True)
        if named := [match for match in at_venue if match in with_doi] or at_venue or with_doi:
            return cls(matches, named if named[0] not in with_doi else same_version(named[0], matches), is_named=True)
        if citation.venue.kind == "publisher" or "venue" not in citation.values:
            books = [match for match in matches if match.record.is_book]
            if books or citation.kind != "paper" or "venue" in citation.values:
                return cls(matches, books, is_named=False)
            return cls(matches, [match for match in published if match.agrees("year")], is_named=False)
        return cls(matches, [], is_named=False)

    def moved_to(self, record: Record) -> Self:
        """Takes the record's version as the cited one, when the written venue is ruled out."""
        match = next(match for match in self.matches if match.record == record)
        return type(self)(self.matches, same_version(match, self.matches), is_named=True)


def same_version(first: Match, matches: Sequence[Match]) -> list[Match]:
    return [first, *(match for match in matches if match is not first and is_same_version(first.record, match.record))]


def is_same_version(one: Record, other: Record) -> bool:
    if one.doi and one.doi == other.doi:
        return True
    return one.year == other.year and (compare_venue(one.venue, other) == [] if one.venue else not other.venue)
