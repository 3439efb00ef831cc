"""Europe PMC: PubMed's records and life-science preprints, with their retractions."""

import re

from pydantic import BaseModel, Field

from guard.evidence.citation import Citation
from guard.evidence.inquiry import Inquiry
from guard.evidence.locators import PMID, Place, numbers_of
from guard.evidence.matching.identifiers import is_arxiv, normal_doi
from guard.evidence.matching.titles import main_title
from guard.evidence.records import Notice, Record
from guard.evidence.sources.failures import Refused, Unavailable, listed
from guard.evidence.sources.lookup import IdentifierLookup
from guard.evidence.sources.search import Chance, TitleSearch
from guard.evidence.sources.service import Credence
from guard.references import FIELDS
from guard.text import plain

PAUSE = 0.1
PAGE_SIZE = 25
# PubMed, PubMed Central and preprints. The rest are patents, theses and the like.
_PAPERS = ("MED", "PMC", "PPR")
# The gravest notice comes first.
_NOTICES: dict[str, Notice] = {
    "retracted publication": "retraction",
    "retraction in": "retraction",
    "partial retraction in": "partial retraction",
    "expression of concern in": "expression of concern",
}
# Until 2000, PubMed cut lists of authors at one of these lengths.
_CUT_LENGTHS, _WHOLE_LISTS_SINCE = (10, 25), 2000
_LIFE_SCIENCE = re.compile(
    r"(?i)bio|(?<!multi)med(?!i[ae])|\b(?:am j|anat|blood|bmc|bmj|brain|cancer|cardi|cell|circulation|clin|cochrane|"
    r"dent|dermat|diabet|dis\b|disease|drug|elife|embo|endocr|epidem|gastro|gene[st]|genom|geriatr|health|hepat|"
    r"immun|infect|jama|lancet|mol|nejm|nephr|neuro|nucleic|nurs|nutr|obstet|oncol|ophthal|orthop|pa?ediatr|"
    r"pathol|pharm|physiol|plos|protein|psychiat|radiol|respir|rheum|surg|ther(?:ap|\b)|toxic|vaccin|vet|virol)"
)


class _Author(BaseModel):
    given: str = Field(default="", alias="firstName")
    initials: str = ""
    family: str = Field(default="", alias="lastName")
    team: str = Field(default="", alias="collectiveName")

    @property
    def whole_name(self) -> str:
        given = self.given or " ".join(self.initials)
        return self.team or f"{given} {self.family.title() if self.family.isupper() else self.family}".strip()


class _Authors(BaseModel):
    author: list[_Author] = []


class _Journal(BaseModel):
    title: str = ""
    abbreviation: str = Field(default="", alias="isoabbreviation")


class _Issue(BaseModel):
    journal: _Journal = _Journal()
    volume: str | None = None
    issue: str | None = None


class _Types(BaseModel):
    names: list[str] = Field(default=[], alias="pubType")


class _Comment(BaseModel):
    type: str = ""


class _Comments(BaseModel):
    comments: list[_Comment] = Field(default=[], alias="commentCorrection")


class _Server(BaseModel):
    publisher: str = ""


class EuropePmcWork(BaseModel):
    id: str = ""
    source: str = "MED"
    pmid: str | None = None
    doi: str | None = None
    title: str = ""
    authors: _Authors = Field(default=_Authors(), alias="authorList")
    issue: _Issue = Field(default=_Issue(), alias="journalInfo")
    server: _Server = Field(default=_Server(), alias="bookOrReportDetails")
    pages: str | None = Field(default=None, alias="pageInfo")
    year: int | None = Field(default=None, alias="pubYear")
    online: str = Field(default="", alias="electronicPublicationDate")
    types: _Types = Field(default=_Types(), alias="pubTypeList")
    comments: _Comments = Field(default=_Comments(), alias="commentCorrectionList")

    def record(self) -> Record | None:
        if not self.title or self.source not in _PAPERS:
            return None
        journal, is_preprint = self.issue.journal, self.source == "PPR"
        # The library tells namesakes apart as in "Lancet (London, England)", and adds "Journal : official organ of …".
        venue = re.sub(r" (?:\(|: ).*", "", self.server.publisher if is_preprint else journal.title)
        names = [name for author in self.authors.author if (name := author.whole_name)]
        is_cut = len(names) in _CUT_LENGTHS and (self.year or 0) < _WHOLE_LISTS_SINCE
        marks = {mark.lower() for mark in (*self.types.names, *(comment.type for comment in self.comments.comments))}
        years = [int(year) for year in (self.year, self.online[:4]) if str(year).isdecimal() and year]
        return Record(
            title=self.title.removesuffix("."),
            authors=(*names, "others") if is_cut else tuple(names),
            venue=venue or None,
            other_venues=tuple(name for name in (journal.title, journal.abbreviation) if name and name != venue),
            venue_type="repository" if is_preprint else "journal",
            volume=self.issue.volume,
            issue=self.issue.issue,
            pages=self.pages,
            year=min(years, default=None),
            print_year=self.year,
            doi=normal_doi(self.doi) if self.doi else None,
            pmid=self.pmid,
            url=f"https://europepmc.org/article/{self.source}/{self.id}" if self.id else None,
            notice=next((notice for mark, notice in _NOTICES.items() if mark in marks), None),
            source=EuropePmc.name,
        ).tidied()


class _Results(BaseModel):
    result: list[EuropePmcWork]


class _Reply(BaseModel):
    results: _Results | None = Field(default=None, alias="resultList")
    error: int | str | None = Field(default=None, alias="errCode")


class EuropePmc(IdentifierLookup, TitleSearch):
    option_name = "europepmc"
    name = "Europe PMC"
    default_url = "https://www.ebi.ac.uk/europepmc/webservices/rest"
    # Publishers deposit these records, and the National Library of Medicine checks them.
    credence = Credence("europe.?pmc", rewrites=FIELDS)
    batch_size = 20

    def worth_asking(self, inquiry: Inquiry) -> list[str]:
        # It may know of a retraction that Crossref does not, and it has the right PMID for a wrong one.
        chance = self.chance(inquiry.citation)
        is_wanted = chance == Chance.BEST or (chance and not inquiry.settled)
        dois = [doi for doi in inquiry.dois if not is_arxiv(doi) and '"' not in doi] if is_wanted else []
        return [*(number for number in inquiry.numbers if number.startswith(PMID)), *dois]

    @classmethod
    def chance(cls, citation: Citation) -> Chance:
        venue = citation.venue
        if citation.pmid:
            return Chance.BEST
        if citation.kind != "paper" or citation.arxiv_ids or venue.kind not in ("journal", "preprint", None):
            return Chance.NONE
        if _LIFE_SCIENCE.search(venue.name):
            return Chance.BEST
        return Chance.NONE if (venue.listed and not venue.has("general")) or citation.is_preprint else Chance.SLIGHT

    async def _fetch(self, identifiers: list[str]) -> list[Record]:
        terms = (
            f"(EXT_ID:{identifier.removeprefix(PMID)} AND SRC:MED)"
            if identifier.startswith(PMID)
            else f'DOI:"{identifier}"'
            for identifier in identifiers
        )
        # A DOI can have a record from each of several collections.
        return await self._list(" OR ".join(terms), len(_PAPERS) * self.batch_size)

    def _records_for(self, identifier: str, records: list[Record], is_alone: bool) -> list[Record]:
        return [record for record in records if identifier in (record.doi, *numbers_of(record))]

    def _title_queries(self, citation: Citation) -> list[str]:
        title = citation.values["title"]
        # A short main title would find hundreds of papers.
        phrases = [title, main_title(title)] if len(main_title(title).split()) > 2 else [title]
        return [f'TITLE:"{phrase}"' for phrase in map(_phrase, phrases) if phrase]

    def _place_query(self, citation: Citation, place: Place) -> str:
        return f"VOLUME:{place.volume} AND SPAGE:{place.page} AND PUB_YEAR:[{place.years[0]} TO {place.years[-1]}]"

    async def _search_title(self, query: str) -> list[Record]:
        return await self._list(query, PAGE_SIZE)

    async def _list(self, query: str, size: int) -> list[Record]:
        options: dict[str, str | int] = {"format": "json", "resultType": "core", "pageSize": size}
        reply = listed(await self._client.get("/search", _Reply, PAUSE, query=query, **options))
        # It answers a query that it cannot run with status 200.
        if reply.error is not None:
            raise Refused("it refused the query")
        if reply.results is None:
            raise Unavailable("its reply was not the JSON that it documents")
        return [record for work in reply.results.result if (record := work.record())]


def _phrase(title: str) -> str:
    return " ".join(re.findall(r"[\w'-]+", plain(title))[:40])
