"""From the evidence about a citation to its verdict."""

from collections.abc import Sequence
from dataclasses import replace

from guard.evidence.citation import Citation, Evidence, Finding
from guard.evidence.editions import field_statuses
from guard.evidence.matching.comparison import evident_faults
from guard.evidence.matching.identifiers import ARXIV_PREFIX, arxiv_year, dois_of, is_arxiv, is_malformed
from guard.evidence.matching.identify import garbled, identify, nearest
from guard.evidence.matching.names import strangers
from guard.evidence.matching.venues import is_preprint
from guard.evidence.records import Record
from guard.evidence.status import Status
from guard.references import FIELDS, Field
from guard.text import squashed

# By field, or under "arxiv" for an id that stands in none of the five.
Faults = dict[str, str]
_EVIDENT: Faults = {
    "authors": "The authors are a placeholder.",
    "year": "The year is in the future.",
    "doi": "The DOI is malformed.",
}


def judge(citation: Citation, evidence: Evidence) -> Finding:
    versions = identify(citation, evidence.records)
    faults: Faults = {field: _EVIDENT[field] for field in evident_faults(citation.values)}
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
    for doi in (doi for doi in citation.identifiers if doi not in own):
        field = "doi" if doi == citation.doi else "venue" if is_preprint(citation.values.get("venue")) else "arxiv"
        name = "The DOI" if field == "doi" else f"The arXiv id {doi.removeprefix(ARXIV_PREFIX)}"
        if is_malformed(doi):
            faults[field] = f"{name} is malformed."
        elif owner := next((record for record in evidence.records if doi in dois_of(record)), None):
            faults[field] = f"{name} belongs to another work, “{owner.title}”."
        elif doi in evidence.unregistered:
            faults[field] = f"{name} is not registered."
        elif field != "doi" and any(map(is_arxiv, own)):
            faults[field] = f"{name} is not this work's."
    return faults


def _against_work(citation: Citation, versions: Sequence[Record], faults: Faults) -> Finding:
    statuses = field_statuses(citation, versions) | _wrong(citation, faults)
    wrong = [field for field in FIELDS if statuses.get(field) == "wrong"]
    record = _completed(versions[0], versions)
    expected = {field: value for field in wrong if (value := _expected(field, record, citation))}
    reasons = [*(_difference(field, citation, record) for field in wrong if field not in faults), *faults.values()]
    retracted = any(version.retracted for version in versions)
    if reasons:
        # A title alone, or an identifier alone, could as well be another work's.
        right = {field for field, status in statuses.items() if status == "correct"}
        correctable = "authors" in right or ("title" in right and len(right) > 1)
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


def _without_work(citation: Citation, evidence: Evidence, faults: Faults) -> Finding:
    reasons, statuses = " ".join(faults.values()), _wrong(citation, faults)
    if "title" in citation.values and evidence.should_hold:
        # Naming the work and its faults helps more than calling a real title invented.
        versions = garbled(citation, evidence.records)
        if versions and (finding := _against_work(citation, versions, faults)).verdict == "mismatch":
            return finding
        reason = f"It is not in {' or '.join(evidence.should_hold)}. {reasons}".strip()
        return Finding("not_found", reason, statuses | {"title": "wrong"}, nearest=nearest(citation, evidence.records))
    if faults:
        return Finding("mismatch", reasons, statuses)
    if "title" not in citation.values:
        return Finding("unchecked", "No title could be read from it.")
    if any(squashed(own.title) == squashed(citation.values["title"]) for own in evidence.records):
        reason = "A record has this title, but too little else agrees to take it for the same work."
        return Finding("unchecked", " ".join([reason, *evidence.gaps]))
    if citation.kind != "paper":
        kind = "books" if citation.kind == "book" else "theses, reports, laws, software and web pages"
        return Finding("unchecked", f"No record has it, but the sources lack many {kind}.")
    return Finding("unchecked", " ".join(["No record has it.", *evidence.gaps]))


def _wrong(citation: Citation, faults: Faults) -> dict[Field, Status]:
    return {field: "wrong" for field in citation.values if field in faults}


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
