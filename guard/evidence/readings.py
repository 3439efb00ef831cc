"""Letting the records choose among the readings of a free-text citation whose first reading they do not confirm."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from guard.evidence.citation import Reading
from guard.evidence.field_readings import Rereader
from guard.evidence.finding import Finding
from guard.evidence.inquiry import Inquiry
from guard.evidence.judgement import judge
from guard.evidence.matching.authors import share_an_author
from guard.evidence.matching.identifiers import dois_of
from guard.evidence.matching.titles import title_forms
from guard.evidence.pieces import NO_RUN, Pieces
from guard.evidence.records import Record
from guard.evidence.title_readings import is_cited_title, is_no_title

# No more readings than this are judged, besides the first.
MOST_READINGS = 4


def judge_best_reading(inquiry: Inquiry) -> Finding:
    """The finding of the reading that the records bear out best. The first reading wins a tie."""
    first = judge(inquiry.citation, inquiry.evidence)
    records = [*inquiry.evidence.records, *inquiry.other_records]
    if (first.verdict == "verified" and not first.disputed) or not records or not inquiry.pieces:
        return first
    records = list(dict.fromkeys(records))
    readings = islice(_other_readings(inquiry.pieces, first, records), MOST_READINGS)
    findings = (_judged(reading, inquiry, records) for reading in readings)
    return max([first, *filter(_is_borne_out, findings)], key=_support)


def _other_readings(pieces: Pieces, first: Finding, records: Sequence[Record]) -> Iterator[Reading]:
    seen = [(pieces.citation.values, pieces.citation.unclear)]
    confirmed = [field for field, status in first.statuses.items() if status == "correct"]
    for title, record in _titles(pieces, first, records):
        reading = Rereader(pieces, record, title).reading(confirmed if title == pieces.first_title else ())
        # A book's review can have all of the book's citation for its title.
        is_swallowed = "authors" in pieces.citation.values and "authors" not in reading.citation.values
        if not is_swallowed and (content := (reading.citation.values, reading.citation.unclear)) not in seen:
            seen.append(content)
            yield reading


def _titles(pieces: Pieces, first: Finding, records: Sequence[Record]) -> Iterator[tuple[range, Record]]:
    """Each run of pieces that may be the title, with a record to read the rest by. An empty run is no title."""
    citation, authors = pieces.citation, pieces.citation.values.get("authors", "")
    if first.record:
        yield pieces.first_title, first.record
    runs = ((pieces.run_of_title(form), record) for record in records for form in title_forms(record))
    found = [(run, record) for run, record in runs if run and is_cited_title(run, pieces, record)]
    found.sort(key=lambda pair: (not share_an_author(authors, pair[1]), not pair[1].authors, -len(pair[0])))
    yield from found[: 2 * MOST_READINGS]
    # In physics an entry has no title, and its journal is easily taken for one.
    if pieces.first_title and first.statuses.get("title") != "correct":
        identifiers = set(citation.identifiers)
        owners = (one for one in records if not identifiers.isdisjoint(dois_of(one)) or citation.is_at_page_of(one))
        yield from ((NO_RUN, owner) for owner in islice(owners, 2) if is_no_title(pieces.first_title, pieces, owner))


def _judged(reading: Reading, inquiry: Inquiry, records: list[Record]) -> Finding:
    citation, evidence = reading.citation, replace(inquiry.evidence, records=records)
    if (citation.venue, citation.year) != (inquiry.citation.venue, inquiry.citation.year):
        # What the sources should hold was worked out for the first reading's volume.
        evidence = replace(evidence, should_hold=[], has_whole_volume=False)
    # A text that could be read in two ways is not rewritten by either.
    return replace(judge(citation, evidence), reading=reading, correction=None, may_withdraw=False)


def _is_borne_out(finding: Finding) -> bool:
    """Whether a record is of its work, and has any title that was read anew."""
    is_retitled = finding.reading is not None and "title" in finding.reading.moved
    return finding.record is not None and (not is_retitled or finding.statuses["title"] == "correct")


def _support(finding: Finding) -> tuple[bool, int, int, int]:
    statuses = list(finding.statuses.values())
    is_titled = finding.statuses.get("title") == "correct"
    return is_titled, statuses.count("correct"), -statuses.count("wrong"), -len(finding.disputed)
