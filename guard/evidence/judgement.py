"""From the evidence about a citation to its verdict, its severity, and the right to rewrite it.

Each step takes more proof than the last: to show a record that differs, to accuse, to rewrite.
"""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import get_args

from guard.evidence import reasons
from guard.evidence.amendment import completed, record_value
from guard.evidence.citation import Citation, Evidence
from guard.evidence.convictions import Convictions, conviction
from guard.evidence.details.judging import judge_details
from guard.evidence.details.witnesses import Witnesses
from guard.evidence.explanations import Case, may_be_workshop_paper
from guard.evidence.faults import Faults, find_faults, link_faults
from guard.evidence.finding import SEVERITIES, Finding, JudgedDetail, Severity, Status
from guard.evidence.matching.authors import align
from guard.evidence.matching.identifiers import arxiv_year
from guard.evidence.matching.identify import SPECIFIC_WORDS, identify, nearest
from guard.evidence.matching.match import Match
from guard.evidence.matching.titles import telling_words
from guard.evidence.matching.versions import Work, is_same_version
from guard.evidence.records import Notice, Record
from guard.evidence.rewrites import allowed_correction
from guard.evidence.spans import LONGEST_TEXT, field_spans, without_addresses, without_spans
from guard.references import FIELDS, Detail, Field
from guard.references.clarity import other_words
from guard.text import in_a_list, squashed

# Two works hardly ever share a title with this many telling words.
UNIQUE_WORDS = 7
_SLIPS = ("spelling", "small words", "omitted", "repeated")


def judge(citation: Citation, evidence: Evidence) -> Finding:
    matches = identify(citation, evidence)
    faults = find_faults(citation, evidence, matches)
    if matches:
        finding = _against_work(Case(citation, evidence, Work.of(citation, evidence, matches)), faults)
    else:
        finding = _without_work(citation, evidence, faults)
    if evidence.failures and finding.verdict == "unchecked":
        finding = replace(finding, reason=f"{in_a_list(evidence.failures)} did not answer. {finding.reason}")
    return replace(finding, unanswered=dict(evidence.failures), link_faults=link_faults(faults))


def _without_work(citation: Citation, evidence: Evidence, faults: Faults) -> Finding:
    statuses: dict[Field, Status] = {field: "wrong" for field in citation.values if field in faults}
    # One or two words are a system's name, and accents may be those of a translation.
    title = citation.values.get("title", "")
    is_title = len(title.split()) >= SPECIFIC_WORDS and not re.search(r"\b[a-z]*[à-ž]", title.replace("ï", ""))
    is_read = is_title and citation.unclear.isdisjoint(("title", "venue", "year"))
    is_unlisted = evidence.has_whole_volume and len(evidence.should_hold) == 1 and may_be_workshop_paper(citation)
    details = judge_details(citation, evidence, Witnesses(), faults)
    caveat, remarks = reasons.known_author(citation, evidence), [*faults.values(), *reasons.remarks(details)]
    if is_read and evidence.should_hold and (faults or not is_unlisted):
        return Finding(
            "not_found",
            " ".join([f"It is not in {' or '.join(evidence.should_hold)}.", *remarks, caveat or ""]).strip(),
            statuses | {"title": "wrong"},
            "fabricated",
            nearest=nearest(citation, evidence.records),
            may_withdraw=citation.is_offered and not citation.unclear,
            details=details,
        )
    if severity := _severity(citation, {}, faults, details, None):
        return Finding("mismatch", " ".join(remarks), statuses, severity, details=details)
    reason = " ".join(filter(None, [reasons.unidentified(citation, evidence), *remarks, caveat]))
    return Finding("unchecked", reason, details=details, caveat=next(iter(remarks), caveat))


def _against_work(case: Case, faults: Faults) -> Finding:
    citation = case.citation
    if "authors" in faults or any(found.how in ("other", "replaced") for found in conviction(case, "authors")):
        is_unique = len(telling_words(citation.values.get("title", ""))) >= UNIQUE_WORDS
        is_made_up = bool(faults) or case.evidence.has_whole_volume or is_unique
        case = replace(case, is_by_others=True, is_made_up=is_made_up)
    if wrong_venue := conviction(case, "venue"):
        case = replace(case, work=case.work.moved_to(wrong_venue[0].record))
    convictions = {field: found for field in citation.values if (found := conviction(case, field))}
    statuses = {
        field: "wrong" if field in convictions or field in faults else _status(case, field)
        for field in FIELDS
        if field in citation.values
    }
    work, details = case.work, judge_details(citation, case.evidence, Witnesses.of(case, statuses), faults)
    # A book's publisher is its venue too.
    publisher = details.get("publisher")
    as_publisher = publisher.status if publisher and publisher.text == citation.values.get("venue") else None
    if as_publisher == "correct" and statuses["venue"] == "unknown":
        statuses["venue"] = "correct"
    refuting = [*(found[0].record for found in convictions.values()), *(one.record for one in details.values())]
    witness = next(filter(None, refuting), (work.cited or work.matches)[0].record)
    record = completed(witness, [match.record for match in work.matches])
    expected = {
        field: value
        for field in statuses
        if statuses[field] == "wrong"
        and (value := _expected(case, field, convictions))
        and squashed(value) != squashed(citation.values[field])
    }
    disputed = {
        field: value for field in statuses if statuses[field] == "unknown" and (value := _disputed(case, field))
    }
    if as_publisher == "wrong":
        disputed.pop("venue", None)
    notice = _notice(work)
    if "title" in statuses:
        is_confirmed = statuses["title"] == statuses.get("authors") == "correct"
    else:
        is_confirmed = not disputed and _is_settled_without_title(case, statuses)
    is_wrong = convictions or faults or any(detail.status == "wrong" for detail in details.values())
    finding = Finding(
        "mismatch" if is_wrong else "verified" if is_confirmed else "unchecked",
        "",
        statuses,
        _severity(citation, convictions, faults, details, notice),
        record,
        expected,
        disputed,
        notice,
        correction=allowed_correction(case, convictions, statuses, details),
        details=details,
    )
    return replace(finding, reason=reasons.identified(citation, finding, convictions, faults))


def _is_settled_without_title(case: Case, statuses: Mapping[Field, Status]) -> bool:
    """Whether an entry without a title says nothing but what its record does."""
    citation = case.citation
    is_resolved = any(match.stands_for(citation) for match in case.work.matches)
    if not is_resolved or statuses.get("authors", "correct") != "correct" or len(citation.text) > LONGEST_TEXT:
        return False
    # Words that belong to no field may be a title that was not read, and it may be an invented one.
    text = without_addresses(citation.text)
    spans = field_spans(citation.values, text)
    if statuses.get("venue") != "correct" and not citation.venue.kind:
        spans.pop("venue", None)
    phrases = re.split(r"[^\w\s'’-]|\n", without_spans(text, spans.values()))
    return all(len([word for word in other_words(phrase) if len(word) > 2]) < 2 for phrase in phrases)


def _status(case: Case, field: Field) -> Status:
    citation = case.citation
    is_year_of_id = field == "year" and citation.is_preprint and citation.year in map(arxiv_year, citation.arxiv_ids)
    has_id = any(match.has_identifier for match in case.work.matches)
    return (
        "correct"
        if any(match.agrees(field) for match in case.work.matches) or (is_year_of_id and has_id)
        else "unknown"
    )


def _expected(case: Case, field: Field, convictions: Convictions) -> str | None:
    matches = case.work.cited or case.work.matches
    records = [convictions[field][0].record] if field in convictions else [match.record for match in matches]
    return next(filter(None, (record_value(field, record, case.citation) for record in records)), None)


def _disputed(case: Case, field: Field) -> str | None:
    """What the best record to differ has. A preprint does not contradict a later publication's year."""
    for match in (*case.work.cited, *case.work.matches):
        is_same_stage = field in ("title", "authors") or match.is_preprint == case.citation.is_preprint
        if match.differs(field) and is_same_stage:
            return record_value(field, match.record, case.citation)
    return None


def _notice(work: Work) -> Notice | None:
    """A withdrawn preprint or duplicate says nothing against a publication that stands."""
    marked = [match for match in work.matches if match.record.notice]
    standing = [match.record for match in work.cited if not match.record.notice and not match.is_preprint]
    notices = {
        match.record.notice
        for match in marked
        if (match in work.cited or not match.is_preprint)
        and all(is_same_version(record, match.record) and _may_share_doi(record, match) for record in standing)
    }
    return next((notice for notice in get_args(Notice) if notice in notices), None)


def _may_share_doi(record: Record, match: Match) -> bool:
    return match.agrees("doi") or not (record.doi and match.record.doi) or record.doi == match.record.doi


def _severity(
    citation: Citation,
    convictions: Convictions,
    faults: Faults,
    details: Mapping[Detail, JudgedDetail],
    notice: Notice | None,
) -> Severity | None:
    severities: list[Severity] = ["fabricated" if place == "authors" else "error" for place in faults]
    severities += ("slip" if detail.is_slip else "error" for detail in details.values() if detail.status == "wrong")
    if notice:
        severities.append("error")
    for difference in (difference for found in convictions.values() for difference in found):
        alignment = align(citation.values.get("authors", ""), difference.record.authors)
        if difference.field == "authors" and not alignment.share:
            severities.append("fabricated")
        elif difference.how == "omitted" and 0 in alignment.missing:
            severities.append("error")
        else:
            severities.append("slip" if difference.how in _SLIPS else "error")
    return max(severities, key=SEVERITIES.index, default=None)
