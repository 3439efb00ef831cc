"""Measures what `--upstream` adds to a stream, in each protocol. Needs Linux and two cores.

The proxy has one core to itself, in front of a scripted server that writes references and prose. The figures are the
medians of the times to the first chunk that has text, and of the rates of long streams.
"""

import argparse
import asyncio
import json
import os
import sys
from contextlib import ExitStack
from statistics import median, quantiles
from typing import Any, NamedTuple

from guard_cost import PIECES
from servers import CITEPROBE, Server, started, stream

CHAT, CHUNKS = "chat/completions", 10_000
ROUTES = (CHAT, "responses", "messages")


class Trial(NamedTuple):
    server: Server
    route: str
    model: str


def scripted(route: str) -> tuple[bytes, list[bytes], bytes]:
    """What comes before the text, the text's chunks, and what comes after it."""

    def events(*messages: dict[str, Any]) -> bytes:
        names = (f"event: {message['type']}\n" if "type" in message else "" for message in messages)
        return "".join(f"{name}data: {json.dumps(one)}\n\n" for name, one in zip(names, messages, strict=True)).encode()

    def chunk(delta: dict[str, str], reason: str | None = None) -> bytes:
        choices = [{"index": 0, "delta": delta, "finish_reason": reason}]
        return events({"id": "1", "object": "chat.completion.chunk", "created": 1, "model": "m", "choices": choices})

    if route == CHAT:
        return b"", [chunk({"content": piece}) for piece in PIECES], chunk({}, "stop") + b"data: [DONE]\n\n"
    if route == "messages":
        block = {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}}
        delta = {"type": "content_block_delta", "index": 0}
        end = {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {}}
        return (
            events({"type": "message_start", "message": {"id": "1", "content": [], "usage": {}}}, block),
            [events(delta | {"delta": {"type": "text_delta", "text": piece}}) for piece in PIECES],
            events({"type": "content_block_stop", "index": 0}, end, {"type": "message_stop"}),
        )
    at, response = {"item_id": "1", "output_index": 0, "content_index": 0}, {"id": "1", "output": []}
    item = {"type": "response.output_item.added", "output_index": 0, "item": {"type": "message", "id": "1"}}
    part = {"type": "response.content_part.added", "part": {"type": "output_text", "text": ""}}
    return (
        events({"type": "response.created", "response": response}, item, part | at),
        [events({"type": "response.output_text.delta", "delta": piece, "logprobs": []} | at) for piece in PIECES],
        events({"type": "response.completed", "response": response}),
    )


async def recite(port: int) -> None:
    """An upstream that is never the slower side."""
    scripts = {f"/v1/{route}".encode(): scripted(route) for route in ROUTES}

    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        head = (await reader.readuntil(b"\r\n\r\n")).lower()
        writer.write(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nConnection: close\r\n\r\n")
        if length := int(head.partition(b"content-length:")[2].partition(b"\r")[0] or 0):
            body = json.loads(await reader.readexactly(length))
            opening, chunks, ending = scripts[head.split()[1]]
            writer.writelines([opening, *chunks[: body.get("max_tokens") or body["max_output_tokens"]], ending])
        writer.close()

    await (await asyncio.start_server(answer, "127.0.0.1", port)).serve_forever()


async def timed(trial: Trial, count: int) -> list[tuple[float, bytes]]:
    turns = [{"role": "user", "content": "Hi"}]
    asked = {"messages": turns, "max_tokens": count}
    if trial.route == "responses":
        asked = {"input": turns, "max_output_tokens": count}
    return await stream(trial.server, {"model": trial.model} | asked, trial.route)


async def measure(trials: dict[str, Trial], requests: int, rounds: int) -> None:
    first, rates = ({name: list[float]() for name in trials} for _ in range(2))
    opening = json.dumps(PIECES[0])[:-1].encode()
    for _ in range(requests):
        for name, trial in trials.items():
            first[name].append(1000 * next(seconds for seconds, event in await timed(trial, 1) if opening in event))
    for _ in range(rounds):
        for name, trial in trials.items():
            rates[name].append(CHUNKS / (await timed(trial, CHUNKS))[-1][0])
    print(f"| Route | First text, ms: median of {requests} | 95th percentile | Chunks a second: median of {rounds} |")
    print("| --- | --- | --- | --- |")
    for name, waits in first.items():
        rate = f"{median(rates[name]):,.0f}" if rounds else ""
        print(f"| {name} | {median(waits):.1f} | {quantiles(waits, n=20)[-1]:.1f} | {rate} |")
    print(f"Load average: {os.getloadavg()[0]:.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--requests", type=int, default=200)
    parser.add_argument("--rounds", type=int, default=5, help=f"streams of {CHUNKS:,} chunks")
    parser.add_argument("--port", type=int, help=argparse.SUPPRESS)
    if (options := parser.parse_args()).port:
        return asyncio.run(recite(options.port))
    proxy_core, *other_cores = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, other_cores)
    with ExitStack() as servers:
        upstream = servers.enter_context(started([sys.executable, __file__]))
        command = ["taskset", "-c", str(proxy_core), *CITEPROBE, "--upstream", f"http://127.0.0.1:{upstream.port}"]
        same, chat = (servers.enter_context(started([*command, "--upstream-api", api])) for api in ("same", "chat"))
        trials = {}
        for route in ROUTES:
            trials[f"{route}, direct"] = Trial(upstream, route, "m")
            trials |= {f"{route}, {mode}": Trial(same, route, f"m+{mode}") for mode in ("off", "flag", "repair")}
            trials |= {} if route == CHAT else {f"{route} as chat, flag": Trial(chat, route, "m+flag")}
        return asyncio.run(measure(trials, options.requests, options.rounds))


if __name__ == "__main__":
    main()
