"""Works that a bibliography lists under several keys or numbers."""

from collections.abc import Hashable, Iterable, Iterator

from guard.drafts.draft import Draft, Entry, Problem
from guard.evidence.finding import Finding
from guard.evidence.matching.authors import written_words
from guard.text import squashed

MOST_NAMED = 5


def repeated_works(draft: Draft, findings: Iterable[tuple[Entry, Finding]]) -> Iterator[Problem]:
    """One notice for each such work, at its second entry. A repeated key is another problem."""
    listings: dict[Hashable, dict[str, Entry]] = {}
    lists = 0
    for entry, finding in findings:
        # Chapters and appendices have bibliographies of their own.
        lists += entry.label == "1"
        if entry.label and entry.is_listed and finding.severity != "fabricated" and (work := _work(entry, finding)):
            listings.setdefault((lists, work), {}).setdefault(entry.label, entry)
    for entries in (list(listing.values()) for listing in listings.values() if len(listing) > 1):
        second = entries.pop(1)
        names = [f"{entry.label} ({_place(draft, entry)})" for entry in entries[:MOST_NAMED]]
        names += [f"{len(entries) - MOST_NAMED} more"] if len(entries) > MOST_NAMED else []
        yield Problem("notice", f"The same work is also listed as {', '.join(names)}.", second.start, second.label)


def _work(entry: Entry, finding: Finding) -> Hashable:
    """A preprint and its publication may both be listed on purpose, and the volumes of a book share its title."""
    citation = finding.reading.citation if finding.reading else entry.citation
    values, record = citation.values, finding.record
    version = citation.year, citation.is_preprint, citation.volume if citation.kind == "book" else None
    if not citation.unclear.isdisjoint(("title", "authors")):
        return None
    if record and record.authors and finding.statuses.get("title") != "unknown":
        return squashed(record.title), squashed(record.authors[0]), squashed(record.venue or ""), version
    if values.keys() >= {"title", "authors"}:
        return squashed(values["title"]), frozenset(written_words(values["authors"])), citation.venue.key, version
    return None


def _place(draft: Draft, entry: Entry) -> str:
    [(unit, number)] = draft.place(entry.start).items()
    return f"{unit} {number}"
