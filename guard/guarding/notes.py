"""What citeprobe itself writes into a reply, for clients that show only its text."""

import re
from collections.abc import Iterable, Sequence
from textwrap import shorten
from urllib.parse import quote, quote_plus

from guard.evidence.reasons import field_name
from guard.references.editing.text import markdown_escaped
from guard.report import FieldReport, RecordReport, ReferenceReport
from guard.text import squashed

MARK = "⚠ citeprobe:"
SEARCH = "https://scholar.google.com/scholar?q="
LONGEST_VALUE = 120
# Clients may trim a reply or change its line ends before sending it back.
_NOTES = re.compile(rf"(?m)^(?:---\r?\n)?{MARK}.*(?:\r?\n- .*){{0,10000}}+")
_NOTICE = re.compile(rf" ?\[{MARK} [^\[\]\n]*\]")
_LINE = re.compile(r"(?m)^- [^“\n]*“(.*?)”: (.*)")
_FIELD = re.compile(r"\b(\w+) (?:\((?:(\d\d?)% risk|doubtful)\)|should be|(?:is|are) wrong)")
_NOTICES = {"retraction": "retracted", "withdrawal": "withdrawn by its publisher or authors"}
WITHDRAWN = f"[{MARK} withdrawn, since no record has it]"


def write_notes(references: Sequence[ReferenceReport]) -> str:
    lines = dict.fromkeys(filter(None, map(_note, references)))
    return "\n".join([f"\n\n---\n{MARK} check these before you cite them.", *lines]) if lines else ""


def notice(reference: ReferenceReport) -> str:
    """The mark that `repair` puts beside a reference. It names whatever is neither confirmed nor corrected."""
    left = {name: field.status for name, field in reference.fields.items() if field.original is None}
    wrong, unknown = ([field_name(name) for name in left if left[name] == status] for status in ("wrong", "unknown"))
    wrong += ["arXiv id"] if "arxiv" in reference.link_faults else []
    parts = _notices(reference)
    if wrong:
        parts.append(f"wrong {', '.join(wrong)}")
    if unknown or reference.verdict == "unchecked":
        parts.append(f"unchecked {', '.join(unknown)}" if 0 < len(unknown) < len(reference.fields) else "unchecked")
    return f" [{MARK} {'; '.join(parts)}]" if parts else ""


def without_notes(content: str) -> str:
    """A model that sees our notes imitates them, so they are taken out of its earlier turns."""
    if MARK not in content:
        return content
    return _NOTICE.sub("", _NOTES.sub("", content)).rstrip()


def noted_risks(contents: Iterable[str]) -> dict[tuple[str, str], float]:
    """What earlier notes said, by title and field. A note without a figure is just short of certain."""
    lines = (line for content in contents for note in _NOTES.findall(content) for line in _LINE.finditer(note))
    return {
        (title_key(line[1]), name.lower()): int(percent or 99) / 100
        for line in lines
        for name, percent in _FIELD.findall(line[2])
    }


def title_key(title: str) -> str:
    return squashed(_brief(re.sub(r"\\(\W|_)", r"\1", title)))


def _brief(text: str, length: int = 50) -> str:
    short = shorten(" ".join(text.split())[: 2 * length], length, placeholder="…")
    return text[: length - 1].split()[0] + "…" if short == "…" else short


def _notices(reference: ReferenceReport) -> list[str]:
    return [_NOTICES.get(reference.notice, reference.notice)] if reference.notice else []


def _value(text: str) -> str:
    return markdown_escaped(_brief(text.replace("; ", ", "), LONGEST_VALUE))


def _note(reference: ReferenceReport) -> str | None:
    number = f"[{reference.label}] " if reference.label and reference.label.isdigit() else ""
    if reference.start == reference.end:
        return f"- {number}A reference was withdrawn, since no record has it."
    if reference.verdict == "not_found":
        remarks = ["not found, and probably invented"]
    else:
        remarks = [
            _remark(field_name(name), field)
            for name, field in reference.fields.items()
            if _needs_remark(field, is_link_faulty=name in reference.link_faults)
        ]
    remarks = _notices(reference) + remarks + _link_remarks(reference)
    if not remarks:
        return None
    title = markdown_escaped(_brief(_name(reference)))
    return f"- {number}“{title}”: {'; '.join(remarks)}{f'. {_link(reference.record)}' if reference.record else ''}"


def _needs_remark(field: FieldReport, is_link_faulty: bool) -> bool:
    if is_link_faulty and not field.expected:
        return False  # The remark on the link says more than that the field is wrong.
    return field.flagged or bool(field.disputed and not _is_next_year(field.text, field.disputed))


def _name(reference: ReferenceReport) -> str:
    if reference.fields:
        return (reference.fields.get("title") or next(iter(reference.fields.values()))).text
    return reference.record.title if reference.record else "a link"


def _link_remarks(reference: ReferenceReport) -> list[str]:
    corrected = {name for name, field in reference.fields.items() if field.original is not None}
    faults = (fault for place, fault in reference.link_faults.items() if place not in corrected)
    return [markdown_escaped(_brief(fault[0].lower() + fault[1:-1], 2 * LONGEST_VALUE)) for fault in faults]


def _is_next_year(written: str, recorded: str) -> bool:
    """A work is often dated either way, so the right reference would be listed as often as the wrong one."""
    return written.isdecimal() and recorded.isdecimal() and abs(int(written[:5]) - int(recorded[:5])) == 1


def _remark(name: str, field: FieldReport) -> str:
    if field.original is not None:
        return f"{name} corrected"
    if field.expected:
        return f"{name} should be {_value(field.expected)}"
    if field.status == "wrong":
        return f"{name} {'are' if name == 'authors' else 'is'} wrong"
    risk = f"{min(field.risk, 0.99):.0%} risk" if field.risk and field.calibrated else "doubtful"
    remark = f"{name} ({risk})" if field.flagged else f"{name} not confirmed"
    return f"{remark}, and a record has {_value(field.disputed)}" if field.disputed else remark


def _link(record: RecordReport) -> str:
    if record.url:
        return f"[Record]({quote(record.url, safe=':/?=&%#+@')})"
    return f"[Search]({SEARCH}{quote_plus(record.title[:LONGEST_VALUE])})"
