"""The model that this server runs itself."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from typing import TYPE_CHECKING

from guard.engine.messages import Token
from guard.guarding.backend import Reply
from guard.guarding.scorer import Conversation, Scorer
from guard.packs.mitigation import mitigated
from guard.packs.pack import Pack
from guard.proxy.backends.prompting import Prompt, build_prompt
from guard.proxy.errors import model_not_found, validated
from guard.proxy.protocols.chat.chunks import Json, chunk, new_head
from guard.proxy.protocols.chat.schema import ChatRequest, Envelope

if TYPE_CHECKING:
    from guard.engine.worker import Engine


class LocalModel:
    def __init__(self, engine: "Engine", pack: Pack | None) -> None:
        self._engine, self._checkpoint, self._pack = engine, engine.checkpoint, pack
        self._started, self.tokens = int(time.time()), Counter[str]()
        self.refusals = {} if pack and pack.vectors else {"steer": "this model has no steering vectors"}
        if not (pack and pack.manifest.suppress):
            self.refusals["suppress"] = "this model has no neuron sets"

    @property
    def load(self) -> int:
        return self._engine.load

    @property
    def is_healthy(self) -> bool:
        return self._engine.is_healthy

    async def models(self) -> list[Json]:
        return [{"id": self._checkpoint.name, "object": "model", "created": self._started, "owned_by": "citeprobe"}]

    async def start(self, envelope: Envelope, body: Json, modes: Sequence[str]) -> Reply:
        chat = await asyncio.to_thread(validated, ChatRequest, body)
        if chat.model != self._checkpoint.name:
            raise model_not_found(envelope.model, f" This server has {self._checkpoint.name!r}.")
        guarded = "off" not in modes
        mitigation, probes = mitigated(self._pack, modes, envelope.guard)
        prompt = await asyncio.to_thread(build_prompt, chat, self._checkpoint, guarded, mitigation)
        scorers = []
        if guarded:
            # With the notes that the model is not shown.
            before = await asyncio.to_thread(lambda: Conversation(envelope.texts()))
            scorers = [Scorer(before, probes, envelope.guard.threshold) for _ in prompt.requests]
        chunks = self._chunks(chat, prompt, scorers, new_head(envelope.model))
        return Reply(chunks, scorers, "probe" if self._pack else "logprob")

    async def _chunks(
        self, chat: ChatRequest, prompt: Prompt, scorers: Sequence[Scorer], head: Json
    ) -> AsyncGenerator[Json]:
        head |= {"usage": None} if chat.stream_options.include_usage else {}
        channels, generated, reused = [prompt.channels() for _ in prompt.requests], 0, 0
        for scorer, own in zip(scorers, channels, strict=False):
            scorer.skipped = own.skipped
        self.tokens["prompt"] += (given := len(prompt.requests[0].prompt))
        for index in range(chat.n):
            yield chunk(head, index, {"role": "assistant", "content": ""})
        async with aclosing(self._engine.generate(prompt.requests)) as updates:
            async for index, update in updates:
                generated += update.token is not None
                # What later choices reuse is this request's own work.
                reused = reused if index else update.reused
                self.tokens["completion"] += update.token is not None
                if scorers:
                    scorers[index].add(update)
                deltas = channels[index].feed(update.text, final=bool(update.finish_reason))
                if chat.logprobs and update.token:
                    yield chunk(head, index, deltas.pop(0) if deltas else {}, logprobs=self._logprobs(update.token))
                for delta in deltas:
                    yield chunk(head, index, delta)
                if reason := update.finish_reason:
                    called = reason == "stop" and channels[index].calls
                    yield chunk(head, index, {}, finish_reason="tool_calls" if called else reason)
        if chat.stream_options.include_usage or not chat.stream:
            usage = {"prompt_tokens": given, "completion_tokens": generated, "total_tokens": given + generated}
            yield head | {"choices": [], "usage": usage | {"prompt_tokens_details": {"cached_tokens": reused}}}

    def _logprobs(self, token: Token) -> Json:
        alternatives = [self._logprob(*alternative) for alternative in token.alternatives]
        return {"content": [self._logprob(token.id, token.logprob) | {"top_logprobs": alternatives}], "refusal": None}

    def _logprob(self, token: int, logprob: float) -> Json:
        data = self._checkpoint.token_bytes(token)
        text = data.decode(errors="replace") or self._checkpoint.tokenizer.decode([token])
        return {"token": text, "logprob": max(logprob, -9999.0), "bytes": list(data) or None}
