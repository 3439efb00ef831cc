"""The model that this server runs itself."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing
from dataclasses import replace
from functools import partial

from guard.engine.messages import Token, Update
from guard.engine.worker import Engine
from guard.errors import UserError
from guard.evidence.conversation.supplied import Supplied
from guard.guarding.backend import ModelReply, ReplyRequest
from guard.guarding.events import End, Event, Logprob, Other, ScoredToken, Start, Usage
from guard.packs.mitigation import mitigated
from guard.packs.pack import Pack
from guard.proxy.backends.additions import body_of
from guard.proxy.backends.channels import Channels
from guard.proxy.backends.prompting import EnginePrompt, build_prompt
from guard.proxy.errors import ApiError, model_not_found, validated
from guard.proxy.protocols.chat.schema import ChatRequest
from guard.proxy.protocols.wire import Json, TranslatedRequest


class LocalModel:
    def __init__(self, engine: Engine, pack: Pack | None) -> None:
        self._engine, self._checkpoint, self._pack = engine, engine.checkpoint, pack
        self.takes_grammar = engine.takes_lark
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

    async def start(self, request: ReplyRequest) -> ModelReply:
        options = request.local_options if isinstance(request, TranslatedRequest) else {}
        chat = await asyncio.to_thread(validated, ChatRequest, {**body_of(request), **options})
        if chat.model != self._checkpoint.name:
            raise model_not_found(request.model, f" This server has {self._checkpoint.name!r}.")
        has_sources = "steer" in request.modes and await asyncio.to_thread(_has_sources, request)
        try:
            served = mitigated(self._pack, request.modes, request.tuning, has_sources)
        except UserError as error:
            raise ApiError(str(error), "guard.fields") from error
        build = partial(build_prompt, chat, self._checkpoint, request.is_guarded, served.mitigation)
        prompt = await asyncio.to_thread(build, request.prefix, request.grammar, self.takes_grammar)
        if request.is_rewritten:
            prompt = replace(prompt, requests=[replace(prompt.requests[0], is_resumable=True)])
        spent = Counter(prompt=len(prompt.requests[0].prompt))
        events = self._events(request, prompt, chat.logprobs, spent)
        return ModelReply(events, "probe" if self._pack else "logprob", served.probes, spent, effects=served.effects)

    async def _events(
        self, request: ReplyRequest, prompt: EnginePrompt, shows_logprobs: bool, spent: Counter[str]
    ) -> AsyncGenerator[Event]:
        choices = range(len(prompt.requests))
        channels = [Channels(choice, prompt.channel, prompt.functions, request.wants_json) for choice in choices]
        latest_tokens: dict[int, Token] = {}
        self.tokens["prompt"] += spent["prompt"]
        for choice in choices:
            yield Start(choice=choice)
        async with aclosing(self._engine.generate(prompt.requests)) as updates:
            async for choice, update in updates:
                if request.is_guarded and (scored := self._scored(choice, update, latest_tokens.get(choice))):
                    yield scored
                if update.token:
                    latest_tokens[choice] = update.token
                    spent["completion"] += 1
                    self.tokens["completion"] += 1
                # What later choices reuse is this request's own work, so it does not count.
                if choice == 0:
                    spent["cached"] = update.reused
                for event in self._written(choice, update, channels[choice], shows_logprobs):
                    yield event
        yield Usage(spent["prompt"], spent["completion"], spent["cached"], choice=None)

    def _scored(self, choice: int, update: Update, previous: Token | None) -> ScoredToken | None:
        """An update's reading is for the token before it. Without probes, there is no reading to wait for."""
        if not self._pack:
            return ScoredToken(update.token, (), update.token.end, choice=choice) if update.token else None
        if previous is None or update.reading is None:
            return None
        scored_until = update.token.start if update.token else previous.end
        return ScoredToken(previous, update.reading.tolist(), scored_until, choice=choice)

    def _written(self, choice: int, update: Update, channels: Channels, shows_logprobs: bool) -> Iterator[Event]:
        events = channels.feed(update.text, is_final=bool(update.finish_reason))
        if shows_logprobs and (token := update.token):
            alternatives = [self._logprob(*alternative) for alternative in token.alternatives]
            logprob = replace(self._logprob(token.id, token.logprob), alternatives=alternatives)
            yield replace(next(events, Other(choice=choice)), logprob=logprob)
        yield from events
        if update.finish_reason == "stop":
            yield End("tool_calls" if channels.calls else "stop", choice=choice)
        elif update.finish_reason:
            yield End(update.finish_reason, is_cut_short=True, choice=choice)

    def _logprob(self, token_id: int, value: float) -> Logprob:
        encoded = self._checkpoint.token_bytes(token_id)
        text = encoded.decode(errors="replace") or self._checkpoint.tokenizer.decode([token_id])
        return Logprob(text, encoded, value)


def _has_sources(request: ReplyRequest) -> bool:
    return bool(request.offer) or Supplied(request.messages).has_sources
