"""Plain text: the model's perplexity on it, and what steering should leave alone."""

from dataclasses import dataclass, field

import torch

from guard.toolkit.engine import Decoder, Mitigation, read_logits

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
            losses, steered = [], 0
            for tokens in self.held_out:
                logits, steered_here = read_logits(self.decoder, tokens[:-1], mitigation)
                losses.append(-logits.log_softmax(dim=1)[range(len(logits)), tokens[1:]])
                steered += steered_here
            self._read[mitigation] = float(torch.cat(losses).mean().exp()), steered / sum(map(len, losses))
        return self._read[mitigation]


def keeps_perplexity(perplexity: float, baseline: float) -> bool:
    return perplexity <= PERPLEXITY_ALLOWANCE * baseline
