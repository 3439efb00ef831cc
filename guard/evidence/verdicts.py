"""From the evidence about a citation to its verdict."""

from collections.abc import Sequence
from dataclasses import replace

from guard.evidence.citation import Citation, Evidence, Finding
from guard.evidence.comparison import compare, evident_faults
from guard.evidence.identifiers import ARXIV_PREFIX, arxiv_year, dois_of, is_arxiv, is_malformed
from guard.evidence.identify import identify, nearest
from guard.evidence.names import share_most_authors, strangers
from guard.evidence.records import Record
from guard.evidence.status import Status
from guard.evidence.venues import is_preprint
from guard.references import FIELDS, Field

Faults = dict[Field, str]
_EVIDENT: Faults = {
    "authors": "The authors are a placeholder.",
    "year": "The year is in the future.",
    "doi": "The DOI is malformed.",
}


def judge(citation: Citation, evidence: Evidence) -> Finding:
    versions = identify(citation, evidence.records)
    faults = {field: _EVIDENT[field] for field in evident_faults(citation.values)}
    faults = _identifier_faults(citation, evidence, versions) | _predating(citation) | faults
    finding = _against_work(citation, versions, faults) if versions else _without_work(citation, evidence, faults)
    if not evidence.failures:
        return finding
    reason = finding.reason
    if finding.verdict == "unchecked":
        reason = f"{' and '.join(evidence.failures)} did not answer. {reason}"
    return replace(finding, reason=reason, unanswered=dict(evidence.failures))


def _predating(citation: Citation) -> Faults:
    """An arXiv id starts with the year that it was issued in."""
    years = [year for doi in citation.identifiers if (year := arxiv_year(doi))]
    is_cited_as_preprint = is_preprint(citation.values.get("venue", "arXiv"))
    # A paper from the last days of December gets its id in January.
    if years and citation.year and is_cited_as_preprint and citation.year < min(years) - 1:
        return {"year": f"Its arXiv id was issued in {min(years)}."}
    return {}


def _identifier_faults(citation: Citation, evidence: Evidence, versions: Sequence[Record]) -> Faults:
    own = {doi for record in versions for doi in dois_of(record)}
    faults: Faults = {}
    for doi in set(citation.identifiers) - own:
        field: Field = "doi" if doi == citation.doi else "venue"
        name = "The DOI" if field == "doi" else f"The arXiv id {doi.removeprefix(ARXIV_PREFIX)}"
        if is_malformed(doi):
            faults[field] = f"{name} is malformed."
        elif owner := next((record for record in evidence.records if doi in dois_of(record)), None):
            faults[field] = f"{name} belongs to another work, “{owner.title}”."
        elif doi in evidence.unregistered:
            faults[field] = f"{name} is not registered."
        elif field == "venue" and any(map(is_arxiv, own)):
            faults[field] = f"{name} is not this work's."
    return faults


def _against_work(citation: Citation, versions: Sequence[Record], faults: Faults) -> Finding:
    statuses = _compared(citation, versions) | _wrong(citation, faults)
    wrong = [field for field in FIELDS if statuses.get(field) == "wrong"]
    record = _completed(versions[0], versions)
    expected = {field: value for field in wrong if (value := _expected(field, record, citation))}
    reasons = [*(_difference(field, citation, record) for field in wrong if field not in faults), *faults.values()]
    retracted = any(version.retracted for version in versions)
    if reasons:
        # With both its title and its authors wrong, an entry could as well have the wrong identifier.
        correctable = "correct" in (statuses.get("title"), statuses.get("authors"))
        finding = Finding("mismatch", " ".join(reasons), expected=expected, correctable=correctable)
    elif statuses.get("title") == statuses.get("authors") == "correct":
        open_fields = [field for field in FIELDS if statuses.get(field) == "unknown"]
        caveat = f" Not compared: {', '.join(open_fields)}." if open_fields else ""
        finding = Finding("verified", f"Confirmed by {record.source or 'the catalogue'}.{caveat}")
    else:
        finding = Finding("unchecked", _unconfirmed(citation, statuses))
    reason = (
        "It has been retracted." + ("" if finding.verdict == "verified" else f" {finding.reason}")
        if retracted
        else finding.reason
    )
    return replace(finding, reason=reason, statuses=statuses, record=record, retracted=retracted)


def _compared(citation: Citation, versions: Sequence[Record]) -> dict[Field, Status]:
    """The comparison, less what the records at hand cannot refute."""
    values, record = citation.values, versions[0]
    # An entry with no venue and no publisher's DOI is most often the preprint, with the preprint's year.
    implied: dict[Field, str] = (
        {"venue": "arXiv"} if is_arxiv(citation.doi or ARXIV_PREFIX) and not record.is_book else {}
    )
    statuses = {field: status for field, status in compare(implied | dict(values), versions).items() if field in values}
    if statuses.get("year") == "wrong" and "venue" not in values and citation.year in (own.year for own in versions):
        statuses["year"] = "correct"
    if (
        statuses.get("venue") == "wrong"
        and citation.year
        and compare({"year": values["year"]}, [record])["year"] == "wrong"
    ):
        # The venue will be given as this version's, so another version's year will not do.
        statuses["year"] = "wrong"
    excused: list[Field] = []
    if (record.is_book or citation.kind == "book") and record.year and (citation.year or 0) >= record.year - 1:
        # Books have later editions, from other publishers.
        excused += ["year", "venue"]
    if is_preprint(values.get("venue")) and _is_revision(citation, versions):
        excused += ["title", "authors"]
    return statuses | {field: "unknown" for field in excused if statuses.get(field) == "wrong"}


def _is_revision(citation: Citation, versions: Sequence[Record]) -> bool:
    """Titles and author lists change between a preprint and its publication, but most of the authors stay."""
    authors = citation.values.get("authors", "")
    has_preprint = any(is_preprint(record.venue) and record.authors for record in versions)
    return not has_preprint and any(share_most_authors(authors, record) for record in versions)


def _without_work(citation: Citation, evidence: Evidence, faults: Faults) -> Finding:
    reasons, statuses = " ".join(faults.values()), _wrong(citation, faults)
    if "title" in citation.values and evidence.should_hold:
        reason = f"It is not in {' or '.join(evidence.should_hold)}. {reasons}".strip()
        return Finding("not_found", reason, statuses | {"title": "wrong"}, nearest=nearest(citation, evidence.records))
    if faults:
        return Finding("mismatch", reasons, statuses)
    if "title" not in citation.values:
        return Finding("unchecked", "No title could be read from it.")
    if citation.kind != "paper":
        kind = "books" if citation.kind == "book" else "theses, reports, laws, software and web pages"
        return Finding("unchecked", f"No record has it, but the sources lack many {kind}.")
    return Finding("unchecked", " ".join(["No record has it.", *evidence.gaps]))


def _wrong(citation: Citation, faults: Faults) -> dict[Field, Status]:
    return {field: "wrong" for field in faults if field in citation.values}


def _completed(record: Record, versions: Sequence[Record]) -> Record:
    """The record, with its gaps filled from other records of the same version."""
    for other in versions:
        same_version = other.year == record.year and is_preprint(other.venue) == is_preprint(record.venue)
        names = ("authors", "venue", "doi", "arxiv", "url") if same_version else ("authors", "arxiv")
        record = record.model_copy(update={name: getattr(other, name) for name in names if not getattr(record, name)})
    return record


def _expected(field: Field, record: Record, citation: Citation) -> str | None:
    if field == "authors":
        return "; ".join(record.authors) or None
    if field == "doi":
        return next((doi for doi in dois_of(record) if not is_arxiv(doi) or is_arxiv(citation.doi or "")), None)
    if field == "venue" and citation.arxiv and is_preprint(citation.values["venue"]):
        return next(
            (f"arXiv preprint arXiv:{doi.removeprefix(ARXIV_PREFIX)}" for doi in dois_of(record) if is_arxiv(doi)), None
        )
    value = getattr(record, field)
    return str(value) if value else None


def _difference(field: Field, citation: Citation, record: Record) -> str:
    if field != "authors":
        return f"The record has another {'DOI' if field == 'doi' else field}."
    others = strangers(citation.values["authors"], record)
    return (
        f"Not among the record's authors: {'; '.join(others)}."
        if others
        else "Some of the record's authors are left out."
    )


def _unconfirmed(citation: Citation, statuses: dict[Field, Status]) -> str:
    if "title" not in citation.values:
        return "Its identifier is known, but no title could be read from it."
    if statuses["title"] != "correct":
        return "The record, which may be of another version or edition, has another title."
    return "Only the title matched: " + (
        "the authors could not be compared." if "authors" in citation.values else "it names no authors."
    )
