"""Which wrong values may be rewritten, and from which record. That takes more proof than to accuse them."""

from collections.abc import Mapping, Sequence

from guard.evidence.amendment import amendment, record_value
from guard.evidence.citation import Citation
from guard.evidence.convictions import Convictions, conviction
from guard.evidence.details.judging import mendable
from guard.evidence.explanations import Case
from guard.evidence.finding import JudgedDetail, Status
from guard.evidence.matching.difference import Difference
from guard.evidence.matching.identify import SPECIFIC_WORDS
from guard.evidence.matching.match import Match
from guard.evidence.matching.titles import are_other_parts, telling_words
from guard.evidence.matching.venues import venue_of
from guard.evidence.records import Record
from guard.evidence.trust import Belief, believes
from guard.references import Detail, Field
from guard.references.editing.correction import Correction

# Together these fields say which version is meant, and are corrected together or not at all.
_VERSION: tuple[Field, ...] = ("venue", "year", "doi")


def allowed_correction(
    case: Case, convictions: Convictions, statuses: Mapping[Field, Status], details: Mapping[Detail, JudgedDetail]
) -> Correction | None:
    citation = case.citation
    if not citation.is_offered or citation.unclear - {field for field in statuses if statuses[field] == "correct"}:
        return None
    right = {field for field in statuses if statuses[field] == "correct"}
    is_mostly_theirs = case.work.matches[0].author_share > 0.5
    is_tied = "title" in right or ("authors" in right and len(right) > 1) or ("doi" in right and is_mostly_theirs)
    # With other authors, and another venue or a short title, it could be a right citation of a namesake.
    is_book = citation.venue.kind == "publisher" and bool(case.work.cited)
    is_placed = "venue" not in statuses or is_book or not right.isdisjoint(("venue", "doi"))
    is_specific = len(right) > 1 or len(telling_words(citation.values.get("title", ""))) >= SPECIFIC_WORDS
    if not is_tied or (case.is_by_others and not case.is_made_up and not (is_placed and is_specific)):
        return None
    sources = {
        field: record
        for field in statuses
        if statuses[field] == "wrong" and (record := _source(case, field, convictions.get(field, ())))
    }
    unsettled = [field for field in _VERSION if field in statuses and field not in sources and field not in right]
    if statuses.get("doi") == "wrong" and "doi" in unsettled:
        unsettled.remove("doi")  # It names no other version, and stays accused.
    if case.is_by_others and "venue" in statuses and not is_book and "venue" not in right and unsettled:
        return None
    if (statuses.get("venue") == "wrong" or "year" in sources) and set(unsettled) - {"venue" if is_book else ""}:
        sources = {field: record for field, record in sources.items() if field not in _VERSION}
    # Details belong to a work and a version, so none is written while either is in doubt.
    is_settled = all(field in sources for field in statuses if statuses[field] == "wrong")
    mended = mendable(details) if is_settled else {}
    return amendment(citation, sources, convictions.get("authors", ()), case.work, mended)


def _source(case: Case, field: Field, differences: Sequence[Difference]) -> Record | None:
    """A trustworthy record of the very version that is cited, whose value is beyond doubt the one to write."""
    citation, work = case.citation, case.work
    published = [match for match in work.matches if not match.is_preprint and match.record.venue]
    # A citation that names no version is corrected only to what all of them say.
    candidates = work.cited or ([] if "venue" in citation.values else published or work.matches)
    records = [
        match.record
        for match in candidates
        if believes(match.record, field, Belief.REWRITES) and record_value(field, match.record, citation)
    ]
    if not records or not all(_says_the_same(field, records[0], other, citation) for other in records[1:]):
        return None
    record, is_pinned = records[0], any(match.has_identifier for match in candidates)
    # Records have typos too.
    is_small = [difference for difference in differences if difference.how in ("spelling", "small words")]
    if not is_pinned and not all(map(case.is_corroborated, is_small)):
        return None
    # Authors who share the first place may each put their name first.
    if any(difference.how == "displaced" for difference in differences):
        return None
    if (field == "year" or case.is_by_others) and not (is_pinned or _fits(case, record)):
        return None
    if field == "title" and not is_small and not _is_no_sibling(case, record, is_pinned):
        return None
    if field == "venue" and not citation.is_preprint and not is_pinned:
        # Guidelines and statements are published in several journals at once.
        is_twin = citation.venue.kind == venue_of(record).kind == "journal" and citation.year == record.year
        if is_twin and not case.evidence.has_whole_volume:
            return None
        rivals = [
            match for match in published if believes(match.record, field, Belief.REFUTES) and match not in work.cited
        ]
        if any(match.agrees("year") or not work.cited[0].agrees("year") for match in rivals):
            return None
    return record


def _fits(case: Case, record: Record) -> bool:
    """Whether the volume and pages that will stay are the record's. They could be a reprint's, or a namesake's."""
    citation = case.citation
    is_replaced = bool(conviction(case, "venue"))
    has_place = citation.volume or (case.is_by_others and citation.first_page)
    return is_replaced or not has_place or bool(citation.is_placed_as(record))


def _says_the_same(field: Field, one: Record, other: Record, citation: Citation) -> bool:
    value = record_value(field, one, citation) or ""
    return field == "venue" or not Match.of(Citation({field: value}), other).differs(field)


def _is_no_sibling(case: Case, record: Record, is_pinned: bool) -> bool:
    """The same people can have two papers with much the same title in one volume."""
    written = case.citation.values["title"]
    ours, theirs = set(telling_words(written)), set(telling_words(record.title))
    is_alike = 2 * len(ours & theirs) >= len(ours) and not are_other_parts(written, record.title)
    return is_alike and (is_pinned or case.evidence.has_whole_volume)
