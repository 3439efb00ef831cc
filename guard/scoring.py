"""Scoring a reply that a model has already written, from Python. It needs the full install."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from guard.engine.checkpoint import Checkpoint
from guard.engine.decoder import Decoder
from guard.engine.messages import END_THINK, Token
from guard.engine.passes import read_reply
from guard.engine.taps import ProbeTap
from guard.errors import UserError
from guard.guarding.events import ScoredToken
from guard.guarding.scorer import Conversation, Scorer
from guard.packs.pack import find_pack
from guard.packs.risk import token_range
from guard.references import Field, find_references

__all__ = ["ReplyScorer", "ScoredValue"]


@dataclass(frozen=True)
class ScoredValue:
    text: str
    start: int
    end: int
    # These are what the server reports where no record settles the value.
    risk: float
    calibrated: bool
    flagged: bool
    logprobs: list[float]


class ReplyScorer:
    def __init__(
        self, model: str, pack: str | os.PathLike[str] | None = None, device: str = "auto", dtype: str = "auto"
    ) -> None:
        """The arguments are those of `citeprobe serve`. A model without a pack gets the baseline's risk."""
        self._checkpoint = Checkpoint(model)
        self.pack = find_pack(self._checkpoint.fingerprint, Path(pack) if pack else None)
        self._tap = ProbeTap(self.pack.layers, self.pack.weights, self.pack.biases) if self.pack else None
        self._decoder = Decoder(self._checkpoint, device, dtype)

    def score(self, messages: Sequence[Mapping[str, str]], reply: str) -> list[dict[Field, ScoredValue]]:
        """Each reference's values. `reply` is the model's own answer to `messages`, after any thinking that it has."""
        thought, tag, answer = reply.rpartition(END_THINK)
        prompt = self._checkpoint.encode_chat(messages, thought=thought + tag)
        ids, spans = self._checkpoint.encode_with_spans(answer)
        if len(prompt) + len(ids) > self._checkpoint.context_length:
            raise UserError(f"This is longer than the model's context of {self._checkpoint.context_length} tokens.")
        if not (references := find_references(answer)):
            return []
        logprobs, readings = read_reply(self._decoder, prompt, ids, self._tap)
        tokens = [
            Token(token, logprob, *span) for token, logprob, span in zip(ids, logprobs.tolist(), spans, strict=True)
        ]
        scorer = Scorer(Conversation(messages), self.pack.manifest.probes if self.pack else None, None)
        for token, scores in zip(tokens, readings.tolist(), strict=True):
            scorer.add(ScoredToken(token, scores, token.end))

        scored, shift = list[dict[Field, ScoredValue]](), len(thought + tag)
        for reference in references:
            scored.append({})
            for field, risk in scorer.risks(reference).items():
                written = reference.fields[field]
                of_value = [tokens[index].logprob for index in token_range(tokens, written)]
                place = written.start + shift, written.end + shift
                scored[-1][field] = ScoredValue(
                    written.value, *place, risk.value, risk.calibrated, risk.is_high, of_value
                )
        return scored
