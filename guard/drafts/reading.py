"""From paths to drafts. What differs between formats is in `readers/`."""

import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from guard.drafts.draft import Draft, Entry, Problem
from guard.drafts.files import DISK, Files, Uploads
from guard.drafts.readers.table import Reader, load_text, reader_by_name
from guard.errors import TooLarge, explained

STANDARD_INPUT = Path("-")
_ACCENTED = re.compile(r"[A-Za-z][^\x00-\x7f]|[^\x00-\x7f][A-Za-z]")
# Only uploads have this limit.
MOST_CHARACTERS = 20_000_000
NO_DRAFT = "No references were found: nothing in the folder looks like a draft. Name the file to check."


class Loaded(NamedTuple):
    """A draft with its text, and the reader of its format. An empty or unreadable draft has no reader."""

    draft: Draft
    reader: Reader | None = None


def read_drafts(paths: Sequence[Path]) -> list[Draft]:
    return _read_all((_load(path, DISK) for path in _files(paths)), DISK)


def read_uploads(contents: Mapping[str, bytes]) -> list[Draft]:
    """A name with a folder is of a file that was only found there, and may be skipped.

    Reading references is slow, so too many are refused by a rough count.
    """
    files, uploads, characters, references = Uploads(contents), [], 0, 0
    paths = [Path(name) for name in contents]
    wanted = [path for path in paths if len(path.parts) < 2 or _is_draft(path, Path(path.parts[0]), files)]
    if paths and not wanted:
        return [Draft(Path(paths[0].parts[0]), problems=[Problem("notice", NO_DRAFT)], files=files)]
    for name in wanted:
        upload = _load(name, files)
        uploads.append(upload)
        characters += len(upload.draft.text)
        if characters > MOST_CHARACTERS:
            raise TooLarge(f"There are more than {MOST_CHARACTERS:,} characters of text.")
        try:
            references += upload.reader.count(upload.draft.text) if upload.reader else 0
        except TooLarge as error:
            raise TooLarge(f"{name}: {error}") from error
        files.admit(references)
    drafts = _read_all(uploads, files)
    files.admit(sum(len(draft.entries) for draft in drafts))
    return drafts


def _read_all(loaded_files: Iterable[Loaded], files: Files) -> list[Draft]:
    """One draft a file, however many times it is named or included."""
    drafts: dict[Path, Draft] = {}
    for loaded in loaded_files:
        found = _parse(loaded)
        if not any(draft.entries or draft.problems for draft in found):
            found[0].problems.append(Problem("notice", _advice_on_nothing(loaded)))
        for draft in found:
            if draft.is_encoding_guessed:
                draft.entries = list(map(_doubting_accents, draft.entries))
            earlier = drafts.setdefault(files.identity(draft.path), draft)
            # A bibliography that several sources use has the entries that any of them cites.
            # An entry that was read with its source's macros has more fields, and wins.
            entries = earlier.entries + draft.entries
            fullest_last = sorted(entries, key=lambda entry: len(entry.fields))
            # The works of one citation in Word start at the same place, and keep their order.
            distinct = {(entry.start, entry.label): entry for entry in entries + fullest_last}
            earlier.entries = sorted(distinct.values(), key=lambda entry: entry.start)
            earlier.problems = list(dict.fromkeys(earlier.problems + draft.problems))
    return list(drafts.values())


def _doubting_accents(entry: Entry) -> Entry:
    """Where the encoding is a guess, a Latin word's accents may be wrong. Words of another script show it right."""
    doubtful = {name for name, value in entry.citation.values.items() if _ACCENTED.search(value)}
    return replace(entry, citation=replace(entry.citation, unclear=entry.citation.unclear | doubtful))


def _advice_on_nothing(loaded: Loaded) -> str:
    if loaded.draft.files is DISK and loaded.draft.path.is_dir():
        return NO_DRAFT
    if loaded.reader is None:
        return "No references were found, because it is empty. Save your work in it, or name another file."
    return (
        "No references were found in it. If they are in another file, check that one. "
        "In prose, put them under the heading “References”, one to a paragraph."
    )


def _files(paths: Sequence[Path]) -> Iterator[Path]:
    for path in paths:
        inside = []
        # A path that cannot be looked at is reported when it is read.
        with suppress(OSError):
            inside = [file for file in sorted(path.rglob("*")) if _is_draft(file, path, DISK)] if path.is_dir() else []
        yield from inside or [path]


def _is_draft(file: Path, folder: Path, files: Files) -> bool:
    hidden = any(part.startswith((".", "~$")) or part == "node_modules" for part in file.relative_to(folder).parts)
    reader = reader_by_name(file)
    return reader is not None and not hidden and files.has(file) and reader.is_wanted(file, files)


def _load(path: Path, files: Files) -> Loaded:
    draft = Draft(path, files=files)
    try:
        if files is DISK and path.is_dir():
            return Loaded(draft)
        if files is DISK and path == STANDARD_INPUT:
            draft.piped = sys.stdin.buffer.read()
        content = draft.content()
        reader = load_text(draft, content) if content else None
        return Loaded(draft, reader if draft.text.strip() or draft.entries else None)
    except Exception as error:
        if isinstance(error, TooLarge) and files is not DISK:
            raise TooLarge(f"{path}: {error}") from error
        return Loaded(_unreadable(draft, error))


def _parse(loaded: Loaded) -> list[Draft]:
    draft, reader = loaded
    if reader is None:
        return [draft]
    try:
        return reader.read(draft) or [draft]
    except TooLarge:
        raise
    except Exception as error:
        return [_unreadable(draft, error)]


def _unreadable(draft: Draft, error: Exception) -> Draft:
    """Whatever went wrong with one file, the others are still checked."""
    return Draft(draft.path, problems=[Problem("unreadable", explained(error))], files=draft.files)
