"""From paths to drafts."""

import codecs
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from guard.drafts.draft import Draft, Problem
from guard.drafts.files import DISK, Files, Uploads, decode
from guard.drafts.readers.bbl import read_bbl
from guard.drafts.readers.bibtex import read_bib
from guard.drafts.readers.exports import RIS_START, read_csl, read_ris
from guard.drafts.readers.free_text import read_free_text
from guard.drafts.readers.pdf import pdf_text
from guard.drafts.readers.tex import read_tex
from guard.drafts.readers.word import docx_text
from guard.errors import TooLarge, UserError, explained
from guard.json_limits import count_values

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
_CSL_START = re.compile(rb'(?is)\s*\[\s*\{(?=.*"title")(?=.*"(?:authors?|issued|doi)")')
# For uploads alone.
MOST_CHARACTERS, MOST_JSON_VALUES = 20_000_000, 750_000
_DATED_LINE = re.compile(r"\b(?:1[5-9]|20)\d\d\b.*")
_ENTRY_STARTS = {
    ".bib": _STARTS_AS_BIBTEX,
    ".ris": RIS_START,
    ".json": re.compile('"title"'),
    **dict.fromkeys((".tex", ".bbl"), re.compile(r"\\(?:bibitem|entry)\b")),
}


class Loaded(NamedTuple):
    """A draft with its text, and the suffix of the format that it is in. One that has no text has no suffix."""

    draft: Draft
    suffix: str = ""


def read_drafts(paths: Sequence[Path]) -> list[Draft]:
    return _read_all((_load(path, DISK) for path in _files(paths)), DISK)


def read_uploads(contents: Mapping[str, bytes]) -> list[Draft]:
    """By their names, which have no folders. Reading references is slow, so too many are refused by a rough count."""
    files, loaded, characters, references = Uploads(contents), [], 0, 0
    for name in contents:
        loaded.append(own := _load(Path(name), files))
        if (characters := characters + len(own.draft.text)) > MOST_CHARACTERS:
            raise TooLarge(f"There are more than {MOST_CHARACTERS:,} characters of text.")
        if (
            own.suffix == ".json"
            and count_values(own.draft.text.encode(errors="replace"), MOST_JSON_VALUES) > MOST_JSON_VALUES
        ):
            raise TooLarge(f"{name}: It has more than {MOST_JSON_VALUES:,} values.")
        references += len(_ENTRY_STARTS.get(own.suffix, _DATED_LINE).findall(own.draft.text))
        files.admit(references)
    drafts = _read_all(loaded, files)
    files.admit(sum(len(draft.entries) for draft in drafts))
    return drafts


def _read_all(loaded: Iterable[Loaded], files: Files) -> list[Draft]:
    """One draft a file, however many times it is named or included."""
    drafts: dict[Path, Draft] = {}
    for own in loaded:
        found = _parse(own)
        if not any(draft.entries or draft.problems for draft in found):
            found[0].problems.append(Problem("notice", "No references were found in it."))
        for draft in found:
            earlier = drafts.setdefault(files.identity(draft.path), draft)
            # A bibliography that several sources use has the entries that any of them cites.
            # One that was read with its source's macros has the more fields.
            entries = {
                own.start: own for own in sorted(earlier.entries + draft.entries, key=lambda own: len(own.fields))
            }
            earlier.entries = [entries[start] for start in sorted(entries)]
            earlier.problems = list(dict.fromkeys(earlier.problems + draft.problems))
    return list(drafts.values())


def _files(paths: Sequence[Path]) -> Iterator[Path]:
    for path in paths:
        inside = []
        # A path that cannot be looked at is reported when it is read.
        with suppress(OSError):
            inside = [file for file in sorted(path.rglob("*")) if _is_draft(file, path)] if path.is_dir() else []
        yield from inside or [path]


def _is_draft(file: Path, folder: Path) -> bool:
    hidden = any(part.startswith((".", "~$")) or part == "node_modules" for part in file.relative_to(folder).parts)
    # What LaTeX made from a source that is here would repeat its findings.
    is_product = file.suffix.lower() in (".pdf", ".bbl") and DISK.has(file.with_suffix(".tex"))
    if file.suffix.lower() not in SUFFIXES or not DISK.has(file) or hidden or is_product:
        return False
    return file.suffix.lower() != ".json" or _may_be_csl(file)


def _may_be_csl(file: Path) -> bool:
    """A project's folder holds other JSON too. One that cannot be opened is left for the report to name."""
    with suppress(OSError), file.open("rb") as stream:
        return bool(_CSL_START.match(stream.read(100_000).removeprefix(codecs.BOM_UTF8)))
    return True


def _load(path: Path, files: Files) -> Loaded:
    draft = Draft(path, files=files)
    try:
        if files is DISK and path.is_dir():
            return Loaded(draft)
        data = sys.stdin.buffer.read() if files is DISK and path == STANDARD_INPUT else files.read(path)
        return Loaded(draft, _extract(draft, data))
    except Exception as error:
        if isinstance(error, TooLarge) and files is not DISK:
            raise TooLarge(f"{path}: {error}") from error
        return Loaded(_unreadable(draft, error))


def _extract(draft: Draft, data: bytes) -> str:
    suffix = draft.path.suffix.lower()
    if suffix in _UNSUPPORTED:
        raise UserError(f"citeprobe cannot read {suffix} files. Save it as {_UNSUPPORTED[suffix]}.")
    if suffix == ".pdf" or data.startswith(b"%PDF"):
        draft.text, draft.is_paged = pdf_text(data), True
        return ".pdf"
    if suffix == ".docx" or data.startswith(b"PK\3\4"):
        draft.text = docx_text(data)
        return ".docx"
    draft.text = decode(data)
    return suffix if suffix in SUFFIXES - {".txt"} else _suffix_for(draft.text)


def _parse(loaded: Loaded) -> list[Draft]:
    draft, suffix = loaded
    try:
        if suffix == ".tex":
            return read_tex(draft)
        if suffix:
            {".bib": read_bib, ".bbl": read_bbl, ".ris": read_ris, ".json": read_csl}.get(suffix, read_free_text)(draft)
        return [draft]
    except TooLarge:
        raise
    except Exception as error:
        return [_unreadable(draft, error)]


def _unreadable(draft: Draft, error: Exception) -> Draft:
    """Whatever went wrong with one file, the others are still checked."""
    return Draft(draft.path, problems=[Problem("unreadable", explained(error))], files=draft.files)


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
