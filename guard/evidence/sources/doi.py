"""doi.org: the only service that can show that a DOI does not exist. It has no titles or authors."""

from urllib.parse import quote

from pydantic import BaseModel, Field

from guard.evidence.inquiry import Inquiry
from guard.evidence.records import Record
from guard.evidence.sources.failures import Refused, listed
from guard.evidence.sources.lookup import DoiLookup


class _Agency(BaseModel):
    status: str = ""
    agency: str | None = Field(None, alias="RA")


class DoiRegistry(DoiLookup):
    option_name = "doi"
    name = "doi.org"
    default_url = "https://doi.org"
    credence = None
    batch_size = 20
    is_register = True

    def worth_asking(self, inquiry: Inquiry) -> list[str]:
        return [doi for doi in inquiry.dois if not inquiry.holds(doi)]

    async def _fetch(self, dois: list[str]) -> list[Record]:
        path = "/doiRA/" + ",".join(quote(doi, safe="") for doi in dois)
        answers = listed(await self._client.get(path, list[_Agency], pause=0.2))
        if len(answers) != len(dois):
            raise Refused("it did not answer for every DOI")
        # Any other status, such as an agency that cannot be told, is not a denial.
        return [
            Record(title="", doi=doi)
            for doi, answer in zip(dois, answers, strict=True)
            if answer.status != "DOI does not exist"
        ]
