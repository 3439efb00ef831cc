"""From a reply's tokens to each field's risk. Training and serving both measure fields with this code."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import BaseModel, TypeAdapter

from guard.engine.messages import Token
from guard.packs.prompt_text import PromptText
from guard.references import FIELDS, Field, Reference, Written

BASELINE = Path(__file__).with_name("baseline.json")


@dataclass(frozen=True, slots=True)
class Signals:
    """What is known about one field while the model writes it."""

    # The mean of the probe's output over the span, which is its output on the span's mean state.
    probe: float
    logprobs: Sequence[float]
    # The value appears in the prompt. Copying and recalling go wrong in different ways, and are calibrated apart.
    copied: bool


def features(field: Field, signals: Mapping[Field, Signals]) -> dict[str, float]:
    """What a calibration weighs. A reference is seldom wrong in one field alone, so its other fields count too."""
    logprobs = signals[field].logprobs
    named = {
        "probe": signals[field].probe,
        "lowest": _surprise(min(logprobs)),
        "total": _surprise(sum(logprobs)),
        "mean": _surprise(sum(logprobs) / len(logprobs)),
        "length": math.log(len(logprobs)),
    }
    for name, sibling in signals.items():
        if name != field and not sibling.copied:
            named |= {name: 1, f"{name} probe": sibling.probe, f"{name} lowest": _surprise(min(sibling.logprobs))}
    return named


def _surprise(logprob: float) -> float:
    return math.log(1e-3 - logprob)


class Calibration(BaseModel, frozen=True):
    """A logistic regression from a field's features to the probability that it is wrong."""

    weights: dict[str, float]
    bias: float
    # A field is flagged above the first risk. Under `abstain`, its reference is left out above the second.
    threshold: float
    abstain_threshold: float = 0.8
    # False when it was fitted on too few right or too few wrong values to be taken as a probability.
    calibrated: bool

    def risk(self, named: Mapping[str, float]) -> float:
        logit = self.bias + sum(weight * named.get(name, 0) for name, weight in self.weights.items())
        return (1 + math.tanh(logit / 2)) / 2


class FieldRisk(BaseModel, frozen=True):
    copied: Calibration
    recalled: Calibration

    def calibration(self, copied: bool) -> Calibration:
        return self.copied if copied else self.recalled

    def with_both(self, **changes: Any) -> "FieldRisk":
        return FieldRisk(
            copied=self.copied.model_copy(update=changes), recalled=self.recalled.model_copy(update=changes)
        )


FIELD_RISKS = TypeAdapter(dict[Field, FieldRisk])


@cache
def baseline_risks() -> Mapping[Field, FieldRisk]:
    """For a field without a probe. These weigh only log-probabilities and length, so they suit any model."""
    return FIELD_RISKS.validate_json(BASELINE.read_bytes())


def token_range(tokens: Sequence[Token], written: Written) -> range:
    """The tokens that wrote any part of a span."""
    first = bisect_right(tokens, written.start, key=lambda token: token.end)
    return range(first, bisect_left(tokens, written.end, key=lambda token: token.start))


def measure(
    reference: Reference, tokens: Sequence[Token], scores: Sequence[Sequence[float]] | None, prompt: PromptText
) -> dict[Field, Signals]:
    """`scores` holds each token's five probe outputs, and is None without probes."""
    signals, title = {}, reference.value("title") or ""
    for field, written in reference.fields.items():
        if span := token_range(tokens, written):
            probe = sum(scores[index][FIELDS.index(field)] for index in span) / len(span) if scores else 0.0
            logprobs = [tokens[index].logprob for index in span]
            signals[field] = Signals(probe, logprobs, prompt.holds(field, written.value, title))
    return signals


def without_cut_field(reference: Reference, reply: str, whole: Container[Field] = ()) -> Reference | None:
    """Drops a field that the token limit may have cut. Half a value would be judged wrong, whatever the rest was."""
    end = len(reply.rstrip(" ,."))
    fields = {field: written for field, written in reference.fields.items() if written.end < end or field in whole}
    if not fields or ("title" in reference.fields and "title" not in fields):
        return None
    return replace(reference, fields=fields, is_cut_short=reference.end >= end)
