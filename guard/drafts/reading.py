"""From paths to drafts."""

import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from guard.drafts.bbl import read_bbl
from guard.drafts.bibtex import read_bib
from guard.drafts.documents import docx_text, pdf_text
from guard.drafts.draft import Draft, Problem, decode, read_bytes
from guard.drafts.exports import RIS_START, read_csl, read_ris
from guard.drafts.free_text import read_free_text
from guard.drafts.tex import read_tex
from guard.errors import UserError

STANDARD_INPUT = Path("-")
# What is looked for in a folder.
SUFFIXES = {".bib", ".tex", ".bbl", ".md", ".markdown", ".txt", ".docx", ".pdf", ".ris", ".json"}
_UNSUPPORTED = {
    ".doc": "DOCX",
    ".odt": "DOCX",
    ".rtf": "DOCX",
    ".pages": "DOCX",
    ".html": "PDF or text",
    ".xml": "RIS or BibTeX",
}
_CITES = re.compile(r"(?m)^[^%\n]*(?:\d{4}|```)")
_STARTS_AS_BIBTEX = re.compile(r"(?m)^[ \t]*@\w+\s*[{(]")


def read_drafts(paths: Sequence[Path]) -> list[Draft]:
    """One draft a file, however many times it is named or included."""
    drafts: dict[Path, Draft] = {}
    for path in _files(paths):
        found = _read(path)
        if not any(draft.entries or draft.problems for draft in found):
            found[0].problems.append(Problem("notice", "No references were found in it."))
        for draft in found:
            earlier = drafts.setdefault(draft.path.resolve(), draft)
            # A bibliography that several sources use has the entries that any of them cites.
            entries = {entry.start: entry for entry in earlier.entries + draft.entries}
            earlier.entries = [entries[start] for start in sorted(entries)]
            earlier.problems = list(dict.fromkeys(earlier.problems + draft.problems))
    return list(drafts.values())


def _files(paths: Sequence[Path]) -> Iterator[Path]:
    for path in paths:
        inside = [file for file in sorted(path.rglob("*")) if _is_draft(file, path)] if path.is_dir() else []
        yield from inside or [path]


def _is_draft(file: Path, folder: Path) -> bool:
    hidden = any(part.startswith((".", "~$")) or part == "node_modules" for part in file.relative_to(folder).parts)
    # What LaTeX made from a source that is here would repeat its findings.
    is_product = file.suffix.lower() in (".pdf", ".bbl") and file.with_suffix(".tex").exists()
    return file.suffix.lower() in SUFFIXES and file.is_file() and not hidden and not is_product


def _read(path: Path) -> list[Draft]:
    try:
        if path.is_dir():
            return [Draft(path)]
        return _parse(path, sys.stdin.buffer.read() if path == STANDARD_INPUT else read_bytes(path))
    except UserError as error:
        return [Draft(path, problems=[Problem("unreadable", str(error))])]


def _parse(path: Path, data: bytes) -> list[Draft]:
    suffix = path.suffix.lower()
    if suffix in _UNSUPPORTED:
        raise UserError(f"citeprobe cannot read {suffix} files. Save it as {_UNSUPPORTED[suffix]}.")
    if suffix == ".pdf" or data.startswith(b"%PDF"):
        draft = Draft(path, pdf_text(data), is_paged=True)
    elif suffix == ".docx" or data.startswith(b"PK\3\4"):
        draft = Draft(path, docx_text(data))
    else:
        draft = Draft(path, decode(data))
        suffix = suffix if suffix in SUFFIXES - {".txt"} else _suffix_for(draft.text)
    if suffix == ".tex":
        return read_tex(draft)
    {".bib": read_bib, ".bbl": read_bbl, ".ris": read_ris, ".json": read_csl}.get(suffix, read_free_text)(draft)
    return [draft]


def _suffix_for(text: str) -> str:
    """Standard input has no name, and reference managers export every format as .txt."""
    if re.search(r"\\(?:bibitem|documentclass|bibliography|addbibresource)\b", text):
        return ".tex"
    # A chat reply can have an entry among its other references.
    if (entry := _STARTS_AS_BIBTEX.search(text)) and not _CITES.search(text[: entry.start()] + text.rpartition("}")[2]):
        return ".bib"
    if re.match(r"\s*\[\s*\{", text):
        return ".json"
    return ".ris" if RIS_START.search(text) else ".txt"
