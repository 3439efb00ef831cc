"""Checking the drafts that are sent to the server, with the report whole or entry by entry."""

import asyncio
import logging
from collections.abc import AsyncGenerator, Callable, Mapping, Sequence

from anyio import BrokenWorkerProcess, to_process
from fastapi import FastAPI, Request, Response
from pydantic import BaseModel, Field
from sse_starlette import EventSourceResponse

from guard.drafts import checking
from guard.drafts.draft import Draft, Entry
from guard.drafts.output.formats import as_excel_csv, as_html, as_json
from guard.drafts.proposals import FileProposals, proposals
from guard.drafts.reading import read_uploads
from guard.drafts.report import Report, entry_report
from guard.errors import TooLarge
from guard.evidence.finding import Finding
from guard.evidence.verifier import Verifier
from guard.json_limits import ascii_json
from guard.proxy.errors import ApiError, internal_error, too_large
from guard.proxy.http.bodies import uploaded_files
from guard.proxy.http.metrics import Metrics
from guard.proxy.http.replies import KEEP_ALIVE_SECONDS
from guard.proxy.http.responses import AsciiResponse, unless_disconnected
from guard.proxy.http.routes import CHECK_PATH, CHECKS
from guard.proxy.protocols.wire import Json
from guard.text import valid_unicode

log = logging.getLogger(__name__)
READERS, READING_SECONDS = 2, 180
ADVICE = "Send less, or use `citeprobe check`."
REPORTS = {"report.html": as_html, "report.csv": as_excel_csv, "report.json": as_json}


class Download(BaseModel):
    name: str
    text: str


class CheckReply(Report):
    downloads: list[Download] | None = Field(default=None, exclude_if=lambda value: value is None)
    changes: list[FileProposals] | None = Field(default=None, exclude_if=lambda value: value is None)


class DraftReader:
    """Files are read in other processes, which can be killed. A slow or crashing reader then stalls no reply."""

    def __init__(self) -> None:
        self._readers = asyncio.Semaphore(READERS)

    async def read(self, files: Mapping[str, bytes]) -> list[Draft]:
        try:
            async with self._readers, asyncio.timeout(READING_SECONDS):
                return await to_process.run_sync(read_uploads, files, cancellable=True)
        except TooLarge as error:
            raise too_large(f"{error} {ADVICE}") from error
        except TimeoutError as error:
            raise too_large(f"It takes more than {READING_SECONDS} seconds to read. {ADVICE}") from error
        except BrokenWorkerProcess as error:
            raise ApiError("The reader crashed on one of these files. It may be damaged.", "file") from error


def serve_checks(app: FastAPI, reader: DraftReader, verifier: Verifier, metrics: Metrics) -> None:
    @app.post(CHECK_PATH, response_model=CheckReply)
    async def check_citations(
        request: Request, downloads: bool = False, changes: bool = False, stream: bool = False
    ) -> Response:
        files = await uploaded_files(request)

        def reply_to(results: Sequence[checking.Checked]) -> Json:
            reply = _reply(results, downloads, changes)
            metrics.count(CHECKS, (reference for file in reply.files for reference in file.references))
            return reply.model_dump()

        async def answer() -> Response:
            drafts = await reader.read(files)
            if stream:
                events = _events(drafts, verifier, reply_to, changes)
                return EventSourceResponse(events, sep="\n", ping=KEEP_ALIVE_SECONDS)
            results = await checking.check(drafts, verifier)
            return await asyncio.to_thread(lambda: AsciiResponse(reply_to(results)))

        return await unless_disconnected(request, answer())


async def _events(
    drafts: Sequence[Draft],
    verifier: Verifier,
    reply_to: Callable[[Sequence[checking.Checked]], Json],
    with_changes: bool,
) -> AsyncGenerator[str]:
    """The number of entries, each entry as it is finished, and the whole reply. A client that leaves ends the check."""
    finished = asyncio.Queue[tuple[Draft, Entry, Finding] | None]()
    work = asyncio.ensure_future(checking.check(drafts, verifier, lambda *found: finished.put_nowait(found)))
    work.add_done_callback(lambda _: finished.put_nowait(None))
    try:
        yield ascii_json({"total": sum(len(draft.entries) for draft in drafts)})
        while found := await finished.get():
            yield await asyncio.to_thread(_entry_event, *found, with_changes)
        results = await work
        yield await asyncio.to_thread(lambda: ascii_json({"report": reply_to(results)}))
        yield "[DONE]"
    except Exception:
        log.exception("A check failed")
        yield ascii_json(internal_error().body)
    finally:
        work.cancel()


def _entry_event(draft: Draft, entry: Entry, finding: Finding, with_changes: bool) -> str:
    report = entry_report(draft, entry, finding, accepted=False)
    group = None if report.is_finding else report.standing
    event: Json = {"path": valid_unicode(str(draft.path)), "group": group, "reference": report.model_dump()}
    if with_changes:
        event["changes"] = [file.model_dump() for file in proposals([checking.Checked(draft, [(entry, finding)])])]
    return ascii_json(event)


def _reply(results: Sequence[checking.Checked], with_downloads: bool, with_changes: bool) -> CheckReply:
    report = checking.report(results)
    reply = CheckReply(files=report.files, summary=report.summary, changes=proposals(results) if with_changes else None)
    if with_downloads:
        reply.downloads = [Download(name=name, text=write(report)) for name, write in REPORTS.items()]
        reply.downloads += (
            Download(name=f"{file.draft.path.stem}.corrected.bib", text=file.text)
            for file in checking.corrections(results)
            if file.fixes
        )
    return reply
