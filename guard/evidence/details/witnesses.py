"""Which records may speak to a citation's details."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from guard.evidence.citation import Citation
from guard.evidence.explanations import Case
from guard.evidence.finding import Status
from guard.evidence.matching.identifiers import identifiers_of, is_arxiv
from guard.evidence.matching.match import Match
from guard.evidence.matching.venues import Venue, venue_of
from guard.evidence.trust import Belief, believes
from guard.references import Field


@dataclass(frozen=True)
class Witnesses:
    # Those of any version may confirm a detail, and those that are probably of the cited one may dispute it.
    of_work: Sequence[Match] = ()
    of_version: Sequence[Match] = ()
    # Only those that are surely of the very printing may refute it.
    of_printing: Sequence[Match] = ()
    case: Case | None = None

    @classmethod
    def of(cls, case: Case, statuses: Mapping[Field, Status]) -> Self:
        citation, work = case.citation, case.work
        cited = [] if statuses.get("venue") == "wrong" else [match for match in work.cited if not match.is_preprint]

        def is_of_printing(match: Match) -> bool:
            # Journals reprint papers, and give a reply or a yearly report the title of the last.
            is_redated = statuses.get("year") != "wrong" and any(one.differs("year") for one in cited)
            is_dated = match.agrees("year") or not (is_redated or match.record.is_book)
            is_track = _is_workshop(citation.venue) == _is_workshop(venue_of(match.record))
            is_there = match.record.is_book or (match.agrees("venue") and is_track)
            is_theirs = match.author_share > 0.5 or "authors" not in statuses
            is_same = is_dated and is_there and is_theirs and statuses.get("title") != "unknown"
            return not case.is_by_others and (is_same or is_pinned(match, citation))

        sure = list(filter(is_of_printing, cited))
        dois = {match.record.doi for match in sure if match.record.doi}
        return cls(work.matches, cited, [match for match in cited if match in sure or match.record.doi in dois], case)


def _is_workshop(venue: Venue) -> bool:
    """A paper can be in a conference and in its workshop, but never also in its Findings."""
    return venue.kind == "side track" and "findings" not in venue.name.lower()


def is_pinned(match: Match, citation: Citation) -> bool:
    """Whether an identifier says that this printing is meant. An arXiv id says nothing of that."""
    has_doi = match.agrees("doi") and not is_arxiv(citation.doi or "")
    return has_doi or citation.pmid in identifiers_of(match.record, "pmid")


def believed(matches: Sequence[Match], belief: Belief, field: Field = "venue") -> list[Match]:
    """A source is believed about where a work stands in its venue as far as it is about the venue."""
    return [match for match in matches if believes(match.record, field, belief)]
