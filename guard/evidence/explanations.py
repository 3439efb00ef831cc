"""Whether anything but a fault would explain a difference: another version or edition, or a bad record."""

from collections.abc import Callable
from dataclasses import dataclass

from guard.evidence.citation import Citation, Evidence
from guard.evidence.matching.authors import align
from guard.evidence.matching.difference import Difference
from guard.evidence.matching.identifiers import arxiv_year, is_example, is_second_doi
from guard.evidence.matching.titles import telling_words
from guard.evidence.matching.venues import venue_of
from guard.evidence.matching.versions import Work
from guard.evidence.records import Record
from guard.evidence.trust import Belief, believes, trust_in
from guard.references import Field

# The usual longest wait between a preprint or a report and its publication.
PREPRINT_LEAD_YEARS = 2
# Since about this year, a journal's paper can be online for years before it is in an issue.
ONLINE_FIRST_SINCE, LONGEST_QUEUE_YEARS = 2008, 3
# A novel can come out in parts before it is a book.
SERIAL_YEARS = 2
MOST_STRAY_NAMES = 5


@dataclass(frozen=True)
class Case:
    citation: Citation
    evidence: Evidence
    work: Work
    # The authors are shown to be made up, so the citation is of no other version either.
    is_by_others: bool = False
    # Something also rules out a real work of the same title, so only the title is worth keeping.
    is_made_up: bool = False

    def is_explained(self, difference: Difference) -> bool:
        # A misreading takes in a stray name or two, and not a whole list.
        if difference.field in self.citation.unclear and (
            difference.how == "omitted" or len(difference.names) <= MOST_STRAY_NAMES
        ):
            return True
        if difference.field in ("year", "doi") and "venue" in self.citation.unclear:
            return True
        explanations: dict[Field, Callable[[Difference], bool]] = {
            "title": self._explains_title,
            "authors": self._explains_authors,
            "venue": self._explains_venue,
            "year": self._explains_year,
            "doi": self._explains_doi,
        }
        return not self._is_believed(difference) or explanations[difference.field](difference)

    def is_corroborated(self, difference: Difference) -> bool:
        """Whether sources of two origins have the same difference."""
        alike = (
            other.record
            for match in self.work.matches
            for other in match.differences(difference.field)
            if (other.how, other.names) == (difference.how, difference.names)
            and believes(other.record, other.field, Belief.REFUTES)
        )
        return len({trust_in(record).origin for record in alike}) > 1

    def _is_believed(self, difference: Difference) -> bool:
        # Where the cited volume lacks the work, any record that has it elsewhere or by others only shows which it is.
        is_absent = self.evidence.has_whole_volume and not any(match.agrees("venue") for match in self.work.matches)
        return (
            believes(difference.record, difference.field, Belief.REFUTES)
            or difference.record == self.evidence.meant
            or (is_absent and difference.field in ("venue", "authors") and difference.how == "other")
        )

    def _is_cited(self, record: Record) -> bool:
        return any(match.record == record for match in self.work.cited)

    def _is_final(self, record: Record) -> bool:
        """Whether the citation is of this very version, and that has no revisions or editions which could differ."""
        if record == self.evidence.meant:
            return True
        # An entry that has an arXiv id may have been made from arXiv's page.
        has_revisions = self.citation.is_preprint or self.citation.arxiv_ids or record.is_book
        return self._is_cited(record) and not has_revisions

    def _explains_title(self, difference: Difference) -> bool:
        record, written = difference.record, self.citation.values["title"]
        if difference.how == "spelling":
            return not self._is_cited(record) and "venue" in self.citation.values
        is_translation = not record.title.isascii() and set(telling_words(written)).isdisjoint(
            telling_words(record.title)
        )
        if not (self.work.is_named and self._is_final(record)) or is_translation:
            return True
        if difference.how == "subtitle":
            return not trust_in(record).is_exhaustive
        return difference.how == "part"

    def _explains_authors(self, difference: Difference) -> bool:
        record, written = difference.record, self.citation.values["authors"]
        alignments = [align(written, match.record.authors) for match in self.work.matches if match.record.authors]
        vouched_for = {person.written for alignment in alignments for person in alignment.having(None)}
        names = [name for name in difference.names if name not in vouched_for]
        is_final, alignment = self._is_final(record), align(written, record.authors)
        match difference.how:
            case "repeated":
                return False
            case "omitted" | "displaced":
                return not (is_final and self.work.is_named and believes(record, "authors", Belief.REWRITES))
            case "replaced":
                return 2 * len(names) < len(alignment.people)
            case "renamed":
                # Some people publish under two given names, but one such in a list is rare, and two are not chance.
                return len(names) < 2 and alignment.people[0].written not in names
            case "added":
                return not (names and is_final and (self.work.is_named or alignment.missing))
            case "extended":
                is_whole_list = trust_in(record).is_exhaustive or self.is_corroborated(difference)
                return not (names and is_final and self.work.is_named and is_whole_list)
        return not names

    def _explains_venue(self, difference: Difference) -> bool:
        citation, record = self.citation, difference.record
        if difference.how != "other":
            return not self.is_made_up or record.is_book
        if self._is_cited(record) or self.is_by_others:
            return False
        gap = record.year - citation.year if record.year and citation.year else 0
        if citation.kind != "paper" or (gap > 0 and may_be_workshop_paper(citation)):
            return True
        if self.evidence.has_whole_volume:
            return False
        # Conferences take only what no other has published, and so do journals, which reprint it only later.
        ours, theirs = citation.venue, venue_of(record)
        if ours.kind == theirs.kind == "conference":
            return not (theirs.listed and (ours.listed or gap == 0))
        if ours.kind != "journal":
            return True
        is_before_original = gap > 0 and trust_in(record).has_originals
        # With a volume of its own, it may be a statement that several journals carry.
        is_rival = theirs.kind == "journal" and gap == 0 and not (citation.volume and not citation.is_placed_as(record))
        return not (is_before_original or is_rival or (ours.has("originals") and gap <= 0))

    def _explains_year(self, difference: Difference) -> bool:
        record, year = difference.record, int(self.citation.values["year"])
        early, venue = (record.year or year) - year, venue_of(record)
        if self.is_by_others and ("venue" not in self.citation.values or record.is_book):
            return record.is_book and not trust_in(record).has_first_editions
        if record.is_book and record != self.evidence.meant:
            return not trust_in(record).has_first_editions or early <= SERIAL_YEARS
        if not (self._is_cited(record) and self.work.is_named):
            # With no venue, it may be any version, but none is long before the first.
            is_first = venue.kind == "conference" or trust_in(record).has_originals
            earliest = min(match.record.year or year for match in self.work.matches if match.record.year)
            return "venue" in self.citation.values or not is_first or earliest - year <= PREPRINT_LEAD_YEARS
        if self.citation.is_preprint:
            # It may be dated by any revision. One from the last days of December is listed in January.
            return early <= 1
        is_at_venue = any(match.agrees("venue") or match.agrees("doi") for match in self.work.cited)
        if not is_at_venue and record != self.evidence.meant:
            return False  # The venue is ruled out, and takes with it whatever it would have explained.
        has_unmatched_doi = self.citation.doi and not any(match.has_identifier for match in self.work.matches)
        is_reprint = (
            venue.kind == "journal" and early < 0 and (has_unmatched_doi or self.citation.is_placed_as(record) is False)
        )
        if (is_reprint or self.citation.venue.kind == "side track") and not (self.is_by_others or self.evidence.meant):
            return True
        if record.is_book or str(year) in (record.venue or ""):
            return not record.is_book
        if venue.kind == "conference" and venue.listed:
            return venue.has("late") and early == -1
        has_queue = venue.kind != "conference" and not venue.has("self-published") and year >= ONLINE_FIRST_SINCE
        return -1 <= early <= (LONGEST_QUEUE_YEARS if has_queue else 1)

    def _explains_doi(self, difference: Difference) -> bool:
        doi, record = self.citation.doi or "", difference.record
        if difference.how == "part" or self.evidence.registered.get(doi):
            return True
        if doi in self.citation.arxiv_ids or is_example(doi) or self.is_by_others:
            return False
        return not self._is_cited(record) or record.is_book or is_second_doi(doi, record.doi or "")


def may_be_workshop_paper(citation: Citation) -> bool:
    """A preprint that was shown at a workshop is often cited by the conference, whose volume does not list it."""
    years = (arxiv_year(doi) for doi in citation.arxiv_ids)
    is_of_that_time = any(year and citation.year and 0 <= citation.year - year <= 1 for year in years)
    return citation.venue.kind == "conference" and is_of_that_time
