"""OpenAlex: title search in every field, within a daily budget. Looking up one DOI is free."""

from collections.abc import Sequence
from datetime import date
from urllib.parse import quote

import httpx
from pydantic import BaseModel

from guard.evidence.citation import Citation
from guard.evidence.inquiry import Inquiry
from guard.evidence.locators import Place
from guard.evidence.matching.identifiers import normal_doi
from guard.evidence.matching.titles import telling_words
from guard.evidence.records import Record, VenueType
from guard.evidence.sources.cache import DAY
from guard.evidence.sources.failures import OverBudget, listed, refusing_odd_text
from guard.evidence.sources.lookup import DoiLookup
from guard.evidence.sources.search import WORKS_PER_TOPIC, TitleSearch, TopicSearch, search_words
from guard.evidence.sources.service import Credence
from guard.evidence.topics.query import TopicQuery
from guard.references import FIELDS
from guard.text import plain, without_tags

SELECT = "id,doi,title,publication_year,type,authorships,primary_location,is_retracted,biblio,ids"
SELECT_CITED = f"{SELECT},cited_by_count"
SEARCH_CREDITS = 10
# Lists of authors are cut at this length.
MOST_AUTHORS = 100
PAGE_SIZE = 25
# How many of a title's words the looser search asks for.
LOOSE_WORDS = 4
_VENUE_TYPES: dict[str | None, VenueType] = {
    "journal": "journal",
    "conference": "conference",
    "repository": "repository",
    "book series": "series",
    "ebook platform": "series",
}
BUDGET_SPENT = "its budget for today is spent"


class _Named(BaseModel):
    display_name: str | None = None


class _Authorship(BaseModel):
    # `author` is inferred, and is sometimes someone else.
    raw_author_name: str | None = None
    author: _Named = _Named()

    @property
    def name(self) -> str | None:
        return self.raw_author_name or self.author.display_name


class _Outlet(_Named):
    type: str | None = None
    host_organization_name: str | None = None


class _Biblio(BaseModel):
    volume: str | None = None
    issue: str | None = None
    first_page: str | None = None
    last_page: str | None = None


class _Identifiers(BaseModel):
    pmid: str | None = None


class _Location(BaseModel):
    source: _Outlet | None = None
    raw_source_name: str | None = None


class OpenAlexWork(BaseModel):
    id: str | None = None
    doi: str | None = None
    title: str | None = None
    publication_year: int | None = None
    type: str | None = None
    authorships: list[_Authorship] = []
    primary_location: _Location | None = None
    biblio: _Biblio | None = None
    ids: _Identifiers | None = None
    is_retracted: bool | None = None
    cited_by_count: int | None = None

    def record(self) -> Record | None:
        if not self.title:
            return None
        location = self.primary_location or _Location()
        names = [name for authorship in self.authorships if (name := authorship.name)]
        source, stated = location.source or _Outlet(), without_tags(location.raw_source_name or "")
        # The stated name is the publisher's own, or else whatever a crawler found: a link, or a whole citation.
        venue = source.display_name or (stated if "://" not in stated else None) or None
        is_repository = self.type == "preprint" or (not source.display_name and not self.doi)
        venue_type = _VENUE_TYPES.get(source.type, "repository" if is_repository else None)
        biblio, pmid = self.biblio or _Biblio(), (self.ids and self.ids.pmid) or ""
        is_book = self.type == "book" and venue_type != "journal"
        # The host is the group that owns the imprint today, and a book's venue names the imprint.
        publishers = [venue if is_book else None, source.host_organization_name] if venue_type != "repository" else []
        return Record(
            title=self.title,
            authors=(*names, "others") if len(self.authorships) == MOST_AUTHORS else tuple(names),
            venue=venue,
            other_venues=(stated,) if stated and stated != venue else (),
            venue_type=venue_type,
            volume=biblio.volume,
            issue=biblio.issue,
            # It repeats an article's number as the last page.
            pages="-".join(dict.fromkeys(filter(None, (biblio.first_page, biblio.last_page)))) or None,
            pmid=pmid.rpartition("/")[2] or None,
            publisher=tuple(filter(None, publishers)) or None,
            year=self.publication_year,
            doi=normal_doi(self.doi) if self.doi else None,
            type="book" if is_book else None,
            url=self.id,
            retracted=self.is_retracted,
            cited_by=self.cited_by_count,
            source=OpenAlex.name,
        ).tidied()


class _OpenAlexList(BaseModel):
    results: list[OpenAlexWork]


class OpenAlex(DoiLookup, TitleSearch, TopicSearch):
    option_name = "openalex"
    name = "OpenAlex"
    default_url = "https://api.openalex.org"
    # It merges a work's versions, and can take the DOI and the year from a copy.
    credence = Credence("openalex", refutes=[field for field in FIELDS if field != "doi"])
    key_help = "a free key from openalex.org, for ten times the daily searches"
    batch_size = 50
    is_rationed = True
    searches_abstracts = True

    def worth_asking(self, inquiry: Inquiry) -> list[str]:
        return [] if inquiry.settled else inquiry.dois

    def should_hold(self, citation: Citation, found: Sequence[Record]) -> bool:
        has_venue = "venue" in citation.values and citation.venue.kind not in ("side track", "publisher")
        is_published = citation.kind == "paper" and (citation.arxiv or has_venue)
        # It lags behind this year's papers, and finds words only in the script that they were indexed in.
        title, year = citation.values["title"], citation.year
        is_searchable = len(search_words(title)) > 2 and len(plain(title)) <= 1.2 * len(title)
        # A full page may have more behind it.
        return bool(is_published and year and year < date.today().year and is_searchable and len(found) < PAGE_SIZE)

    async def most_cited(self, condition: str, page: int) -> list[Record]:
        """A hundred of the works that pass a filter, for a tenth of a search's cost."""
        question = f"{self._url} most cited {page} {condition}"
        with refusing_odd_text():
            if (records := self._cache.get(question)) is None:
                # Sorting the whole index can take longer than the gateway allows.
                records = await self._list(
                    filter=f"{condition},cited_by_count:>100",
                    per_page=100,
                    select=SELECT_CITED,
                    page=page,
                    sort="cited_by_count:desc",
                )
                self._cache.put(question, records)
        return records

    @property
    def _pause(self) -> float:
        return 1 / 30 if self._key else 1 / 10

    @property
    def _budget_mark(self) -> str:
        return f"{self._url} budget spent {'with' if self._key else 'without'} a key"

    @property
    def _is_spent(self) -> bool:
        return self._cache.get(self._budget_mark) is not None

    def _batches(self, dois: list[str]) -> list[list[str]]:
        return [[doi] for doi in dois] if self._is_spent else super()._batches(dois)

    async def _fetch(self, dois: list[str]) -> list[Record]:
        if len(dois) > 1:
            return await self._list(filter="doi:" + "|".join(dois), per_page=100, select=SELECT)
        work = await self._client.get(f"/works/doi:{quote(dois[0], safe='')}", OpenAlexWork, self._pause, select=SELECT)
        return [record] if work and (record := work.record()) else []

    def _title_queries(self, citation: Citation) -> list[str]:
        title = citation.values["title"]
        exact = search_words(title)
        if not self.should_hold(citation, []):
            return [" ".join(exact)]
        # Every word must match, so absence is believed only after a search without those that are written in many ways.
        telling = set(telling_words(title))
        ordinary = [word for word in exact if word.isalpha() and len(word) > 3 and word in telling]
        loose = ordinary[: max(min(LOOSE_WORDS, len(ordinary) - 1), 2)] or exact[-2:]
        return [" ".join(exact), " ".join(loose)]

    async def _search_title(self, query: str) -> list[Record]:
        return await self._list(filter=f"title.search:{query}", per_page=PAGE_SIZE, select=SELECT)

    def _place_query(self, citation: Citation, place: Place) -> str:
        years = f"{place.years[0]}-{place.years[-1]}"
        return f"biblio.volume:{place.volume},biblio.first_page:{place.page},publication_year:{years}"

    async def _search_place(self, query: str) -> list[Record]:
        return await self._list(filter=query, per_page=100, select=SELECT)

    def _topic_parameters(self, query: TopicQuery) -> dict[str, str]:
        subject = " ".join(search_words(query.subject))
        conditions = [f"raw_author_name.search:{' '.join(search_words(name))}" for name in query.authors]
        if not subject and not conditions:
            return {}
        # `search` would also find every work whose full text has the words.
        conditions += [f"title_and_abstract.search:{subject}"] if subject else []
        conditions += [f"publication_year:>{query.first_year - 1}"] if query.first_year else []
        conditions += [f"publication_year:<{query.last_year + 1}"] if query.last_year else []
        conditions += ["type:book"] if query.wants_books else []
        return {"filter": ",".join(conditions)}

    async def _search_topic(self, parameters: dict[str, str]) -> list[Record]:
        return await self._list(**parameters, per_page=WORKS_PER_TOPIC, select=SELECT_CITED)

    async def _list(self, **parameters: str | int) -> list[Record]:
        if self._is_spent:
            raise OverBudget(BUDGET_SPENT)
        reply = await self._client.get("/works", _OpenAlexList, self._pause, **parameters)
        return [record for work in listed(reply).results if (record := work.record())]

    def _notice(self, response: httpx.Response) -> None:
        daily, prepaid = (
            response.headers.get(f"x-ratelimit-{name}", "") for name in ("remaining", "onetime-remaining")
        )
        is_low = daily.isdecimal() and int(daily) + int(prepaid if prepaid.isdecimal() else 0) < SEARCH_CREDITS
        refused = response.status_code == 429 and "Insufficient budget" in response.text
        if refused or is_low:
            reset = response.headers.get("x-ratelimit-reset") or response.headers.get("retry-after", "")
            self._cache.put(self._budget_mark, [], min(int(reset), DAY) if reset.isdecimal() else DAY / 24)
        if refused:
            # The service has not failed: its free look-ups go on.
            raise OverBudget(BUDGET_SPENT)
