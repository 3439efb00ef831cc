"""Forward passes over tokens that the caller chooses, outside any batch. Training measures a model with them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import accumulate

import torch
from torch import Tensor

from guard.engine.attention import Segment
from guard.engine.cache import KeyValueCache
from guard.engine.decoder import Decoder, last_rows
from guard.engine.edits import Edits, Share
from guard.engine.messages import Mitigation, Steering
from guard.engine.prefixes import Prefixes, prove
from guard.engine.taps import Hooks, Point, Tap

# Leads are kept for later prompts, up to LEAD_BYTES. Leads that start alike share pieces of LEAD_PIECE tokens.
LEAD_BYTES, LEAD_PIECE = 2**30, 8
# A long reply's logits would take gigabytes all at once.
LOGIT_ROWS = 256


def read_states(
    decoder: Decoder, texts: Sequence[list[int]], points: Collection[Point], rows: slice = slice(None)
) -> dict[Point, Tensor]:
    """The values at each point, a row a token. The texts' rows follow one another, and `rows` picks among them all."""
    hooks = Hooks(points, rows)
    decoder.final_states([Segment(tokens, decoder.new_cache()) for tokens in texts], hooks)
    return hooks.states


def read_logits(decoder: Decoder, tokens: list[int], mitigation: Mitigation) -> Tensor:
    """The logits after each token. The first stands for a prompt, and is never steered."""
    hooks, rows = Hooks(), range(len(tokens))
    Edits(hooks, [Share(mitigation, rows, rows[1:])], decoder.shard)
    return decoder.logits(decoder.final_states([Segment(tokens, decoder.new_cache())], hooks))


@torch.inference_mode()
def read_reply(decoder: Decoder, prompt: list[int], reply: list[int], tap: Tap | None) -> tuple[Tensor, Tensor]:
    """Each of the reply's tokens has its log-probability and, with a tap, its reading."""
    hooks = Hooks(tap.points if tap else (), slice(len(prompt), None))
    states = decoder.final_states([Segment(prompt + reply, decoder.new_cache())], hooks)[len(prompt) - 1 : -1]
    pieces = zip(states.split(LOGIT_ROWS), torch.tensor(reply, device=states.device).split(LOGIT_ROWS), strict=True)
    logprobs = [decoder.logits(rows).log_softmax(dim=1).gather(1, tokens[:, None])[:, 0] for rows, tokens in pieces]
    return torch.cat(logprobs), tap.read(hooks.states) if tap else torch.empty(len(reply), 0)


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
        for cache in caches:
            cache.stops.add(cache.length)
        return [HeldPrompt(prompt, cache) for prompt, cache in pairs]

    def logits(
        self,
        prompts: Sequence[HeldPrompt],
        continuations: Sequence[list[int]],
        steering: Steering | None,
        start: int = 0,
    ) -> list[Tensor]:
        """For each prompt, the logits after it and after each token of its continuation.

        The first `start` rows are left out, and not computed again. The last call must have computed them.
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

    @torch.inference_mode()
    def answer_logprobs(
        self, lead: list[int], prompts: Sequence[list[int]], answers: Sequence[list[int]], mitigation: Mitigation
    ) -> list[float]:
        """Each answer's log-probability after its prompt. The prompts all start with the lead, and are longer."""
        cache = self._decoder.new_cache()
        self._states([Segment(lead, cache)], [0], mitigation)
        leads, proofs, segments = Prefixes(LEAD_BYTES), prove(lead, ()), []
        leads.keep(None, proofs, cache)
        for prompt, answer in zip(prompts, answers, strict=True):
            segments.append(Segment([*prompt[len(lead) :], *answer[:-1]], self._decoder.new_cache()))
            leads.restore(None, proofs, segments[-1].cache)
        lengths = list(map(len, answers))
        logprobs = self._decoder.logits(self._states(segments, lengths, mitigation)).log_softmax(dim=1)
        chosen = logprobs[range(len(logprobs)), [token for answer in answers for token in answer]]
        return [float(part.sum()) for part in chosen.split(lengths)]

    def _states(self, segments: Sequence[Segment], lengths: Sequence[int], mitigation: Mitigation) -> Tensor:
        """The final states of each segment's last rows, which are those that choose an answer's tokens."""
        shares, hooks = [], Hooks()
        for segment, last, length in zip(segments, last_rows(segments), lengths, strict=True):
            rows = range(last + 1 - len(segment.tokens), last + 1)
            shares.append(Share(mitigation, rows, rows[len(rows) - length :]))
        Edits(hooks, shares, self._decoder.shard)
        return self._decoder.final_states(segments, hooks)[[row for share in shares for row in share.decoding]]

    @torch.inference_mode()
    def read(self, text: list[int], lead: list[int], points: Collection[Point], first: int) -> dict[Point, Tensor]:
        """The values at each point, for the text's tokens from `first` on, which come after the lead."""
        cache = self._cache_with(lead, len(text))
        hooks = Hooks(points, slice(first - len(lead), None))
        self._decoder.final_states([Segment(text[len(lead) :], cache)], hooks)
        return hooks.states

    def _cache_with(self, lead: list[int], capacity: int) -> KeyValueCache:
        cache, proofs = self._decoder.new_cache(), prove(lead, range(0, len(lead), LEAD_PIECE))
        cache.reserve(capacity)
        self._leads.restore(None, proofs, cache)
        if cache.length < len(lead):
            self._decoder.final_states([Segment(lead[cache.length :], cache)])
            self._leads.keep(None, proofs, cache)
        return cache


def _segments(prompts: Sequence[HeldPrompt], continuations: Sequence[list[int]], start: int) -> list[Segment]:
    return [prompt.continued(tokens, start) for prompt, tokens in zip(prompts, continuations, strict=True)]
