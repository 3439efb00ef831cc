"""Asking questions greedily, as a client would: over HTTP, of the real proxy on loopback. Each trial is saved."""

import asyncio
import hashlib
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx
from httpx_sse import aconnect_sse
from pydantic import BaseModel

from guard.toolkit.engine import Decoder, ProbeTap
from guard.toolkit.packs import Gain, Pack
from guard.toolkit.proxy import Engine, serving_on_loopback
from guard.toolkit.references import Field, find_references
from training.benchmark.generation import BATCH_SIZE, LONGEST_THOUGHT, new_batch
from training.benchmark.plan import Question
from training.rows import saved
from training.trials.gains import gain
from training.trials.questions import Quiz, rightness


class Answer(BaseModel):
    """A reply as far as its first reference with a title."""

    text: str
    values: dict[Field, str]
    risks: dict[Field, float]


class Trial(BaseModel):
    answers: list[Answer]


@dataclass(frozen=True)
class Trials:
    decoder: Decoder
    directory: Path

    def run(self, quiz: Quiz, pack: Pack, mode: str) -> Trial:
        manifest, vectors = pack.manifest, pack.vectors.values() if mode == "steer" else ()
        settings = {
            "suppress": manifest.suppress and (manifest.suppress.beta, sorted(map(sorted, pack.neurons.values()))),
            "steer": {book: (steer.component, steer.alpha) for book, steer in manifest.steer.items()},
        }
        prompts = [question.prompt.messages for question in quiz.questions]
        inputs = repr([mode, settings.get(mode), prompts, self.decoder.precision]).encode()
        arrays = [pack.weights, *(array for of_book in vectors for array in of_book.arrays.values())]
        digest = hashlib.sha256(b"".join([inputs, *(array.tobytes() for array in arrays)])).hexdigest()
        return saved(self.directory / f"{digest[:16]}.json", Trial, lambda: self._run(quiz.questions, pack, mode))

    def gain(self, quiz: Quiz, pack: Pack, mode: str) -> Gain:
        before, after = (
            [rightness(question, answer.values) for question, answer in zip(quiz.questions, trial.answers, strict=True)]
            for trial in (self.run(quiz, pack, "flag"), self.run(quiz, pack, mode))
        )
        return gain(quiz.measure, before, after, quiz.groups)

    def _run(self, questions: Sequence[Question], pack: Pack, mode: str) -> Trial:
        with closing(Engine(new_batch(self.decoder, ProbeTap(pack.layers, pack.weights, pack.biases)))) as engine:
            return Trial(answers=asyncio.run(_ask_all(engine, pack, questions, mode)))


async def _ask_all(engine: Engine, pack: Pack, questions: Sequence[Question], mode: str) -> list[Answer]:
    body = {"model": engine.checkpoint.name, "temperature": 0, "stream": True, "guard": {"mode": mode, "notes": False}}
    places = asyncio.Semaphore(BATCH_SIZE)
    room = LONGEST_THOUGHT if engine.checkpoint.thinks else 0

    async def ask(client: httpx.AsyncClient, question: Question) -> Answer:
        prompt = question.prompt
        async with places:
            return await _ask(client, body | {"messages": prompt.messages, "max_tokens": prompt.max_tokens + room})

    async with (
        serving_on_loopback(engine, pack) as url,
        httpx.AsyncClient(base_url=url, timeout=None, trust_env=False) as client,
    ):
        return await asyncio.gather(*(ask(client, question) for question in questions))


async def _ask(client: httpx.AsyncClient, body: dict[str, Any]) -> Answer:
    text, fields = "", dict[Field, Any]()
    async with aconnect_sse(client, "POST", "/v1/chat/completions", json=body) as source:
        source.response.raise_for_status()
        async for event in source.aiter_sse():
            if "error" in (chunk := event.json()):
                raise RuntimeError(chunk["error"]["message"])
            choice, references = chunk["choices"][0], chunk.get("guard", {}).get("references", ())
            text += choice["delta"].get("content", "")
            fields = next((reference["fields"] for reference in references if "title" in reference["fields"]), {})
            if fields or choice["finish_reason"]:
                break
    # The server gives each field as it was written, and the reader gives its value.
    start = fields["title"]["start"] if fields else -1
    read = next((found.fields for found in find_references(text) if found.start <= start < found.end), {})
    return Answer(
        text=text,
        values={name: written.value for name, written in read.items()},
        risks={name: field["risk"] for name, field in fields.items() if field["risk"] is not None},
    )
