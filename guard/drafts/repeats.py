"""Notices of the works that a bibliography lists more than once."""

from collections.abc import Iterable, Iterator

from guard.drafts.draft import Draft, Entry, Problem
from guard.evidence.finding import Finding
from guard.evidence.repeats import repeats

MOST_NAMED = 5


def repeated_works(draft: Draft, findings: Iterable[tuple[Entry, Finding]]) -> Iterator[Problem]:
    """One for each such work, at its second entry. A repeated key is another problem."""
    listed = ((entry, entry.label, entry.citation, finding) for entry, finding in findings if entry.is_listed)
    for first, second, *later in repeats(listed):
        others = [first, *later]
        names = [f"{entry.label} ({_place(draft, entry)})" for entry in others[:MOST_NAMED]]
        names += [f"{len(others) - MOST_NAMED} more"] if len(others) > MOST_NAMED else []
        yield Problem("notice", f"The same work is also listed as {', '.join(names)}.", second.start, second.label)


def _place(draft: Draft, entry: Entry) -> str:
    [(unit, number)] = draft.place(entry.start).items()
    return f"{unit} {number}"
