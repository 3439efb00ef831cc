"""Services that search: for a cited title or page, or for works on a topic."""

import re
from abc import abstractmethod
from collections.abc import AsyncIterator, Sequence
from enum import IntEnum
from typing import ClassVar

from guard.evidence.citation import Citation
from guard.evidence.locators import Place, cited_place, is_at_cited_place
from guard.evidence.matching.titles import resembles
from guard.evidence.records import Record
from guard.evidence.sources.cache import ABSENT_FOR
from guard.evidence.sources.failures import refusing_odd_text
from guard.evidence.sources.service import Service
from guard.evidence.topics.query import TopicQuery

# How many works a search by topic asks for, to rank them here. One page holds them at every service.
WORKS_PER_TOPIC = 60
# Commas, question marks and upper-case AND are syntax. Apostrophes in words and stops in numbers are needed.
_WORD = re.compile(r"[^\W_]+(?:(?:'|(?<=\d)\.(?=\d))[^\W_]+)*")


def search_words(text: str) -> list[str]:
    return _WORD.findall(text.lower().replace("’", "'"))[:40]


class SearchService(Service):
    # Whether it allows only so many searches a day. Such searches are spent last, and only where they are needed.
    is_rationed: ClassVar[bool] = False


class Chance(IntEnum):
    """How likely a service is to hold a work. The likeliest is searched first."""

    NONE = 0
    # It lacks the cited venue, and could only have another version. Asking it first would spare no rationed search.
    REMOTE = 1
    SLIGHT = 2
    GOOD = 3
    BEST = 4


class TitleSearch(SearchService):
    async def search(self, citation: Citation) -> AsyncIterator[list[Record]]:
        """The answers to ever looser queries. Each is sent only when the one before has been taken."""
        title = citation.values.get("title")
        for query in self._queries(citation):
            question = f"{self._url} {'search' if title else 'place'} {query}"
            if (records := self._cache.get(question)) is None:
                with refusing_odd_text():
                    records = await (self._search_title(query) if title else self._search_place(query))
                is_found = any(
                    resembles(title, record.title) if title else is_at_cited_place(record, citation)
                    for record in records
                )
                self._cache.put(question, records, None if is_found else ABSENT_FOR)
            yield records if title else [record for record in records if is_at_cited_place(record, citation)]

    def can_search(self, citation: Citation) -> bool:
        return self.chance(citation) > Chance.NONE and bool(self._queries(citation))

    @classmethod
    def chance(cls, citation: Citation) -> Chance:
        return Chance.SLIGHT

    def should_hold(self, citation: Citation, found: Sequence[Record]) -> bool:
        """Whether this service's not having the work says that it does not exist. `found` is its last answer."""
        return False

    def lists_volume(self, citation: Citation) -> bool:
        """Whether its having the work only elsewhere says that the cited venue does not have it."""
        return False

    @abstractmethod
    def _title_queries(self, citation: Citation) -> list[str]:
        """The strictest comes first. With none, the service is not asked."""

    @abstractmethod
    async def _search_title(self, query: str) -> list[Record]: ...

    def _place_query(self, citation: Citation, place: Place) -> str | None:
        """For an entry without a title. None if the service cannot search by volume and page."""
        return None

    async def _search_place(self, query: str) -> list[Record]:
        return await self._search_title(query)

    def _queries(self, citation: Citation) -> list[str]:
        if "title" in citation.values:
            return list(dict.fromkeys(filter(None, self._title_queries(citation))))
        return [query] if (place := cited_place(citation)) and (query := self._place_query(citation, place)) else []


class TopicSearch(SearchService):
    # Whether each work that it finds has every word somewhere. Otherwise only a title can show that a work fits.
    searches_abstracts: ClassVar[bool] = False

    async def search_topic(self, query: TopicQuery) -> list[Record]:
        """The most relevant first. Raises Unavailable when the service cannot be asked."""
        if not (parameters := self._topic_parameters(query)):
            return []
        question = f"{self._url} topic {parameters}"
        with refusing_odd_text():
            if (records := self._cache.get(question)) is None:
                records = await self._search_topic(parameters)
                self._cache.put(question, records)
        return records

    @abstractmethod
    def _topic_parameters(self, query: TopicQuery) -> dict[str, str]:
        """With none, the service is not asked."""

    @abstractmethod
    async def _search_topic(self, parameters: dict[str, str]) -> list[Record]: ...
