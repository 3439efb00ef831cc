"""Plain text: the model's perplexity on it, and what steering should leave alone."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import torch

from guard.engine.attention import Segment
from guard.engine.checkpoint import Checkpoint
from guard.engine.decoder import Decoder
from guard.engine.edits import Edits, Share
from guard.engine.messages import Mitigation
from guard.engine.taps import Hooks
from guard.errors import UserError
from guard.evidence.records import reading, text_lines
from training.tagger.examples import read_wikitext

BUNDLED = Path(__file__).with_name("passage.txt")
PASSAGES, PASSAGE_TOKENS, MOST_WORDS = 16, 128, 50_000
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


def read_passages(checkpoint: Checkpoint, text: Path | None, wikitext: Path | None) -> list[list[list[int]]]:
    """Those that are held out, and the negatives."""
    path = text or wikitext or BUNDLED
    if path is wikitext:
        articles = ((checkpoint.encode(own.text) for own in read_wikitext(path, half)) for half in (True, False))
        halves = list(map(_spread, articles))
    else:
        with reading(path) as stream:
            words = (word for line in text_lines(stream) for word in line.split())
            tokens = checkpoint.encode(" ".join(islice(words, MOST_WORDS)))
        pieces = [tokens[start : start + PASSAGE_TOKENS] for start in range(0, len(tokens), PASSAGE_TOKENS)]
        middle = len(tokens) // PASSAGE_TOKENS // 2
        halves = [_spread(pieces[:middle]), _spread(pieces[middle:])]
    if not all(halves):
        raise UserError(f"{path} is too short to measure perplexity on. It needs about 300 words of prose.")
    return halves


def _spread(pieces: Iterable[list[int]]) -> list[list[int]]:
    """The openings of long pieces, from all through the text."""
    long = [tokens[:PASSAGE_TOKENS] for tokens in pieces if len(tokens) >= PASSAGE_TOKENS]
    return long[:: max(len(long) // PASSAGES, 1)][:PASSAGES]
