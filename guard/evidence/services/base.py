"""What every service shares: pace, retries, a breaker, batching and the cache."""

import asyncio
import time
from collections.abc import AsyncIterator, Sequence
from importlib.metadata import version
from typing import ClassVar, TypeVar

import httpx
from pydantic import TypeAdapter, ValidationError

from guard.evidence.citation import Citation
from guard.evidence.matching.titles import resembles
from guard.evidence.records import Record
from guard.evidence.services.cache import ABSENT_FOR, Cache

Reply = TypeVar("Reply")
ATTEMPTS = 3
FIRST_WAIT = 0.25
# A service that asks for a longer wait is treated as down.
LONGEST_WAIT = 10
# How long a service that failed is left alone.
BREAKER_SECONDS = 60
TIMEOUT = httpx.Timeout(12, connect=3)


class Unavailable(Exception):
    """A service could not be asked. That must never make a real work look invented."""


class Service:
    name: ClassVar[str]
    batch_size: ClassVar[int]

    def __init__(self, url: str, cache: Cache, contact: str | None = None) -> None:
        self._url, self._cache, self._contact = url.rstrip("/"), cache, contact
        agent = f"citeprobe/{version('citeprobe')}" + (f" (mailto:{contact})" if contact else "")
        self._http = httpx.AsyncClient(headers={"User-Agent": agent}, timeout=TIMEOUT, follow_redirects=True)
        self._turn = asyncio.Lock()
        self._next_request = self._broken_until = 0.0
        self._failure = ""

    @property
    def is_up(self) -> bool:
        return time.monotonic() >= self._broken_until

    async def look_up(self, dois: Sequence[str]) -> AsyncIterator[tuple[str, list[Record] | Unavailable]]:
        """Each DOI with its records: none when the service does not have it."""
        waiting = []
        for doi in dict.fromkeys(dois):
            if (cached := self._cache.get(f"{self._url} {doi}")) is None:
                waiting.append(doi)
            else:
                yield doi, cached
        for batch in self._batches(waiting):
            try:
                records = await self._fetch(batch)
            except Unavailable as failure:
                for doi in batch:
                    yield doi, failure
                continue
            for doi in batch:
                # A lone DOI can be an alias, answered with the record of another.
                own = [record for record in records if record.doi == doi]
                own = own or [record.model_copy(update={"doi": doi}) for record in records if len(batch) == 1]
                self._cache.put(f"{self._url} {doi}", own)
                yield doi, own

    async def close(self) -> None:
        await self._http.aclose()

    async def _fetch(self, dois: list[str]) -> list[Record]:
        raise NotImplementedError

    def _batches(self, dois: list[str]) -> list[list[str]]:
        # These characters are separators in a list of DOIs.
        alone = {doi for doi in dois if not set(doi).isdisjoint(",|+ ")}
        rest = [doi for doi in dois if doi not in alone]
        return [rest[start : start + self.batch_size] for start in range(0, len(rest), self.batch_size)] + [
            [doi] for doi in sorted(alone)
        ]

    async def _get(self, path: str, shape: type[Reply], pause: float, **parameters: str | int) -> Reply | None:
        """The reply, or None for a 404. `pause` is the time that the service wants left after such a request."""
        async with self._turn:
            if not self.is_up:
                raise Unavailable(self._failure)
            try:
                response = await self._send(self._url + path, parameters, pause)
                return None if response.status_code == 404 else TypeAdapter(shape).validate_json(response.content)
            except ValidationError:
                self._break("its reply was not the JSON that it documents")
            except httpx.TimeoutException:
                self._break("it timed out")
            except (httpx.HTTPError, httpx.InvalidURL):
                self._break("it could not be reached")
        raise Unavailable(self._failure)

    async def _send(self, url: str, parameters: dict[str, str | int], pause: float) -> httpx.Response:
        for attempt in range(ATTEMPTS):
            await asyncio.sleep(self._next_request - time.monotonic())
            self._next_request, wait = time.monotonic() + pause, FIRST_WAIT * 2**attempt
            try:
                response = await self._http.get(url, params=parameters)
            except (httpx.NetworkError, httpx.RemoteProtocolError):
                if attempt == ATTEMPTS - 1:
                    raise
            else:
                self._notice(response)
                status, asked = response.status_code, response.headers.get("retry-after", "")
                if status in (200, 404):
                    return response
                if status in (400, 414):  # This question's fault, not the service's.
                    raise Unavailable(f"it refused the query (HTTP {status})")
                wait = int(asked) if asked.isdigit() else wait
                if (status != 429 and status < 500) or wait > LONGEST_WAIT:
                    break
            self._next_request = max(self._next_request, time.monotonic() + wait)
        self._break(
            {401: "it refused the key", 429: "it asked for a slower pace"}.get(status, f"it answered HTTP {status}")
        )
        raise Unavailable(self._failure)

    def _notice(self, response: httpx.Response) -> None:
        """For services whose replies say how much more may be asked."""

    def _break(self, failure: str) -> None:
        self._failure, self._broken_until = failure, time.monotonic() + BREAKER_SECONDS


class SearchService(Service):
    async def search(self, citation: Citation) -> AsyncIterator[list[Record]]:
        """The answers to ever looser queries. Each is sent only when the one before has been taken."""
        for query in dict.fromkeys(filter(None, self._queries(citation))):
            records = self._cache.get(f"{self._url} search {query}")
            if records is None:
                records = await self._search(query)
                is_found = any(resembles(citation.values["title"], record.title) for record in records)
                self._cache.put(f"{self._url} search {query}", records, None if is_found else ABSENT_FOR)
            yield records

    def should_hold(self, citation: Citation, found: Sequence[Record]) -> bool:
        """Whether this service's not having the work says that it does not exist. `found` is its last answer."""
        return False

    def lists_volume(self, citation: Citation) -> bool:
        """Whether its having the work only elsewhere says that the cited venue does not have it."""
        return False

    def _queries(self, citation: Citation) -> list[str]:
        raise NotImplementedError

    async def _search(self, query: str) -> list[Record]:
        raise NotImplementedError


def listed(reply: Reply | None) -> Reply:
    """An empty list is a 200 everywhere, so a 404 for a list means that the base URL is wrong."""
    if reply is None:
        raise Unavailable("it answered HTTP 404")
    return reply
