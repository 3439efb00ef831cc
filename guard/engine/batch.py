"""Continuous batching: requests join and leave between steps."""

import sys
import traceback
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial

import numpy as np
import torch
from numpy.typing import NDArray

from guard.engine.attention import Segment
from guard.engine.cache import SHELF_TOKENS, slot_capacity
from guard.engine.decoder import Decoder, last_rows
from guard.engine.edits import Edits, Share
from guard.engine.generation import Deliver, Generation
from guard.engine.memory import cache_room, state_tokens
from guard.engine.messages import Request, Token
from guard.engine.prefixes import Prefixes, Proofs, prove
from guard.engine.sampler import Sampler, draws
from guard.engine.taps import Hooks, Tap

# A CPU feeds in this many prompt tokens a step, and fewer while replies are waiting on each step.
PREFILL_TOKENS, PREFILL_BESIDE_REPLIES = 256, 64
ACCELERATOR_FACTOR = 8
# A cache starts with room for this much of the reply, and doubles when it is full.
FIRST_ROOM = 64
# Each choice has a copy of the prompt. On a CPU, one more starts only while their slots hold no more than this.
CHOICES_TOKENS = SHELF_TOKENS


class Running(Generation):
    """A generation, with the cache and the sampler that this engine keeps for it."""

    def __init__(self, request: Request, deliver: Deliver, decoder: Decoder, has_tap: bool) -> None:
        super().__init__(request, deliver, decoder.checkpoint, has_tap)
        self.cache = decoder.new_cache()
        self.sampler = Sampler(request)
        if self.cache.is_recurrent:
            # A later request can go on from the start or the end of the last message. Each stop costs a step.
            self.cache.stops = {*sorted(request.boundaries)[-2:]} or {len(request.prompt) - 1}

    @cached_property
    def proofs(self) -> Proofs:
        return prove(self.request.prompt, self.request.boundaries)

    @property
    def line_ends(self) -> list[int]:
        """The numbers of tokens that come before each line break of the reply."""
        written = range(len(self.request.prompt), len(self.tokens))
        return [place for place in written if b"\n" in self._checkpoint.token_bytes(self.tokens[place])]

    @property
    def needed(self) -> int:
        """Tokens that its cache must have room for, before its next step."""
        return max(len(self.tokens), len(self.request.prompt) + min(self.request.max_tokens, FIRST_ROOM))

    @property
    def is_prefilling(self) -> bool:
        return self.cache.length < len(self.request.prompt)

    @property
    def left(self) -> int:
        """Tokens that have not been fed in."""
        return len(self.tokens) - self.cache.length

    def next_of_prompt(self, most: int) -> Segment:
        start = self.cache.length
        end = min([start + most, *(stop for stop in self.cache.stops if stop > start)])
        return Segment(self.tokens[start:end], self.cache)

    def advance(self, draw: Callable[[], Token], reading: NDArray[np.float32] | None, steered: bool = False) -> None:
        """Forced tokens follow at once. They are fed in together, so only the last of them gets a reading."""
        super().advance(draw, reading, steered)
        if self.request.grammar and self.request.grammar.skips_forced and not (self.over or self._finish_reason):
            for token in self.sampler.forced():
                if not (self.over or self._finish_reason):
                    super().advance(partial(Token, token, 0.0, 0, 0), None)


class Batch:
    def __init__(self, decoder: Decoder, tap: Tap | None, size: int, prefix_bytes: int = 0, budget: int = 0) -> None:
        """`budget` is for running requests' caches, in tokens. By default they may take half of the free memory."""
        self._decoder, self._tap, self._size = decoder, tap, size
        self.checkpoint, self.is_alive, self.takes_lark = decoder.checkpoint, True, True
        self.description = f"{decoder.device}, {decoder.precision}"
        self._prefixes, family = Prefixes(prefix_bytes), self.checkpoint.family
        self._budget = budget or cache_room(family, decoder.device, decoder.precision) * 3 // 2
        self._state_tokens = state_tokens(family, decoder.device, decoder.precision)
        self._waiting: deque[Running] = deque()
        self._running: list[Running] = []

    @property
    def room(self) -> int:
        """There is no limit, since a request waits here until its cache fits."""
        return sys.maxsize

    def __len__(self) -> int:
        return len(self._waiting) + len(self._running)

    def add(self, request: Request, deliver: Deliver) -> Running:
        generation = Running(request, deliver, self._decoder, self._tap is not None)
        self._waiting.append(generation)
        return generation

    @torch.inference_mode()
    def step(self) -> None:
        # The queue is copied, since another thread may be adding to it.
        for cancelled in [generation for generation in self._waiting.copy() if generation.over]:
            self._waiting.remove(cancelled)
        # A reply that was stopped is kept before the request that resumes it looks for it.
        self._retire()
        # Running requests that wait for a larger cache go ahead of requests that wait to start.
        ready = [generation for generation in self._running if not generation.over and self._reserve(generation)]
        if len(ready) == len(self._running):
            self._admit()
            ready = self._running
        if chosen := self._schedule(ready):
            prefilling = [generation for generation in chosen if generation.is_prefilling]
            self._try(chosen)
            for generation in prefilling:
                if not generation.is_prefilling:
                    self._keep(generation)
                    generation.cache.stops.clear()
        self._retire()

    def close(self) -> None:
        """There is nothing to close, since a batch holds only memory."""

    def _retire(self) -> None:
        for generation in [generation for generation in self._running if generation.over]:
            self._running.remove(generation)
            self._keep(generation)
            # Its slot is free now, whoever still holds the generation.
            del generation.cache

    def _admit(self) -> None:
        """Starts requests in order of arrival. A choice that waits for its fellows holds up nobody else."""
        for generation in self._waiting.copy():
            if len(self._running) >= self._size:
                return
            if self._waits_for_choices(generation):
                continue
            if not self._reserve(generation):
                return
            self._running.append(generation)
            self._waiting.remove(generation)

    def _waits_for_choices(self, generation: Running) -> bool:
        if not (first := generation.request.first_choice) or self._decoder.device.type != "cpu":
            return False
        held = sum(
            other.cache.capacity for other in self._running if (other.request.first_choice or other.request) is first
        )
        return held > 0 and held + slot_capacity(generation.needed) > CHOICES_TOKENS

    def _reserve(self, generation: Running) -> bool:
        """False if it must wait for memory. The oldest never does, so whatever is held will be freed."""
        cost = generation.cache.cost(generation.needed) + (0 if generation.cache.shelf else self._state_tokens)
        if cost and self._running and generation is not self._running[0]:
            shelves = {other.cache.shelf for other in self._running}
            held = sum(shelf.slots * shelf.capacity for shelf in shelves if shelf)
            if cost + held + len(self._running) * self._state_tokens > self._budget:
                return False
        try:
            generation.cache.reserve(generation.needed)
        except Exception as error:
            generation.fail(error)
        return True

    def _schedule(self, ready: list[Running]) -> dict[Running, Segment]:
        running = [generation for generation in ready if not generation.over]
        writing = [generation for generation in running if not generation.is_prefilling]
        writing.sort(key=lambda generation: generation.cache.place)
        chosen = {
            generation: Segment(generation.tokens[-generation.left :], generation.cache) for generation in writing
        }
        allowance = PREFILL_BESIDE_REPLIES if writing else PREFILL_TOKENS
        if self._decoder.device.type != "cpu":
            allowance *= ACCELERATOR_FACTOR
        # The prompt with the fewest tokens left goes first, or a short one would wait for all of a long one.
        prefilling = [generation for generation in running if generation.is_prefilling]
        prefilling.sort(key=lambda generation: generation.left)
        for generation in prefilling:
            # Later choices wait to reuse the first one's prompt.
            if allowance and not any(other.request is generation.request.first_choice for other in prefilling):
                if not generation.cache.length:
                    self._restore(generation)
                chosen[generation] = generation.next_of_prompt(allowance)
                allowance -= len(chosen[generation].tokens)
        return chosen

    def _restore(self, generation: Running) -> None:
        # The last token is fed in any case, for its logits.
        request = generation.request
        self._prefixes.restore(request.mitigation, generation.proofs, generation.cache, len(request.prompt) - 1)
        generation.reused = generation.cache.length

    def _keep(self, generation: Running) -> None:
        request, proofs = generation.request, generation.proofs
        # Steering starts at the prompt's last token. The same prompt feeds it in again, which a recurrent state cannot.
        stops_short = request.mitigation.steering or (generation.cache.is_recurrent and not generation.over)
        most = len(request.prompt) - 1 if stops_short else generation.cache.length
        # A next turn goes on from one choice at most, so the others are not worth their memory.
        if request.is_resumable:
            proofs = proofs | prove(generation.tokens, generation.line_ends)
        elif generation.leaves_reply and not request.first_choice:
            proofs = proofs | prove(generation.tokens, ())
        if not generation.failed:
            with suppress(MemoryError, RuntimeError):  # Without the memory to keep it, the prefix is just lost.
                self._prefixes.keep(request.mitigation, proofs, generation.cache, most)

    def _try(self, chosen: dict[Running, Segment]) -> None:
        """When a step fails, each of its requests takes it alone, so that only the one at fault is lost."""
        lengths = [generation.cache.length for generation in chosen]
        try:
            self._run(chosen)
            return
        except Exception as error:
            # The error's frames hold the step's tensors, and it may be memory that ran out.
            traceback.clear_frames(error.__traceback__)
            if len(chosen) == 1:
                next(iter(chosen)).fail(error)
                return
        for (generation, segment), length in zip(chosen.items(), lengths, strict=True):
            generation.cache.length = length
            self._try({generation: segment})

    def _run(self, chosen: dict[Running, Segment]) -> None:
        segments, device = list(chosen.values()), self._decoder.device
        ends = dict(zip(chosen, last_rows(segments), strict=True))
        read = [generation for generation in chosen if generation.tapped and not generation.is_prefilling]
        hooks = Hooks()
        if self._tap and read:
            hooks = Hooks(self._tap.points, torch.tensor([ends[generation] for generation in read], device=device))
        shares = []
        for generation, end in ends.items():
            rows = range(end + 1 - len(chosen[generation].tokens), end + 1)
            shares.append(Share(generation.request.mitigation, rows, rows[generation.left - 1 :]))
        edits = Edits(hooks, shares, self._decoder.shard)

        logits = self._decoder.forward(segments, hooks)
        readings = {}
        if self._tap and read:
            readings = dict(zip(read, self._tap.read(hooks.states).cpu().numpy(), strict=True))
        steered = edits.steered_rows()
        if drawing := {row: generation for row, generation in enumerate(chosen) if not generation.left}:
            samplers = [generation.sampler for generation in drawing.values()]
            for generation, draw in zip(drawing.values(), draws(logits[list(drawing)], samplers), strict=True):
                generation.advance(draw, readings.get(generation), ends[generation] in steered)
