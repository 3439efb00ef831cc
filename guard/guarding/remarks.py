"""What can be said of one reference, as clauses in Markdown. The note and `repair`'s marks are made of them."""

from collections.abc import Iterator
from textwrap import shorten
from urllib.parse import quote

from guard.evidence.finding import Finding
from guard.evidence.reasons import field_name
from guard.guarding.report import ChatReference
from guard.references import Field
from guard.references.editing.text import markdown_escaped
from guard.report import FieldReport

LONGEST_VALUE = 120
_NOTICES = {"retraction": "retracted", "withdrawal": "withdrawn by its publisher or authors"}


def faults(report: ChatReference) -> Iterator[str]:
    yield from notices(report)
    if report.verdict == "not_found":
        yield "withdrawn, since no record has it" if report.is_withdrawn else "not found, and probably invented"
    for name, value in report.values.items() if report.verdict == "mismatch" else ():
        if value.original is not None:
            yield f"{field_name(name)} corrected"
        elif value.expected:
            shown = f"<{shown_link(value.expected)}>" if name == "url" else shown_value(value.expected)
            yield f"{field_name(name)} should be {shown}"
        elif value.status == "wrong" and value.remark:
            yield _clause(value.remark)
        # The remark on a faulty link says more than that the field is wrong.
        elif value.status == "wrong" and not _has_link_fault(name, report):
            yield f"{field_name(name)} {'are' if name == 'authors' else 'is'} wrong"
    corrected = {name for name, value in report.values.items() if value.original is not None}
    corrected |= {"arxiv"} if "url" in corrected and "arxiv" not in report.details else set()
    yield from (_clause(fault) for place, fault in report.link_faults.items() if place not in corrected)


def _has_link_fault(name: str, report: ChatReference) -> bool:
    is_arxiv_id = name in ("arxiv", "url") and not report.link_faults.keys().isdisjoint(("arxiv", "venue"))
    return is_arxiv_id or name in report.link_faults


def doubts(report: ChatReference, finding: Finding) -> Iterator[str]:
    """What speaks against a reference without ruling it out."""
    if finding.is_contradicted and finding.caveat:
        yield _clause(finding.caveat)
    else:
        yield from (_doubt(field_name(name), field) for name, field in doubted_fields(report).items())
        if disputed := {field_name(name): one.disputed for name, one in report.details.items() if one.disputed}:
            yield f"{', '.join(disputed)} not confirmed, and a record has {shown_value(', '.join(disputed.values()))}"
        # Without a record, such a remark is the finding's caveat.
        unknown = (detail for detail in report.details.values() if detail.status == "unknown" and report.record)
        yield from (_clause(detail.remark) for detail in unknown if detail.remark)


def doubted_fields(report: ChatReference) -> dict[Field, FieldReport]:
    if report.verdict == "not_found":
        return {}
    return {name: field for name, field in report.fields.items() if _is_doubted(field)}


def _is_doubted(field: FieldReport) -> bool:
    is_disputed = bool(field.disputed and not _is_next_year(field.text, field.disputed))
    return field.status == "unknown" and (field.flagged or is_disputed)


def _doubt(name: str, field: FieldReport) -> str:
    risk = f"{min(field.risk, 0.99):.0%} risk" if field.risk and field.calibrated else "doubtful"
    remark = f"{name} ({risk})" if field.flagged else f"{name} not confirmed"
    return f"{remark}, and a record has {shown_value(field.disputed)}" if field.disputed else remark


def _is_next_year(written: str, recorded: str) -> bool:
    """A work is often dated either way, so the right reference would be listed as often as the wrong one."""
    return written.isdecimal() and recorded.isdecimal() and abs(int(written[:5]) - int(recorded[:5])) == 1


def unconfirmed(report: ChatReference) -> str:
    title = report.fields.get("title")
    return "only its title could be confirmed" if title and title.status == "correct" else "could not be confirmed"


def caveat(finding: Finding) -> list[str]:
    return [_clause(finding.caveat)] if finding.caveat and not finding.is_contradicted else []


def notices(report: ChatReference) -> list[str]:
    return [_NOTICES.get(report.notice, report.notice)] if report.notice else []


def shown_link(link: str) -> str:
    return quote(link, safe=":/?=&%#+@", errors="replace")


def _clause(sentence: str) -> str:
    return shown_text(sentence[0].lower() + sentence[1:-1], 3 * LONGEST_VALUE)


def shown_value(text: str, length: int = LONGEST_VALUE) -> str:
    return shown_text(text.replace("; ", ", "), length)


def shown_text(text: str, length: int) -> str:
    short = shorten(" ".join(text.split())[: 2 * length], length, placeholder="…")
    return markdown_escaped(text[: length - 1].split()[0] + "…" if short == "…" else short)
