"""Asking the questions as a client would: over HTTP, of the real proxy on loopback."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from typing import Any

import httpx
from httpx_sse import aconnect_sse

from guard.toolkit.engine import ProbeTap
from guard.toolkit.packs import Pack, Token
from guard.toolkit.proxy import Engine, mitigated, serving_on_loopback
from training.benchmark.generation import BATCH_SIZE, new_batch
from training.benchmark.plan import Question
from training.benchmark.replies import RecordedReply
from training.rows import saved
from training.trials.direct import Trials
from training.trials.outcomes import Trial

# A client cannot give a reply its opening, so the model needs room for its own.
OPENING_TOKENS = 30
GuardedReply = tuple[RecordedReply, dict[str, Any]]


def through_proxy(trials: Trials, questions: Sequence[Question], modes: Sequence[str]) -> Trial:
    pack, decoder = trials.pack, trials.decoder
    mitigation, probes = mitigated(pack, modes)

    def run() -> Trial:
        tap = ProbeTap(pack.layers, pack.weights, pack.biases)
        with closing(Engine(new_batch(decoder, tap))) as engine:
            answers = asyncio.run(_ask_all(engine, pack, questions, modes))
        steps = Counter[str]()
        for _, guard in answers:
            steps.update(guard.get("steering", {}))
        return Trial(
            replies=[reply for reply, _ in answers],
            risks=[
                {
                    field["start"]: field["risk"]
                    for reference in guard["references"]
                    for field in reference["fields"].values()
                }
                for _, guard in answers
            ],
            perplexity=trials.prose.perplexity(mitigation),
            steering=dict(steps),
        )

    return saved(trials.path(questions, mitigation, f"proxy {probes}"), Trial, run)


async def _ask_all(
    engine: Engine, pack: Pack, questions: Sequence[Question], modes: Sequence[str]
) -> list[GuardedReply]:
    body = {"model": engine.checkpoint.name, "temperature": 0, "stream": True, "guard": {"mode": modes, "notes": False}}
    # As in every other stage, Qwen3 does not think first.
    body["reasoning_effort"] = "none"
    places = asyncio.Semaphore(BATCH_SIZE)

    async def ask(client: httpx.AsyncClient, question: Question) -> GuardedReply:
        async with places:
            return await _ask(client, question, body)

    async with (
        serving_on_loopback(engine, pack) as url,
        httpx.AsyncClient(base_url=url, timeout=None, trust_env=False) as client,
    ):
        return await asyncio.gather(*(ask(client, question) for question in questions))


async def _ask(client: httpx.AsyncClient, question: Question, body: dict[str, Any]) -> GuardedReply:
    """Reads the reply as far as its first reference with a title. Gives it with its `guard` object."""
    prompt, text, guard, reason = question.prompt, "", dict[str, Any](), None
    body = body | {"messages": prompt.messages, "max_tokens": prompt.max_tokens + OPENING_TOKENS}
    async with aconnect_sse(client, "POST", "/v1/chat/completions", json=body) as source:
        source.response.raise_for_status()
        async for event in source.aiter_sse():
            if "error" in (chunk := event.json()):
                raise RuntimeError(chunk["error"]["message"])
            choice, guard = chunk["choices"][0], chunk.get("guard", {})
            text, reason = text + choice["delta"].get("content", ""), choice["finish_reason"]
            if reason or any("title" in reference["fields"] for reference in guard.get("references", ())):
                break
    # Labelling asks only whether the model wrote a span, and here it wrote them all.
    tokens = [Token(0, 0, 0, len(text))]
    return RecordedReply(id=question.id, text=text, tokens=tokens, finish_reason=reason or "stop"), guard
