"""Forward passes over tokens that the caller chooses, outside any batch. Training measures a model with them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import accumulate

import torch
from torch import Tensor

from guard.engine.attention import Segment
from guard.engine.cache import KeyValueCache
from guard.engine.decoder import Decoder
from guard.engine.edits import Edits, Share
from guard.engine.messages import Mitigation, Steering
from guard.engine.prefixes import Prefixes, prove
from guard.engine.taps import Hooks, Point

# Leads are kept for later prompts, up to LEAD_BYTES. Leads that start alike share pieces of LEAD_PIECE tokens.
LEAD_BYTES, LEAD_PIECE = 2**30, 8


def read_states(
    decoder: Decoder, texts: Sequence[list[int]], points: Collection[Point], rows: slice = slice(None)
) -> dict[Point, Tensor]:
    """The values at each point, a row a token. The texts' rows follow one another, and `rows` picks among them all."""
    hooks = Hooks(points, rows)
    decoder.final_states([Segment(tokens, decoder.new_cache()) for tokens in texts], hooks)
    return hooks.states


def read_logits(decoder: Decoder, tokens: list[int], mitigation: Mitigation) -> tuple[Tensor, int]:
    """The logits after each token, and how many tokens were steered. The first stands for a prompt, and never is."""
    hooks, rows = Hooks(), range(len(tokens))
    edits = Edits(hooks, [Share(mitigation, rows, rows[1:])], decoder.shard)
    states = decoder.final_states([Segment(tokens, decoder.new_cache())], hooks)
    return decoder.logits(states), len(edits.steered_rows())


@dataclass(frozen=True)
class HeldPrompt:
    """A prompt that has been fed in, but for its last token, which is the first that can be steered."""

    tokens: list[int]
    _cache: KeyValueCache

    def continued(self, continuation: list[int], start: int) -> Segment:
        self._cache.length = len(self.tokens) - 1 + start
        return Segment([self.tokens[-1], *continuation][start:], self._cache)


class Continuer:
    """Computes a prompt once, and then any number of continuations of it, each under any steering."""

    def __init__(self, decoder: Decoder) -> None:
        self._decoder, self._leads = decoder, Prefixes(LEAD_BYTES)

    @torch.inference_mode()
    def hold(self, prompts: Sequence[list[int]], leads: Sequence[list[int]], room: int) -> list[HeldPrompt]:
        """A lead is the start of its prompt, and is kept for others. Each prompt gets `room` for more tokens."""
        caches = [self._cache_with(lead, len(prompt) + room) for prompt, lead in zip(prompts, leads, strict=True)]
        pairs = list(zip(prompts, caches, strict=True))
        self._decoder.final_states([Segment(prompt[cache.length : -1], cache) for prompt, cache in pairs])
        return [HeldPrompt(prompt, cache) for prompt, cache in pairs]

    def logits(
        self,
        prompts: Sequence[HeldPrompt],
        continuations: Sequence[list[int]],
        steering: Steering | None,
        start: int = 0,
    ) -> list[Tensor]:
        """For each prompt, the logits after it and after each token of its continuation.

        The first `start` rows are left out, and not computed again. Earlier calls must have computed them.
        """
        segments = _segments(prompts, continuations, start)
        lengths = [len(segment.tokens) for segment in segments]
        hooks, rows = Hooks(), range(sum(lengths))
        Edits(hooks, [Share(Mitigation(steering=steering), rows, rows)], self._decoder.shard)
        return list(self._decoder.logits(self._decoder.final_states(segments, hooks)).split(lengths))

    def states(
        self, prompts: Sequence[HeldPrompt], continuations: Sequence[list[int]], points: Collection[Point]
    ) -> dict[Point, Tensor]:
        """The values at each prompt's last token and at its continuation's, shaped `[2, prompts, width]`."""
        segments = _segments(prompts, continuations, 0)
        ends = accumulate(len(segment.tokens) for segment in segments)
        bounds = torch.tensor([0, *ends], device=self._decoder.device)
        hooks = Hooks(points, torch.stack([bounds[:-1], bounds[1:] - 1]))
        self._decoder.final_states(segments, hooks)
        return hooks.states

    def _cache_with(self, lead: list[int], capacity: int) -> KeyValueCache:
        cache, proofs = self._decoder.new_cache(), prove(lead, range(0, len(lead), LEAD_PIECE))
        cache.reserve(capacity)
        self._leads.restore(None, proofs, cache)
        if cache.length < len(lead):
            self._decoder.final_states([Segment(lead[cache.length :], cache)])
            self._leads.keep(None, proofs, cache.contents)
        return cache


def _segments(prompts: Sequence[HeldPrompt], continuations: Sequence[list[int]], start: int) -> list[Segment]:
    return [prompt.continued(tokens, start) for prompt, tokens in zip(prompts, continuations, strict=True)]
