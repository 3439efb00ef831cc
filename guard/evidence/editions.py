"""What the records at hand cannot refute, because the entry may cite an edition or version that they lack."""

import re
from collections.abc import Iterator, Sequence

from guard.evidence.citation import Citation
from guard.evidence.matching.comparison import PREPRINT_LEAD_YEARS, compare
from guard.evidence.matching.identifiers import is_arxiv
from guard.evidence.matching.names import share_most_authors
from guard.evidence.matching.venues import is_preprint
from guard.evidence.records import Record
from guard.evidence.status import Status
from guard.references import Field

_JOURNAL = re.compile(r"(?i)journal|transactions|\btrans\b|letters|\bj\b")


def field_statuses(citation: Citation, versions: Sequence[Record]) -> dict[Field, Status]:
    statuses = compare(citation.values, versions)
    if statuses.get("venue") == "wrong" and citation.year:
        # The venue will be given as the first version's, so another version's year will not do.
        statuses |= compare({"year": citation.values["year"]}, versions[:1])
    return statuses | {field: "unknown" for field in _excused(citation, versions) if statuses.get(field) == "wrong"}


def _excused(citation: Citation, versions: Sequence[Record]) -> Iterator[Field]:
    record, venue = versions[0], citation.values.get("venue")
    # Titles and author lists change between a preprint and its publication, but most of the authors stay.
    has_preprint = any(is_preprint(own.venue) and own.authors for own in versions)
    if is_preprint(venue) and not has_preprint and share_most_authors(citation.values.get("authors", ""), record):
        yield from ("title", "authors")
    if citation.year is None or record.year is None:
        return
    early = record.year - citation.year
    if (record.is_book or citation.kind == "book") and early <= 1:
        yield from ("year", "venue")
    # arXiv's own export gives the year of the latest revision, however late.
    if is_preprint(venue or "arXiv") and any(map(is_arxiv, citation.identifiers)) and early < 0:
        yield "year"
    # With no venue, it may be the preprint or a report. A journal's paper is online before it is in an issue.
    if 0 < early <= (PREPRINT_LEAD_YEARS if venue is None else bool(_JOURNAL.search(venue))):
        yield "year"
    if citation.kind == "other" and abs(early) <= PREPRINT_LEAD_YEARS:
        yield "year"
