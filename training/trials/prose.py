"""Plain text: the model's perplexity on it, and what steering should leave alone."""

from dataclasses import dataclass, field

import torch

from guard.engine.attention import Segment
from guard.engine.decoder import Decoder
from guard.engine.edits import Edits, Share
from guard.engine.messages import Mitigation
from guard.engine.taps import Hooks

PERPLEXITY_ALLOWANCE = 1.02


@dataclass(frozen=True)
class Prose:
    """The two lists come from different parts of the text."""

    decoder: Decoder
    held_out: list[list[int]]
    negatives: list[list[int]]
    _read: dict[Mitigation, tuple[float, float]] = field(default_factory=dict)

    def perplexity(self, mitigation: Mitigation) -> float:
        return self._measure(mitigation)[0]

    def steered_share(self, mitigation: Mitigation) -> float:
        return self._measure(mitigation)[1]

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


def keeps_perplexity(perplexity: float, baseline: float) -> bool:
    return perplexity <= PERPLEXITY_ALLOWANCE * baseline
