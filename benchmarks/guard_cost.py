"""The processor time that guarding takes for each token of a reply, apart from the model's time and the server's.

A scripted reply, which cites the starter list's works, is guarded in this process with made-up scores. Each figure is
the median of five rounds.
"""

import asyncio
import time
from collections.abc import AsyncGenerator

import numpy as np

from guard.engine.messages import Token
from guard.evidence.records import STARTER, read_records
from guard.evidence.verifier import Verifier
from guard.guarding.backend import ModelReply, ReplyRequest
from guard.guarding.events import Event, ScoredToken, Text
from guard.guarding.relay import guarded
from guard.packs.pack import Pack
from guard.paths import shipped_models

PROSE = "It is widely read, and the later literature builds on it in several ways that a newcomer should know about.\n"
TEXT = "".join(
    f'{number}. {", ".join(work.authors)} ({work.year}). "{work.title}".\n\n{PROSE}\n'
    for number, work in enumerate(read_records(STARTER), start=1)
)
# About a token each.
PIECES = [TEXT[start : start + 4] for start in range(0, len(TEXT), 4)]
LENGTH, ROUNDS = 1_000, 5


async def microseconds(mode: str, prompt: int, reply: int, pack: Pack, verifier: Verifier) -> float:
    start = time.process_time()
    request = ReplyRequest(messages=[{"role": "user", "content": "".join(PIECES[-prompt:])}], modes=[mode])

    async def written() -> AsyncGenerator[Event]:
        for index, piece in enumerate(PIECES[:reply]):
            yield ScoredToken(Token(0, -1, 4 * index, 4 * index + 4), [1.0] * 5, scored_until=4 * index + 4)
            yield Text(piece, 4 * index)
            await asyncio.sleep(0)

    async for _ in guarded(ModelReply(written(), "probe", pack.manifest.probes), request, verifier, deadline=60):
        pass
    return 1e6 * (time.process_time() - start) / reply


async def report() -> None:
    pack, verifier = Pack.load(shipped_models() / "SmolLM2-360M-Instruct"), Verifier(None, None)
    print("| Prompt tokens | Reply tokens | `flag`, µs a token | `repair` |\n| --- | --- | --- | --- |")
    for prompt, reply in ((LENGTH, LENGTH), (LENGTH, 10 * LENGTH), (10 * LENGTH, LENGTH)):
        costs = [
            np.median([await microseconds(mode, prompt, reply, pack, verifier) for _ in range(ROUNDS)])
            for mode in ("flag", "repair")
        ]
        print(f"| {prompt:,} | {reply:,} | {costs[0]:.0f} | {costs[1]:.0f} |")
