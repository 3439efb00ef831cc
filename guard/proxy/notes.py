"""The note that ends a reply with flagged references, for clients that show only its text."""

import re
from collections.abc import Sequence
from textwrap import shorten

from guard.report import FieldReport, ReferenceReport

MARK = "⚠ citeprobe:"
# Clients may trim a reply or change its line ends before sending it back.
_NOTES = re.compile(rf"(?m)^(?:---\r?\n)?{MARK}.*(?:\r?\n- .*)*")
_MARKDOWN = re.compile(r"[\\`*_\[\]<>|$~&]")


def write_notes(references: Sequence[ReferenceReport]) -> str:
    lines = dict.fromkeys(filter(None, map(_note, references)))
    if not lines:
        return ""
    return "\n".join([f"\n\n---\n{MARK} these details may be invented. Check them before you cite.", *lines])


def without_notes(content: str) -> str:
    return _NOTES.sub("", content).rstrip() if MARK in content else content


def _note(reference: ReferenceReport) -> str | None:
    flagged = [
        f"{'DOI' if name == 'doi' else name} ({_risk(field)})"
        for name, field in reference.fields.items()
        if field.flagged
    ]
    if not flagged:
        return None
    title = reference.fields["title"].text
    brief = shorten(title, 50, placeholder="…")
    brief = _MARKDOWN.sub(r"\\\g<0>", title[:49].split()[0] + "…" if brief == "…" else brief)
    number = f"[{reference.label}] " if reference.label and reference.label.isdigit() else ""
    return f"- {number}“{brief}”: {', '.join(flagged)}"


def _risk(field: FieldReport) -> str:
    return f"{min(field.risk, 0.99):.0%} risk" if field.risk and field.calibrated else "doubtful"
