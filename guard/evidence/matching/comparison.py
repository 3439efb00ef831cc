"""Judging each field of a reference against the records of one work."""

from collections.abc import Mapping, Sequence
from datetime import date

from guard.evidence.matching.identifiers import compare_doi, is_malformed
from guard.evidence.matching.names import compare_authors, is_placeholder, share_an_author
from guard.evidence.matching.titles import compare_title
from guard.evidence.matching.venues import compare_venue, is_preprint
from guard.evidence.records import Record
from guard.evidence.status import Status, most_favourable
from guard.references import Field

Values = Mapping[Field, str]
# The usual longest wait between a preprint and its publication.
PREPRINT_LEAD_YEARS = 2


def evident_faults(values: Values) -> set[Field]:
    """The fields that are wrong whatever any source says."""
    checks: dict[Field, bool] = {
        "authors": is_placeholder(values.get("authors", "")),
        # Next year's volumes are cited before they appear.
        "year": int(values.get("year", 0)) > date.today().year + 1,
        "doi": "doi" in values and is_malformed(values["doi"]),
    }
    return {field for field, failed in checks.items() if failed}


def compare(values: Values, versions: Sequence[Record]) -> dict[Field, Status]:
    """The status of each written field. `versions` are one work's preprint, publications and duplicate records."""
    statuses: dict[Field, Status] = {}
    if "title" in values:
        statuses["title"] = most_favourable(compare_title(values["title"], record) for record in versions)
    if "authors" in values:
        statuses["authors"] = most_favourable(compare_authors(values["authors"], record) for record in versions)
    cited = versions
    if "venue" in values:
        venues = [compare_venue(values["venue"], record.venue) for record in versions]
        statuses["venue"] = most_favourable(venues)
        # The venue says which version is meant, and the year and DOI must be that version's.
        cited = [record for record, status in zip(versions, venues, strict=True) if status == "correct"] or versions
    if "year" in values:
        years = (_compare_year(int(values["year"]), values.get("venue"), record) for record in cited)
        statuses["year"] = most_favourable(years)
    if "doi" in values:
        confirmed = any(compare_doi(values["doi"], record) == "correct" for record in versions)
        dois = (compare_doi(values["doi"], record) for record in cited)
        statuses["doi"] = "correct" if confirmed else most_favourable(dois)
    return statuses | dict.fromkeys(evident_faults(values), "wrong")


def best_match(values: Values, candidates: Sequence[Record]) -> Record:
    """Of records with much the same title, the one that is meant."""

    def agreement(record: Record) -> tuple[bool, ...]:
        correct = {field for field, status in compare(values, [record]).items() if status == "correct"}
        return (
            # People give a published paper its preprint's DOI, so that one does not choose the version.
            "doi" in correct and not is_preprint(record.venue),
            share_an_author(values.get("authors", ""), record),
            "title" in correct,
            "venue" in correct,
            bool(record.venue) and "venue" in values and is_preprint(values["venue"]) == is_preprint(record.venue),
            *(field in correct for field in ("authors", "year", "doi")),
            bool(record.authors),
        )

    return max(candidates, key=agreement)


def versions_of(work: Record, candidates: Sequence[Record]) -> list[Record]:
    """The work, with those records of the same title that are not another work's."""

    def same_work(record: Record) -> bool:
        if work.authors and record.authors:
            return share_an_author("; ".join(work.authors), record)
        return not work.is_book and abs((work.year or 0) - (record.year or 0)) <= PREPRINT_LEAD_YEARS

    return [work, *(record for record in candidates if record != work and same_work(record))]


def _compare_year(year: int, venue: str | None, record: Record) -> Status:
    if record.year is None:
        return "unknown"
    if year in (record.year, record.print_year):
        return "correct"
    # A preprint comes before its publication, and may be cited by the year of a later revision.
    is_later = is_preprint(record.venue) and year > record.year
    is_earlier = is_preprint(venue) and not is_preprint(record.venue) and 0 < record.year - year <= PREPRINT_LEAD_YEARS
    return "unknown" if is_later or is_earlier else "wrong"
