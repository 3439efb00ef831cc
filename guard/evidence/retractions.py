"""Retraction Watch's list: reading it, and telling which citation a row is about."""

import csv
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from io import TextIOWrapper
from itertools import dropwhile
from pathlib import Path
from typing import IO, NamedTuple

from guard.errors import UserError
from guard.evidence.citation import Citation
from guard.evidence.locators import numbers_of
from guard.evidence.matching.identifiers import dois_of, is_malformed, normal_doi
from guard.evidence.matching.match import Match
from guard.evidence.records import RETRACTION_WATCH, Notice, Record
from guard.references.delimited import DELIMITERS
from guard.references.values import YEAR
from guard.text import squashed

# The gravest comes first. A correction is no notice against a work.
_NOTICES: dict[str, Notice] = {"retraction": "retraction", "expressionofconcern": "expression of concern"}
_REINSTATED = "reinstatement"
# With these reasons a paper of the same title and authors stands, often in the same journal.
_HAS_TWIN = re.compile(r"(?i)duplicat\w+ (?:of(?:/in)? article|publication)|retract and replace")


class _Row(NamedTuple):
    title: str
    authors: str
    journal: str
    published: str
    doi: str
    pmid: str
    nature: str
    date: str
    reason: str
    line: int


_COLUMNS = (
    "Title Author Journal OriginalPaperDate OriginalPaperDOI OriginalPaperPubMedID RetractionNature RetractionDate "
    "Reason"
).split()


def retraction_records(stream: IO[bytes], path: Path) -> Iterator[Record]:
    """One record for each paper that has a notice standing against it."""
    papers: dict[str, list[_Row]] = {}
    for row in _rows(stream, path):
        papers.setdefault(row.doi or squashed(row.title + row.journal), []).append(row)
    for rows in papers.values():
        standing = {row.nature: row for row in _since_reinstatement(rows, path)}
        if nature := next((nature for nature in _NOTICES if nature in standing), None):
            yield _record(standing[nature])


def is_about(row: Record, citation: Citation, identifiers: Collection[str]) -> bool:
    """Whether it is of the very version cited. A copy or a plagiarism is often retracted while its original stands.

    `identifiers` are the citation's, and those of the record that it was matched with.
    """
    if any(identifier in identifiers for identifier in (*dois_of(row), *numbers_of(row))):
        return True
    has_other_doi = row.doi and any(identifier.startswith("10.") for identifier in identifiers)
    if has_other_doi or not row.venue or citation.is_preprint:
        return False
    match = Match.of(citation, row)
    is_in_year = abs(citation.year - row.year) <= 1 if citation.year and row.year else None
    is_there = match.agrees("venue") and is_in_year is not False if "venue" in citation.values else is_in_year
    return bool(is_there) and match.agrees("title") and match.author_share > 0.5


def _rows(stream: IO[bytes], path: Path) -> Iterator[_Row]:
    # The list has some bytes that are not UTF-8.
    with TextIOWrapper(stream, encoding="utf-8-sig", errors="replace", newline="") as file:
        lines = dropwhile(lambda numbered: "retractionnature" not in squashed(numbered[1]), enumerate(file, start=1))
        start, heading = next(lines, (0, ""))
        delimiter = max(DELIMITERS, key=heading.count)
        names = list(map(squashed, heading.split(delimiter)))
        if missing := [name for name in _COLUMNS if name.lower() not in names]:
            raise UserError(
                f"{path} has no column {', '.join(missing)}. The only CSV that a catalogue takes is Retraction Watch's."
            )
        places = [names.index(name.lower()) for name in _COLUMNS]
        reader = csv.reader((line for _, line in lines), delimiter=delimiter, skipinitialspace=True)
        try:
            for cells in reader:
                if len(cells) <= max(places) and "".join(cells).strip():
                    raise csv.Error("the row is cut short")
                if len(cells) > max(places):
                    row = _Row._make([*(cells[place].strip() for place in places), start + reader.line_num])
                    doi = "" if is_malformed(row.doi) else normal_doi(row.doi)
                    yield row._replace(doi=doi, nature=squashed(row.nature))
        except csv.Error as error:
            raise UserError(f"{path}, line {start + reader.line_num}: {error}.") from error


def _since_reinstatement(rows: Sequence[_Row], path: Path) -> Sequence[_Row]:
    reinstated = [_date(row, path) for row in rows if row.nature == _REINSTATED]
    return [row for row in rows if not reinstated or (row.nature in _NOTICES and _date(row, path) > max(reinstated))]


def _date(row: _Row, path: Path) -> datetime:
    for form in ("%m/%d/%Y", "%Y-%m-%d"):
        with suppress(ValueError):
            return datetime.strptime(re.split("[ T]", row.date)[0], form)
    if row.date:
        raise UserError(f"{path}, line {row.line}: “{row.date}” should be a date such as 1/29/2015 or 2015-01-29.")
    return datetime.max if row.nature == _REINSTATED else datetime.min


def _record(row: _Row) -> Record:
    # A spreadsheet turns a PMID into 36035816.0, and a missing one is 0.
    pmid, year = row.pmid.removesuffix(".0").lstrip("0"), YEAR.search(row.published)
    return Record(
        title=row.title,
        authors=tuple(filter(None, map(str.strip, row.authors.split(";")))),
        # Without a venue, only an identifier ties a citation to it.
        venue=None if _HAS_TWIN.search(row.reason) else row.journal or None,
        year=int(year[0]) if year else None,
        doi=row.doi or None,
        pmid=pmid if pmid.isdecimal() else None,
        notice=_NOTICES[row.nature],
        source=RETRACTION_WATCH,
    )
