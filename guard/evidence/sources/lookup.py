"""Services that look up identifiers: in batches, which are halved until a faulty identifier stands alone."""

import re
from abc import abstractmethod
from collections import deque
from collections.abc import AsyncIterator, Sequence
from typing import ClassVar

from guard.evidence.inquiry import Inquiry
from guard.evidence.records import Record
from guard.evidence.sources.client import expecting_crash
from guard.evidence.sources.failures import Crashed, Refused, Unavailable, refusing_odd_text
from guard.evidence.sources.service import Service

# An ordinary DOI has none of the characters that part a list of DOIs, and no prefix that Crossref's filter refuses.
_ORDINARY_DOI = re.compile(r"10\.\d{4,9}/[^,|+ ]+")


class IdentifierLookup(Service):
    batch_size: ClassVar[int]
    # Whether its records are blank, and say only that an identifier is registered.
    is_register: ClassVar[bool] = False

    @abstractmethod
    def worth_asking(self, inquiry: Inquiry) -> list[str]:
        """The identifiers to ask it about, given what the catalogues and the services before it have said."""

    async def look_up(self, identifiers: Sequence[str]) -> AsyncIterator[tuple[str, list[Record] | Unavailable]]:
        """Each identifier with its records: none when the service does not have it."""
        waiting = []
        for identifier in dict.fromkeys(identifiers):
            if (cached := self._cache.get(f"{self._url} {identifier}")) is None:
                waiting.append(identifier)
            else:
                yield identifier, cached
        batches = deque((batch, False) for batch in self._batches(waiting))
        while batches:
            batch, is_part_of_crash = batches.popleft()
            try:
                with refusing_odd_text(), expecting_crash(is_part_of_crash):
                    records = await self._fetch(batch)
            except Unavailable as failure:
                if isinstance(failure, Refused) and (half := len(batch) // 2):
                    batches.extend((part, isinstance(failure, Crashed)) for part in (batch[:half], batch[half:]))
                else:
                    for identifier in batch:
                        yield identifier, failure
                continue
            for identifier in batch:
                answer = self._records_for(identifier, records, is_alone=len(batch) == 1)
                self._cache.put(f"{self._url} {identifier}", answer)
                yield identifier, answer

    @abstractmethod
    async def _fetch(self, identifiers: list[str], /) -> list[Record]:
        """The records of one batch, in any order."""

    @abstractmethod
    def _records_for(self, identifier: str, records: list[Record], /, is_alone: bool) -> list[Record]:
        """Which of a batch's records answer this identifier. `is_alone` says that the batch held no other."""

    def _batches(self, identifiers: list[str], /) -> list[list[str]]:
        return [identifiers[start : start + self.batch_size] for start in range(0, len(identifiers), self.batch_size)]


class DoiLookup(IdentifierLookup):
    def _records_for(self, doi: str, records: list[Record], /, is_alone: bool) -> list[Record]:
        matching = [record for record in records if record.doi == doi]
        if is_alone and not matching:
            # A lone DOI can be an alias, answered with the record of another.
            return [record.model_copy(update={"doi": doi}) for record in records]
        return matching

    def _batches(self, dois: list[str], /) -> list[list[str]]:
        odd = {doi for doi in dois if not _ORDINARY_DOI.fullmatch(doi)}
        return super()._batches([doi for doi in dois if doi not in odd]) + [[doi] for doi in sorted(odd)]
