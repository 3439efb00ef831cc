"""Checking references from Python, as `citeprobe check` does."""

import os
from collections.abc import Sequence
from pathlib import Path

from anyio.from_thread import start_blocking_portal

from guard.drafts import checking
from guard.drafts.draft import Draft
from guard.drafts.reading import read_drafts, read_uploads
from guard.drafts.report import Report
from guard.errors import UserError
from guard.evidence.settings import EvidenceSettings, open_verifier

__all__ = ["Report", "UserError", "check_files", "check_text"]

_Path = str | os.PathLike[str]


def check_files(*paths: _Path, catalog: _Path | None = None, offline: bool = False) -> Report:
    """Checks drafts, or folders of them. A file that cannot be read is one of the report's problems."""
    # A file named "-" is made absolute, since the readers take that name for standard input.
    files = [path.absolute() if str(path) == "-" else path for path in map(Path, paths)]
    return _check(read_drafts(files), catalog, offline)


def check_text(text: str, *, filename: str = "text", catalog: _Path | None = None, offline: bool = False) -> Report:
    """Checks one draft, and reads no other file. Without a suffix on `filename`, its content shows its format."""
    return _check(read_uploads({Path(filename).name: text.encode(errors="replace")}), catalog, offline)


def _check(drafts: Sequence[Draft], catalog: _Path | None, offline: bool) -> Report:
    settings = EvidenceSettings.load()
    directory = Path(catalog) if catalog else settings.catalog
    services = None if offline else settings.services

    async def check() -> Report:
        async with open_verifier(directory, services) as verifier:
            return checking.report(await checking.check(drafts, verifier))

    # The check runs in another thread, since a notebook's thread has an event loop running already.
    with start_blocking_portal() as portal:
        return portal.call(check)
