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
    _perplexities: dict[Mitigation, float] = field(default_factory=dict)

    @torch.inference_mode()
    def perplexity(self, mitigation: Mitigation) -> float:
        if mitigation not in self._perplexities:
            losses = [
                -read_logits(self.decoder, tokens[:-1], mitigation).log_softmax(dim=1)[
                    range(len(tokens) - 1), tokens[1:]
                ]
                for tokens in self.held_out
            ]
            self._perplexities[mitigation] = float(torch.cat(losses).mean().exp())
        return self._perplexities[mitigation]

    def is_kept(self, mitigation: Mitigation) -> bool:
        return self.perplexity(mitigation) <= PERPLEXITY_ALLOWANCE * self.perplexity(Mitigation())
