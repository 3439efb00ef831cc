"""Correcting BibTeX files. Only the wrong values change, with what depends on them."""

import codecs
import difflib
import re
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from guard.drafts.draft import Draft, Entry
from guard.drafts.files import decode, read_bytes
from guard.errors import UserError
from guard.evidence.finding import Finding
from guard.files import replacing
from guard.references import Reference
from guard.references.editing.corrector import changes


@dataclass(frozen=True)
class Fix:
    """One change, as it is listed."""

    path: Path
    line: int
    label: str | None
    name: str
    old: str
    new: str
    source: str


@dataclass(frozen=True)
class Corrected:
    draft: Draft
    text: str
    fixes: list[Fix]


def corrected(draft: Draft, findings: Iterable[tuple[Entry, Finding]]) -> Corrected:
    parts, position, fixes = [], 0, []
    for entry, finding in sorted(findings, key=lambda pair: pair[0].start):
        if not finding.correction:
            continue
        reference = Reference(entry.start, entry.end, entry.fields, "bibtex")
        for (start, end, new), field, name in changes(reference, finding.correction, draft.text):
            parts += [draft.text[position:start], new]
            position, line, old = end, draft.place(end - 1)["line"], draft.text[start:end].lstrip(",")
            old, new = " ".join(old.split()), " ".join(new.split())
            fixes.append(Fix(draft.path, line, entry.label, name, old, new, finding.correction.sources[field]))
    return Corrected(draft, "".join([*parts, draft.text[position:]]), fixes)


def diff(draft: Draft, text: str) -> str:
    mark = "\ufeff" * (draft.path.is_file() and read_bytes(draft.path).startswith(codecs.BOM_UTF8))
    lines = difflib.unified_diff(_lines(mark + draft.text), _lines(mark + text), str(draft.path), str(draft.path))
    return "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)


def write(draft: Draft, text: str) -> None:
    path, data = draft.path.resolve(), read_bytes(draft.path)
    if decode(data) != draft.text:
        raise UserError(f"{draft.path} changed while it was being checked, and was left alone. Run again.")
    with replacing(path) as partial:
        partial.write_bytes(codecs.BOM_UTF8 * data.startswith(codecs.BOM_UTF8) + text.encode())
        shutil.copymode(path, partial)


def _lines(text: str) -> list[str]:
    return re.findall(r"[^\n]*\n|[^\n]+", text)
