"""Starting a server on loopback, and reading its streams with as little work as possible."""

import asyncio
import json
import os
import socket
import subprocess
import sys
import time
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import Any

import httpx

CITEPROBE = [str(Path(sys.executable).with_name("citeprobe")), "serve", "--offline"]
LAST_LINES = (b"data: [DONE]", b"event: response.completed", b"event: message_stop")


@dataclass(frozen=True)
class Server:
    port: int
    pid: int


@contextmanager
def started(command: Sequence[str], environment: Mapping[str, str] = {}) -> Iterator[Server]:
    """The command is given `--port`, and must answer at /health. It leads a process group of its own."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command, environment = [*command, "--port", str(port)], {**os.environ, **environment}
    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, start_new_session=True) as process:
        try:
            while not _is_ready(port):
                if process.poll() is not None:
                    raise SystemExit(f"The server stopped before it was ready: {' '.join(command)}")
                time.sleep(0.5)
            yield Server(port, process.pid)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, 9)


def _is_ready(port: int) -> bool:
    with suppress(httpx.TransportError):
        return httpx.get(f"http://127.0.0.1:{port}/health", timeout=30).is_success
    return False


def logprobs_of(field: Mapping[str, Any], choice: Mapping[str, Any]) -> list[float]:
    """Those of the tokens that wrote a field of `guard`, in a whole reply's choice."""
    text, entries = choice["message"]["content"], choice["logprobs"]["content"]
    ends = list(accumulate(len(entry["bytes"] or ()) for entry in entries))
    start, end = (len(text[: field[edge]].encode()) for edge in ("start", "end"))
    return [entry["logprob"] for entry in entries[bisect_right(ends, start) : bisect_left(ends, end) + 1]]


async def stream(server: Server, body: Mapping[str, Any], route: str = "chat/completions") -> list[tuple[float, bytes]]:
    """Returns each event of the reply, with the seconds from the request to its arrival."""
    reader, writer = await asyncio.open_connection("127.0.0.1", server.port, limit=2**26)
    content = json.dumps({**body, "stream": True})
    head = f"POST /v1/{route} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json"
    start, events = time.perf_counter(), list[tuple[float, bytes]]()
    writer.write(f"{head}\r\nContent-Length: {len(content)}\r\n\r\n{content}".encode())
    if b" 200 " not in (status := await reader.readline()):
        raise RuntimeError(status + await reader.read(1000))
    while (line := await reader.readuntil()).strip() not in LAST_LINES:
        if line.startswith(b"data: "):
            events.append((time.perf_counter() - start, line[len(b"data: ") :]))
    writer.close()
    return events
