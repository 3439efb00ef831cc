"""All of a citation's details, and which of them may be mended."""

from collections.abc import Mapping

from guard.evidence.citation import Citation, Evidence
from guard.evidence.details.identifiers import judge_identifier, judge_isbn
from guard.evidence.details.imprint import judge_locator, judge_publisher
from guard.evidence.details.witnesses import Witnesses
from guard.evidence.faults import Faults
from guard.evidence.finding import JudgedDetail
from guard.evidence.matching.locators import LOCATORS
from guard.references import DETAILS, Detail


def judge_details(
    citation: Citation, evidence: Evidence, witnesses: Witnesses, faults: Faults
) -> dict[Detail, JudgedDetail]:
    def judged(name: Detail) -> JudgedDetail:
        if name in LOCATORS:
            detail = judge_locator(name, citation, witnesses)
        elif name == "publisher":
            detail = judge_publisher(citation, witnesses)
        elif name == "isbn":
            detail = judge_isbn(citation, evidence, witnesses)
        else:
            detail = judge_identifier(name, citation, evidence, witnesses, faults)
        is_misread = name in citation.unclear_details and detail.status == "wrong"
        return JudgedDetail(detail.text, "unknown", disputed=detail.expected) if is_misread else detail

    return {name: judged(name) for name in DETAILS if name in citation.details}


def mendable(details: Mapping[Detail, JudgedDetail]) -> dict[Detail, JudgedDetail]:
    """A volume, an issue and pages name one place, and are corrected together or not at all."""
    locators = (detail for name, detail in details.items() if name in LOCATORS)
    is_placed = not any(detail.disputed or (detail.status == "wrong" and not detail.is_mendable) for detail in locators)
    return {
        name: detail for name, detail in details.items() if detail.is_mendable and (is_placed or name not in LOCATORS)
    }
