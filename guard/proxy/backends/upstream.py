"""Another server, whose replies this one guards."""

import asyncio
import json
import re
from collections import Counter
from collections.abc import AsyncGenerator, Iterator, Mapping
from contextlib import aclosing, contextmanager
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import Any

import httpx

from guard.errors import UserError
from guard.guarding.backend import ModelReply, ReplyRequest
from guard.guarding.events import Event, Other, Usage
from guard.json_limits import ascii_json, parse_json
from guard.proxy.backends.upstream_chat import CHAT, ChatReader
from guard.proxy.backends.upstream_format import checked_models, server_events
from guard.proxy.errors import ApiError
from guard.proxy.protocols.chat.request import trace_headers
from guard.proxy.protocols.messages.exchange import FORWARDING as MESSAGES
from guard.proxy.protocols.wire import ForwardedRequest, Forwarding, Json, ReplyReader

# A server that is loading its model, or writing a whole reply, is silent for minutes.
TIMEOUT = httpx.Timeout(600, connect=5)
# Open WebUI waits ten seconds for the list.
MODELS_TIMEOUT = 8
# Local servers take any word as a key, and a short one would be found in innocent text.
SHORTEST_SECRET = 8
ANTHROPIC_VERSION = "2023-06-01"
TRANSLATION_ADVICE = "If the upstream server lacks this route, start citeprobe with --upstream-api chat."


class Upstream:
    def __init__(self, url: str, key: str | None, translates: bool = False) -> None:
        """One that `translates` is sent only chat completions, whichever protocol a client speaks."""
        base, self.translates = _base_url(url), translates
        self.address = str(base.copy_with(userinfo=b"", query=None))
        self.refusals = dict.fromkeys(("suppress", "steer"), "it works inside the model, which is upstream")
        self.refusals |= dict.fromkeys(
            ("abstain", "threshold"), "risks are measured inside the model, which is upstream"
        )
        # Another replica of this server would do no better with the upstream, so its failures are not this one's.
        self.load, self.tokens, self.is_healthy = 0, Counter[str](), True
        self.takes_grammar = False
        self._key = key if key and len(key) >= SHORTEST_SECRET else None
        self._anthropic_headers = {"anthropic-version": ANTHROPIC_VERSION} | ({"x-api-key": key} if key else {})
        self._http = httpx.AsyncClient(
            base_url=base.copy_with(query=None),
            params=base.params,
            headers=_key_headers(key) if key else {},
            # A cookie from one client's request would be sent with the next client's.
            cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
            timeout=TIMEOUT,
            limits=httpx.Limits(max_connections=None),
        )

    async def aclose(self) -> None:
        await self._http.aclose()

    async def models(self) -> list[Json]:
        with self._failing("could not be reached"):
            async with asyncio.timeout(MODELS_TIMEOUT):
                response = await self._http.get("models", headers=self._anthropic_headers)
            self._raise_for(response)
            return checked_models(self._loads(response.text))

    async def start(self, request: ReplyRequest) -> ModelReply:
        spent = Counter[str]()
        events = self._events(request, spent)
        await anext(events)
        return ModelReply(events, spent=spent)

    async def count(self, request: ForwardedRequest, route: str) -> Json:
        content, headers = await self._encoded(request.body, request)
        response = await self._accepted(f"{request.forwarding.route}/{route}", content, headers)
        with self._failing("stopped in the middle of its reply", request):
            async with aclosing(response):
                await response.aread()
            return dict(self._loads(response.text))

    async def relay(self, route: str, content: bytes, headers: Mapping[str, str]) -> httpx.Response:
        """The body and the reply pass unread. The caller closes the reply."""
        return await self._accepted(route, content, {**trace_headers(headers), "Content-Type": "application/json"})

    async def _events(self, request: ReplyRequest, spent: Counter[str]) -> AsyncGenerator[Event]:
        """The first is empty, and says that the server has accepted the request."""
        forwarding = _forwarding_of(request)
        content, headers = await self._encoded(forwarding.body_of(request), request)
        # Some servers give the usage so far with every chunk, so only the last one counts.
        usage = Usage(0, 0)
        self.load += 1
        try:
            async with aclosing(await self._accepted(forwarding.route, content, headers)) as response:
                with self._failing("stopped in the middle of its reply", request):
                    async with aclosing(self._read(response, forwarding.new_reader(request))) as events:
                        async for event in events:
                            usage = event if isinstance(event, Usage) else usage
                            yield event
        finally:
            self.load -= 1
            self.tokens.update(prompt=usage.prompt_tokens, completion=usage.completion_tokens)
            spent.update(prompt=usage.prompt_tokens, completion=usage.completion_tokens, cached=usage.cached_tokens)

    async def _encoded(self, body: Mapping[str, Any], request: ReplyRequest) -> tuple[bytes, dict[str, str]]:
        headers = self._anthropic_headers if _forwarding_of(request) is MESSAGES else {}
        content = await asyncio.to_thread(ascii_json, body)
        return content.encode(), {**headers, **request.trace, "Content-Type": "application/json"}

    async def _accepted(self, route: str, content: bytes, headers: Mapping[str, str]) -> httpx.Response:
        with self._failing("could not be reached"):
            asked = self._http.build_request("POST", route, content=content, headers=headers)
            response = await self._http.send(asked, stream=True)
            if not response.is_success:
                async with aclosing(response):
                    await response.aread()
                self._raise_for(response)
            return response

    async def _read(self, response: httpx.Response, reader: ReplyReader) -> AsyncGenerator[Event]:
        if "text/event-stream" not in response.headers.get("content-type", ""):
            await response.aread()
            for event in [Other(), *reader.whole(self._loads(response.text))]:
                yield event
            return
        yield Other()
        is_done = False
        async with aclosing(server_events(response.aiter_bytes())) as messages:
            # The stream is read to its end, so that the connection can be used again.
            async for name, text in messages:
                if text == "[DONE]":
                    is_done = isinstance(reader, ChatReader)
                elif text and name != "ping":
                    for event in reader.events(self._loads(text, is_error=name == "error")):
                        yield event
        if not (is_done or reader.is_finished):
            raise httpx.ReadError("The stream ended early.")

    def _loads(self, text: str, is_error: bool = False) -> Any:
        content = None if is_error else parse_json(text)
        members = content if isinstance(content, dict) else {}
        if is_error or members.get("error") or "error" in (members.get("object"), members.get("type")):
            raise _passed_on(self._error_content(text), 502)
        return content

    def _raise_for(self, response: httpx.Response) -> None:
        if response.is_success:
            return
        status = response.status_code
        content = self._error_content(response.text, f"The upstream server answered HTTP {status}.")
        error = _passed_on(content, status if response.is_error else 502)
        is_route_missing = status in (404, 405, 501) and "model" not in response.text.lower()
        if is_route_missing and re.search(r"/(?:responses|messages)(?:/\w+)?$", response.url.path):
            error.body["error"]["message"] = f"{error.body['error']['message']} ({TRANSLATION_ADVICE})"
        error.headers = {name: value for name, value in response.headers.items() if name.startswith("retry-after")}
        raise error

    def _error_content(self, text: str, summary: str = "The upstream server failed.") -> Any:
        try:
            # The JSON is written anew first, since a server may escape some of the key's characters, such as a slash.
            return json.loads(self._without_key(json.dumps(parse_json(text))))
        except ValueError:
            return f"{summary} {' '.join(self._without_key(text).split())[:200]}".strip()

    def _without_key(self, text: str) -> str:
        return text.replace(self._key, "[key]") if self._key else text

    @contextmanager
    def _failing(self, what: str, request: ReplyRequest | None = None) -> Iterator[None]:
        try:
            yield
        except (httpx.TimeoutException, TimeoutError) as error:
            raise ApiError(f"The upstream server at {self.address} timed out.", status=504) from error
        except httpx.HTTPError as error:
            raise ApiError(f"The upstream server at {self.address} {what}.", status=502) from error
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            maker = "Anthropic" if request and _forwarding_of(request) is MESSAGES else "OpenAI"
            message = f"The upstream server at {self.address} did not answer in {maker}'s format."
            raise ApiError(message, status=502) from error


def _forwarding_of(request: ReplyRequest) -> Forwarding:
    return request.forwarding if isinstance(request, ForwardedRequest) else CHAT


def _base_url(text: str) -> httpx.URL:
    try:
        url = httpx.URL(text)
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise UserError("--upstream must be a URL, such as http://127.0.0.1:11434/v1.")
    return url.copy_with(path=re.sub("/(?:chat/completions|responses|messages)$", "", url.path.rstrip("/")) or "/v1")


def _key_headers(key: str) -> dict[str, str]:
    """Azure reads a key only from `api-key`, and refuses an Entra token there."""
    headers, is_entra_token = {"Authorization": f"Bearer {key}"}, key.startswith("eyJ")
    if not is_entra_token:
        headers["api-key"] = key
    return headers


def _passed_on(content: Any, status: int) -> ApiError:
    """Servers' errors are OpenAI's object, its inside alone, or only a message. Some come in a list."""
    content = content[0] if isinstance(content, list) and len(content) == 1 else content
    inner = content.get("error") or content.get("detail") or content if isinstance(content, dict) else content
    error = ApiError(inner if isinstance(inner, str) else json.dumps(inner), status=status)
    error.body["error"] |= inner if isinstance(inner, dict) else {}
    return error
