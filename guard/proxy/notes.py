"""The note that ends a reply with flagged references, for clients that show only its text."""

import re
from collections.abc import Iterable, Sequence
from textwrap import shorten

from guard.report import FieldReport, ReferenceReport
from guard.text import squashed

MARK = "⚠ citeprobe:"
# Clients may trim a reply or change its line ends before sending it back.
_NOTES = re.compile(rf"(?m)^(?:---\r?\n)?{MARK}.*(?:\r?\n- .*)*")
_LINE = re.compile(r"(?m)^- [^“\n]*“(.*)”: (.*)")
_MARKDOWN = re.compile(r"[\\`*_\[\]<>|$~&]")


def write_notes(references: Sequence[ReferenceReport]) -> str:
    lines = dict.fromkeys(filter(None, map(_note, references)))
    if not lines:
        return ""
    return "\n".join([f"\n\n---\n{MARK} these details may be invented. Check them before you cite.", *lines])


def without_notes(content: str) -> str:
    return _NOTES.sub("", content).rstrip() if MARK in content else content


def noted_risks(contents: Iterable[str]) -> dict[tuple[str, str], float]:
    """What earlier notes said, by brief title and field. "Doubtful" gave no figure, and is just short of certain."""
    lines = (line for content in contents for note in _NOTES.findall(content) for line in _LINE.finditer(note))
    return {
        (squashed(line[1]), name.lower()): int(percent or 99) / 100
        for line in lines
        for name, percent in re.findall(r"(\w+) \((?:(\d\d?)% risk|doubtful)\)", line[2])
    }


def brief(title: str) -> str:
    short = shorten(title, 50, placeholder="…")
    return title[:49].split()[0] + "…" if short == "…" else short


def _note(reference: ReferenceReport) -> str | None:
    flagged = [
        f"{name.replace('doi', 'DOI')} ({_risk(field)})" for name, field in reference.fields.items() if field.flagged
    ]
    if not flagged:
        return None
    title = _MARKDOWN.sub(r"\\\g<0>", brief(reference.fields["title"].text))
    number = f"[{reference.label}] " if reference.label and reference.label.isdigit() else ""
    return f"- {number}“{title}”: {', '.join(flagged)}"


def _risk(field: FieldReport) -> str:
    return f"{min(field.risk, 0.99):.0%} risk" if field.risk and field.calibrated else "doubtful"
