"""A citation beside one record, field by field."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from guard.evidence.citation import Citation
from guard.evidence.matching.authors import align, compare_authors, rests_on_middle_initial
from guard.evidence.matching.difference import Comparison, Difference
from guard.evidence.matching.identifiers import compare_doi, dois_of, identifiers_of
from guard.evidence.matching.titles import compare_title
from guard.evidence.matching.venues import venue_of
from guard.evidence.records import Record
from guard.evidence.trust import Belief, believes
from guard.references import Field


def compare_year(written: str, record: Record) -> Comparison:
    if record.year is None:
        return None
    return [] if int(written) in (record.year, record.print_year) else [Difference("year", "other", record)]


_COMPARERS = {
    "title": compare_title,
    "authors": compare_authors,
    "year": compare_year,
    "doi": compare_doi,
}


@dataclass(frozen=True, eq=False)
class Match:
    record: Record
    comparisons: Mapping[Field, Comparison]
    # Of the written authors, how many are the record's.
    author_share: float
    has_identifier: bool

    @classmethod
    def of(cls, citation: Citation, record: Record) -> Self:
        comparisons = {
            field: citation.compare_venue(record) if field == "venue" else _COMPARERS[field](value, record)
            for field, value in citation.values.items()
        }
        if not citation.is_own_doi:
            comparisons["doi"] = None
        is_theirs = comparisons.get("authors") == []
        share = 1 if is_theirs else align(citation.values.get("authors", ""), record.authors).share
        # A second initial is too little for a source that only confirms to outvote those that have the name in full.
        is_weak = is_theirs and not believes(record, "authors", Belief.REFUTES)
        if is_weak and rests_on_middle_initial(citation.values["authors"], record):
            comparisons["authors"] = None
        has_identifier = comparisons.get("doi") == [] or not set(citation.identifiers).isdisjoint(dois_of(record))
        has_identifier |= bool(record.pmid) and citation.pmid in identifiers_of(record, "pmid")
        return cls(record, comparisons, share, has_identifier)

    def stands_for(self, citation: Citation) -> bool:
        """Whether a citation without a title names this record, by an identifier or by its volume and page."""
        if self.has_identifier or not set(citation.isbns).isdisjoint(identifiers_of(self.record, "isbn")):
            return True
        # Two short items can start on one page.
        is_theirs = self.author_share > 0 or "authors" not in citation.values or not self.record.authors
        return citation.is_at_page_of(self.record) and self.agrees("venue") and is_theirs

    def agrees(self, field: Field) -> bool:
        return self.comparisons.get(field) == []

    def differences(self, field: Field) -> list[Difference]:
        return self.comparisons.get(field) or []

    def differs(self, field: Field, *hows: str) -> bool:
        """Whether the field differs in one of these ways, or in any way if none is named."""
        return any(not hows or difference.how in hows for difference in self.differences(field))

    @property
    def is_preprint(self) -> bool:
        return venue_of(self.record).kind == "preprint"
