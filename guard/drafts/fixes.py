"""Correcting BibTeX files. Only the wrong values change, with what depends on them."""

import codecs
import difflib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from guard.drafts.draft import Draft, Entry
from guard.drafts.files import decode, read_bytes
from guard.errors import UserError
from guard.evidence.finding import Finding
from guard.files import rewrite
from guard.references import Reference
from guard.references.editing.corrector import changes
from guard.text import CONTROL_CODE, printable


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
    """It holds no control code. It has less context where that avoids one, so that it still applies."""
    mark = _byte_order_mark(read_bytes(draft.path)) if draft.path.is_file() else ""
    old, new, name = _lines(mark + draft.text), _lines(mark + text), _quoted(draft.path)
    for context in (3, 2, 1, 0):
        lines = difflib.unified_diff(old, new, name, name, n=context)
        patch = "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)
        if not CONTROL_CODE.search(patch):
            return patch
    # patch skips this line.
    return f"A changed line has control codes, so this diff will not apply. Use --fix.\n{printable(patch)}"


def write(draft: Draft, text: str) -> None:
    content = read_bytes(draft.path)
    if decode(content) != draft.text:
        raise UserError(f"{draft.path} changed while it was being checked.")
    rewrite(draft.path, (_byte_order_mark(content) + text).encode())


def _byte_order_mark(content: bytes) -> str:
    return "\ufeff" if content.startswith(codecs.BOM_UTF8) else ""


def _quoted(path: Path) -> str:
    """An odd name, as patch and git read it."""
    if printable(str(path)) == str(path) and not re.search(r"[\t-\r]", str(path)):
        return str(path)
    escaped = (chr(byte) if 32 <= byte < 127 and byte not in b'"\\' else f"\\{byte:03o}" for byte in bytes(path))
    return f'"{"".join(escaped)}"'


def _lines(text: str) -> list[str]:
    return re.findall(r"[^\n]*\n|[^\n]+", text)
