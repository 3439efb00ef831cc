"""Asking the questions as a client would: over HTTP, of the real proxy on loopback."""

import asyncio
import socket
from collections import Counter
from collections.abc import Sequence
from contextlib import closing

import httpx
import uvicorn
from httpx_sse import aconnect_sse

from guard.engine.messages import Token
from guard.engine.taps import ProbeTap
from guard.engine.worker import Engine
from guard.evidence.verifier import Verifier
from guard.packs.mitigation import mitigated
from guard.proxy.backends.local import LocalModel
from guard.proxy.http.app import create_app
from guard.proxy.http.gate import Access
from guard.proxy.protocols.chat.chunks import Json
from guard.proxy.protocols.chat.schema import GuardOptions
from training.benchmark.generation import BATCH_SIZE, own_batch
from training.benchmark.plan import Question
from training.benchmark.replies import Reply
from training.pipeline.run import saved
from training.trials.direct import Trials
from training.trials.outcomes import Trial

# A client cannot give a reply its opening, so the model needs room for its own.
OPENING_TOKENS = 30


def through_proxy(trials: Trials, questions: Sequence[Question], modes: Sequence[str]) -> Trial:
    pack, decoder = trials.pack, trials.decoder
    mitigation, probes = mitigated(pack, modes, GuardOptions())

    def run() -> Trial:
        tap = ProbeTap(pack.layers, pack.weights, pack.biases)
        with closing(Engine(own_batch(decoder, tap))) as engine:
            answers = asyncio.run(_ask_all(LocalModel(engine, pack), questions, modes))
        steps = Counter[str]()
        for _, guard in answers:
            steps.update(guard.get("steering", {}))
        return Trial(
            replies=[reply for reply, _ in answers],
            risks=[
                {field["start"]: field["risk"] for own in guard["references"] for field in own["fields"].values()}
                for _, guard in answers
            ],
            perplexity=trials.prose.perplexity(mitigation),
            steering=dict(steps),
        )

    return saved(trials.path(questions, mitigation, f"proxy {probes}"), Trial, run)


async def _ask_all(model: LocalModel, questions: Sequence[Question], modes: Sequence[str]) -> list[tuple[Reply, Json]]:
    app, name = create_app(model, Verifier(None, None), 1, Access()), (await model.models())[0]["id"]
    server, places = uvicorn.Server(uvicorn.Config(app, log_level="warning")), asyncio.Semaphore(BATCH_SIZE)
    body = {"model": name, "temperature": 0, "stream": True, "guard": {"mode": modes, "notes": False}}
    # As in every other stage, Qwen3 does not think first.
    body["reasoning_effort"] = "none"

    async def ask(client: httpx.AsyncClient, question: Question) -> tuple[Reply, Json]:
        async with places:
            return await _ask(client, question, body)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        serving, url = asyncio.create_task(server.serve([listener])), f"http://127.0.0.1:{listener.getsockname()[1]}"
        try:
            async with httpx.AsyncClient(base_url=url, timeout=None, trust_env=False) as client:
                return await asyncio.gather(*(ask(client, question) for question in questions))
        finally:
            server.should_exit = True
            await serving


async def _ask(client: httpx.AsyncClient, question: Question, body: Json) -> tuple[Reply, Json]:
    """As far as its first reference with a title."""
    prompt, text, guard, reason = question.prompt, "", dict[str, object](), None
    body = body | {"messages": prompt.messages, "max_tokens": prompt.max_tokens + OPENING_TOKENS}
    async with aconnect_sse(client, "POST", "/v1/chat/completions", json=body) as source:
        source.response.raise_for_status()
        async for event in source.aiter_sse():
            if "error" in (chunk := event.json()):
                raise RuntimeError(chunk["error"]["message"])
            choice, guard = chunk["choices"][0], chunk.get("guard", {})
            text, reason = text + choice["delta"].get("content", ""), choice["finish_reason"]
            if reason or any("title" in own["fields"] for own in chunk.get("guard", {}).get("references", ())):
                break
    # Labelling asks only whether the model wrote a span, and here it wrote them all.
    return Reply(id=question.id, text=text, tokens=[Token(0, 0, 0, len(text))], finish_reason=reason or "stop"), guard
