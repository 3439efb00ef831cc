"""doi.org: the only service that can show that a DOI does not exist. It has no titles or authors."""

from urllib.parse import quote

from pydantic import BaseModel, Field

from guard.evidence.records import Record
from guard.evidence.sources.base import Refused, Service, listed


class _Agency(BaseModel):
    status: str = ""
    agency: str | None = Field(None, alias="RA")


class DoiRegistry(Service):
    """Answers with an empty record for each DOI that is registered."""

    name = "doi.org"
    batch_size = 20

    async def _fetch(self, dois: list[str]) -> list[Record]:
        path = "/doiRA/" + ",".join(quote(doi, safe="") for doi in dois)
        answers = listed(await self._get(path, list[_Agency], pause=0.2))
        if len(answers) != len(dois):
            raise Refused("it did not answer for every DOI")
        # Any other status, such as an agency that cannot be told, is not a denial.
        return [
            Record(title="", doi=doi)
            for doi, answer in zip(dois, answers, strict=True)
            if answer.status != "DOI does not exist"
        ]
