"""Judging a volume, an issue, pages and a publisher."""

from collections.abc import Sequence

from guard.evidence.citation import Citation
from guard.evidence.details.witnesses import Witnesses, believed, is_pinned
from guard.evidence.finding import JudgedDetail
from guard.evidence.matching.identifiers import identifiers_of
from guard.evidence.matching.locators import LOCATORS, is_impossible, is_range
from guard.evidence.matching.publishers import compare_publishers
from guard.evidence.records import Record
from guard.evidence.trust import Belief, trust_in
from guard.references import Detail


def judge_locator(name: Detail, citation: Citation, witnesses: Witnesses) -> JudgedDetail:
    text, compare = citation.details[name], LOCATORS[name]
    likeness = {match: found for match in witnesses.of_work if (found := compare(text, match.record))}
    fault = "The pages end before they start." if name == "pages" and is_impossible(text) else None
    if "same" in likeness.values() and not fault:
        return JudgedDetail(text, "correct")
    refuting = [match for match in believed(witnesses.of_printing, Belief.REFUTES) if match in likeness]
    if fault and not refuting:
        return JudgedDetail(text, "wrong", remark=fault)
    if not refuting or (not fault and any(likeness[match] == "variant" for match in refuting)):
        values = (str(getattr(match.record, name)) for match in witnesses.of_version if match in likeness)
        return JudgedDetail(text, "unknown", disputed=next(values, None))
    trusted = believed(refuting, Belief.REWRITES)
    best = (trusted or refuting)[0]
    expected, is_slip = str(getattr(best.record, name)), likeness[best] == "slip"
    agreeing = [match for match in refuting if compare(expected, match.record) == "same"]
    # Records have typos too, so a slip needs more, unless the citation is of another place altogether.
    place = {each: LOCATORS[each](value, best.record) for each, value in citation.details.items() if each in LOCATORS}
    is_elsewhere = any(found == "other" for other, found in place.items() if other != name)
    is_sure = is_elsewhere or is_pinned(best, citation) or len({trust_in(one.record).origin for one in agreeing}) > 1
    is_mendable = bool(trusted) and (is_sure or not is_slip) and agreeing == refuting
    # A later issue of the volume can have a second part, or a reply, under the same title.
    is_mendable &= place != {"volume": "same", "issue": "slip", "pages": "other"} or is_pinned(best, citation)
    # One page may point to a passage, and no record says where that is.
    is_mendable &= name != "pages" or is_elsewhere or is_range(text) or not is_range(expected)
    remark = fault or f"The record has {'other pages' if name == 'pages' else f'another {name}'}."
    return JudgedDetail(
        text, "wrong", expected, remark=remark, is_slip=is_slip, record=best.record, is_mendable=is_mendable
    )


def judge_publisher(citation: Citation, witnesses: Witnesses) -> JudgedDetail:
    """Journals change hands, and a book of another year may be any house's edition."""
    text = citation.details["publisher"]
    likeness = {
        match: {compare_publishers(text, name) for name in _publishers(match.record)} for match in witnesses.of_work
    }
    if any("same" in found for found in likeness.values()):
        return JudgedDetail(text, "correct")
    books = [match for match in witnesses.of_printing if match.record.is_book and likeness[match]]
    refuting = believed(books, Belief.REFUTES)
    if not refuting or any(likeness[match] != {"other"} for match in refuting):
        return JudgedDetail(text, "unknown", disputed=_publishers(books[0].record)[0] if books else None)
    best = refuting[0]
    names, has_isbn = _publishers(best.record), set(citation.isbns) & set(identifiers_of(best.record, "isbn"))
    # A DOI would not do: its record names whoever owns the book now.
    is_sure = len(names) == 1 and has_isbn and believed([best], Belief.REWRITES)
    remark = "The record has another publisher."
    return JudgedDetail(text, "wrong", names[0], remark=remark, record=best.record, is_mendable=bool(is_sure))


def _publishers(record: Record) -> Sequence[str]:
    names = record.publisher or (record.is_book and record.venue) or ()
    return [names] if isinstance(names, str) else names
