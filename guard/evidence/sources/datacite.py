"""DataCite: the records of arXiv's and Zenodo's DOIs."""

from urllib.parse import quote

from pydantic import BaseModel, Field

from guard.evidence.inquiry import Inquiry
from guard.evidence.matching.identifiers import is_arxiv, normal_doi
from guard.evidence.records import Extra, Record
from guard.evidence.sources.failures import listed
from guard.evidence.sources.lookup import DoiLookup
from guard.evidence.sources.service import Credence
from guard.references import FIELDS
from guard.text import without_tags


class _Title(BaseModel):
    title: str = ""
    type: str | None = Field(None, alias="titleType")


class _Creator(BaseModel):
    name: str | None = None
    given: str | None = Field(None, alias="givenName")
    family: str | None = Field(None, alias="familyName")


class _Container(BaseModel):
    volume: str | int | None = None
    issue: str | int | None = None
    first_page: str | int | None = Field(default=None, alias="firstPage")
    last_page: str | int | None = Field(default=None, alias="lastPage")


class _Attributes(BaseModel):
    doi: str
    titles: list[_Title] = []
    creators: list[_Creator] = []
    year: int | None = Field(None, alias="publicationYear")
    publisher: Extra[str] = None
    container: Extra[_Container] = None


class DataCiteWork(BaseModel):
    attributes: _Attributes

    def record(self) -> Record | None:
        work, doi = self.attributes, normal_doi(self.attributes.doi)
        subtitles = [title.title for title in work.titles if title.type == "Subtitle"]
        titles = [
            title.title for title in sorted(work.titles, key=lambda title: bool(title.type)) if title.type != "Subtitle"
        ]
        if not titles:
            return None
        names = (f"{name.given} {name.family}" if name.given and name.family else name.name for name in work.creators)
        container = work.container or _Container()
        return Record(
            title=": ".join([titles[0], *subtitles[:1]]),
            other_titles=tuple(map(without_tags, titles[1:])),
            authors=tuple(filter(None, names)),
            venue="arXiv" if is_arxiv(doi) else None,
            volume=container.volume,
            issue=container.issue,
            pages="-".join(map(str, filter(None, (container.first_page, container.last_page)))) or None,
            publisher=work.publisher,
            year=work.year,
            doi=doi,
            source=DataCite.name,
        ).tidied()


class _DataCiteSingle(BaseModel):
    work: DataCiteWork = Field(alias="data")


class _DataCiteList(BaseModel):
    works: list[DataCiteWork] = Field(alias="data")


class DataCite(DoiLookup):
    option_name = "datacite"
    name = "DataCite"
    default_url = "https://api.datacite.org"
    credence = Credence("datacite|arxiv", rewrites=FIELDS)
    wants_contact = True
    batch_size = 25

    def worth_asking(self, inquiry: Inquiry) -> list[str]:
        # A preprint can have been renamed since a catalogue's record of it was made.
        return [doi for doi in inquiry.dois if not inquiry.holds(doi) or (is_arxiv(doi) and not inquiry.settled)]

    async def _fetch(self, dois: list[str]) -> list[Record]:
        pause = 0.3 if self._contact else 0.6
        if len(dois) == 1:
            reply = await self._client.get(f"/dois/{quote(dois[0], safe='')}", _DataCiteSingle, pause)
            works = [reply.work] if reply else []
        else:
            options: dict[str, str | int] = {
                "fields[dois]": "doi,titles,creators,publicationYear,publisher,container",
                "page[size]": len(dois),
            }
            works = listed(await self._client.get("/dois", _DataCiteList, pause, ids=",".join(dois), **options)).works
        return [record for work in works if (record := work.record())]
