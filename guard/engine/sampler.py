"""Choosing next tokens. Whatever spans the vocabulary runs on the model's device, and only a shortlist leaves it."""

import math
import random
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from guard.engine.grammar import Grammar
from guard.engine.messages import Request, Token

# Dividing logits by less than this can overflow, and chooses the likeliest token anyway.
GREEDY_BELOW = 1e-4
# A shortlist that does not settle a draw is made this many times as long, so the draw is always exact.
SHORTLIST = 64


@dataclass(frozen=True, slots=True)
class Shortlist:
    """The best tokens in order. Ties, which are common in bfloat16, go to the lower id, as in greedy decoding."""

    tokens: NDArray[np.int64]
    scores: NDArray[np.float32]
    is_whole: bool


class Sampler:
    def __init__(self, request: Request) -> None:
        self._settings, self._alternatives = request.sampling, request.top_logprobs
        self._grammar: Grammar | None = request.grammar
        self._matcher = request.grammar.matcher() if request.grammar else None
        self._is_greedy = request.sampling.temperature < GREEDY_BELOW
        # Each request has its own generator, so that a seed gives the same reply whatever else is in the batch.
        self._random = random.Random(request.sampling.seed)
        self._prompt = np.unique(request.prompt).astype(int)
        self._generated: Counter[int] = Counter()

    @property
    def temperature(self) -> float:
        return 1.0 if self._is_greedy else self._settings.temperature

    def adjust(self, scores: Tensor) -> None:
        """Applies the penalties, the bias and the grammar to one row of logits, in place."""
        settings = self._settings

        def sent(values: ArrayLike, dtype: type = np.int64) -> Tensor:
            return torch.from_numpy(np.array(values, dtype)).to(scores.device)

        generated = np.fromiter(self._generated, int)
        if settings.repetition_penalty != 1:
            seen, penalty = sent(np.concatenate([self._prompt, generated])), settings.repetition_penalty
            scores[seen] = torch.where((before := scores[seen]) > 0, before / penalty, before * penalty)
        if settings.logit_bias:
            scores[sent(list(settings.logit_bias))] += sent(list(settings.logit_bias.values()), np.float32)
        if settings.presence_penalty or settings.frequency_penalty:
            counts = np.fromiter(self._generated.values(), int)
            scores[sent(generated)] -= sent(settings.presence_penalty + counts * settings.frequency_penalty, np.float32)
        if self._grammar and self._matcher:
            allowed = np.frombuffer(self._matcher.compute_logit_bias(), np.uint8)[: len(scores)]
            if self._grammar.is_advisory and self._matcher.is_error():
                self._matcher = None
            else:
                scores.masked_fill_(sent(allowed == 0, np.bool_), -math.inf)

    def draw(self, logits: Tensor, scores: Tensor, first: Shortlist, log_total: float, mass: float) -> Token:
        """`mass` is the sum of all the scores' weights at the temperature, where the best one weighs 1."""
        if not math.isfinite(log_total):
            raise FloatingPointError("The model's output is not finite.")
        chance = 1 - self._random.random()
        picks = (self._pick(shortlist, mass, chance) for shortlist in _lengthening(scores, first))
        chosen = next(pick for pick in picks if pick is not None)
        if self._matcher and not self._matcher.consume_token(chosen):
            raise RuntimeError(f"The grammar failed: {self._matcher.get_error().splitlines()[0]}")
        self._generated[chosen] += 1
        return Token(chosen, float(logits[chosen]) - log_total, 0, 0, self._likeliest(logits, log_total))

    def forced(self) -> list[int]:
        """The next tokens that the grammar allows no others in place of. They count as chosen."""
        tokens = self._matcher.compute_ff_tokens() if self._matcher else []
        if self._matcher and tokens:
            self._matcher.consume_tokens(tokens)
            self._generated.update(tokens)
        return tokens

    def _pick(self, shortlist: Shortlist, mass: float, chance: float) -> int | None:
        """None if the shortlist is too short to tell."""
        top_k, top_p = 1 if self._is_greedy else max(self._settings.top_k, 0), self._settings.top_p
        if len(shortlist.tokens) < max(top_k, 1) and not shortlist.is_whole:
            return None
        scores = shortlist.scores[: top_k or None]
        cumulative = np.exp((scores - scores[0]) / self.temperature).cumsum(dtype=np.float64)
        if top_k or shortlist.is_whole:
            mass = cumulative[-1]
        if top_p < 1:
            if mass * top_p > cumulative[-1]:
                return None
            mass = cumulative[np.searchsorted(cumulative, mass * top_p)]
        place = np.searchsorted(cumulative, mass * chance)
        return int(shortlist.tokens[place]) if place < len(cumulative) else None

    def _likeliest(self, logits: Tensor, log_total: float) -> tuple[tuple[int, float], ...]:
        if not (count := self._alternatives):
            return ()
        lists = _lengthening(logits, _shortlists(logits[None], SHORTLIST)[0])
        best = next(shortlist for shortlist in lists if shortlist.is_whole or len(shortlist.tokens) >= count)
        return tuple(zip(best.tokens[:count].tolist(), (best.scores[:count] - log_total).tolist(), strict=True))


def draws(logits: Tensor, samplers: Sequence[Sampler]) -> list[Callable[[], Token]]:
    """For each row, what draws its token. The rows share the work on the device, and a draw can still fail alone."""
    scores = logits.clone()
    for sampler, row in zip(samplers, scores, strict=True):
        sampler.adjust(row)
    temperatures = logits.new_tensor([[sampler.temperature] for sampler in samplers])
    masses = (scores - scores.amax(dim=1, keepdim=True)).div_(temperatures).exp_().sum(dim=1)
    totals = torch.stack([logits.logsumexp(dim=1), masses]).tolist()
    rows = zip(samplers, logits, scores, _shortlists(scores, SHORTLIST), *totals, strict=True)
    return [partial(Sampler.draw, *row) for row in rows]


def _shortlists(scores: Tensor, length: int) -> list[Shortlist]:
    found, has_all = [], length >= scores.shape[1]
    for best, tokens in zip(*(part.cpu().numpy() for part in scores.topk(min(length, scores.shape[1]))), strict=True):
        order, is_whole = np.lexsort((tokens, -best)), has_all or best[-1] == -math.inf
        # A token that ties with the last may have a lower id than it, and have been left out.
        order = order if is_whole else order[best[order] > best[-1]]
        found.append(Shortlist(tokens[order], best[order], bool(is_whole)))
    return found


def _lengthening(scores: Tensor, shortlist: Shortlist) -> Iterator[Shortlist]:
    length = SHORTLIST
    yield shortlist
    while not shortlist.is_whole:
        length *= SHORTLIST
        yield (shortlist := _shortlists(scores[None], length)[0])
