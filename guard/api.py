"""Checking references from Python, as `citeprobe check` does."""

import argparse
import os
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from anyio.from_thread import start_blocking_portal

from guard.cli.options import add_evidence_options
from guard.drafts import checking
from guard.drafts.draft import Draft
from guard.drafts.reading import read_drafts, read_uploads
from guard.drafts.report import Report
from guard.errors import UserError
from guard.evidence.settings import ServiceSettings, open_verifier

__all__ = ["Report", "UserError", "check_files", "check_text"]

_Path = str | os.PathLike[str]


def check_files(*paths: _Path, catalog: _Path | None = None, offline: bool = False) -> Report:
    """Checks drafts, or folders of them. A file that cannot be read is one of the report's problems."""
    # Absolute, since to the command "-" is standard input.
    files = [path.absolute() if str(path) == "-" else path for path in map(Path, paths)]
    return _check(read_drafts(files), catalog, offline)


def check_text(text: str, *, filename: str = "text", catalog: _Path | None = None, offline: bool = False) -> Report:
    """Checks one draft, and reads no other file. Without a suffix on `filename`, its content shows its format."""
    return _check(read_uploads({Path(filename).name: text.encode(errors="replace")}), catalog, offline)


class _Environment(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UserError(message)


def _check(drafts: Sequence[Draft], catalog: _Path | None, offline: bool) -> Report:
    add_evidence_options(environment := _Environment())
    options = environment.parse_args([])
    settings = None if offline else ServiceSettings.of(options)

    async def check() -> Report:
        async with open_verifier(Path(catalog) if catalog else options.catalog, settings) as verifier:
            return checking.report(await checking.check(drafts, verifier))

    # In a thread of its own, since a notebook's thread has an event loop running already.
    with start_blocking_portal() as portal:
        return portal.call(check)
