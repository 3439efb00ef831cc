"""Finding real works on a topic, in the catalogue and at the services that can search."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Annotated

from pydantic import Field

from guard.errors import UserError
from guard.evidence.catalog import Catalog
from guard.evidence.records import Record
from guard.evidence.sources.failures import Unavailable
from guard.evidence.sources.search import TopicSearch
from guard.evidence.sources.service import Service
from guard.evidence.topics.candidates import candidates, rarity
from guard.evidence.topics.query import LONGEST_QUERY, TopicQuery, readings
from guard.evidence.topics.ranking import Hit, ranked
from guard.evidence.topics.relevance import Subject
from guard.evidence.topics.terms import terms

NO_SOURCE = "no source can search by topic. Run `citeprobe catalog add cited`, or leave out --offline"
DEFAULT_LIMIT, MOST_WORKS = 10, 50
Limit = Annotated[int, Field(ge=1, le=MOST_WORKS)]
# The fit of a work that is on the subject although its title does not say so.
UNSTATED_FIT = 0.45


@dataclass
class Found:
    works: list[Record] = field(default_factory=list)
    # Why each service that was needed gave no answer, by its name.
    unanswered: dict[str, str] = field(default_factory=dict)


class WorkFinder:
    def __init__(self, catalog: Catalog | None, starter: Catalog, services: Sequence[Service]) -> None:
        self._catalogs = [*filter(None, [catalog]), starter]
        searches = (service for service in services if isinstance(service, TopicSearch))
        self._services = sorted(searches, key=lambda service: not service.searches_abstracts)
        # The starter list adds to the other sources. Alone it is too short to cover a topic.
        self.can_search = bool(catalog or self._services)

    async def search(self, query: str, limit: int, online: bool = True) -> list[Record]:
        """The best first. Each has authors and a year."""
        return (await self.find(query, limit, online)).works

    async def answer(self, query: str, limit: int) -> Found:
        """For a user's own search. One that cannot be made is a UserError."""
        if fault := query_fault(query):
            raise UserError(fault)
        if not 1 <= limit <= MOST_WORKS:
            raise UserError(f"The limit must be from 1 to {MOST_WORKS}.")
        if not self.can_search:
            raise UserError(f"With no catalogue, {NO_SOURCE}.")
        return await self.find(query, limit)

    async def find(self, text: str, limit: int, online: bool = True) -> Found:
        """A service is asked only while there are too few works."""
        found = Found()
        for query, subject, hits in await asyncio.to_thread(self._consult_catalogs, text) if limit > 0 else ():
            found.works = await asyncio.to_thread(ranked, query, hits, self._catalogs, limit)
            for service in self._services if online else ():
                if len(found.works) >= limit or service.name in found.unanswered:
                    continue
                try:
                    records = await service.search_topic(query)
                except Unavailable as failure:
                    found.unanswered[service.name] = str(failure)
                    continue
                hits += _hits(subject, list(filter(query.admits, records)), service.searches_abstracts)
                found.works = await asyncio.to_thread(ranked, query, hits, self._catalogs, limit)
            if found.works:
                break
        return found

    def _consult_catalogs(self, text: str) -> list[tuple[TopicQuery, Subject, list[Hit]]]:
        """The first reading that finds anything, or else every reading."""
        tried = []
        for query in _searchable_readings(text):
            subject = Subject(query.subject, partial(rarity, catalogs=self._catalogs))
            records = [record for catalog in self._catalogs for record in candidates(query, subject, catalog)]
            # A book's title seldom names its subject, and its author has written few.
            hits = _hits(subject, records, bool(query.authors and query.wants_books))
            tried.append((query, subject, hits))
            if hits:
                return tried[-1:]
        return tried


def query_fault(text: str) -> str | None:
    if len(text) > LONGEST_QUERY:
        return f"The query is longer than {LONGEST_QUERY} characters. Give a few words that a title would have."
    if not _searchable_readings(text):
        return "The query names no topic and no author."
    return None


def _searchable_readings(text: str) -> list[TopicQuery]:
    return [query for query in readings(text) if query.authors or terms(query.subject)]


def _hits(subject: Subject, records: Sequence[Record], are_on_subject: bool) -> list[Hit]:
    least = UNSTATED_FIT if are_on_subject or not subject.words else 0
    fits = {title: max(subject.fit(title), least) for title in {record.title for record in records}}
    return [Hit(record, fits[record.title]) for record in records if fits[record.title]]
