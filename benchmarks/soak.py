"""Runs many clients in mixed modes and protocols, while a third of them keep disconnecting. Needs Linux.

Each request's schema allows only one reply, which holds that request's number, so a mixed-up reply cannot pass. The run
fails on a mixed-up reply, on any 5xx, or if a request is left in the queue. It also prints the server's memory.
"""

import argparse
import asyncio
import json
import time
from collections import Counter
from itertools import count
from random import Random
from typing import Any

import httpx
from prometheus_client.parser import text_string_to_metric_families
from servers import CITEPROBE, started

from guard.engine.settings import SMALL_MODEL

NUMBERS, SAMPLES = count(1000), 10
ROUTES, RIGHT = ("chat/completions", "responses", "messages", "mcp"), "its own reply"
Json = dict[str, Any]
# How often each outcome came, on each route.
Outcomes = Counter[tuple[str, str]]


def asked(route: str, question: str, schema: Json) -> Json:
    turns, shape = [{"role": "user", "content": question}], {"type": "json_schema", "schema": schema}
    if route == "responses":
        return {"input": turns, "text": {"format": shape}}
    if route == "messages":
        return {"messages": turns, "output_config": {"format": shape}}
    return {"messages": turns, "response_format": {"type": "json_schema", "json_schema": {"schema": schema}}}


def text_of(message: Json) -> str:
    """That of a whole reply, or of one message of a stream."""
    match message:
        case {"choices": [{"message": {"content": str(text)}} | {"delta": {"content": str(text)}}]}:
            return text
        case {"output": [{"content": [{"text": str(text)}]}]} | {"delta": str(text)}:
            return text
        case {"content": [{"text": str(text)}]} | {"delta": {"text": str(text)}}:
            return text
    return ""


async def chat(http: httpx.AsyncClient, route: str, model: str, number: int) -> str:
    expected = {"title": f"Sand {number}", "author": "Ann Roe"}
    body = asked(route, f"Cite work {number}.", {"const": expected}) | {"model": model, "stream": number % 2 == 0}
    response = await http.post(f"/v1/{route}", json=body)
    if not response.is_success:
        return f"HTTP {response.status_code}"
    lines = [line.removeprefix("data: ") for line in response.text.splitlines() if line.startswith(("data: {", "{"))]
    messages = list(map(json.loads, lines))
    if any(message.get("error") for message in messages):
        return "an error event"
    guards = [guard for message in messages if (guard := message.get("response", message).get("guard"))]
    titles = [reference["fields"]["title"]["text"] for guard in guards[-1:] for reference in guard["references"]]
    expected_titles = [] if model.endswith("+off") else [expected["title"]]
    is_right = json.loads("".join(map(text_of, messages))) == expected and titles == expected_titles
    return RIGHT if is_right else "a mixed reply"


async def check(http: httpx.AsyncClient, number: int) -> str:
    """Over MCP."""
    call = {
        "name": "check_references",
        "arguments": {"text": f"@book{{k{number}, title={{Sand}}, author={{Ann Roe}}}}"},
    }
    body = {"jsonrpc": "2.0", "id": number, "method": "tools/call", "params": call}
    response = await http.post("/mcp", json=body, headers={"Accept": "application/json, text/event-stream"})
    if not response.is_success:
        return f"HTTP {response.status_code}"
    return RIGHT if f'"k{number}"' in response.text else "a mixed reply"


async def client(http: httpx.AsyncClient, index: int, models: list[str], end: float, outcomes: Outcomes) -> None:
    random = Random(index)
    while time.monotonic() < end:
        patience = random.uniform(0, 15) if index % 3 == 0 else None
        route, number = random.choice(ROUTES), next(NUMBERS)
        asking = check(http, number) if route == "mcp" else chat(http, route, random.choice(models), number)
        try:
            outcomes[await asyncio.wait_for(asking, patience), route] += 1
        except TimeoutError:
            outcomes["disconnected", route] += 1


async def metrics(http: httpx.AsyncClient) -> Counter[str]:
    found = Counter[str]()
    for family in text_string_to_metric_families((await http.get("/metrics")).text):
        for sample in family.samples:
            found["5xx" if sample.labels.get("status", "").startswith("5") else sample.name] += round(sample.value)
    return found


async def soak(port: int, model: str, clients: int, seconds: float) -> bool:
    limits = httpx.Limits(max_connections=None, max_keepalive_connections=0)
    async with httpx.AsyncClient(base_url=f"http://127.0.0.1:{port}", timeout=600, limits=limits) as http:
        models = [listed["id"] for listed in (await http.get("/v1/models")).json()["data"]]
        models.append(model + "".join(name.removeprefix(model) for name in models if not name.endswith("+off")))
        outcomes, end, memory = Outcomes(), time.monotonic() + seconds, []
        running = asyncio.gather(*(client(http, index, models, end, outcomes) for index in range(clients)))
        for _ in range(SAMPLES):
            await asyncio.sleep(seconds / SAMPLES)
            memory.append((await metrics(http))["process_resident_memory_bytes"] // 10**6)
        await running
        await asyncio.sleep(3)
        last = await metrics(http)
    left = last["citeprobe_queue"] + last["citeprobe_requests_in_progress"]
    print(f"Modes: {', '.join(name.removeprefix(model) or 'flag' for name in models)}")
    print(*(f"{route}, {outcome}: {times}" for (outcome, route), times in sorted(outcomes.items())), sep="\n")
    print(f"5xx: {last['5xx']}. Left in the queue: {left}. Tokens: {last['citeprobe_tokens_total']:,}")
    print(f"Resident MB at each tenth: {memory}")
    return {outcome for outcome, _ in outcomes} <= {RIGHT, "disconnected"} and not last["5xx"] and not left


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=SMALL_MODEL)
    parser.add_argument("--clients", type=int, default=64)
    parser.add_argument("--seconds", type=float, default=300)
    options, for_server = parser.parse_known_args()
    with started([*CITEPROBE, "--model", options.model, *for_server]) as server:
        is_sound = asyncio.run(soak(server.port, options.model, options.clients, options.seconds))
    raise SystemExit(not is_sound)


if __name__ == "__main__":
    main()
