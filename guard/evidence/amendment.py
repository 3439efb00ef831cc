"""A record's values, in the form that a finding shows them and the corrector takes them."""

from collections.abc import Mapping, Sequence

from guard.evidence.citation import Citation
from guard.evidence.finding import JudgedDetail
from guard.evidence.matching.authors import align
from guard.evidence.matching.difference import Difference
from guard.evidence.matching.identifiers import ARXIV_PREFIX, dois_of, is_arxiv
from guard.evidence.matching.venues import venue_of
from guard.evidence.matching.versions import Work, is_same_version
from guard.evidence.records import Record
from guard.references import Detail, Field
from guard.references.editing.correction import Container, Correction


def record_value(field: Field, record: Record, citation: Citation) -> str | None:
    if field == "authors":
        return "; ".join(record.authors) or None
    if field == "doi":
        return next((doi for doi in dois_of(record) if is_arxiv(doi) == is_arxiv(citation.doi or "")), None)
    if field == "venue" and citation.arxiv and citation.is_preprint:
        return f"arXiv preprint arXiv:{arxiv_id}" if (arxiv_id := _arxiv_id(record)) else None
    value = getattr(record, field)
    return str(value) if value else None


def completed(record: Record, others: Sequence[Record]) -> Record:
    """The record, with its gaps filled from other records of the same version."""
    for other in others:
        shared = ("authors", "doi", "arxiv", "url", "volume", "issue", "pages")
        names = shared if is_same_version(record, other) else ("arxiv",)
        record = record.model_copy(update={name: getattr(other, name) for name in names if not getattr(record, name)})
    return record


def amendment(
    citation: Citation,
    sources: Mapping[Field, Record],
    author_faults: Sequence[Difference],
    work: Work,
    details: Mapping[Detail, JudgedDetail],
) -> Correction | None:
    """`sources` has the record that each field is to be corrected from."""
    values = {field: record_value(field, record, citation) or "" for field, record in sources.items()}
    ids, kept, container = None, {}, None
    if "venue" in sources and citation.is_preprint:
        # Only its id is wrong.
        del values["venue"]
        ids = ((citation.arxiv or "").removeprefix(ARXIV_PREFIX), _arxiv_id(sources["venue"]) or "")
    elif "venue" in sources:
        record = completed(sources["venue"], [match.record for match in work.cited])
        values["venue"] = _venue_like(citation, record)
        numbers = (str(number) if number else None for number in (record.volume, record.issue, record.pages))
        kind = venue_of(record).kind
        container = Container(kind if kind in ("journal", "conference") else None, *numbers)
    if "authors" in sources:
        wrong = {name for difference in author_faults for name in difference.names}
        people = align(citation.values["authors"], sources["authors"].authors).people
        kept = {
            person.author: person.written
            for person in people
            if person.author is not None and (person.fault is None or person.written not in wrong)
        }
    origins: dict[Field | Detail, str] = {field: record.source or "the catalogue" for field, record in sources.items()}
    origins |= {name: one.record.source or "the catalogue" for name, one in details.items() if one.record}
    mended = {name: (detail.text, detail.expected or "") for name, detail in details.items()}
    link, ids = mended.pop("url", None), mended.pop("arxiv", ids)
    # An arXiv id is replaced wherever it stands, and so in its link.
    link = None if link and ids and ids[0] in link[0] else link
    return Correction(values, origins, kept, container, ids, link, mended) if origins else None


def _arxiv_id(record: Record) -> str | None:
    return next((doi.removeprefix(ARXIV_PREFIX) for doi in dois_of(record) if is_arxiv(doi)), None)


def _venue_like(citation: Citation, record: Record) -> str:
    """The record's venue as an acronym or in full, whichever the citation used."""
    venue = venue_of(record)
    if len(venue.listed) != 1 or venue.kind == "side track":
        return venue.name
    [row] = venue.listed
    is_short = (
        " " not in citation.values["venue"] and citation.values["venue"][1:] != citation.values["venue"][1:].lower()
    )
    if is_short and venue.kind == "conference":
        return row.acronyms[0]
    # dblp's names go on with the place and the dates.
    return venue.name if " " in venue.name and "," not in venue.name else row.names[0]
