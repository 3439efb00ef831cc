"""What every service shares: pace, retries, a breaker, batching and the cache."""

import asyncio
import re
import time
from collections import deque
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from typing import ClassVar, TypeVar

import httpx
from pydantic import TypeAdapter, ValidationError

from guard.evidence.citation import Citation
from guard.evidence.matching.titles import resembles
from guard.evidence.records import Record
from guard.evidence.sources.cache import ABSENT_FOR, Cache

Reply = TypeVar("Reply")
ATTEMPTS = 3
FIRST_WAIT = 0.25
# A service that asks for a longer wait is treated as down.
LONGEST_WAIT = 10
# How long a service that failed is left alone.
BREAKER_SECONDS = 60
# For the whole of one request, however slowly its reply comes.
REQUEST_SECONDS, CONNECT_SECONDS = 12, 3
# Some servers answer a longer one by closing the connection, which looks like an outage.
LONGEST_URL = 8_000
_QUESTIONS_FAULT = (400, 413, 414, 422, 431)
# One question can crash a service, or upset its firewall. This many in a row show that the fault is the service's.
_MAYBE_QUESTIONS_FAULT, FAILED_QUESTIONS = (403, 500), 4
# Without the characters that part a list of DOIs, or a prefix that Crossref's filter refuses.
_ORDINARY_DOI = re.compile(r"10\.\d{4,9}/[^,|+ ]+")


class Unavailable(Exception):
    """A service could not be asked. That must never make a real work look invented."""


class Refused(Unavailable):
    """The fault is this question's, and the service would answer others."""


class Service:
    name: ClassVar[str]
    batch_size: ClassVar[int]

    def __init__(self, url: str, cache: Cache, contact: str | None = None) -> None:
        self._url, self._cache, self._contact = url.rstrip("/"), cache, contact
        agent = f"citeprobe/{version('citeprobe')}" + (f" (mailto:{contact})" if contact else "")
        timeout = httpx.Timeout(None, connect=CONNECT_SECONDS)
        self._http = httpx.AsyncClient(headers={"User-Agent": agent}, timeout=timeout, follow_redirects=True)
        self._turn = asyncio.Lock()
        self._next_request = self._broken_until = 0.0
        self._failure, self._failed_in_a_row = "", 0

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
        batches = deque(self._batches(waiting))
        while batches:
            batch = batches.popleft()
            try:
                with _refusing_odd_text():
                    records = await self._fetch(batch)
            except Unavailable as failure:
                if isinstance(failure, Refused) and (half := len(batch) // 2):
                    batches += batch[:half], batch[half:]
                else:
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
        alone = {doi for doi in dois if not _ORDINARY_DOI.fullmatch(doi)}
        rest = [doi for doi in dois if doi not in alone]
        return [rest[start : start + self.batch_size] for start in range(0, len(rest), self.batch_size)] + [
            [doi] for doi in sorted(alone)
        ]

    async def _get(self, path: str, shape: type[Reply], pause: float, **parameters: str | int) -> Reply | None:
        """The reply, or None for a 404. `pause` is the time that the service wants left after such a request."""
        if len(self._url + path + str(httpx.QueryParams(parameters))) > LONGEST_URL:
            raise Refused("the query is too long for it")
        async with self._turn:
            if not self.is_up:
                raise Unavailable(self._failure)
            try:
                response = await self._send(self._url + path, parameters, pause)
                return None if response.status_code == 404 else TypeAdapter(shape).validate_json(response.content)
            except ValidationError as error:
                # Further in, the fault is one record's.
                if all(len(problem["loc"]) > 1 and problem["type"] != "missing" for problem in error.errors()):
                    raise
                self._break("its reply was not the JSON that it documents")
            except (httpx.TimeoutException, TimeoutError):
                self._break("it timed out")
            except (httpx.HTTPError, httpx.InvalidURL):
                self._break("it could not be reached")
        raise Unavailable(self._failure)

    async def _send(self, url: str, parameters: dict[str, str | int], pause: float) -> httpx.Response:
        for attempt in range(ATTEMPTS):
            await asyncio.sleep(self._next_request - time.monotonic())
            self._next_request, wait = time.monotonic() + pause, FIRST_WAIT * 2**attempt
            try:
                async with asyncio.timeout(REQUEST_SECONDS):
                    response = await self._http.get(url, params=parameters)
            except (httpx.NetworkError, httpx.RemoteProtocolError):
                if attempt == ATTEMPTS - 1:
                    raise
            else:
                self._notice(response)
                status, asked = response.status_code, response.headers.get("retry-after", "")
                if status in (200, 404):
                    self._failed_in_a_row = 0
                    return response
                if status in _QUESTIONS_FAULT:
                    raise Refused(f"it refused the query (HTTP {status})")
                wait = int(asked) if asked.isdecimal() else wait
                if (status != 429 and status < 500) or wait > LONGEST_WAIT:
                    break
            self._next_request = max(self._next_request, time.monotonic() + wait)
        self._failed_in_a_row += 1
        if status in _MAYBE_QUESTIONS_FAULT and self._failed_in_a_row < FAILED_QUESTIONS:
            raise Refused(f"it answered HTTP {status}")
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
                with _refusing_odd_text():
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


@contextmanager
def _refusing_odd_text() -> Iterator[None]:
    try:
        yield
    except (ValidationError, UnicodeError) as error:
        raise Refused("the query or its record could not be read") from error


def listed(reply: Reply | None) -> Reply:
    """An empty list is a 200 everywhere, so a 404 for a list means that the base URL is wrong."""
    if reply is None:
        raise Unavailable("it answered HTTP 404")
    return reply
