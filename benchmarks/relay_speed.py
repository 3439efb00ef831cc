"""Measures what `--upstream` adds to a stream. Needs Linux and two cores.

The proxy has one core to itself, in front of a scripted server that writes references and prose. The figures are the
medians of 200 first chunks, and of 5 streams of 10,000 chunks.
"""

import argparse
import asyncio
import json
import os
import sys
from statistics import median, quantiles

from guard_cost import PIECES
from servers import CITEPROBE, Server, started, stream

REQUESTS, ROUNDS, CHUNKS = 200, 5, 10_000


async def recite(port: int) -> None:
    """An upstream that is never the slower side."""

    def event(delta: dict[str, str], reason: str | None = None) -> bytes:
        choices = [{"index": 0, "delta": delta, "finish_reason": reason}]
        chunk = {"id": "1", "object": "chat.completion.chunk", "created": 1, "model": "m", "choices": choices}
        return f"data: {json.dumps(chunk)}\n\n".encode()

    events = [event({"content": piece}) for piece in PIECES]

    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        head = (await reader.readuntil(b"\r\n\r\n")).lower()
        length = int(head.partition(b"content-length:")[2].partition(b"\r")[0] or 0)
        count = json.loads(await reader.readexactly(length))["max_tokens"] if length else 0
        writer.write(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nConnection: close\r\n\r\n")
        writer.writelines([*events[:count], event({}, "stop"), b"data: [DONE]\n\n"])
        writer.close()

    await (await asyncio.start_server(answer, "127.0.0.1", port)).serve_forever()


async def measure(routes: dict[str, tuple[Server, str]]) -> None:
    async def times(route: str, count: int) -> list[float]:
        server, model = routes[route]
        body = {"model": model, "messages": [{"role": "user", "content": "Hi"}], "max_tokens": count}
        return [seconds for seconds, _ in await stream(server, body)]

    first, rates = ({route: list[float]() for route in routes} for _ in range(2))
    for _ in range(REQUESTS):
        for route in routes:
            first[route].append(1000 * (await times(route, 1))[0])
    for _ in range(ROUNDS):
        for route in routes:
            rates[route].append(CHUNKS / (await times(route, CHUNKS))[-1])
    print(f"| Route | First chunk, ms: median of {REQUESTS} | 95th percentile | Chunks a second: median of {ROUNDS} |")
    print("| --- | --- | --- | --- |")
    for route, waits in first.items():
        print(f"| {route} | {median(waits):.1f} | {quantiles(waits, n=20)[-1]:.1f} | {median(rates[route]):,.0f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, help=argparse.SUPPRESS)
    if port := parser.parse_args().port:
        return asyncio.run(recite(port))
    proxy_core, *other_cores = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, other_cores)
    with (
        started([sys.executable, __file__]) as upstream,
        started(
            ["taskset", "-c", str(proxy_core), *CITEPROBE, "--upstream", f"http://127.0.0.1:{upstream.port}"]
        ) as proxy,
    ):
        modes = {mode: (proxy, f"m+{mode}") for mode in ("off", "flag", "repair")}
        return asyncio.run(measure({"direct": (upstream, "m"), **modes}))


if __name__ == "__main__":
    main()
