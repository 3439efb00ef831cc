"""Semantic Scholar: recent papers, and those of the conferences that register no DOIs."""

import re

from pydantic import BaseModel, Field

from guard.evidence.citation import Citation
from guard.evidence.matching.identifiers import is_arxiv, normal_doi
from guard.evidence.matching.venues import is_preprint
from guard.evidence.records import Record
from guard.evidence.sources.client import TOO_FAST
from guard.evidence.sources.failures import Crowded, Unavailable
from guard.evidence.sources.search import Chance, TitleSearch, search_words
from guard.evidence.sources.service import Credence
from guard.text import without_tags

FIELDS = "title,authors,year,venue,journal,externalIds,url"
PAUSE = 1
# dblp ends a publication's key with its year.
_DBLP_YEAR = re.compile(r"(?!journals/corr/).*(\d\d)[a-z]?")


class _Author(BaseModel):
    name: str | None = None


class _Identifiers(BaseModel):
    doi: str | None = Field(default=None, alias="DOI")
    arxiv: str | None = Field(default=None, alias="ArXiv")
    pmid: str | None = Field(default=None, alias="PubMed")
    dblp: str | None = Field(default=None, alias="DBLP")


class _Journal(BaseModel):
    name: str | None = None
    volume: str | None = None
    pages: str | None = None


class SemanticScholarPaper(BaseModel):
    title: str | None = None
    authors: list[_Author] = []
    year: int | None = None
    venue: str | None = None
    journal: _Journal | None = None
    identifiers: _Identifiers | None = Field(default=None, alias="externalIds")
    url: str | None = None

    def records(self) -> list[Record]:
        """It merges a preprint with its publication, under the preprint's year. Here they are parted again."""
        if not self.title:
            return []
        ids, journal = self.identifiers or _Identifiers(), self.journal or _Journal()
        names = tuple(author.name for author in self.authors if author.name)
        work = Record(title=self.title, authors=names, year=self.year, url=self.url, source=SemanticScholar.name)
        preprints = [work.model_copy(update={"venue": "arXiv", "arxiv": ids.arxiv})] if ids.arxiv else []
        venues = [without_tags(name) for name in (self.venue, journal.name) if name]
        venues = [name for name in venues if not is_preprint(name)] or ([] if preprints else venues)
        doi = normal_doi(ids.doi) if ids.doi and not is_arxiv(normal_doi(ids.doi)) else None
        if preprints and not venues and not doi:
            return list(map(Record.tidied, preprints))
        # It files many conferences' papers under arXiv's numbering.
        place = _Journal() if is_preprint(journal.name) else journal
        dblp_year = _DBLP_YEAR.fullmatch(ids.dblp or "")
        published = {
            "venue": next(iter(venues), None),
            "other_venues": tuple(venues[1:]),
            "year": self.year if not preprints else _year_ending(int(dblp_year[1]), self.year) if dblp_year else None,
            "doi": doi,
            "pmid": ids.pmid,
            "volume": place.volume,
            "pages": "".join((place.pages or "").split()) or None,
        }
        return list(map(Record.tidied, [work.model_copy(update=published), *preprints]))


def _year_ending(digits: int, near: int | None) -> int | None:
    return near and near + (digits - near + 50) % 100 - 50


class _Matches(BaseModel):
    papers: list[SemanticScholarPaper] = Field(alias="data")


class SemanticScholar(TitleSearch):
    option_name = "semanticscholar"
    name = "Semantic Scholar"
    default_url = "https://api.semanticscholar.org/graph/v1"
    # Its records are read from PDFs by a program, which cuts titles and author lists, and takes a review for its book.
    credence = Credence("semantic.?scholar|^s2")
    key_help = "a free key from semanticscholar.org, which often refuses callers without one"

    @classmethod
    def chance(cls, citation: Citation) -> Chance:
        if citation.kind != "paper":
            return Chance.NONE
        may_lack_doi = (
            citation.is_preprint or citation.venue.has("self-published") or citation.venue.kind == "side track"
        )
        return Chance.BEST if may_lack_doi else Chance.SLIGHT

    def _key_headers(self, key: str) -> dict[str, str]:
        return {"x-api-key": key}

    def _title_queries(self, citation: Citation) -> list[str]:
        return [" ".join(search_words(citation.values["title"]))]

    async def _search_title(self, query: str) -> list[Record]:
        try:
            # No match is a 404, or an empty list.
            reply = await self._client.get("/paper/search/match", _Matches, PAUSE, query=query, fields=FIELDS)
        except Unavailable as failure:
            if str(failure) == TOO_FAST and not self._key:
                raise Crowded("it is too busy for callers without a key") from failure
            raise
        return [record for paper in (reply.papers if reply else []) for record in paper.records()]
