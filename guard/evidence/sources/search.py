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

# The most works that a search by topic returns, which one page holds at every service.
MOST_WORKS = 100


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
    async def search_topic(self, topic: str, limit: int) -> list[Record]:
        """Up to `limit` works, the most relevant first. Raises Unavailable when the service cannot be asked."""
        query, limit = self._topic_query(topic), min(limit, MOST_WORKS)
        if not query or limit < 1:
            return []
        question = f"{self._url} topic {limit} {query}"
        with refusing_odd_text():
            if (records := self._cache.get(question)) is None:
                records = await self._search_topic(query, limit)
                self._cache.put(question, records)
        return records

    def _topic_query(self, topic: str) -> str:
        return " ".join(topic.split())

    @abstractmethod
    async def _search_topic(self, query: str, limit: int) -> list[Record]: ...
