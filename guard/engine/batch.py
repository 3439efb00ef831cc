"""Continuous batching: requests join and leave between steps."""

from collections import deque
from collections.abc import Callable
from contextlib import suppress

import numpy as np
import torch
from numpy.typing import NDArray

from guard.engine.attention import Segment
from guard.engine.cache import Prefixes
from guard.engine.decoder import Decoder, last_rows
from guard.engine.messages import FinishReason, Request, Suppression, Token, Update
from guard.engine.sampler import Logits, Sampler, likeliest
from guard.engine.taps import Hooks, Tap, scaling
from guard.engine.text import TextStream

# Prompt tokens a step on a CPU. A long prompt takes several steps, and shorter ones while replies are waiting on each.
PREFILL_TOKENS, PREFILL_BESIDE_REPLIES = 256, 64
ACCELERATOR_FACTOR = 8
# A cache starts with room for this much of the reply, and doubles when it is full.
FIRST_ROOM = 64

Deliver = Callable[[Update | Exception], None]


class Generation:
    """One request, from its prompt to its last update."""

    def __init__(self, request: Request, deliver: Deliver, decoder: Decoder, tapped: bool) -> None:
        self.request, self.deliver, self.tapped = request, deliver, tapped
        self.cache = decoder.new_cache()
        self.tokens = list(request.prompt)
        self.over = self.failed = False
        self.reused = 0
        self._checkpoint = decoder.checkpoint
        grammar = self._checkpoint.matcher(request.grammar) if request.grammar else None
        self._sampler = Sampler(request.sampling, request.prompt, grammar)
        self._text = TextStream(request.stop)
        self._finish_reason: FinishReason | None = None

    @property
    def is_prefilling(self) -> bool:
        return self.cache.length < len(self.request.prompt)

    @property
    def left(self) -> int:
        """Tokens that have not been fed in."""
        return len(self.tokens) - self.cache.length

    def cancel(self) -> None:
        """Leave the batch before its next step. Safe from any thread."""
        self.over = True

    def fail(self, error: Exception) -> None:
        self.over = self.failed = True
        self.deliver(error)

    def advance(self, logits: Logits, log_total: float, reading: NDArray[np.float32] | None) -> None:
        update = Update(reading=reading, reused=self.reused)
        if self._finish_reason is None:
            update.token = self._next_token(logits, log_total)
            update.text = self._text.release(final=self._finish_reason is not None)
        # A tapped reply that was cut short takes one more step, only to read its last token.
        if self._finish_reason and not (self.tapped and update.token):
            update.finish_reason, self.over = self._finish_reason, True
        self.deliver(update)

    def _next_token(self, logits: Logits, log_total: float) -> Token | None:
        chosen = self._sampler.choose(logits)
        if chosen in self._checkpoint.end_tokens:
            self._finish_reason = "stop"
            return None
        self.tokens.append(chosen)
        start, end = self._text.add(self._checkpoint.token_bytes(chosen))
        if self._text.stopped:
            self._finish_reason = "stop"
        elif len(self.tokens) - len(self.request.prompt) >= self.request.max_tokens:
            self._finish_reason = "length"
        best = likeliest(logits, self.request.top_logprobs).tolist()
        alternatives = tuple((token, float(logits[token]) - log_total) for token in best)
        return Token(chosen, float(logits[chosen]) - log_total, start, end, alternatives)


class Batch:
    def __init__(self, decoder: Decoder, tap: Tap | None, size: int, prefix_bytes: int = 0) -> None:
        self._decoder, self._tap, self._size = decoder, tap, size
        self._prefixes = Prefixes(prefix_bytes)
        self._waiting: deque[Generation] = deque()
        self._running: list[Generation] = []

    def __len__(self) -> int:
        return len(self._waiting) + len(self._running)

    def add(self, request: Request, deliver: Deliver) -> Generation:
        """Queue a request. Safe from any thread; `deliver` is called by the thread that steps."""
        generation = Generation(request, deliver, self._decoder, tapped=request.tapped and self._tap is not None)
        self._waiting.append(generation)
        return generation

    @torch.inference_mode()
    def step(self) -> None:
        while self._waiting and len(self._running) < self._size:
            self._running.append(self._waiting.popleft())
        chosen = self._schedule()
        try:
            if chosen:
                self._run(chosen)
        except Exception as error:
            for generation in chosen:
                generation.fail(error)
        for generation in [generation for generation in self._running if generation.over]:
            self._running.remove(generation)
            if not generation.failed:
                with suppress(MemoryError, RuntimeError):  # With no memory for it, it is only not kept.
                    self._prefixes.keep(generation.request.mitigation, generation.tokens, generation.cache)
            # Its slot is free now, whoever still holds the generation.
            del generation.cache

    def _schedule(self) -> dict[Generation, Segment]:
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

    def _make_room(self, generation: Generation) -> bool:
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

    def _run(self, chosen: dict[Generation, Segment]) -> None:
        segments, device = list(chosen.values()), self._decoder.device
        ends = dict(zip(chosen, last_rows(segments), strict=True))
        read = [own for own in chosen if own.tapped and not own.is_prefilling]
        hooks = Hooks()
        if self._tap and read:
            hooks = Hooks(self._tap.points, torch.tensor([ends[own] for own in read], device=device))
        suppressed: dict[Suppression, list[int]] = {}
        for own, end in ends.items():
            if suppression := own.request.mitigation.suppression:
                suppressed.setdefault(suppression, []).extend(range(end + 1 - len(chosen[own].tokens), end + 1))
        for suppression, rows in suppressed.items():
            width = self._decoder.checkpoint.config.intermediate_size
            hooks.edit(scaling(suppression, width, device), torch.tensor(rows, device=device))

        logits = self._decoder.forward(segments, hooks)
        readings = (
            dict(zip(read, self._tap.read(hooks.states).cpu().numpy(), strict=True)) if self._tap and read else {}
        )
        totals = logits.logsumexp(dim=1).tolist()
        for generation, own_logits, log_total in zip(chosen, logits.cpu().numpy(), totals, strict=True):
            if not generation.left:
                try:
                    generation.advance(own_logits, log_total, readings.get(generation))
                except Exception as error:
                    generation.fail(error)
