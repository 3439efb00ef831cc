"""Short answers to many prompts. A prompt is computed once, and then answered under any number of steerings."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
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
from training.steering.examples import Ask

PROMPTS_AT_ONCE, LONGEST_REPLY = 32, 20
LEAD_BYTES = 2**30
# Leads that start alike share pieces of this many tokens.
LEAD_PIECE = 8


@dataclass(frozen=True)
class Opened:
    """A prompt that has been fed in, but for its last token, which is the first that can be steered."""

    index: int
    ask: Ask
    prompt: list[int]
    answer: list[int]
    rival: list[int]
    cache: KeyValueCache

    def rank(self, logits: Tensor) -> float:
        """From `follow`. The answer's mean rank from 0; or beside a rival, its rank less that one's where they part."""
        if not self.rival:
            return float((logits > logits[range(len(logits)), self.answer, None]).sum() / len(logits))
        for scores, ours, theirs in zip(logits, self.answer, self.rival, strict=False):
            if ours != theirs:
                return float((scores > scores[ours]).sum() - (scores > scores[theirs]).sum())
        return 0


class Answerer:
    def __init__(self, decoder: Decoder) -> None:
        self.decoder, self._checkpoint, self._leads = decoder, decoder.checkpoint, Prefixes(LEAD_BYTES)

    @torch.inference_mode()
    def open(self, asks: Sequence[Ask]) -> Iterator[list[Opened]]:
        """In batches, and not in order."""
        order = sorted(range(len(asks)), key=lambda index: asks[index].lead)
        for first in range(0, len(order), PROMPTS_AT_ONCE):
            batch = [self._open(index, asks[index]) for index in order[first : first + PROMPTS_AT_ONCE]]
            self.decoder.final_states(
                [Segment(opened.prompt[opened.cache.length : -1], opened.cache) for opened in batch]
            )
            yield batch

    def follow(self, batch: Sequence[Opened], steering: Steering | None = None) -> list[Tensor]:
        """The logits ahead of each of the answer's tokens."""
        segments = [_rewound(opened, opened.answer[:-1]) for opened in batch]
        return list(self._logits(segments, steering).split([len(segment.tokens) for segment in segments]))

    def write(self, batch: Sequence[Opened], steering: Steering | None = None) -> list[list[int]]:
        """Each one's greedy answer."""
        written: list[list[int]] = [[] for _ in batch]
        writing = {row: _rewound(opened, []) for row, opened in enumerate(batch)}
        while writing:
            chosen = self._logits(list(writing.values()), steering).argmax(dim=1).tolist()
            for row, token in zip(list(writing), chosen, strict=True):
                text = self.text([token])
                is_over = token in self._checkpoint.end_tokens or "\n" in text or batch[row].ask.end in text
                written[row] += [] if is_over else [token]
                writing[row] = replace(writing[row], tokens=[token])
                if is_over or len(written[row]) == LONGEST_REPLY:
                    del writing[row]
        return written

    def states(
        self, batch: Sequence[Opened], answers: Sequence[list[int]], points: Collection[Point]
    ) -> dict[Point, Tensor]:
        """Shaped `[2, prompts, width]`: at the token ahead of each answer, and at its last."""
        segments = [_rewound(opened, answer) for opened, answer in zip(batch, answers, strict=True)]
        bounds = torch.tensor([0, *accumulate(len(segment.tokens) for segment in segments)], device=self.decoder.device)
        hooks = Hooks(points, torch.stack([bounds[:-1], bounds[1:] - 1]))
        self.decoder.final_states(segments, hooks)
        return hooks.states

    def text(self, tokens: Sequence[int]) -> str:
        return b"".join(map(self._checkpoint.token_bytes, tokens)).decode(errors="replace")

    def _logits(self, segments: Sequence[Segment], steering: Steering | None) -> Tensor:
        hooks, rows = Hooks(), range(sum(len(segment.tokens) for segment in segments))
        share = Share(Mitigation(steering=steering), rows, rows)
        Edits(hooks, [share], self.decoder.shard)
        return self.decoder.logits(self.decoder.final_states(segments, hooks))

    def _open(self, index: int, ask: Ask) -> Opened:
        # A space starts a word's token, and is a token of its own ahead of a digit. The prompt ends before either.
        encoded = [self._encode(ask, candidate) for candidate in (ask.answer, ask.rival) if candidate]
        cut = min(length for _, length in encoded)
        prompt, answer, rival = encoded[0][0][:cut], encoded[0][0][cut:], encoded[1][0][cut:] if ask.rival else []
        # The lead's last token may merge with what follows it.
        lead, cache = (
            prompt[: min(len(self._checkpoint.encode(ask.lead)), len(prompt) - 1) - 1],
            self.decoder.new_cache(),
        )
        cache.reserve(len(prompt) + LONGEST_REPLY)
        proofs = prove(lead, range(0, len(lead), LEAD_PIECE))
        self._leads.restore(None, proofs, cache)
        if cache.length < len(lead):
            self.decoder.final_states([Segment(lead[cache.length :], cache)])
            self._leads.keep(None, proofs, cache.contents)
        return Opened(index, ask, prompt, answer, rival, cache)

    def _encode(self, ask: Ask, answer: str) -> tuple[list[int], int]:
        """The prompt's tokens and the answer's, and how many are the prompt's alone."""
        prompt = ask.lead + ask.question
        encoded = self._checkpoint.tokenizer(prompt + answer, add_special_tokens=False, return_offsets_mapping=True)
        return encoded["input_ids"], sum(end <= len(prompt) for _, end in encoded["offset_mapping"])


def _rewound(opened: Opened, tokens: list[int]) -> Segment:
    opened.cache.length = len(opened.prompt) - 1
    return Segment(opened.prompt[-1:] + tokens, opened.cache)
