"""Plain text: the model's perplexity on it, and what steering should leave alone."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import torch

from guard.engine.attention import Segment
from guard.engine.decoder import Decoder
from guard.engine.edits import Edits, Share
from guard.engine.messages import Mitigation
from guard.engine.taps import Hooks
from training.tagger.examples import read_wikitext

PASSAGES, PASSAGE_TOKENS = 16, 128
PERPLEXITY_ALLOWANCE = 1.02


@dataclass(frozen=True)
class Prose:
    """Either list may be empty. They come from different articles."""

    decoder: Decoder
    held_out: list[list[int]]
    negatives: list[list[int]]
    _read: dict[Mitigation, tuple[float, float]] = field(default_factory=dict)

    @classmethod
    def from_wikitext(cls, decoder: Decoder, path: Path | None) -> Self:
        halves = (read_wikitext(path, held_out) if path else () for held_out in (True, False))
        held_out, negatives = (_passages(decoder, (own.text for own in half)) for half in halves)
        return cls(decoder, held_out, negatives)

    def perplexity(self, mitigation: Mitigation) -> float | None:
        return self._measure(mitigation)[0] if self.held_out else None

    def steered_share(self, mitigation: Mitigation) -> float | None:
        return self._measure(mitigation)[1] if self.held_out else None

    @torch.inference_mode()
    def _measure(self, mitigation: Mitigation) -> tuple[float, float]:
        if mitigation not in self._read:
            decoder, losses, steered = self.decoder, [], 0
            for tokens in self.held_out:
                hooks, rows = Hooks(), range(len(tokens) - 1)
                # The first token stands for the prompt.
                share = Share(mitigation, rows, rows[1:])
                edits = Edits(hooks, [share], decoder.shard)
                logits = decoder.logits(decoder.final_states([Segment(tokens[:-1], decoder.new_cache())], hooks))
                losses.append(-logits.log_softmax(dim=1)[rows, tokens[1:]])
                steered += len(edits.steered_rows())
            self._read[mitigation] = float(torch.cat(losses).mean().exp()), steered / sum(map(len, losses))
        return self._read[mitigation]


def keeps_perplexity(perplexity: float | None, baseline: float | None) -> bool:
    return (perplexity or 0) <= PERPLEXITY_ALLOWANCE * (baseline or 0)


def _passages(decoder: Decoder, paragraphs: Iterable[str]) -> list[list[int]]:
    """The openings of long paragraphs, from all through the text."""
    encoded = map(decoder.checkpoint.encode, paragraphs)
    long = [tokens[:PASSAGE_TOKENS] for tokens in encoded if len(tokens) >= PASSAGE_TOKENS]
    return long[:: max(len(long) // PASSAGES, 1)][:PASSAGES]
