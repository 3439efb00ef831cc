"""Continuous batching: requests join and leave between steps."""

import math
import traceback
from collections import deque
from contextlib import suppress
from functools import partial

import torch

from guard.engine.attention import Segment
from guard.engine.cache import Prefixes
from guard.engine.decoder import Decoder, last_rows
from guard.engine.edits import Edits, Share
from guard.engine.generation import Deliver, Generation
from guard.engine.memory import cache_room
from guard.engine.messages import Request, Token
from guard.engine.sampler import Logits, Sampler, likeliest
from guard.engine.taps import Hooks, Tap

# Prompt tokens a step on a CPU. A long prompt takes several steps, and shorter ones while replies are waiting on each.
PREFILL_TOKENS, PREFILL_BESIDE_REPLIES = 256, 64
ACCELERATOR_FACTOR = 8
# A cache starts with room for this much of the reply, and doubles when it is full.
FIRST_ROOM = 64


class Running(Generation):
    """With the cache and the sampler that this engine keeps for it."""

    def __init__(self, request: Request, deliver: Deliver, decoder: Decoder, has_tap: bool) -> None:
        super().__init__(request, deliver, decoder.checkpoint, has_tap)
        self.cache = decoder.new_cache()
        grammar = decoder.checkpoint.matcher(request.grammar) if request.grammar else None
        self._sampler = Sampler(request.sampling, request.prompt, grammar)

    @property
    def is_prefilling(self) -> bool:
        return self.cache.length < len(self.request.prompt)

    @property
    def left(self) -> int:
        """Tokens that have not been fed in."""
        return len(self.tokens) - self.cache.length

    def draw(self, logits: Logits, log_total: float, steered: bool) -> Token:
        if not math.isfinite(log_total):
            raise FloatingPointError("The model's output is not finite.")
        chosen, best = self._sampler.choose(logits), likeliest(logits, self.request.top_logprobs).tolist()
        alternatives = tuple((token, float(logits[token]) - log_total) for token in best)
        return Token(chosen, float(logits[chosen]) - log_total, 0, 0, alternatives, steered)


class Batch:
    def __init__(self, decoder: Decoder, tap: Tap | None, size: int, prefix_bytes: int = 0) -> None:
        self._decoder, self._tap, self._size = decoder, tap, size
        self.checkpoint, self.is_alive = decoder.checkpoint, True
        self.description = f"{decoder.device}, {decoder.precision}"
        self._prefixes = Prefixes(prefix_bytes)
        self._waiting: deque[Running] = deque()
        self._running: list[Running] = []

    @property
    def room(self) -> int:
        return cache_room(self.checkpoint.config, self._decoder.device, self._decoder.precision)

    def __len__(self) -> int:
        return len(self._waiting) + len(self._running)

    def add(self, request: Request, deliver: Deliver) -> Running:
        generation = Running(request, deliver, self._decoder, self._tap is not None)
        self._waiting.append(generation)
        return generation

    @torch.inference_mode()
    def step(self) -> None:
        # A copy, since another thread may be adding to it.
        for cancelled in [own for own in self._waiting.copy() if own.over]:
            self._waiting.remove(cancelled)
        while self._waiting and len(self._running) < self._size:
            self._running.append(self._waiting.popleft())
        if chosen := self._schedule():
            self._try(chosen)
        for generation in [generation for generation in self._running if generation.over]:
            self._running.remove(generation)
            if generation.request.mitigation.steering:
                # In the next turn this reply is part of the prompt, which is not steered.
                generation.cache.length = min(generation.cache.length, len(generation.request.prompt) - 1)
            if not generation.failed:
                with suppress(MemoryError, RuntimeError):  # With no memory for it, it is only not kept.
                    self._prefixes.keep(generation.request.mitigation, generation.tokens, generation.cache)
            # Its slot is free now, whoever still holds the generation.
            del generation.cache

    def close(self) -> None:
        """It holds nothing but memory."""

    def _schedule(self) -> dict[Running, Segment]:
        running = [generation for generation in self._running if not generation.over]
        writing = sorted((own for own in running if not own.is_prefilling), key=lambda own: own.cache.place)
        chosen = {own: Segment(own.tokens[-1:], own.cache) for own in writing}
        budget = PREFILL_BESIDE_REPLIES if writing else PREFILL_TOKENS
        budget *= 1 if self._decoder.device.type == "cpu" else ACCELERATOR_FACTOR
        # Fewest tokens left first, or a short prompt would wait for all of a long one.
        for own in sorted((own for own in running if own.is_prefilling), key=lambda own: own.left):
            if budget and self._make_room(own):
                chosen[own] = Segment(own.tokens[own.cache.length :][:budget], own.cache)
                budget -= len(chosen[own].tokens)
        return chosen

    def _make_room(self, generation: Running) -> bool:
        request, cache = generation.request, generation.cache
        try:
            if not cache.length:
                cache.reserve(len(request.prompt) + min(request.max_tokens, FIRST_ROOM))
                # The last token is fed in any case, for its logits.
                self._prefixes.restore(request.mitigation, request.prompt[:-1], cache)
                generation.reused = cache.length
        except Exception as error:
            generation.fail(error)
        return not generation.failed

    def _try(self, chosen: dict[Running, Segment]) -> None:
        """When a step fails, each of its requests takes it alone, so that only the one at fault is lost."""
        lengths = [own.cache.length for own in chosen]
        try:
            self._run(chosen)
            return
        except Exception as error:
            # Its frames hold the step's tensors, and it may be memory that ran out.
            traceback.clear_frames(error.__traceback__)
            if len(chosen) == 1:
                next(iter(chosen)).fail(error)
                return
        for (own, segment), length in zip(chosen.items(), lengths, strict=True):
            own.cache.length = length
            self._try({own: segment})

    def _run(self, chosen: dict[Running, Segment]) -> None:
        segments, device = list(chosen.values()), self._decoder.device
        ends = dict(zip(chosen, last_rows(segments), strict=True))
        read = [own for own in chosen if own.tapped and not own.is_prefilling]
        hooks = Hooks()
        if self._tap and read:
            hooks = Hooks(self._tap.points, torch.tensor([ends[own] for own in read], device=device))
        shares = []
        for own, end in ends.items():
            rows = range(end + 1 - len(chosen[own].tokens), end + 1)
            shares.append(Share(own.request.mitigation, rows, rows[own.left - 1 :]))
        edits = Edits(hooks, shares, self._decoder.shard)

        logits = self._decoder.forward(segments, hooks)
        readings = (
            dict(zip(read, self._tap.read(hooks.states).cpu().numpy(), strict=True)) if self._tap and read else {}
        )
        totals, steered = logits.logsumexp(dim=1).tolist(), edits.steered_rows()
        for generation, own_logits, log_total in zip(chosen, logits.cpu().numpy(), totals, strict=True):
            if not generation.left:
                draw = partial(generation.draw, own_logits, log_total, ends[generation] in steered)
                generation.advance(draw, readings.get(generation))
