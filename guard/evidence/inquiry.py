"""One citation while it is being checked: what has been learnt, and what follows from that so far."""

from functools import cached_property

from guard.evidence.citation import Citation, Evidence
from guard.evidence.finding import Finding
from guard.evidence.locators import cited_dois, cited_numbers, cited_place
from guard.evidence.matching.identifiers import dois_of, is_arxiv, is_malformed
from guard.evidence.pieces import Pieces
from guard.evidence.records import Record
from guard.evidence.sources.failures import Unavailable
from guard.evidence.spans import LONGEST_TEXT


class Inquiry:
    def __init__(self, citation: Citation) -> None:
        self.citation, self.evidence = citation, Evidence()
        # The records that were found by another reading's title. The first reading is judged without them.
        self.other_records: list[Record] = []
        self.finding = Finding("unchecked", "")
        # Each service's name, with an identifier that it has been asked about.
        self.looked_up: set[tuple[str, str]] = set()
        # The services that have been searched, each with its failure if it gave no answer.
        self.searched: dict[str, Unavailable | None] = {}
        # Those of them that ought to have the work.
        self.expected_at: list[str] = []

    @cached_property
    def pieces(self) -> Pieces | None:
        """None for a citation that has only one reading, or is of a film or a song."""
        citation = self.citation
        is_open = citation.is_free_text and len(citation.text) <= LONGEST_TEXT and citation.medium != "other"
        return Pieces(citation) if is_open else None

    @property
    def best_reading(self) -> Citation:
        return self.finding.reading.citation if self.finding.reading else self.citation

    @property
    def settled(self) -> bool:
        """Only a confirmation ends the asking: an accusation may rest on one bad record."""
        return self.finding.verdict == "verified"

    @property
    def is_undisputed(self) -> bool:
        """While the venue is disputed, a search that costs nothing may yet find the cited version, or rule it out."""
        return self.settled and "venue" not in self.finding.disputed

    @property
    def lacks_details(self) -> bool:
        """Whether it gives a volume, pages or a PMID, and its record has neither that nor a DOI to look up."""
        citation, record = self.citation, self.finding.record
        if not record or not all(map(is_arxiv, self.dois)):
            return False
        is_in_journal = citation.kind == "paper" and citation.venue.kind in ("journal", None)
        lacks_place = (is_in_journal and citation.volume and not record.volume) or (
            citation.kind == "paper" and citation.first_page and not record.pages
        )
        return bool((lacks_place and not citation.venue.has("self-published")) or (citation.pmid and not record.pmid))

    @property
    def is_searchable(self) -> bool:
        """Another reading can change what is searched for, but never adds a search."""
        citation = self.citation
        has_query = "title" in citation.values or cited_place(citation) is not None
        return has_query and citation.kind != "other" and "title" not in citation.private

    @cached_property
    def numbers(self) -> list[str]:
        return cited_numbers(self.citation)

    @property
    def dois(self) -> list[str]:
        """The cited DOIs, and that of the record that it was matched with, which is how a retraction is found."""
        record = self.finding.record
        matched = [doi for doi in dois_of(record) if not is_arxiv(doi)] if record else []
        return [doi for doi in dict.fromkeys([*cited_dois(self.citation), *matched]) if not is_malformed(doi)]

    def holds(self, doi: str) -> bool:
        return any(doi in dois_of(record) for record in self.evidence.records)
