"""The details of a reference that a reply copies from the conversation."""

import re
from collections.abc import Sequence

from guard.evidence.citation import Citation
from guard.evidence.conversation.works import SuppliedWork
from guard.evidence.finding import Finding, JudgedDetail
from guard.evidence.matching.difference import Likeness
from guard.evidence.matching.locators import LOCATORS
from guard.evidence.records import Record
from guard.references import Detail
from guard.text import squashed, words


def copied_details(citation: Citation, originals: Sequence[SuppliedWork]) -> set[Detail]:
    """Those that the conversation gives for the work, in whatever style."""
    return {
        name
        for name, text in citation.details.items()
        for work in originals
        if _likeness(name, text, work.record) == "same" or _states(work, name, text)
    }


def judge_copied_details(
    citation: Citation, originals: Sequence[SuppliedWork], public: Finding
) -> dict[Detail, JudgedDetail]:
    """The public records keep their word where the conversation is silent, or they bear the reply out."""
    details, copied = dict(public.details), copied_details(citation, originals)
    for name, detail in public.details.items():
        likeness = {work.record: _likeness(name, detail.text, work.record) for work in originals}
        values = {str(getattr(record, name)) for record, found in likeness.items() if found in ("slip", "other")}
        if name in copied and not detail.disputed:
            details[name] = JudgedDetail(detail.text, "correct")
        elif values and name not in (*copied, *citation.unclear_details) and detail.status == "unknown":
            details[name] = JudgedDetail(detail.text, "wrong", values.pop() if len(values) == 1 else None)
    return details


def _likeness(name: Detail, text: str, record: Record) -> Likeness | None:
    if name == "pmid" and record.pmid:
        return "same" if text == str(record.pmid) else "other"
    return LOCATORS[name](text, record) if name in LOCATORS else None


def _states(work: SuppliedWork, name: Detail, text: str) -> bool:
    if name in LOCATORS:
        return set(re.findall(r"\d+", text)) <= set(re.findall(r"\d+", work.description))
    return bool(words(text)) and squashed(text) in squashed(work.description)
