"""Sending requests to one service: one at a time, at its pace, with retries and a breaker."""

import asyncio
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from ssl import SSLContext
from typing import TypeVar

import httpx
import stamina
from aiolimiter import AsyncLimiter
from pydantic import TypeAdapter, ValidationError

from guard.evidence.sources.failures import Crashed, Refused, Unavailable

Parsed = TypeVar("Parsed")
ATTEMPTS = 3
FIRST_WAIT = 0.25
# A service that asks for a longer wait is treated as down.
LONGEST_WAIT = 10
# How long a service that failed is left alone.
BREAKER_SECONDS = 60
# The first limit covers the whole of one request, however slowly its reply comes.
REQUEST_SECONDS, CONNECT_SECONDS = 12, 3
# Some servers answer a longer URL by closing the connection, which looks like an outage.
LONGEST_URL = 8_000
# This many failed questions in a row show that the fault is the service's.
FAILED_QUESTIONS = 4
_QUESTIONS_FAULT = (400, 413, 414, 422, 431)
# One question can upset a service's firewall, or crash the service.
_MAYBE_QUESTIONS_FAULT = {403: Refused, 500: Crashed}
TOO_FAST = "it asked for a slower pace"
_EXPLANATIONS = {None: "it could not be reached", 401: "it refused the key", 429: TOO_FAST}
_is_crash_expected = ContextVar("is_crash_expected", default=False)

# By default stamina logs each retry, which would end up among a report's lines.
stamina.instrumentation.set_on_retry_hooks([])


class _FailedAttempt(Exception):
    """stamina is shown this in place of httpx's errors, which can hold the URL. Without a reply there is no status."""

    def __init__(self, status: int | None = None, retry_after: int | None = None) -> None:
        self.status, self.retry_after = status, retry_after


class ServiceClient:
    def __init__(
        self, url: str, agent: str, key_headers: Mapping[str, str], on_response: Callable[[httpx.Response], None]
    ) -> None:
        self._url, self._key_headers, self._on_response = url, key_headers, on_response
        self._http = httpx.AsyncClient(
            headers={"User-Agent": agent, **key_headers},
            timeout=httpx.Timeout(None, connect=CONNECT_SECONDS),
            follow_redirects=True,
            event_hooks={"request": [self._keep_key_at_home]},
            verify=_certificates(),
        )
        self._turn = asyncio.Lock()
        self._limiters: dict[float, AsyncLimiter] = {}
        self._quiet_until = self._broken_until = 0.0
        self._failure, self._failed_in_a_row = "", 0

    @property
    def is_up(self) -> bool:
        return time.monotonic() >= self._broken_until

    async def get(self, path: str, shape: type[Parsed], pause: float, **parameters: str | int) -> Parsed | None:
        """The reply, or None for a 404. `pause` is the time that the service wants between two such requests."""
        if len(self._url + path + str(httpx.QueryParams(parameters))) > LONGEST_URL:
            raise Refused("the query is too long for it")
        async with self._turn:
            if not self.is_up:
                raise Unavailable(self._failure)
            try:
                response = await self._send(self._url + path, parameters, pause)
                return None if response.status_code == 404 else TypeAdapter(shape).validate_json(response.content)
            except _FailedAttempt as failure:
                self._give_up(failure.status)
            except ValidationError as error:
                # A fault deep in the reply is one record's, and not the service's.
                if all(len(problem["loc"]) > 1 and problem["type"] != "missing" for problem in error.errors()):
                    raise
                self._break("its reply was not the JSON that it documents")
            except (httpx.TimeoutException, TimeoutError):
                self._break("it timed out")
            except (httpx.HTTPError, httpx.InvalidURL):
                self._break(_EXPLANATIONS[None])
        raise Unavailable(self._failure)

    async def aclose(self) -> None:
        await self._http.aclose()

    async def _keep_key_at_home(self, request: httpx.Request) -> None:
        """On a redirect to another host, httpx drops `Authorization` and no other header."""
        if request.url.netloc != httpx.URL(self._url).netloc:
            for name in self._key_headers:
                request.headers.pop(name, None)

    async def _send(self, url: str, parameters: Mapping[str, str | int], pause: float) -> httpx.Response:
        # A capacity of one spaces the requests, where a larger one would let them out in bursts.
        limiter = self._limiters.setdefault(pause, AsyncLimiter(1, pause))
        async for attempt in stamina.retry_context(
            _retry_or_wait, ATTEMPTS, timeout=None, wait_initial=FIRST_WAIT, wait_max=LONGEST_WAIT, wait_jitter=0
        ):
            with attempt:
                await asyncio.sleep(self._quiet_until - time.monotonic())
                await limiter.acquire()
                response = await self._attempt(url, parameters)
        self._failed_in_a_row = 0
        return response

    async def _attempt(self, url: str, parameters: Mapping[str, str | int]) -> httpx.Response:
        try:
            async with asyncio.timeout(REQUEST_SECONDS):
                response = await self._http.get(url, params=parameters)
        except (httpx.NetworkError, httpx.RemoteProtocolError):
            raise _FailedAttempt from None
        self._on_response(response)
        status, header = response.status_code, response.headers.get("retry-after", "")
        if status in (200, 404):
            return response
        if status in _QUESTIONS_FAULT:
            raise Refused(f"it refused the query (HTTP {status})")
        retry_after = int(header) if header.isdecimal() else None
        if retry_after and retry_after <= LONGEST_WAIT:
            # The next question waits too, should this one be cancelled or given up.
            self._quiet_until = time.monotonic() + retry_after
        raise _FailedAttempt(status, retry_after)

    def _give_up(self, status: int | None) -> None:
        explanation = _EXPLANATIONS.get(status, f"it answered HTTP {status}")
        self._failed_in_a_row += 1
        if status in _MAYBE_QUESTIONS_FAULT and self._failed_in_a_row < FAILED_QUESTIONS:
            raise _MAYBE_QUESTIONS_FAULT[status](explanation)
        self._break(explanation)

    def _break(self, failure: str) -> None:
        self._failure, self._broken_until = failure, time.monotonic() + BREAKER_SECONDS


@cache
def _certificates() -> SSLContext:
    """Loading them takes longer than the rest of a client's start, so the services share them."""
    return httpx.create_ssl_context()


@contextmanager
def expecting_crash(is_expected: bool) -> Iterator[None]:
    """While a crash is expected, this task's requests are not retried after a 500."""
    token = _is_crash_expected.set(is_expected)
    try:
        yield
    finally:
        _is_crash_expected.reset(token)


def _retry_or_wait(error: BaseException) -> bool | float:
    """Whether to try again after the usual wait, or else the seconds that the service asked for."""
    if not isinstance(error, _FailedAttempt) or (error.status == 500 and _is_crash_expected.get()):
        return False
    if error.status is not None and error.status != 429 and error.status < 500:
        return False
    if error.retry_after is None:
        return True
    return error.retry_after if error.retry_after <= LONGEST_WAIT else False
