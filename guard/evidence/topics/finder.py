"""Finding real works on a topic, in the catalogue and at the services that can search."""

import asyncio
from collections.abc import Sequence

from guard.evidence.catalog import Catalog
from guard.evidence.records import Record
from guard.evidence.sources.search import TopicSearch
from guard.evidence.sources.service import Service

NO_SOURCE = "no source can search by topic. Run `citeprobe catalog add cited`, or leave out --offline"


class WorkFinder:
    def __init__(self, catalog: Catalog | None, services: Sequence[Service]) -> None:
        self._catalog = catalog
        self._services = [service for service in services if isinstance(service, TopicSearch)]

    @property
    def can_search(self) -> bool:
        return bool(self._catalog or self._services)

    async def search(self, query: str, limit: int, online: bool = True) -> list[Record]:
        """The best first. Each has authors and a year."""
        found = await asyncio.to_thread(self._catalog.similar, query) if self._catalog else []
        return list({record.title.lower(): record for record in found if record.authors and record.year}.values())[
            :limit
        ]
