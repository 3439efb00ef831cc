"""What each tool does. Its docstring is the description that an agent reads."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import Annotated

from pydantic import Field

from guard.drafts import checking
from guard.drafts.draft import Draft
from guard.drafts.reading import read_uploads
from guard.errors import UserError
from guard.evidence.citation import Citation
from guard.evidence.topics.finder import DEFAULT_LIMIT, Limit, query_fault
from guard.evidence.verifier import Verifier
from guard.mcp.results import BibtexResult, CheckResult, SearchResult, Work
from guard.report import ReferenceReport
from guard.text import valid_unicode

LONGEST_TEXT, LONGEST_REFERENCE = 1_000_000, 5_000
MOST_NEAREST = 3
_ARXIV_ID = re.compile(r"\d{4}\.\d{4,5}(?:v\d+)?")
Reader = Callable[[Mapping[str, bytes]], Awaitable[list[Draft]]]


async def _read_here(files: Mapping[str, bytes]) -> list[Draft]:
    return await asyncio.to_thread(read_uploads, files)


class Tools:
    def __init__(
        self,
        verifier: Verifier,
        read: Reader = _read_here,
        on_checked: Callable[[Iterable[ReferenceReport]], None] = lambda _: None,
    ) -> None:
        self._verifier, self._read, self._on_checked = verifier, read, on_checked

    async def check_references(
        self, text: Annotated[str, Field(max_length=LONGEST_TEXT, description="The text itself, and not a file's name")]
    ) -> CheckResult:
        """Check the references in a text against real records. Call this before you show or save anything that cites
        papers or books, since references from memory are often wrong or invented. It reads prose, lists, Markdown,
        BibTeX, LaTeX bibliographies, RIS and JSON. It lists each reference that is wrong, with the right values, and
        each that it could not confirm. It does not check whether a work supports a claim."""
        report = await asyncio.to_thread(
            checking.report, await checking.check(await self._drafts(text), self._verifier)
        )
        self._on_checked(reference for file in report.files for reference in file.references)
        return CheckResult.of(report)

    async def search_works(
        self,
        query: Annotated[
            str, Field(description='A few words that a title would have. "by Kahneman" and "since 2010" narrow it')
        ],
        limit: Limit = DEFAULT_LIMIT,
    ) -> SearchResult:
        """Find real papers and books on a topic, the best first. Call this when you need works to cite or to
        recommend, and do not recall them from memory. It matches mostly by title, so judge each work's relevance."""
        return SearchResult.of(await self._verifier.finder.answer(valid_unicode(query), limit))

    async def get_bibtex(
        self,
        reference: Annotated[
            str,
            Field(
                max_length=LONGEST_REFERENCE,
                description="One work: a DOI, an arXiv id, a reference in any style, or its exact title",
            ),
        ],
    ) -> BibtexResult:
        """Get the BibTeX entry of one work, made from its real record. Call this in place of writing an entry
        yourself. If no record is of that work, it gives no entry, and names the nearest real works."""
        if not (words := " ".join(valid_unicode(reference).split())):
            raise UserError("The reference is empty.")
        drafts = await self._drafts(f"arXiv:{words}" if _ARXIV_ID.fullmatch(words) else reference)
        citations = [entry.citation for draft in drafts for entry in draft.entries if not entry.error]
        if len(citations) > 1:
            raise UserError(f"This has {len(citations)} references. Ask for one at a time.")
        [finding] = await self._verifier.verify(citations or [Citation({"title": words.strip('"“”*.')})])
        result = BibtexResult.of(finding, is_title_alone=not citations)
        if not (result.bibtex or result.nearest or citations or query_fault(words)):
            result.nearest = list(map(Work.of, await self._verifier.finder.search(words, MOST_NEAREST)))
        return result

    async def _drafts(self, text: str) -> list[Draft]:
        """An upload can include no file from the disk."""
        return await self._read({"text": text.encode(errors="replace")})
