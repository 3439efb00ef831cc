"""Choosing one request's next token."""

import random
from collections import Counter

import torch
from llguidance import LLMatcher
from torch import Tensor

from guard.engine.messages import Sampling

# Dividing logits by less than this can overflow, and chooses the likeliest token anyway.
GREEDY_BELOW = 1e-4


class Sampler:
    def __init__(self, settings: Sampling, prompt: list[int], grammar: LLMatcher | None = None) -> None:
        self._settings, self._grammar = settings, grammar
        # Its own generator, so that a seed gives the same reply whatever else is in the batch.
        self._random = random.Random(settings.seed)
        self._prompt = set(prompt)
        self._generated: Counter[int] = Counter()

    def choose(self, logits: Tensor) -> int:
        logits = self._penalised(logits)
        if self._grammar:
            allowed = torch.frombuffer(bytearray(self._grammar.compute_logit_bias()), dtype=torch.uint8)
            logits = logits.masked_fill(allowed[: len(logits)].to(logits.device) == 0, -torch.inf)
        token = int(logits.argmax()) if self._settings.temperature < GREEDY_BELOW else self._draw(logits)
        if self._grammar and not self._grammar.consume_token(token):
            raise RuntimeError(f"The grammar failed: {self._grammar.get_error().splitlines()[0]}")
        self._generated[token] += 1
        return token

    def _penalised(self, logits: Tensor) -> Tensor:
        settings = self._settings
        if settings.repetition_penalty != 1:
            seen = torch.tensor(list(self._prompt.union(self._generated)), device=logits.device)
            old = logits[seen]
            new = torch.where(old > 0, old / settings.repetition_penalty, old * settings.repetition_penalty)
            logits = logits.index_put((seen,), new)
        shifts = dict(settings.logit_bias)
        if settings.presence_penalty or settings.frequency_penalty:
            for token, count in self._generated.items():
                shifts[token] = shifts.get(token, 0) - settings.presence_penalty - count * settings.frequency_penalty
        if shifts:
            tokens = torch.tensor(list(shifts), device=logits.device)
            logits = logits.index_add(0, tokens, logits.new_tensor(list(shifts.values())))
        return logits

    def _draw(self, logits: Tensor) -> int:
        settings = self._settings
        tokens = torch.arange(len(logits), device=logits.device)
        if 0 < settings.top_k < len(logits):
            logits, tokens = logits.topk(settings.top_k)
        probabilities = torch.softmax(logits / settings.temperature, dim=0)
        if settings.top_p < 1:
            # Tokens this unlikely hold less than 1 - top_p between them, so the sort can leave them out.
            candidates = (probabilities >= (1 - settings.top_p) / (2 * len(probabilities))).nonzero()[:, 0]
            probabilities, order = probabilities[candidates].sort(descending=True)
            kept = int((probabilities.cumsum(0) < settings.top_p).sum()) + 1
            probabilities, tokens = probabilities[:kept], tokens[candidates[order]]
        cumulative = probabilities.cumsum(0)
        return int(tokens[torch.searchsorted(cumulative, cumulative[-1] * (1 - self._random.random()))])
