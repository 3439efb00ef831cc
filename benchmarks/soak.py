"""Runs many clients in mixed modes for some minutes, while a third of them keep disconnecting. Needs Linux.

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


async def chat(http: httpx.AsyncClient, model: str, number: int) -> str:
    expected = {"title": f"Sand {number}", "author": "Ann Roe"}
    body: dict[str, Any] = {"model": model, "messages": [{"role": "user", "content": f"Cite work {number}."}]}
    body["response_format"] = {"type": "json_schema", "json_schema": {"schema": {"const": expected}}}
    response = await http.post("/v1/chat/completions", json=body | {"stream": number % 2 == 0})
    if not response.is_success:
        return f"HTTP {response.status_code}"
    if number % 2:
        chunks = [whole := response.json()]
        content = whole["choices"][0]["message"]["content"]
    else:
        chunks = [
            json.loads(line[len("data: ") :]) for line in response.text.splitlines() if line.startswith("data: {")
        ]
        if "error" in chunks[-1]:
            return "an error event"
        content = "".join(chunk["choices"][0]["delta"].get("content", "") for chunk in chunks)
    references = chunks[-1].get("guard", {"references": []})["references"]
    titles = [reference["fields"]["title"]["text"] for reference in references]
    expected_titles = [] if model.endswith("+off") else [expected["title"]]
    return "its own reply" if json.loads(content) == expected and titles == expected_titles else "a mixed reply"


async def client(http: httpx.AsyncClient, index: int, models: list[str], end: float, outcomes: Counter[str]) -> None:
    random = Random(index)
    while time.monotonic() < end:
        patience = random.uniform(0, 15) if index % 3 == 0 else None
        try:
            outcomes[await asyncio.wait_for(chat(http, random.choice(models), next(NUMBERS)), patience)] += 1
        except TimeoutError:
            outcomes["disconnected"] += 1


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
        outcomes, end, memory = Counter[str](), time.monotonic() + seconds, []
        running = asyncio.gather(*(client(http, index, models, end, outcomes) for index in range(clients)))
        for _ in range(SAMPLES):
            await asyncio.sleep(seconds / SAMPLES)
            memory.append((await metrics(http))["process_resident_memory_bytes"] // 10**6)
        await running
        await asyncio.sleep(3)
        last = await metrics(http)
    left = last["citeprobe_queue"] + last["citeprobe_requests_in_progress"]
    print(f"Modes: {', '.join(name.removeprefix(model) or 'flag' for name in models)}\nOutcomes: {dict(outcomes)}")
    print(f"5xx: {last['5xx']}. Left in the queue: {left}. Tokens: {last['citeprobe_tokens_total']:,}")
    print(f"Resident MB at each tenth: {memory}")
    return outcomes.keys() <= {"its own reply", "disconnected"} and not last["5xx"] and not left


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
