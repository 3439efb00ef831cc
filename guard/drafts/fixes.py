"""Correcting BibTeX files. Only the wrong values change."""

import codecs
import difflib
import re
import shutil
from collections.abc import Iterable

from guard.drafts.draft import Draft, Entry
from guard.drafts.files import decode, read_bytes
from guard.errors import UserError
from guard.evidence.citation import Finding
from guard.files import replacing
from guard.references import Field
from guard.references.editing.names import bibtex_value


def corrected(draft: Draft, findings: Iterable[tuple[Entry, Finding]]) -> str:
    edits = [
        (written.start, written.end, _as_bibtex(name, value, draft.text[written.start : written.end]))
        for entry, finding in findings
        if finding.correctable
        for name, value in finding.expected.items()
        # Not a value inherited by crossref, which is other entries' too, nor one that is spread over fields.
        if entry.start < (written := entry.fields[name]).start < entry.end
    ]
    parts, position = [], 0
    for start, end, value in sorted(edits):
        parts += [draft.text[position:start], value]
        position = end
    return "".join([*parts, draft.text[position:]])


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


def _as_bibtex(name: Field, value: str, old: str) -> str:
    value = bibtex_value(name, value)
    # A year or a DOI is replaced inside its delimiters, where it has them.
    if name in ("year", "doi") and old[0].isdigit():
        return value
    return f'"{value}"' if old.startswith('"') and '"' not in value else f"{{{value}}}"
