"""Crossref: publishers' own records, and retractions. It lacks many conferences, so absence from it proves nothing."""

import math
from datetime import date
from urllib.parse import quote

from pydantic import BaseModel, Field

from guard.evidence.citation import Citation
from guard.evidence.inquiry import Inquiry
from guard.evidence.locators import Place
from guard.evidence.matching.identifiers import is_arxiv, normal_doi
from guard.evidence.records import Notice, Record, VenueType
from guard.evidence.sources.failures import listed
from guard.evidence.sources.lookup import DoiLookup
from guard.evidence.sources.search import WORKS_PER_TOPIC, Chance, TitleSearch, TopicSearch
from guard.evidence.sources.service import Credence
from guard.evidence.topics.query import TopicQuery
from guard.references import FIELDS
from guard.text import without_tags, words

SELECT = (
    "DOI,title,subtitle,original-title,author,issued,published-print,container-title,short-container-title,event,"
    "volume,issue,page,article-number,publisher,ISBN,type,updated-by,is-referenced-by-count"
)
_BOOKS = ("book", "monograph", "edited-book", "reference-book")
# Records of these types carry the title of the work that they belong to.
_PARTS_OF_WORKS = ("component", "peer-review")
_VENUE_TYPES: dict[str, VenueType] = {
    "journal-article": "journal",
    "proceedings-article": "conference",
    "posted-content": "repository",
}
# The gravest notice comes first.
_NOTICES: dict[str, Notice] = {
    "retraction": "retraction",
    "withdrawal": "withdrawal",
    "removal": "withdrawal",
    "partial_retraction": "partial retraction",
    "expression_of_concern": "expression of concern",
}
# These publishers register every paper in their journals.
_THOROUGH_PUBLISHERS = {"acm", "ieee", "siam"}
# Of the venues that publish themselves, only these register their papers, and only from these years.
_REGISTERED_SINCE = {"aaai": 2010, "jair": 1993, "tacl": 2013, "neurips": 2022}


class _Author(BaseModel):
    given: str = ""
    family: str = ""
    name: str = ""

    @property
    def whole_name(self) -> str:
        # Old records have the capitals of the printed page.
        family = self.family.title() if self.family.isupper() else self.family
        return self.name or f"{self.given} {family}".strip()


class _Date(BaseModel):
    parts: list[list[int | None]] = Field([], alias="date-parts")

    @property
    def year(self) -> int | None:
        return next((date[0] for date in self.parts if date), None)


class _Update(BaseModel):
    type: str = ""


class _Conference(BaseModel):
    name: str = ""


class CrossrefWork(BaseModel):
    doi: str = Field("", alias="DOI")
    type: str = ""
    title: list[str] = []
    subtitle: list[str] = []
    original_title: list[str] = Field([], alias="original-title")
    author: list[_Author] = []
    container: list[str] = Field([], alias="container-title")
    short_container: list[str] = Field([], alias="short-container-title")
    event: _Conference = _Conference()
    volume: str | int | None = None
    issue: str | int | None = None
    page: str | int | None = None
    article_number: str | int | None = Field(None, alias="article-number")
    publisher: str | None = None
    isbn: list[str] = Field([], alias="ISBN")
    issued: _Date | None = None
    printed: _Date | None = Field(None, alias="published-print")
    updates: list[_Update] = Field([], alias="updated-by")
    cited_by: int | None = Field(None, alias="is-referenced-by-count")

    def record(self) -> Record | None:
        if not self.title or self.type in _PARTS_OF_WORKS:
            return None
        is_book, updates = self.type in _BOOKS, {update.type.replace("-", "_") for update in self.updates}
        # A chapter's containers are its series, then its book. A book's is its series.
        venues = [self.publisher or ""] if is_book else []
        venues += [*reversed(self.container), *self.short_container, self.event.name]
        venue, *other_venues = [without_tags(name) for name in venues if name] or [""]
        return Record(
            title=": ".join([self.title[0], *filter(None, self.subtitle[:1])]),
            other_titles=tuple(map(without_tags, [*self.title[1:], *self.original_title])),
            authors=tuple(author.whole_name for author in self.author),
            venue=venue or None,
            other_venues=tuple(other_venues),
            venue_type=_VENUE_TYPES.get(self.type),
            volume=self.volume,
            issue=self.issue,
            pages=self.page or self.article_number,
            publisher=self.publisher,
            isbn=tuple(self.isbn) or None,
            year=self.issued.year if self.issued else None,
            print_year=self.printed.year if self.printed else None,
            doi=normal_doi(self.doi) or None,
            type="book" if is_book else None,
            notice=next((notice for update, notice in _NOTICES.items() if update in updates), None),
            cited_by=self.cited_by,
            source=Crossref.name,
        ).tidied()


class _CrossrefPage(BaseModel):
    items: list[CrossrefWork]


class _CrossrefList(BaseModel):
    message: _CrossrefPage


class _CrossrefSingle(BaseModel):
    message: CrossrefWork


class Crossref(DoiLookup, TitleSearch, TopicSearch):
    option_name = "crossref"
    name = "Crossref"
    default_url = "https://api.crossref.org"
    # Publishers deposit these records, some with the first author alone, or without the subtitle.
    credence = Credence("crossref", rewrites=FIELDS)
    wants_contact = True
    batch_size = 40

    def worth_asking(self, inquiry: Inquiry) -> list[str]:
        # A confirmed work is asked about too, since it may have been retracted.
        return [doi for doi in inquiry.dois if not is_arxiv(doi)]

    @classmethod
    def chance(cls, citation: Citation) -> Chance:
        venue, year = citation.venue, citation.year or 0
        if venue.has("self-published") and year < _REGISTERED_SINCE.get(venue.key or "", math.inf):
            return Chance.REMOTE
        return Chance.SLIGHT if citation.is_preprint else Chance.GOOD

    def lists_volume(self, citation: Citation) -> bool:
        venue, year = citation.venue, citation.year
        is_registered = venue.registrants is None and (venue.listed or _THOROUGH_PUBLISHERS & set(words(venue.name)))
        # With a DOI, the look-up says more. This year's papers may not be in yet.
        return bool(
            venue.kind == "journal" and is_registered and not citation.doi and year and year < date.today().year
        )

    async def _fetch(self, dois: list[str]) -> list[Record]:
        if len(dois) > 1:
            return await self._list(filter=",".join(f"doi:{doi}" for doi in dois), rows=len(dois))
        reply = await self._client.get(
            f"/works/{quote(dois[0], safe='')}", _CrossrefSingle, pause=0.1 if self._contact else 0.2
        )
        return [record] if reply and (record := reply.message.record()) else []

    def _title_queries(self, citation: Citation) -> list[str]:
        # On a title alone, the right record often comes second or third.
        values = citation.values
        return [" ".join([values["title"][:300], values.get("authors", "")[:100], values.get("year", "")]).strip()]

    def _place_query(self, citation: Citation, place: Place) -> str:
        values = citation.values
        return " ".join([values.get("authors", "")[:100], values["venue"][:200], *map(str, place)]).strip()

    async def _search_title(self, query: str) -> list[Record]:
        return await self._list(**{"query.bibliographic": query}, rows=10)

    def _topic_parameters(self, query: TopicQuery) -> dict[str, str]:
        if not query.subject and not query.authors:
            return {}
        conditions = [f"from-pub-date:{query.first_year}"] if query.first_year else []
        conditions += [f"until-pub-date:{query.last_year}"] if query.last_year else []
        conditions += [f"type:{kind}" for kind in _BOOKS if query.wants_books]
        parameters = {
            "query.bibliographic": query.subject,
            "query.author": " ".join(query.authors),
            "filter": ",".join(conditions),
        }
        return {name: value for name, value in parameters.items() if value}

    async def _search_topic(self, parameters: dict[str, str]) -> list[Record]:
        return await self._list(**parameters, rows=WORKS_PER_TOPIC)

    async def _list(self, **parameters: str | int) -> list[Record]:
        reply = await self._client.get(
            "/works", _CrossrefList, 1 / 3 if self._contact else 1, select=SELECT, **parameters
        )
        return [record for work in listed(reply).message.items if (record := work.record())]
