"""What every request passes before its body is read: its origin, its key, its size, and room for it."""

import asyncio
import secrets
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from guard.proxy.errors import ApiError, too_large
from guard.proxy.http.responses import error_response
from guard.proxy.http.routes import RouteGroup, group_of, is_public

RETRY_SECONDS, SILENCE_SECONDS = 2, 60
_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")


@dataclass(frozen=True)
class Access:
    api_key: str | None = field(default=None, repr=False)
    # The pages of these other sites may call the server.
    origins: Sequence[str] = ()
    # This many requests for replies may be running or waiting.
    most_requests: int = 256
    is_loopback: bool = True


class Gate:
    def __init__(self, app: ASGIApp, access: Access, admitted: Counter[RouteGroup]) -> None:
        """The gate keeps `admitted` at the number of requests in progress."""
        self._app, self._access, self._admitted = app, access, admitted

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        group = group_of(scope["path"])
        if refusal := self._refusal(scope["path"], group, Headers(scope=scope)):
            return await error_response(refusal, scope["path"])(scope, receive, send)
        self._admitted[group] += 1
        try:
            return await self._app(scope, _limited(receive, group.largest_body), send)
        finally:
            self._admitted[group] -= 1

    def _refusal(self, path: str, group: RouteGroup, headers: Headers) -> ApiError | None:
        if not self._admits_origin(headers):
            return ApiError("Pages of other sites may not call this server. Name yours in --allow-origin.", status=403)
        if is_public(path):
            return None
        if not self._has_key(headers):
            error = ApiError("The API key is missing or wrong.", status=401, code="invalid_api_key")
            error.headers = {"WWW-Authenticate": "Bearer"}
            return error
        if int(headers.get("content-length", 0)) > group.largest_body:
            return _too_long(group.largest_body)
        if self._admitted[group] >= (group.most_requests or self._access.most_requests):
            error = ApiError("The server's queue is full. Try again shortly.", status=429, code="rate_limit_exceeded")
            error.headers = {"Retry-After": str(RETRY_SECONDS)}
            return error
        return None

    def _has_key(self, headers: Headers) -> bool:
        key, (scheme, _, token) = self._access.api_key, headers.get("authorization", "").partition(" ")
        # Anthropic's clients send the second.
        offered = (token if scheme.lower() == "bearer" else "", headers.get("x-api-key", ""))
        return not key or any(secrets.compare_digest(one.encode(), key.encode()) for one in offered)

    def _admits_origin(self, headers: Headers) -> bool:
        """A browser posts a form without asking first, so leaving out the CORS headers is not enough."""
        origin, access = headers.get("origin", ""), self._access
        # Desktop clients send no origin, or one such as app://, which no site can have.
        if not origin.startswith(("http://", "https://", "null")) or {origin, "*"} & set(access.origins):
            return True
        try:
            site = urlsplit(origin)
        except ValueError:
            return False
        # A site can point its own name at 127.0.0.1, and so pass for this server.
        if access.is_loopback and not access.api_key and site.hostname not in _THIS_MACHINE:
            return False
        return site.netloc == headers.get("host") or headers.get("sec-fetch-site") == "same-origin"


def _limited(receive: Receive, largest: int) -> Receive:
    """A body that is sent in chunks declares no length, and one that stalls would keep its place in the queue."""
    received, has_more = 0, True

    async def counted() -> Message:
        nonlocal received, has_more
        try:
            async with asyncio.timeout(SILENCE_SECONDS if has_more else None):
                message = await receive()
        except TimeoutError as error:
            raise ApiError(f"No more of the body came for {SILENCE_SECONDS} seconds.", status=408) from error
        has_more = message.get("more_body", False)
        if (received := received + len(message.get("body", b""))) > largest:
            raise _too_long(largest)
        return message

    return counted


def _too_long(largest: int) -> ApiError:
    return too_large(f"The request is larger than {largest // 1_000_000} MB.")
