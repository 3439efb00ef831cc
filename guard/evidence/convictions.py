"""The differences from the records that rule a field out."""

from collections.abc import Mapping, Sequence

from guard.evidence.explanations import Case
from guard.evidence.matching.authors import displaced_first
from guard.evidence.matching.difference import Difference
from guard.evidence.matching.match import Match
from guard.evidence.trust import Belief, believes
from guard.references import Field

# A field is convicted by its differences from one record that nothing explains.
Convictions = Mapping[Field, Sequence[Difference]]


def conviction(case: Case, field: Field) -> list[Difference]:
    """One record must not convict what another confirms, or what another explains."""
    if field == "authors" and (displaced := _displaced_first_author(case)):
        return [displaced]
    # The venue says which version is meant, and the year must be that version's.
    is_of_version = field == "year" and case.work.is_named and bool(case.work.cited)
    if any(match.agrees(field) for match in (case.work.cited if is_of_version else case.work.matches)):
        return []
    found = []
    for match in dict.fromkeys([*case.work.cited, *case.work.matches]):
        if unexplained := [difference for difference in match.differences(field) if not case.is_explained(difference)]:
            found.append(unexplained)
        elif field != "venue" and match in case.work.cited and _is_witness(match, field):
            return []
    return next(iter(found), [])


def _displaced_first_author(case: Case) -> Difference | None:
    """Any order of the right names passes, unless it takes the work from the one whom it is known by."""
    if not any(match.agrees("authors") for match in case.work.matches):
        return None
    written = case.citation.values["authors"]
    found = {match: displaced_first(written, match.record) for match in case.work.matches if match.record.authors}
    differences = (found.get(match) for match in case.work.cited) if all(found.values()) else ()
    return next((one for one in differences if one and not case.is_explained(one)), None)


def _is_witness(match: Match, field: Field) -> bool:
    return match.differs(field) and believes(match.record, field, Belief.REFUTES)
