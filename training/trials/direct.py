"""Asking the engine the same questions greedily, under any mitigation. Each trial is saved as it finishes."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from guard.toolkit.engine import Checkpoint, Decoder, Mitigation, ProbeTap, Request, Sampling, Update
from guard.toolkit.packs import Pack, PromptText, measure, token_range
from guard.toolkit.references import ReferenceParser, find_references
from training.benchmark.generation import Transcript, ask, new_batch
from training.benchmark.plan import Question
from training.rows import saved
from training.trials.outcomes import Trial
from training.trials.prose import Prose

# A served setting is tested on this many times the prompts of a validation trial.
TEST_FACTOR = 3


class Attempt(Transcript):
    """One work was asked for, so the reply is ended once its first reference has been read."""

    def __init__(self, question: Question, mitigation: Mitigation) -> None:
        super().__init__(question)
        self._mitigation, self._parser = mitigation, ReferenceParser()
        self._found = list(self._parser.feed(self.text))
        self._scores: list[list[float]] = []

    def request(self, checkpoint: Checkpoint) -> Request:
        return replace(super().request(checkpoint), sampling=Sampling(), mitigation=self._mitigation)

    def add(self, update: Update) -> None:
        super().add(update)
        self._found += (reference for reference in self._parser.feed(update.text) if "title" in reference.fields)
        if update.reading is not None:
            self._scores.append(update.reading.tolist())
        if self._found and not self.finish_reason:
            needed = max(token_range(self.tokens, written).stop for written in self._found[0].fields.values())
            if needed <= len(self._scores):
                self.finish_reason = "stop"

    def risks(self, pack: Pack) -> dict[int, float]:
        probes, prompt = pack.manifest.probes, PromptText(self.question.prompt.messages)
        return {
            reference.fields[field].start: probes[field].calibration(signals.copied).risk(signals.features)
            for reference in find_references(self.text)
            for field, signals in measure(reference, self.tokens[: len(self._scores)], self._scores, prompt).items()
            if field in probes
        }


@dataclass(frozen=True)
class Trials:
    decoder: Decoder
    pack: Pack
    prose: Prose
    directory: Path

    def run(self, questions: Sequence[Question], mitigation: Mitigation) -> Trial:
        return saved(self.path(questions, mitigation), Trial, lambda: self._run(questions, mitigation))

    def path(self, questions: Sequence[Question], mitigation: Mitigation, route: str = "engine") -> Path:
        suppression, steering = mitigation.suppression, mitigation.steering
        inputs = [
            route,
            suppression and (sorted(suppression.neurons), suppression.beta),
            steering and (steering.vectors.component, steering.alpha, steering.dynamic),
            [question.id for question in questions],
            self.prose.held_out,
            self.decoder.precision,
        ]
        arrays = [self.pack.weights, *(steering.vectors.arrays.values() if steering else ())]
        digest = hashlib.sha256(b"".join([json.dumps(inputs).encode(), *(array.tobytes() for array in arrays)]))
        return self.directory / f"{digest.hexdigest()[:16]}.json"

    def _run(self, questions: Sequence[Question], mitigation: Mitigation) -> Trial:
        tap = ProbeTap(self.pack.layers, self.pack.weights, self.pack.biases)
        asked = ask(new_batch(self.decoder, tap), questions, lambda question: Attempt(question, mitigation))
        finished = {attempt.question.id: attempt for attempt in asked}
        attempts = [finished[question.id] for question in questions]
        return Trial(
            replies=[attempt.reply for attempt in attempts],
            risks=[attempt.risks(self.pack) for attempt in attempts],
            perplexity=self.prose.perplexity(mitigation),
        )


def held_out(questions: Sequence[Question], split: str, size: int) -> list[Question]:
    """Questions about known works, where the model is sometimes right. On a bare topic, a small one never is."""
    return [question for question in questions if question.split == split and question.work][:size]
