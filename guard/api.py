"""Checking references and finding works from Python, as `citeprobe check` and `citeprobe search` do."""

import os
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TypeVar

from anyio.from_thread import start_blocking_portal

from guard.drafts import checking
from guard.drafts.draft import Draft
from guard.drafts.reading import read_drafts, read_uploads
from guard.drafts.report import Report
from guard.errors import UserError
from guard.evidence.settings import EvidenceSettings, open_verifier
from guard.evidence.topics.finder import DEFAULT_LIMIT
from guard.evidence.verifier import Verifier
from guard.report import WorkList

__all__ = ["Report", "UserError", "WorkList", "check_files", "check_text", "search_works"]

_Path = str | os.PathLike[str]
_Result = TypeVar("_Result")


def check_files(*paths: _Path, catalog: _Path | None = None, offline: bool = False) -> Report:
    """Checks drafts, or folders of them. A file that cannot be read is one of the report's problems."""
    # A file named "-" is made absolute, since the readers take that name for standard input.
    files = [path.absolute() if str(path) == "-" else path for path in map(Path, paths)]
    return _check(read_drafts(files), catalog, offline)


def check_text(text: str, *, filename: str = "text", catalog: _Path | None = None, offline: bool = False) -> Report:
    """Checks one draft, and reads no other file. Without a suffix on `filename`, its content shows its format."""
    return _check(read_uploads({Path(filename).name: text.encode(errors="replace")}), catalog, offline)


def search_works(
    query: str, *, limit: int = DEFAULT_LIMIT, catalog: _Path | None = None, offline: bool = False
) -> WorkList:
    """Real works on a topic, the best first. A service that could not be searched is named in `unanswered`."""
    return WorkList.of(_run(lambda verifier: verifier.finder.answer(query, limit), catalog, offline))


def _check(drafts: Sequence[Draft], catalog: _Path | None, offline: bool) -> Report:
    return checking.report(_run(partial(checking.check, drafts), catalog, offline))


def _run(task: Callable[[Verifier], Awaitable[_Result]], catalog: _Path | None, offline: bool) -> _Result:
    settings = EvidenceSettings.load()
    directory = Path(catalog) if catalog else settings.catalog
    services = None if offline else settings.online

    async def run() -> _Result:
        async with open_verifier(directory, services) as verifier:
            return await task(verifier)

    # The task runs in another thread, since a notebook's thread has an event loop running already.
    with start_blocking_portal() as portal:
        return portal.call(run)
