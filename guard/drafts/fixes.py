"""Correcting BibTeX files. Only the wrong values change, with what depends on them."""

import difflib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from guard.drafts.draft import Draft, Entry
from guard.drafts.encodings import FileEncoding
from guard.drafts.files import decode
from guard.errors import UserError
from guard.evidence.finding import Finding
from guard.files import rewrite
from guard.references import Reference
from guard.references.editing.correction import Change, Edit
from guard.references.editing.corrector import changes
from guard.text import CONTROL_CODE, printable


@dataclass(frozen=True)
class Fix:
    """One change to an entry, with the source of the record that it is from."""

    draft: Draft
    entry: Entry
    change: Change
    source: str

    @property
    def line(self) -> int:
        return self.draft.place(self.change.edit.end - 1)["line"]

    @property
    def old(self) -> str:
        return " ".join(self.draft.text[self.change.edit.start : self.change.edit.end].lstrip(",").split())

    @property
    def new(self) -> str:
        return " ".join(self.change.edit.text.split())


@dataclass(frozen=True)
class Corrected:
    draft: Draft
    text: str
    fixes: list[Fix]
    # These say why a correction was left out.
    refusals: list[str]


def corrected(draft: Draft, findings: Iterable[tuple[Entry, Finding]]) -> Corrected:
    parts, position, fixes, refusals = [], 0, [], []
    for entry, finding in sorted(findings, key=lambda pair: pair[0].start):
        if not finding.correction:
            continue
        reference = Reference(entry.start, entry.end, entry.fields, "bibtex", details=entry.details)
        found = changes(reference, finding.correction, draft.text)
        written = draft.text[entry.start : entry.end]
        try:
            texts = [new if new.isascii() else draft.encoding.spelt(new, written) for (_, _, new), _, _ in found]
        except UserError as error:
            refusals.append(f"{draft.path}:{draft.place(entry.start)['line']}: {entry.label} is not corrected. {error}")
            continue
        for ((start, end, _), field, name), new in zip(found, texts, strict=True):
            parts += [draft.text[position:start], new]
            position, change = end, Change(Edit(start, end, new), field, name)
            fixes.append(Fix(draft, entry, change, finding.correction.sources[field]))
    return Corrected(draft, "".join([*parts, draft.text[position:]]), fixes, refusals)


def diff(draft: Draft, text: str) -> bytes:
    """It is in the file's encoding, and holds no control code. It has less context where that avoids one."""
    encoding, name = draft.encoding, _quoted(draft.path)
    old, new = _lines(encoding.mark + draft.text), _lines(encoding.mark + text)
    for context in (3, 2, 1, 0):
        lines = islice(difflib.unified_diff(old, new, n=context), 2, None)
        hunks = "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)
        if not CONTROL_CODE.search(hunks):
            break
    heading = f"--- {name}\n+++ {name}\n"
    if not encoding.is_wide and not CONTROL_CODE.search(hunks):
        return heading.encode() + hunks.encode(encoding.codec)
    cause = f"The file is in {encoding.codec.upper()}" if encoding.is_wide else "A changed line has control codes"
    # patch skips the first line.
    return f"{cause}, so this diff will not apply. Use --fix.\n{heading}{printable(hunks)}".encode()


def write(draft: Draft, text: str) -> None:
    content = draft.content()
    encoding = FileEncoding.of(content)
    if decode(content) != draft.text:
        raise UserError(f"{draft.path} changed while it was being checked.")
    rewrite(draft.path, encoding.encoded(text))


def _quoted(path: Path) -> str:
    """An odd name, as patch and git read it."""
    if printable(str(path)) == str(path) and not re.search(r"[\t-\r]", str(path)):
        return str(path)
    escaped = (chr(byte) if 32 <= byte < 127 and byte not in b'"\\' else f"\\{byte:03o}" for byte in bytes(path))
    return f'"{"".join(escaped)}"'


def _lines(text: str) -> list[str]:
    return re.findall(r"[^\n]*\n|[^\n]+", text)
