"""Another OpenAI-compatible server, whose replies this one guards."""

import asyncio
import json
from collections import Counter
from collections.abc import AsyncGenerator, Iterator, Mapping
from contextlib import aclosing, contextmanager
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import Any

import httpx

from guard.errors import UserError
from guard.guarding.backend import ModelReply, ReplyRequest
from guard.guarding.events import Event, Usage
from guard.json_limits import ascii_json, parse_json
from guard.proxy.backends.additions import body_of
from guard.proxy.backends.continuation import Continuation
from guard.proxy.backends.upstream_format import checked_chunk, checked_models, server_events
from guard.proxy.errors import ApiError
from guard.proxy.protocols.chat.reading import ChunkReader
from guard.proxy.protocols.chat.whole import as_chunk
from guard.proxy.protocols.wire import Json

# A server that is loading its model, or writing a whole reply, is silent for minutes.
TIMEOUT = httpx.Timeout(600, connect=5)
# Open WebUI waits ten seconds for the list.
MODELS_TIMEOUT = 8
# Local servers take any word as a key, and a short one would be found in innocent text.
SHORTEST_SECRET = 8


class Upstream:
    def __init__(self, url: str, key: str | None) -> None:
        base = _base_url(url)
        self.address = str(base.copy_with(userinfo=b"", query=None))
        self.refusals = dict.fromkeys(("suppress", "steer"), "it works inside the model, which is upstream")
        self.refusals |= dict.fromkeys(
            ("abstain", "threshold"), "risks are measured inside the model, which is upstream"
        )
        # Another replica of this server would do no better with the upstream, so its failures are not this one's.
        self.load, self.tokens, self.is_healthy = 0, Counter[str](), True
        self.takes_grammar = False
        self._key = key if key and len(key) >= SHORTEST_SECRET else None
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
                response = await self._http.get("models")
            self._raise_for(response)
            return checked_models(self._loads(response.text))

    async def start(self, request: ReplyRequest) -> ModelReply:
        continuation = Continuation(request.prefix) if request.prefix else None
        body, spent = body_of(request), Counter[str]()
        chunks = self._chunks(continuation.asked_in(body) if continuation else body, request.trace)
        await anext(chunks)
        return ModelReply(self._events(chunks, ChunkReader(request), continuation, spent), spent=spent)

    async def _events(
        self, chunks: AsyncGenerator[Json], reader: ChunkReader, continuation: Continuation | None, spent: Counter[str]
    ) -> AsyncGenerator[Event]:
        # Some servers give the usage so far with every chunk, so only the last one counts.
        usage = Usage(0, 0)
        try:
            async with aclosing(chunks):
                async for chunk in chunks:
                    for event in reader.events(continuation.without_repeat(chunk) if continuation else chunk):
                        usage = event if isinstance(event, Usage) else usage
                        yield event
        finally:
            self.tokens.update(prompt=usage.prompt_tokens, completion=usage.completion_tokens)
            spent.update(prompt=usage.prompt_tokens, completion=usage.completion_tokens, cached=usage.cached_tokens)

    async def _chunks(self, body: Mapping[str, Any], trace: Mapping[str, str]) -> AsyncGenerator[Json]:
        """The first is an empty object, which says that the server has accepted the request."""
        content, headers = await asyncio.to_thread(ascii_json, body), {**trace, "Content-Type": "application/json"}
        self.load += 1
        try:
            with self._failing("could not be reached"):
                async with self._http.stream("POST", "chat/completions", content=content, headers=headers) as response:
                    if not response.is_success or "text/event-stream" not in response.headers.get("content-type", ""):
                        await response.aread()
                        self._raise_for(response)
                        whole = checked_chunk(as_chunk(self._loads(response.text)))
                        yield {}
                        yield whole
                        return
                    yield {}
                    with self._failing("stopped in the middle of its reply"):
                        async with aclosing(self._streamed(response)) as chunks:
                            async for chunk in chunks:
                                yield chunk
        finally:
            self.load -= 1

    async def _streamed(self, response: httpx.Response) -> AsyncGenerator[Json]:
        is_done, finished = False, dict[int, str | None]()
        async with aclosing(server_events(response.aiter_bytes())) as events:
            # The stream is read to its end, so that the connection can be used again.
            async for name, text in events:
                if text == "[DONE]":
                    is_done = True
                elif text and name != "ping":
                    chunk = checked_chunk(self._loads(text, is_error=name == "error"))
                    for part in chunk["choices"]:
                        finished[part["index"]] = finished.get(part["index"]) or part["finish_reason"]
                    yield chunk
        if not is_done and not (finished and all(finished.values())):
            raise httpx.ReadError("The stream ended early.")

    def _loads(self, text: str, is_error: bool = False) -> Any:
        content = None if is_error else parse_json(text)
        if is_error or (isinstance(content, dict) and (content.get("error") or content.get("object") == "error")):
            raise _passed_on(self._error_content(text), 502)
        return content

    def _raise_for(self, response: httpx.Response) -> None:
        if response.is_success:
            return
        status = response.status_code
        content = self._error_content(response.text, f"The upstream server answered HTTP {status}.")
        error = _passed_on(content, status if response.is_error else 502)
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
    def _failing(self, what: str) -> Iterator[None]:
        try:
            yield
        except (httpx.TimeoutException, TimeoutError) as error:
            raise ApiError(f"The upstream server at {self.address} timed out.", status=504) from error
        except httpx.HTTPError as error:
            raise ApiError(f"The upstream server at {self.address} {what}.", status=502) from error
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            message = f"The upstream server at {self.address} did not answer in OpenAI's format."
            raise ApiError(message, status=502) from error


def _base_url(text: str) -> httpx.URL:
    try:
        url = httpx.URL(text)
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise UserError("--upstream must be a URL, such as http://127.0.0.1:11434/v1.")
    return url.copy_with(path=url.path.rstrip("/").removesuffix("/chat/completions") or "/v1")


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
