"""Judging an ISBN, a PMID, an arXiv id, and a link by the identifier that it carries."""

from collections.abc import Sequence
from dataclasses import replace

from guard.evidence.citation import Citation, Evidence
from guard.evidence.details.witnesses import Witnesses, believed
from guard.evidence.faults import OTHER_WORK, Faults, place_of
from guard.evidence.finding import JudgedDetail
from guard.evidence.matching.authors import share_an_author
from guard.evidence.matching.identifiers import (
    ARXIV_PREFIX,
    Scheme,
    anthology_year,
    compare_doi,
    identifiers_of,
    is_faulty_isbn,
    link_identifier,
    link_to,
)
from guard.evidence.matching.identify import NEARBY_YEARS
from guard.evidence.matching.match import Match
from guard.evidence.reasons import field_name
from guard.evidence.records import Record
from guard.evidence.trust import Belief, believes
from guard.references import Detail, Field


def judge_identifier(
    name: Detail, citation: Citation, evidence: Evidence, witnesses: Witnesses, faults: Faults
) -> JudgedDetail:
    text = citation.details[name]
    if not (claim := _claim(name, citation)):
        return JudgedDetail(text, "unknown")
    scheme, written = claim
    if any(written in identifiers_of(match.record, scheme) for match in witnesses.of_work):
        return JudgedDetail(text, "correct")
    # A preprint's id is the same for every version.
    matches = witnesses.of_work if scheme == "arxiv" else witnesses.of_printing
    wrong = _refuted(name, text, scheme, matches)
    if written in citation.identifiers:
        # It was looked up as a DOI is, and any fault has been put into words.
        return wrong if place_of(written, citation) in faults else JudgedDetail(text, "unknown")
    # Only a PMID is used to find the work, so the owner of another identifier may be the work itself, unrecognised.
    if (owner := _owner(scheme, [written], evidence.records)) and (witnesses.of_work or scheme == "pmid"):
        return _of_owner(name, wrong, owner, believes(owner, _field(scheme), Belief.REFUTES))
    if any(_refutes(match, scheme, written, witnesses) for match in believed(matches, Belief.REFUTES, _field(scheme))):
        return replace(wrong, remark=f"The {field_name(name)} is not this work's.")
    if scheme == "anthology" and _is_of_other_time(issued := anthology_year(written), citation, witnesses):
        return replace(wrong, remark=f"The link is to a paper of {issued}.")
    return JudgedDetail(text, "unknown", disputed=wrong.expected)


def judge_isbn(citation: Citation, evidence: Evidence, witnesses: Witnesses) -> JudgedDetail:
    """Each binding of each edition has its own, so one that a book's record lacks may well be right."""
    text, isbns = citation.details["isbn"], citation.isbns
    wrong = _refuted("isbn", text, "isbn", witnesses.of_printing)
    if is_faulty_isbn(text):
        return replace(wrong, remark="The ISBN has a wrong check digit.")
    if _owner("isbn", isbns, [match.record for match in witnesses.of_work]):
        return JudgedDetail(text, "correct")
    # A paper or a chapter has the ISBN of its book, and a translation or a collection has another title.
    is_book = any(match.record.is_book for match in witnesses.of_work)
    owner = _owner("isbn", isbns, evidence.records)
    if not owner or share_an_author(citation.values.get("authors", ""), owner) or (witnesses.of_work and not is_book):
        return JudgedDetail(text, "unknown")
    return _of_owner("isbn", wrong, owner, is_book and believes(owner, "venue", Belief.REFUTES))


def _claim(name: Detail, citation: Citation) -> tuple[Scheme, str] | None:
    if name == "url":
        return link_identifier(citation.details[name])
    scheme: Scheme = "pmid" if name == "pmid" else "arxiv"
    written = citation.pmid if name == "pmid" else citation.arxiv
    return (scheme, written) if written else None


def _field(scheme: Scheme) -> Field:
    """The field about which a source is believed as far as about this kind of identifier."""
    return "doi" if scheme in ("doi", "arxiv", "anthology") else "venue"


def _refuted(name: Detail, text: str, scheme: Scheme, matches: Sequence[Match]) -> JudgedDetail:
    """What is said of the detail if it is wrong. It has a value to expect where the records agree on one."""
    rivals = [match for match in matches if identifiers_of(match.record, scheme) and match.record.authors]
    values = {value for match in rivals for value in identifiers_of(match.record, scheme)}
    if len(values) != 1:
        return JudgedDetail(text, "wrong")
    expected = link_to(scheme, *values) if name == "url" else values.pop().removeprefix(ARXIV_PREFIX)
    trusted = believed(rivals, Belief.REWRITES, _field(scheme))
    return JudgedDetail(text, "wrong", expected, record=(trusted or rivals)[0].record, is_mendable=bool(trusted))


def _owner(scheme: Scheme, written: Sequence[str], records: Sequence[Record]) -> Record | None:
    owners = (record for record in records if not set(written).isdisjoint(identifiers_of(record, scheme)))
    return max(owners, key=lambda record: believes(record, _field(scheme), Belief.REFUTES), default=None)


def _of_owner(name: Detail, wrong: JudgedDetail, owner: Record, is_sure: bool) -> JudgedDetail:
    if is_sure:
        return replace(wrong, remark=f"The {field_name(name)} {OTHER_WORK}, “{owner.title}”.")
    remark = f"A record, which may be faulty, gives its {field_name(name)} to “{owner.title}”."
    return JudgedDetail(wrong.text, "unknown", remark=remark)


def _is_of_other_time(issued: int, citation: Citation, witnesses: Witnesses) -> bool:
    """A preprint can be published years later, so only a cited printing rules out a later paper."""
    years = list(filter(None, (citation.year, *(match.record.year for match in witnesses.of_work))))
    if not (years and witnesses.of_work):
        return False
    return issued < min(years) - NEARBY_YEARS or (bool(witnesses.of_printing) and issued > max(years) + NEARBY_YEARS)


def _refutes(match: Match, scheme: Scheme, written: str, witnesses: Witnesses) -> bool:
    if scheme != "doi" or not (case := witnesses.case):
        return bool(identifiers_of(match.record, scheme) and match.record.authors)
    # One paper can have two DOIs, as the field's own rules know.
    linked = replace(case.citation, values={**case.citation.values, "doi": written}, is_own_doi=True)
    return not all(map(replace(case, citation=linked).is_explained, compare_doi(written, match.record) or ()))
