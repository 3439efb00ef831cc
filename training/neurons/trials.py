"""Asking the same questions greedily with and without scaled neurons. Each trial is saved as it finishes."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import torch
from pydantic import BaseModel

from guard.engine.attention import Segment
from guard.engine.checkpoint import Checkpoint
from guard.engine.decoder import Decoder
from guard.engine.messages import Mitigation, Request, Sampling, Suppression, Update
from guard.engine.pack import Pack
from guard.engine.taps import Hooks, ProbeTap, scaling
from guard.references import ReferenceParser
from guard.risk import token_range
from training.generation import Transcript, ask
from training.plan import Question
from training.replies import Reply
from training.run import saved

PASSAGES, PASSAGE_TOKENS = 16, 128


class Trial(BaseModel):
    replies: list[Reply]
    # Each reply's tokens' probe outputs.
    scores: list[list[list[float]]]
    perplexity: float | None = None


class Attempt(Transcript):
    """One work was asked for, so the reply is ended once its first reference has been read."""

    def __init__(self, question: Question, suppression: Suppression | None) -> None:
        super().__init__(question)
        self._suppression, self._parser = suppression, ReferenceParser()
        self._found = self._parser.feed(self.text)
        self.scores: list[list[float]] = []

    def request(self, checkpoint: Checkpoint) -> Request:
        return replace(super().request(checkpoint), sampling=Sampling(), mitigation=Mitigation(self._suppression))

    def add(self, update: Update) -> None:
        super().add(update)
        self._found += (own for own in self._parser.feed(update.text) if "title" in own.fields)
        if update.reading is not None:
            self.scores.append(update.reading.round(3).tolist())
        if self._found and not self.finish_reason:
            needed = max(token_range(self.tokens, own).stop for own in self._found[0].fields.values())
            self.finish_reason = "stop" if needed <= len(self.scores) else None


@dataclass(frozen=True)
class Trials:
    decoder: Decoder
    pack: Pack
    # Plain text, for perplexity. There may be none.
    passages: Sequence[list[int]]
    directory: Path

    def run(self, questions: Sequence[Question], suppression: Suppression | None) -> Trial:
        setting = suppression and (sorted(suppression.neurons), suppression.beta)
        inputs = [setting, [own.id for own in questions], self.passages, self.decoder.precision]
        digest = hashlib.sha256(json.dumps(inputs).encode() + self.pack.weights.tobytes()).hexdigest()
        return saved(self.directory / f"{digest[:16]}.json", Trial, lambda: self._run(questions, suppression))

    def _run(self, questions: Sequence[Question], suppression: Suppression | None) -> Trial:
        tap = ProbeTap(self.pack.layers, self.pack.weights, self.pack.biases, self.decoder.device)
        finished = {
            own.question.id: own for own in ask(self.decoder, tap, questions, lambda own: Attempt(own, suppression))
        }
        attempts = [finished[question.id] for question in questions]
        return Trial(
            replies=[own.reply for own in attempts],
            scores=[own.scores for own in attempts],
            perplexity=self._perplexity(suppression) if self.passages else None,
        )

    @torch.inference_mode()
    def _perplexity(self, suppression: Suppression | None) -> float:
        decoder, losses = self.decoder, []
        for tokens in self.passages:
            hooks = Hooks()
            if suppression:
                edits = scaling(suppression, decoder.checkpoint.config.intermediate_size, decoder.device)
                hooks.edit(edits, torch.arange(len(tokens) - 1, device=decoder.device))
            logits = decoder.logits(decoder.final_states([Segment(tokens[:-1], decoder.new_cache())], hooks))
            losses.append(-logits.log_softmax(dim=1)[range(len(logits)), tokens[1:]])
        return float(torch.cat(losses).mean().exp())


def passages(checkpoint: Checkpoint, paragraphs: Iterable[str]) -> list[list[int]]:
    """The openings of long paragraphs, from all through the text."""
    long = [tokens[:PASSAGE_TOKENS] for own in paragraphs if len(tokens := checkpoint.encode(own)) >= PASSAGE_TOKENS]
    return long[:: max(len(long) // PASSAGES, 1)][:PASSAGES]
