"""Sends the server inputs that are cheap to write and could be costly to handle. Needs Linux.

Each input goes once to a fresh server on loopback, while `/health` is asked about every 10 ms. The run fails if an
answer takes over 0.25 s, or if the server's processes grow by 300 MB. A server is killed if it passes a cap on memory
or time. The inputs that need a model run on SmolLM2-135M with short replies, since the memory of long replies is
bounded by the engine's budget for caches instead.
"""

import argparse
import io
import json
import os
import socket
import sys
import time
import zipfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import docx
import httpx
from servers import CITEPROBE, Server, started

from guard.evidence.records import STARTER, read_records
from guard.proxy.http.gate import SILENCE_SECONDS

CHAT, CHECK = "/v1/chat/completions", "/v1/citations/check"
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SLOWEST_HEALTH, MOST_GROWTH_MB = 0.25, 300
CAP_MB, CAP_SECONDS = 1_500, 300
# A function that sends one input to a server, and describes the outcome.
CostlyInput = Callable[[Server], str]


class Parrot(BaseHTTPRequestHandler):
    """An upstream that repeats the last message once, or in a stream 100,000 times."""

    def do_GET(self) -> None:
        self.send_response(200)
        self.end_headers()

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        message, is_stream = {"content": body["messages"][-1]["content"]}, body.get("stream")
        reply = json.dumps({"choices": [{"delta" if is_stream else "message": message}]}).encode()
        self.send_response(200)
        self.send_header("content-type", "text/event-stream" if is_stream else "application/json")
        self.end_headers()
        with suppress(OSError):
            if is_stream:
                self.wfile.writelines([b"data: %s\n\n" % reply] * 100_000)
            else:
                self.wfile.write(reply)

    def log_message(self, *_: Any) -> None:
        pass


def post(path: str, server: Server, **request: Any) -> str:
    return f"HTTP {httpx.post(f'http://127.0.0.1:{server.port}{path}', timeout=CAP_SECONDS, **request).status_code}"


def chat_body(text: str = "Hi", mode: str = "", **options: Any) -> bytes:
    body = {"model": MODEL + mode, "messages": [{"role": "user", "content": text}], "max_tokens": 8} | options
    return json.dumps(body, separators=(",", ":")).encode()


def chat(text: str = "Hi", mode: str = "", **options: Any) -> CostlyInput:
    return partial(post, CHAT, content=chat_body(text, mode, **options))


def after_reply(text: str) -> CostlyInput:
    return chat(messages=[{"role": "assistant", "content": text}, {"role": "user", "content": "Hi"}])


def check(name: str, content: str | bytes) -> CostlyInput:
    return partial(post, CHECK, files={"file": (name, content)})


def wrong_references(count: int, separator: str = "\n") -> str:
    works = enumerate(islice(cycle(read_records(STARTER)), count), start=1)
    return separator.join(f'{number}. "{work.title}" by Ann Roe ({1900 + number % 97}).' for number, work in works)


def word_file(megabytes: int) -> bytes:
    docx.Document().save(empty := io.BytesIO())
    with zipfile.ZipFile(empty) as source, zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as target:
        for name in source.namelist():
            paragraphs = b"<w:p/>" * (megabytes * 10**6 // 6 if name == "word/document.xml" else 0)
            target.writestr(name, source.read(name).replace(b"<w:body>", b"<w:body>" + paragraphs))
    return file.getvalue()


def stop_reading(server: Server) -> str:
    body, start = chat_body("Sand. " * 2_000, "+off", stream=True), time.monotonic()
    with socket.create_connection(("127.0.0.1", server.port)) as client:
        client.sendall(
            f"POST {CHAT} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n".encode() + body
        )
        for _ in range(3 * SILENCE_SECONDS):
            time.sleep(1)
            if not httpx.get(f"http://127.0.0.1:{server.port}/health").json()["requests"]:
                return f"dropped after {time.monotonic() - start:.0f} s"
    raise RuntimeError("The server never dropped the client.")


def upstream_cases() -> Iterator[tuple[str, CostlyInput]]:
    macros = "".join(f"@string{{m{level + 1} = m{level} # m{level}}}\n" for level in range(28))
    yield "28 doubling `@string` macros", check("a.bib", f'@string{{m0 = "sand"}}\n{macros}@misc{{a, title = m28}}')
    for megabytes in (15, 400):
        yield f"A Word file that unpacks to {megabytes} MB", check("a.docx", word_file(megabytes))
    yield "`messages` of 400,000 numbers", chat(messages=[1] * 400_000)
    yield "A 15 MB array in an unknown key", chat(unknown=[[]] * 5_000_000)
    yield "The same of long numbers", chat(unknown=[10**3_999] * 3_700)
    yield "190,000 fractions", chat(unknown=[1.2345678901234567e-300] * 190_000)
    yield "A model's name of 15 MB", chat(mode="+ab" * 5_000_000)
    yield "A note of 3 million lines", after_reply("⚠ citeprobe: a" + "\n- " * 3_000_000)
    yield "CSL-JSON of 400,000 numbers", check("a.json", str([1] * 400_000))
    yield "CSL-JSON with 370,000 empty lists", check("a.json", json.dumps([{"title": "Sand", "a": [[]] * 370_000}]))
    yield "9,000 unclosed marks in an earlier reply", after_reply("[⚠ citeprobe: " * 9_000)
    yield "Checking 200 wrong references", check("a.txt", wrong_references(200))
    yield "Checking 5,000", check("a.txt", wrong_references(5_000))
    for mode in ("+flag", "+repair"):
        yield f"A whole reply of 1,000 wrong references, `{mode}`", chat(wrong_references(1_000), mode)
    yield "The same on one line", chat(wrong_references(1_000, " "))
    yield "A reply of 8,000 `~` and a backtick", chat("~" * 8_000 + "`\n")
    yield "A reply of an array with 6,000 escaped quotes", chat('[\n["' + '\\"' * 6_000 + "\n")
    yield "8,000 unclosed `\\bibitem`", check("a.bbl", "\\bibitem[" * 8_000)
    yield "8,000 unclosed `\\cite`", check("a.tex", "\\cite[" * 8_000)
    yield (
        "500 KB of prose, and an unknown heading",
        check("a.txt", "The sand moves\n" * 35_000 + f"Kilder\n{wrong_references(5)}"),
    )
    yield "A client that stops reading", stop_reading


def model_cases() -> Iterator[tuple[str, CostlyInput]]:
    yield "`messages` of 60,000 without a role", chat(messages=[{"a": 1}] * 60_000)
    yield "`messages` of 60,000 valid ones", chat(messages=[{"role": "user"}] * 60_000)
    yield "A prompt of 15 MB", chat("Sand. " * 2_500_000)
    yield "A note with a word of 20,000 letters", after_reply("⚠ citeprobe: a\n- “Sand”: " + "a" * 20_000)
    for count in (3_000, 490):
        schema = {"type": "object", "properties": {f"p{number}": {"type": "string"} for number in range(count)}}
        response_format = {"type": "json_schema", "json_schema": {"schema": schema}}
        yield f"A schema of {count:,} properties, with `n=16`", chat(n=16, response_format=response_format)
    yield "A prompt of 631 tokens, with `n=16`", chat(" sand" * 601, n=16, max_tokens=32)


def megabytes_of(server: Server) -> float:
    """The resident memory of all the server's processes."""
    pages = 0
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if os.getpgid(int(process.name)) == server.pid:
                pages += int((process / "statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 1e6


def measure(name: str, case: CostlyInput, options: list[str]) -> bool:
    with ThreadPoolExecutor(1) as sender, started([*CITEPROBE, *options]) as server, httpx.Client(timeout=60) as http:
        for warming in (chat(), check("a.txt", wrong_references(1))):
            warming(server)
        before, start = megabytes_of(server), time.monotonic()
        outcome, slowest, growth = sender.submit(case, server), 0.0, 0.0
        while True:
            is_last = outcome.done() or growth > CAP_MB or time.monotonic() - start > CAP_SECONDS
            slowest = max(slowest, http.get(f"http://127.0.0.1:{server.port}/health").elapsed.total_seconds())
            growth = max(growth, megabytes_of(server) - before)
            if is_last:
                break
            time.sleep(0.01)
        result, seconds = outcome.result() if outcome.done() else "killed at a cap", time.monotonic() - start
    print(f"| {name} | {result} | {seconds:.1f} | {slowest:.2f} | {growth:.0f} |", flush=True)
    return slowest <= SLOWEST_HEALTH and growth < MOST_GROWTH_MB and not result.startswith(("HTTP 5", "killed"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", default=[""], help="run only the inputs whose names hold one of these")
    parser.add_argument("--port", type=int, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.port:
        ThreadingHTTPServer(("127.0.0.1", arguments.port), Parrot).serve_forever()
    print("| Input | Outcome | Seconds | Slowest `/health`, s | Growth, MB |\n| --- | --- | --- | --- | --- |")
    with started([sys.executable, __file__]) as parrot:
        groups = (
            (upstream_cases(), ["--upstream", f"http://127.0.0.1:{parrot.port}"]),
            (model_cases(), ["--model", MODEL]),
        )
        failed = [
            name
            for cases, options in groups
            for name, case in cases
            if any(word in name for word in arguments.words) and not measure(name, case, options)
        ]
    if failed:
        sys.exit(f"Too slow or too large: {'; '.join(failed)}")


if __name__ == "__main__":
    main()
