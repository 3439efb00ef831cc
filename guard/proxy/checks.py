"""Checking the drafts that are sent to the server."""

import asyncio
from collections.abc import Mapping, Sequence

from pydantic import BaseModel, Field

from guard.drafts import checking
from guard.drafts.formats import FORMATS
from guard.drafts.reading import read_uploads
from guard.drafts.report import Report
from guard.errors import TooLarge
from guard.evidence.verifier import Verifier
from guard.proxy.errors import too_large


class Download(BaseModel):
    name: str
    text: str


class CheckReply(Report):
    downloads: list[Download] | None = Field(default=None, exclude_if=lambda value: value is None)


async def check_uploads(files: Mapping[str, bytes], verifier: Verifier, with_downloads: bool) -> CheckReply:
    try:
        drafts = await asyncio.to_thread(read_uploads, files)
    except TooLarge as error:
        raise too_large(f"{error} Send less, or use `citeprobe check`.") from error
    return await asyncio.to_thread(_reply, await checking.check(drafts, verifier), with_downloads)


def _reply(results: Sequence[checking.Checked], with_downloads: bool) -> CheckReply:
    report = checking.report(results)
    reply = CheckReply(files=report.files, summary=report.summary)
    if with_downloads:
        reply.downloads = [
            Download(name=f"report.{name}", text=FORMATS[name](report)) for name in ("html", "csv", "json")
        ]
        reply.downloads += (
            Download(name=f"{draft.path.stem}.corrected.bib", text=text)
            for draft, text in checking.corrections(results)
        )
    return reply
