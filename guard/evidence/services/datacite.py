"""DataCite: the records of arXiv's and Zenodo's DOIs."""

from urllib.parse import quote

from pydantic import BaseModel, Field

from guard.evidence.matching.identifiers import is_arxiv, normal_doi
from guard.evidence.records import Record
from guard.evidence.services.base import Service, listed
from guard.text import without_tags


class _Title(BaseModel):
    title: str = ""


class _Creator(BaseModel):
    name: str | None = None
    given: str | None = Field(None, alias="givenName")
    family: str | None = Field(None, alias="familyName")


class _Attributes(BaseModel):
    doi: str
    titles: list[_Title] = []
    creators: list[_Creator] = []
    year: int | None = Field(None, alias="publicationYear")


class Entry(BaseModel):
    attributes: _Attributes

    def record(self) -> Record | None:
        own, doi = self.attributes, normal_doi(self.attributes.doi)
        if not own.titles:
            return None
        names = (f"{name.given} {name.family}" if name.given and name.family else name.name for name in own.creators)
        return Record(
            title=without_tags(own.titles[0].title),
            authors=tuple(filter(None, names)),
            venue="arXiv" if is_arxiv(doi) else None,
            year=own.year,
            doi=doi,
            source=DataCite.name,
        )


class _One(BaseModel):
    data: Entry


class _List(BaseModel):
    data: list[Entry]


class DataCite(Service):
    name = "DataCite"
    batch_size = 25

    async def _fetch(self, dois: list[str]) -> list[Record]:
        pause = 0.3 if self._contact else 0.6
        if len(dois) == 1:
            reply = await self._get(f"/dois/{quote(dois[0], safe='')}", _One, pause)
            entries = [reply.data] if reply else []
        else:
            options: dict[str, str | int] = {
                "fields[dois]": "doi,titles,creators,publicationYear",
                "page[size]": len(dois),
            }
            entries = listed(await self._get("/dois", _List, pause, ids=",".join(dois), **options)).data
        return [record for entry in entries if (record := entry.record())]
