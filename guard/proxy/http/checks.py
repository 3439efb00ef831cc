"""Checking the drafts that are sent to the server."""

import asyncio
from collections.abc import Mapping, Sequence

from anyio import BrokenWorkerProcess, to_process
from pydantic import BaseModel, Field

from guard.drafts import checking
from guard.drafts.draft import Draft
from guard.drafts.output.formats import FORMATS
from guard.drafts.reading import read_uploads
from guard.drafts.report import Report
from guard.errors import TooLarge
from guard.evidence.verifier import Verifier
from guard.proxy.errors import ApiError, too_large

READERS, READING_SECONDS = 2, 180
ADVICE = "Send less, or use `citeprobe check`."


class Download(BaseModel):
    name: str
    text: str


class CheckReply(Report):
    downloads: list[Download] | None = Field(default=None, exclude_if=lambda value: value is None)


class Checker:
    """Files are read in other processes, which can be killed. A slow or crashing reader then stalls no reply."""

    def __init__(self, verifier: Verifier) -> None:
        self._verifier, self._readers = verifier, asyncio.Semaphore(READERS)

    async def check(self, files: Mapping[str, bytes], with_downloads: bool) -> CheckReply:
        return await asyncio.to_thread(
            _reply, await checking.check(await self.read(files), self._verifier), with_downloads
        )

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


def _reply(results: Sequence[checking.Checked], with_downloads: bool) -> CheckReply:
    report = checking.report(results)
    reply = CheckReply(files=report.files, summary=report.summary)
    if with_downloads:
        reply.downloads = [
            Download(name=f"report.{name}", text=FORMATS[name](report)) for name in ("html", "csv", "json")
        ]
        reply.downloads += (
            Download(name=f"{file.draft.path.stem}.corrected.bib", text=file.text)
            for file in checking.corrections(results)
            if file.fixes
        )
    return reply
