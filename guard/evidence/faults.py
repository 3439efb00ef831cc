"""Faults that need no record of the work: a value that cannot be right, or an identifier that is not its own."""

from collections.abc import Sequence
from datetime import date
from typing import Literal

from guard.evidence.citation import Citation, Evidence, Values
from guard.evidence.matching.authors import is_placeholder
from guard.evidence.matching.identifiers import ARXIV_PREFIX, arxiv_year, dois_of, is_arxiv, is_copy, is_malformed
from guard.evidence.matching.match import Match
from guard.evidence.trust import Belief, believes
from guard.references import Field

# "arxiv" is for an id that stands in none of the five fields.
Place = Field | Literal["arxiv"]
# Each place has a sentence that says what is wrong.
Faults = dict[Place, str]
OTHER_WORK = "belongs to another work"


def evident_faults(values: Values) -> Faults:
    faults: Faults = {}
    if is_placeholder(values.get("authors", "")):
        faults["authors"] = "The authors are a placeholder."
    # Next year's volumes are cited before they appear.
    if int(values.get("year", 0)) > date.today().year + 1:
        faults["year"] = "The year is in the future."
    if "doi" in values and is_malformed(values["doi"]):
        faults["doi"] = "The DOI is malformed."
    return faults


def find_faults(citation: Citation, evidence: Evidence, matches: Sequence[Match]) -> Faults:
    faults = evident_faults(citation.values)
    faults = {place: text for place, text in faults.items() if place not in citation.unclear}
    if not citation.is_own_doi:
        faults.pop("doi", None)
    # Where the work is known, its records say whether the venue or the year is wrong.
    is_read = "year" in citation.values and citation.unclear.isdisjoint(("venue", "year"))
    if is_read and not matches and int(citation.values["year"]) < (first := citation.venue.first_year or 0) - 2:
        faults["year"] = f"Its venue began in {first}."
    is_dated = citation.is_preprint and "year" in citation.values and "year" not in citation.unclear
    for doi in citation.identifiers:
        place = place_of(doi, citation)
        name = "The DOI" if place == "doi" else f"The arXiv id {doi.removeprefix(ARXIV_PREFIX)}"
        if fault := _identifier_fault(doi, citation, evidence, matches, is_clear=place not in citation.unclear):
            faults.setdefault(place, f"{name} {fault}")
        # A paper from the last days of December gets its id in January.
        elif is_dated and is_arxiv(doi) and (issued := arxiv_year(doi)) and int(citation.values["year"]) < issued - 1:
            faults["year"] = f"Its arXiv id was issued in {issued}."
    return faults


def place_of(doi: str, citation: Citation) -> Place:
    return "doi" if doi == citation.doi else "venue" if citation.venue.kind == "preprint" else "arxiv"


def link_faults(faults: Faults) -> dict[str, str]:
    """The faults that no field's status tells: those of an id that is in no field, and whose an identifier is."""
    return {place: text for place, text in faults.items() if place == "arxiv" or OTHER_WORK in text}


def _identifier_fault(
    doi: str, citation: Citation, evidence: Evidence, matches: Sequence[Match], is_clear: bool
) -> str | None:
    known = {other for match in matches for other in dois_of(match.record)}
    is_close = any(match.agrees("doi") or match.differs("doi", "part") for match in matches)
    if doi in known or (not is_arxiv(doi) and is_close):
        return None
    owners = (record for record in evidence.records if doi in dois_of(record))
    # To be another work's, it must have been read whole.
    if owner := next((record for record in owners if believes(record, "doi", Belief.REFUTES)), None):
        return f"{OTHER_WORK}, “{owner.title}”."
    if not is_clear:
        return None
    if is_malformed(doi):
        return "is malformed."
    if evidence.registered.get(doi) is False:
        return "is not registered."
    registrants = citation.venue.registrants
    has_record = any(doi in dois_of(record) for record in evidence.records)
    is_known = is_arxiv(doi) or is_copy(doi) or doi in evidence.registered or has_record
    if registrants is not None and doi.partition("/")[0] not in registrants and not is_known:
        return f"is not of the kind that papers have in {citation.venue.name}."
    has_other_id = any(is_arxiv(other) for match in matches if match.record.authors for other in dois_of(match.record))
    return "is not this work's." if is_arxiv(doi) and has_other_id else None
