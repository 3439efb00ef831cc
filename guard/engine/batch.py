"""Continuous batching: requests join and leave between steps."""

from collections import deque
from collections.abc import Callable

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from guard.engine.decoder import Decoder, Segment, last_rows
from guard.engine.messages import FinishReason, Request, Token, Update
from guard.engine.sampler import Sampler
from guard.engine.taps import Tap
from guard.engine.text import TextStream

# Prompt tokens a step. A long prompt takes several steps, so that running replies keep moving.
PREFILL_TOKENS = 256

Deliver = Callable[[Update | Exception], None]


class Generation:
    """One request, from its prompt to its last update."""

    def __init__(self, request: Request, deliver: Deliver, decoder: Decoder, tapped: bool) -> None:
        self.request, self.deliver, self.tapped = request, deliver, tapped
        self.cache = decoder.new_cache()
        self.tokens = list(request.prompt)
        self.over = False
        self._checkpoint = decoder.checkpoint
        grammar = self._checkpoint.matcher(request.grammar) if request.grammar else None
        self._sampler = Sampler(request.sampling, request.prompt, grammar)
        self._text = TextStream(request.stop)
        self._finish_reason: FinishReason | None = None

    def cancel(self) -> None:
        """Leave the batch before its next step. Safe from any thread."""
        self.over = True

    def fail(self, error: Exception) -> None:
        self.over = True
        self.deliver(error)

    def advance(self, logits: Tensor, reading: NDArray[np.float32] | None) -> None:
        update = Update(reading=reading)
        if self._finish_reason is None:
            update.token = self._next_token(logits)
            update.text = self._text.release(final=self._finish_reason is not None)
        # A tapped reply that was cut short takes one more step, only to read its last token.
        if self._finish_reason and not (self.tapped and update.token):
            update.finish_reason, self.over = self._finish_reason, True
        self.deliver(update)

    def _next_token(self, logits: Tensor) -> Token | None:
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
        logprobs = torch.log_softmax(logits, dim=0)
        best = logprobs.topk(self.request.top_logprobs)
        alternatives = tuple(zip(best.indices.tolist(), best.values.tolist(), strict=True))
        return Token(chosen, float(logprobs[chosen]), start, end, alternatives)


class Batch:
    def __init__(self, decoder: Decoder, tap: Tap | None, size: int) -> None:
        self._decoder, self._tap, self._size = decoder, tap, size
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
        chosen = self._schedule()
        try:
            if chosen:
                self._run(chosen)
        except Exception as error:
            for generation in chosen:
                generation.fail(error)
        self._running = [generation for generation in self._running if not generation.over]

    def _schedule(self) -> dict[Generation, Segment]:
        while self._waiting and len(self._running) < self._size:
            self._running.append(self._waiting.popleft())
        chosen, budget = {}, PREFILL_TOKENS
        for generation in self._running:
            fed = generation.cache.length
            prefilling = fed < len(generation.request.prompt)
            tokens = generation.tokens[fed : fed + (budget if prefilling else 1)]
            if tokens and not generation.over:
                chosen[generation] = Segment(tokens, generation.cache)
                budget -= len(tokens) if prefilling else 0
        return chosen

    def _run(self, chosen: dict[Generation, Segment]) -> None:
        segments = list(chosen.values())
        logits, states = self._decoder.forward(segments, self._tap.layers if self._tap else ())
        rows = {
            generation: row
            for generation, row in zip(chosen, last_rows(segments), strict=True)
            if generation.tapped and generation.cache.length > len(generation.request.prompt)
        }
        readings = {}
        if self._tap and rows:
            read = self._tap.read({layer: state[list(rows.values())] for layer, state in states.items()})
            readings = dict(zip(rows, read.cpu().numpy(), strict=True))
        for generation, own_logits in zip(chosen, logits, strict=True):
            if generation.cache.length == len(generation.tokens):
                try:
                    generation.advance(own_logits, readings.get(generation))
                except Exception as error:
                    generation.fail(error)
