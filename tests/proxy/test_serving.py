"""Leaving the server running: who gets in, its limits, its metrics, its log and its end."""

import asyncio
import io
import logging
import os
import re
import signal
import socket
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import docx
import httpx
import pypdfium2
import pytest
import uvicorn
from prometheus_client.parser import text_string_to_metric_families
from pydantic import ValidationError

from guard.evidence.verifier import Verifier
from guard.proxy.backends.upstream import Upstream
from guard.proxy.http import checks, connections, gate
from guard.proxy.http.app import create_app
from guard.proxy.http.logs import Discreet
from guard.proxy.http.routes import CHECK_PATH, MOST_CHECKS
from guard.proxy.protocols.chat.schema import ChatRequest, Envelope
from tests.helpers.commands import eventually, serving
from tests.helpers.mock_upstream import FLOOD_CHUNKS

CHAT_PATH = "/v1/chat/completions"
KEY = {"Authorization": "Bearer secret"}
CHAT = {"model": "parrot", "messages": [{"role": "user", "content": "Hello"}], "script": ["Hi"]}
WRONG = '1. "The Structure of Scientific Revolutions" by Karl Popper (1962)\n'


@pytest.fixture(scope="module")
def server(upstream):
    options = ["--api-key", "secret", "--allow-origin", "https://Chat.example/", "--max-requests", 2]
    with serving("--upstream", upstream.url, *options) as client, connected(client) as http:
        yield http


def connected(client):
    return httpx.Client(base_url=str(client.base_url.join("/")), headers=KEY, timeout=60)


def metrics(http):
    families = text_string_to_metric_families(http.get("/metrics").text)
    return {(sample.name.removeprefix("citeprobe_"), *sample.labels.values()): sample.value for family in families for sample in family.samples}  # fmt: skip


def test_the_key_guards_everything_but_health_and_the_page(server):
    paths = ["/", "/page/main.js", "/health", "/metrics", "/openapi.json", "/v1/models", "/nothing"]
    assert [server.get(path, headers={"Authorization": ""}).status_code for path in paths] == [200] * 3 + [401] * 4
    assert [server.get(path).status_code for path in (*paths[3:], "/page/__init__.py")] == [200, 200, 200, 404, 404]


@pytest.mark.parametrize(
    ("origin", "status", "shared"),
    [("https://chat.example", 200, True), ("https://other.example", 403, False), ("null", 403, False), ("http://[", 403, False), ("app://obsidian.md", 200, False), (None, 200, False)],
)  # fmt: skip
def test_only_its_own_page_and_the_named_sites_may_call_it(server, origin, status, shared):
    headers = {"Origin": origin or str(server.base_url).rstrip("/")}
    response = server.post("/v1/citations/check", files={"text": (None, WRONG)}, headers=headers)
    assert (response.status_code, "access-control-allow-origin" in response.headers) == (status, shared)
    asking = headers | {"Authorization": "", "Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}  # fmt: skip
    assert server.options("/v1/chat/completions", headers=asking).is_success == shared


def test_without_a_key_a_site_that_points_its_name_here_is_refused(upstream):
    with serving("--upstream", upstream.url) as client, connected(client) as http:
        answers = [http.get("/v1/models", headers={"Host": host, "Origin": f"http://{host}"}) for host in ("site.example", "localhost:9")]  # fmt: skip
    assert [answer.status_code for answer in answers] == [403, 200]


def nested(depth):
    return b'{"model": "parrot", "messages": [{}], "script": [], "deep": ' + b"[" * depth + b"]" * depth + b"}"


def long_pdf():
    document, file = pypdfium2.PdfDocument.new(), io.BytesIO()
    for _ in range(3001):
        document.new_page(10, 10)
    document.save(file)
    return file.getvalue()


def swollen_docx():
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive, archive.open("a", "w") as member:  # fmt: skip
        for _ in range(501):
            member.write(bytes(10**6))
    return file.getvalue()


@pytest.mark.parametrize(
    ("route", "body", "status", "message"),
    [
        ("chat/completions", lambda: {"content": bytes(20_000_001)}, 413, "larger than 20 MB"),
        ("chat/completions", lambda: {"content": (bytes(10**6) for _ in range(21))}, 413, "larger than 20 MB"),
        ("chat/completions", lambda: {"content": nested(64)}, 400, "nested more than 64"),
        ("chat/completions", lambda: {"json": CHAT | {"unknown": [1] * 200_000}}, 413, "more than 200,000 values"),
        ("chat/completions", lambda: {"json": CHAT | {"unknown": ["\\"] * 500_000}}, 413, "more than 200,000 values"),
        ("chat/completions", lambda: {"content": '{"messages": [1]}'.encode("utf-16")}, 400, "must be a JSON object"),
        ("chat/completions", lambda: {"json": CHAT | {"unknown": 10**100}}, 400, "more than 100 digits"),
        ("chat/completions", lambda: {"json": CHAT | {"model": "+off" * 300}}, 400, "model: "),
        ("citations/check", lambda: {"files": {"file": ("a.json", str([1] * 10_001))}}, 413, "more than 10,000 references"),
        ("citations/check", lambda: {"files": {"file": ("a.json", str([[1] * 750_000]))}}, 413, "more than 750,000 values"),
        ("citations/check", lambda: {"content": nested(10**5)}, 400, "nested more than 64"),
        ("citations/check", lambda: {"json": {"text": WRONG * 10_001}}, 413, "more than 10,000 references"),
        ("citations/check", lambda: {"json": {"text": "@misc{a, title={b}}\n" * 10_001}}, 413, "more than 10,000 references"),
        ("citations/check", lambda: {"json": {"text": "a" * 20_000_001}}, 413, "20,000,000 characters"),
        ("citations/check", lambda: {"files": {"file": ("a.pdf", long_pdf())}}, 413, "a.pdf: It has more than 3,000 pages"),
        ("citations/check", lambda: {"files": {"file": ("a.docx", swollen_docx())}}, 413, "unpacks to more than 500 MB"),
        ("citations/check", lambda: {"files": [("file", (f"{n}.txt", b"")) for n in range(201)]}, 400, "200"),
    ],
)  # fmt: skip
def test_a_request_past_a_limit_is_refused_in_openais_shape(server, route, body, status, message):
    response = server.post(f"/v1/{route}", **body())
    assert (response.status_code, response.json()["error"]["type"]) == (status, "invalid_request_error")
    assert message in response.json()["error"]["message"]


def test_a_damaged_word_file_is_one_files_problem(server):
    docx.Document().save(file := io.BytesIO())
    damaged, member = bytearray(file.getvalue()), zipfile.ZipFile(file).getinfo("word/document.xml")
    start = member.header_offset + 30 + len(member.filename)
    damaged[start : start + 8] = b"\xff" * 8
    report = server.post(
        "/v1/citations/check", files=[("file", ("a.docx", bytes(damaged))), ("file", ("b.txt", WRONG))]
    ).json()
    assert [(len(file["problems"]), len(file["references"])) for file in report["files"]] == [(1, 0), (0, 1)]


def test_abandoned_checks_stop_and_leave_room_for_the_next(server):
    slow = {"text": "".join(f'{number}. "Sand Kings" by Ann Roe (n.d.)\n' for number in range(400_000))}
    for _ in range(3):
        with pytest.raises(httpx.ReadTimeout):
            server.post("/v1/citations/check", json=slow, timeout=httpx.Timeout(30, read=1))
    assert server.post("/v1/citations/check", json={"text": WRONG}).json()["summary"]["mismatch"] == 1


def test_json_at_the_depth_limit_is_served(server):
    assert server.post("/v1/chat/completions", content=nested(63)).status_code == 200


def test_what_is_inside_strings_is_not_counted_as_values(server):
    assert server.post(CHAT_PATH, json=CHAT | {"unknown": '\\",[{"' * 900_000}).status_code == 200


@pytest.mark.parametrize(
    "wrong",
    [
        {"messages": [1] * 9},
        {"messages": [{"role": "user", "tool_calls": [1] * 9}] * 9},
        {"tools": [1] * 9},
        {"stop": [1] * 9},
        {"logit_bias": dict.fromkeys("abcdefghi", 1)},
        {"guard": {"mode": [1] * 9}},
        {"guard": dict.fromkeys("abcdefghi", 1)},
    ],
)
def test_many_wrong_items_cost_one_error(wrong):
    with pytest.raises(ValidationError) as caught:
        (Envelope if "guard" in wrong else ChatRequest).model_validate(CHAT | wrong)
    assert caught.value.error_count() == 1


def test_a_client_that_stops_reading_holds_the_model_back_and_then_loses_its_place(upstream, monkeypatch):
    async def stop_reading():
        backend = Upstream(upstream.url, None)
        app = create_app(backend, Verifier(None, None), 1, gate.Access(most_requests=1))
        server = uvicorn.Server(uvicorn.Config(app, http=connections.Connection, log_config=None))
        with socket.create_server(("127.0.0.1", 0)) as listener:
            running, url = (
                asyncio.create_task(server.serve([listener])),
                f"http://127.0.0.1:{listener.getsockname()[1]}{CHAT_PATH}",
            )
            async with (
                httpx.AsyncClient() as http,
                http.stream("POST", url, json=CHAT | {"stream": True, "script": ["FLOOD"]}),
                asyncio.timeout(60),
            ):
                statuses = [(await http.post(url, json=CHAT)).status_code]
                while backend.load:
                    await asyncio.sleep(0.05)
                await asyncio.sleep(0.05)
                statuses.append((await http.post(url, json=CHAT)).status_code)
            server.should_exit = True
            await running
        return statuses  # fmt: skip

    monkeypatch.setattr(connections, "SILENCE_SECONDS", 1)
    assert asyncio.run(stop_reading()) == [429, 200]
    assert 0 < upstream.flooded < FLOOD_CHUNKS / 10


@pytest.mark.parametrize(("options", "is_open"), [([], False), (["--no-api-key"], True)])
def test_where_other_machines_can_reach_it_a_key_is_made_and_required(upstream, options, is_open):
    with serving("--upstream", upstream.url, "--host", "0.0.0.0", *options) as client, connected(client) as http:
        keys = re.findall(r"export CITEPROBE_API_KEY=(\w{40})", client.greeting)
        assert (http.get("/v1/models").status_code, len(keys)) == ((200, 0) if is_open else (401, 1))
        for key in keys:
            assert client.greeting.count(key) == 1
            assert client.with_options(api_key=key).models.list().data


def test_a_key_and_no_key_are_refused_together(citeprobe):
    result = citeprobe("serve", "--api-key", "secret", "--no-api-key")
    assert (result.code, "not both" in result.err) == (2, True)


def test_a_full_queue_is_a_429_until_a_client_leaves(server, upstream):
    def held():
        return server.stream("POST", "/v1/chat/completions", json=CHAT | {"stream": True, "script": ["a", "WAIT"]})

    with held(), held():
        refused = server.post("/v1/chat/completions", json=CHAT)
        assert (refused.status_code, refused.headers["retry-after"], refused.json()["error"]["code"]) == (429, "2", "rate_limit_exceeded")  # fmt: skip
        assert (metrics(server)["queue",], server.get("/health").status_code) == (2, 200)
    eventually(lambda: not metrics(server)["requests_in_progress", "chat"])
    assert server.post("/v1/chat/completions", json=CHAT).status_code == 200
    upstream.resume.set()
    eventually(lambda: not upstream.resume.is_set())


def test_checks_have_a_queue_of_their_own(server):
    head = f"POST {CHECK_PATH} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer secret\r\nContent-Length: 9\r\n\r\n"
    with ExitStack() as stalled:
        for _ in range(MOST_CHECKS):
            stalled.enter_context(socket.create_connection(("127.0.0.1", server.base_url.port))).sendall(head.encode())
        eventually(lambda: metrics(server).get(("requests_in_progress", "check")) == MOST_CHECKS)
        assert server.post(CHECK_PATH, json={"text": WRONG}).status_code == 429
        assert server.post(CHAT_PATH, json=CHAT).status_code == 200
    eventually(lambda: not metrics(server)["requests_in_progress", "check"])


def test_a_stalled_body_and_a_slow_reading_are_given_up_on(upstream, monkeypatch):
    async def stalling():
        yield b"{"
        await asyncio.Event().wait()

    async def post(**body):
        app = create_app(Upstream(upstream.url, None), Verifier(None, None), 1, gate.Access())
        async with httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://localhost") as http:
            response = await http.post(CHECK_PATH, **body)
        return response.status_code, "seconds" in response.json()["error"]["message"]

    monkeypatch.setattr(gate, "SILENCE_SECONDS", 0.05)
    monkeypatch.setattr(checks, "READING_SECONDS", 0)
    assert [asyncio.run(post(content=stalling())), asyncio.run(post(json={"text": WRONG}))] == [
        (408, True),
        (413, True),
    ]


def test_metrics_count_requests_tokens_flags_verdicts_and_sources(upstream, services):
    with serving("--upstream", upstream.url, "--crossref-url", upstream.url, services=services) as client, connected(client) as http:  # fmt: skip
        http.post("/v1/chat/completions", json=CHAT | {"script": [WRONG], "stream": True})
        http.post("/v1/chat/completions", json=CHAT | {"script": ["FAIL"], "stream": True})
        http.post("/v1/chat/completions", json={})
        http.post("/v1/citations/check", json={"text": WRONG * 2})
        found = metrics(http)
    expected = {
        ("requests_total", "chat", "200"): 2,
        ("failed_replies_total",): 1,
        ("requests_total", "chat", "400"): 1,
        ("request_seconds_count", "check"): 1,
        ("first_text_seconds_count",): 1,
        ("tokens_total", "completion"): 4,
        ("flags_total", "authors", "chat"): 1,
        ("flags_total", "title", "chat"): 0,
        ("verdicts_total", "check", "mismatch"): 2,
        ("source_up", "Crossref"): 0,
        ("source_up", "OpenAlex"): 1,
    }
    assert {name: found[name] for name in expected} == expected


def test_no_address_in_a_reference_is_fetched(upstream, services):
    entries = f"@article{{a, title={{Sand Kings}}, author={{Frank Herbert}}, url={{{upstream.url}/a}}, doi={{{upstream.url}/b}}}}\n"
    entries += (
        f"@article{{b, title={{Dune}}, doi={{10.1000/../../{upstream.url}}}, note={{\\url{{{upstream.url}/c}}}}}}"
    )
    with serving("--upstream", upstream.url, services=services) as client, connected(client) as http:
        before = upstream.reads
        assert http.post("/v1/citations/check", json={"text": entries}).json()["summary"]["references"] == 2
    assert (upstream.reads, bool(services.requests)) == (before, True)


def test_the_log_has_where_a_failure_was_and_none_of_its_text():
    def logged(name, message):
        private = "PRIVATE".lower()
        try:
            raise RuntimeError(private) from KeyError(private)
        except RuntimeError as error:
            return Discreet().format(
                logging.LogRecord(name, logging.ERROR, "a.py", 7, message, (), (None, error, None))
            )

    ours, other = logged("guard.proxy.http.app", "A reply failed"), logged("bibtexparser", "Cannot read private")
    assert all(part in ours for part in ("A reply failed", "test_serving.py", "RuntimeError", "KeyError"))
    assert "a.py, line 7" in other
    assert "Error: private" not in ours + other
    assert "read private" not in other


def test_sigterm_lets_a_stream_finish_and_takes_no_new_request(upstream):
    def is_refused():
        try:
            return not httpx.get(url)
        except httpx.TransportError:
            return True

    with serving("--upstream", upstream.url) as client, connected(client) as http, ThreadPoolExecutor() as pool:
        url = str(http.base_url.join("/health"))
        reply = pool.submit(
            http.post, "/v1/chat/completions", json=CHAT | {"stream": True, "script": ["a", "WAIT", "z"]}
        )
        eventually(lambda: httpx.get(url).json()["requests"])
        os.kill(client.pid, signal.SIGTERM)
        eventually(is_refused)
        # Long enough for a watcher that cuts streams at the signal to have done so.
        time.sleep(1)
        upstream.resume.set()
        assert '"content":"z"' in reply.result().text
        assert reply.result().text.endswith("data: [DONE]\n\n")
        assert os.waitid(os.P_PID, client.pid, os.WEXITED | os.WNOWAIT).si_status == 0
