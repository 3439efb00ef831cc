"""Crossref: publishers' own records, and retractions. It lacks many conferences, so absence from it proves nothing."""

import re
from urllib.parse import quote

from pydantic import BaseModel, Field

from guard.evidence.citation import Citation
from guard.evidence.matching.identifiers import normal_doi
from guard.evidence.records import Record
from guard.evidence.services.base import SearchService, listed
from guard.text import without_tags

SELECT = "DOI,title,subtitle,author,issued,published-print,container-title,publisher,type,updated-by"
_BOOKS = ("book", "monograph", "edited-book", "reference-book")
# They carry the title of the work that they belong to.
_PARTS_OF_WORKS = ("component", "peer-review")
_WITHDRAWALS = ("retraction", "withdrawal", "removal")


class _Author(BaseModel):
    given: str = ""
    family: str = ""
    name: str = ""


class _Date(BaseModel):
    parts: list[list[int | None]] = Field([], alias="date-parts")

    @property
    def year(self) -> int | None:
        return next((date[0] for date in self.parts if date), None)


class _Update(BaseModel):
    type: str = ""


class Item(BaseModel):
    doi: str = Field("", alias="DOI")
    type: str = ""
    title: list[str] = []
    subtitle: list[str] = []
    author: list[_Author] = []
    container: list[str] = Field([], alias="container-title")
    publisher: str | None = None
    issued: _Date | None = None
    printed: _Date | None = Field(None, alias="published-print")
    updates: list[_Update] = Field([], alias="updated-by")

    def record(self) -> Record | None:
        if not self.title or self.type in _PARTS_OF_WORKS:
            return None
        title = without_tags(": ".join([self.title[0], *filter(None, self.subtitle[:1])]))
        return Record(
            title=re.sub(r"^(?:RETRACTED|WITHDRAWN)(?: ARTICLE)?: ", "", title),
            authors=tuple(
                filter(None, (author.name or f"{author.given} {author.family}".strip() for author in self.author))
            ),
            # A chapter's containers are its series, then its book.
            venue=without_tags(self.container[-1])
            if self.container
            else self.publisher
            if self.type in _BOOKS
            else None,
            year=self.issued.year if self.issued else None,
            print_year=self.printed.year if self.printed else None,
            doi=normal_doi(self.doi) or None,
            type="book" if self.type in _BOOKS else None,
            retracted=any(update.type in _WITHDRAWALS for update in self.updates),
            source=Crossref.name,
        )


class _Items(BaseModel):
    items: list[Item]


class _List(BaseModel):
    message: _Items


class _One(BaseModel):
    message: Item


class Crossref(SearchService):
    name = "Crossref"
    batch_size = 40

    async def _fetch(self, dois: list[str]) -> list[Record]:
        if len(dois) > 1:
            return await self._list(filter=",".join(f"doi:{doi}" for doi in dois), rows=len(dois))
        reply = await self._get(f"/works/{quote(dois[0], safe='')}", _One, pause=0.1 if self._contact else 0.2)
        return [record] if reply and (record := reply.message.record()) else []

    def _query(self, citation: Citation) -> str:
        # On a title alone, the right record often comes second or third.
        values = citation.values
        return " ".join([values["title"][:300], values.get("authors", "")[:100], values.get("year", "")]).strip()

    async def _search(self, query: str) -> list[Record]:
        return await self._list(**{"query.bibliographic": query}, rows=10)

    async def _list(self, **parameters: str | int) -> list[Record]:
        reply = await self._get("/works", _List, 1 / 3 if self._contact else 1, select=SELECT, **parameters)
        return [record for item in listed(reply).message.items if (record := item.record())]
