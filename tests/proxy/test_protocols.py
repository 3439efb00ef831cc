"""What a new route or protocol gets without asking."""

import asyncio

import httpx
from fastapi import Request

from guard.evidence.verifier import Verifier
from guard.guarding.backend import ReplyRequest
from guard.guarding.events import End, Start, Text
from guard.proxy.backends.upstream import Upstream
from guard.proxy.http import app as app_module
from guard.proxy.http.gate import Access
from guard.proxy.protocols.messages.exchange import MESSAGES
from guard.proxy.protocols.modes import Offer
from guard.proxy.protocols.options import Body
from guard.proxy.protocols.responses.exchange import RESPONSES
from guard.proxy.protocols.wire import WireProtocol

KUHN = '1. "The Structure of Scientific Revolutions" by %s (1962)\n'
KEY = {"Authorization": "Bearer secret"}


class PlainExchange:
    is_stream = False

    def __init__(self, body, headers, offer, is_forwarded):
        self.request = ReplyRequest(body={"script": [body["say"]]}, modes=["repair"], notes=False)

    def whole(self, events):
        [end] = (event for event in events if isinstance(event, End))
        text = "".join(event.text for event in events if isinstance(event, Text))
        return {"said": text, "verdicts": [reference.verdict for reference in end.guard.references]}


def post(app, path, **options):
    async def send():
        async with httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://localhost") as client:
            return await client.post(path, **options)

    return asyncio.run(send())


def new_app(upstream):
    return app_module.create_app(Upstream(upstream.url, None), Verifier(None, None), 60, Access("secret"))


def test_another_protocol_is_guarded_through_the_events_alone(upstream, monkeypatch):
    plain = WireProtocol("plain", "/v1/plain", PlainExchange, Body, Body)
    monkeypatch.setattr(app_module, "PROTOCOLS", [*app_module.PROTOCOLS, plain])
    response = post(new_app(upstream), "/v1/plain", json={"say": KUHN % "Karl Popper"}, headers=KEY)
    assert response.json() == {"said": KUHN % "Thomas S. Kuhn", "verdicts": ["mismatch"]}


def test_a_new_route_needs_the_key_and_has_a_limit_on_its_body(upstream):
    async def too_long():
        for _ in range(21):
            yield bytes(10**6)

    app = new_app(upstream)

    @app.post("/v1/new")
    async def new(request: Request):
        return len(await request.body())

    attempts = [{"content": b"a"}, {"content": b"a", "headers": KEY}, {"content": too_long(), "headers": KEY}]
    assert [post(app, "/v1/new", **options).status_code for options in attempts] == [401, 200, 413]


def test_a_silent_stream_is_kept_alive_with_an_event_but_none_comes_before_a_responses_first():
    body = {"model": "m", "input": "Hi", "messages": [{"role": "user", "content": "Hi"}]}
    responses, messages = (protocol.read(body, {}, Offer(), False) for protocol in (RESPONSES, MESSAGES))
    assert (responses.keep_alive(), messages.keep_alive().name) == (None, "ping")
    assert [message.name for message in (*responses.stream(Start()), responses.keep_alive())] == [
        "response.created",
        *["response.in_progress"] * 2,
    ]
