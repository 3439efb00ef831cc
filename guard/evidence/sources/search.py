"""Services that search: for a cited title, or for works on a topic."""

from abc import abstractmethod
from collections.abc import AsyncIterator, Sequence
from typing import ClassVar

from guard.evidence.citation import Citation
from guard.evidence.matching.titles import resembles
from guard.evidence.records import Record
from guard.evidence.sources.cache import ABSENT_FOR
from guard.evidence.sources.failures import refusing_odd_text
from guard.evidence.sources.service import Service
from guard.evidence.topics.query import TopicQuery

# How many works a search by topic asks for, to rank them here. One page holds them at every service.
WORKS_PER_TOPIC = 60


class SearchService(Service):
    # Whether it allows only so many searches a day. Such searches are spent last, and only where they are needed.
    is_rationed: ClassVar[bool] = False


class TitleSearch(SearchService):
    async def search_title(self, citation: Citation) -> AsyncIterator[list[Record]]:
        """The answers to ever looser queries. Each is sent only when the one before has been taken."""
        for query in dict.fromkeys(filter(None, self._title_queries(citation))):
            question = f"{self._url} search {query}"
            if (records := self._cache.get(question)) is None:
                with refusing_odd_text():
                    records = await self._search_title(query)
                is_found = any(resembles(citation.values["title"], record.title) for record in records)
                self._cache.put(question, records, None if is_found else ABSENT_FOR)
            yield records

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
