"""Works that one list has under several keys or numbers."""

from collections.abc import Hashable, Iterable
from typing import TypeVar

from guard.evidence.citation import Citation
from guard.evidence.finding import Finding
from guard.evidence.matching.authors import written_words
from guard.text import squashed

Listed = TypeVar("Listed")


def repeats(entries: Iterable[tuple[Listed, str | None, Citation, Finding]]) -> list[list[Listed]]:
    """The entries of each such work. Each comes with its label, and one that repeats a label is left out."""
    listings: dict[Hashable, dict[str, Listed]] = {}
    lists = 0
    for entry, label, citation, finding in entries:
        # Chapters and sections have lists of their own.
        lists += label == "1"
        if label and finding.severity != "fabricated" and (work := _work(citation, finding)):
            listings.setdefault((lists, work), {}).setdefault(label, entry)
    return [list(listing.values()) for listing in listings.values() if len(listing) > 1]


def _work(citation: Citation, finding: Finding) -> Hashable:
    """A preprint and its publication may both be listed on purpose, and the volumes of a book share its title."""
    citation = finding.reading.citation if finding.reading else citation
    values, record = citation.values, finding.record
    version = citation.year, citation.is_preprint, citation.volume if citation.kind == "book" else None
    if not citation.unclear.isdisjoint(("title", "authors")):
        return None
    if record and record.authors and finding.statuses.get("title") != "unknown":
        return squashed(record.title), squashed(record.authors[0]), squashed(record.venue or ""), version
    if values.keys() >= {"title", "authors"}:
        return squashed(values["title"]), frozenset(written_words(values["authors"])), citation.venue.key, version
    return None
