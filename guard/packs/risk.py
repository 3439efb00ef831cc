"""From a reply's tokens to each field's risk. Training and serving both measure fields with this code."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from pydantic import BaseModel

from guard.engine.messages import Token
from guard.evidence.matching.authors import written_words
from guard.evidence.matching.identifiers import normal_doi
from guard.references import FIELDS, Field, Reference, Written
from guard.text import words

# Without a probe, a field is flagged when the model gave one of its tokens less than an even chance.
LOGPROB_THRESHOLD = 0.5


@dataclass(frozen=True, slots=True)
class Signals:
    """What is known about one field while the model writes it."""

    # The mean of the probe's output over the span, which is its output on the span's mean state.
    probe: float
    logprobs: Sequence[float]
    # The value appears in the prompt. Copying and recalling go wrong in different ways, and are calibrated apart.
    copied: bool

    @property
    def logprob_risk(self) -> float:
        return 1 - math.exp(min(self.logprobs))

    @property
    def features(self) -> dict[str, float]:
        """What a calibration weighs."""
        total = sum(self.logprobs)
        return {
            "probe": self.probe,
            "lowest": _surprise(min(self.logprobs)),
            "total": _surprise(total),
            "mean": _surprise(total / len(self.logprobs)),
        }


def _surprise(logprob: float) -> float:
    return math.log(1e-3 - logprob)


class Calibration(BaseModel, frozen=True):
    """A logistic regression from a field's features to the probability that it is wrong."""

    weights: dict[str, float]
    bias: float
    threshold: float
    # False when it was fitted on too few right or too few wrong values to be taken as a probability.
    calibrated: bool

    def risk(self, features: Mapping[str, float]) -> float:
        logit = self.bias + sum(weight * features[name] for name, weight in self.weights.items())
        return (1 + math.tanh(logit / 2)) / 2


class FieldProbe(BaseModel, frozen=True):
    layer: int
    copied: Calibration
    recalled: Calibration

    def calibration(self, copied: bool) -> Calibration:
        return self.copied if copied else self.recalled


class PromptText:
    """What the model was given to copy from: the user's text, or apart from that its own earlier turns."""

    def __init__(self, messages: Iterable[Mapping[str, str]], assistant_turns: bool = False) -> None:
        # The model's own turns are no source: repeating an invention does not make it true.
        chosen = (message for message in messages if (message["role"] == "assistant") == assistant_turns)
        given = words("\n".join(message["content"] for message in chosen))
        self._phrases, self._words = f" {' '.join(given)} ", set(given)

    def holds(self, field: Field, value: str) -> bool:
        if field == "authors":
            # Styles reorder names and cut them to initials.
            names = written_words(value)
            return bool(names) and self._words.issuperset(names)
        phrase = f" {' '.join(words(normal_doi(value) if field == 'doi' else value))} "
        # "A paper on graph networks" gives a topic, and a title made of it is still made up.
        as_topic = sum(self._phrases.count(f" {word}{phrase}") for word in ("on", "about")) if field == "title" else 0
        return self._phrases.count(phrase) > as_topic


def token_range(tokens: Sequence[Token], written: Written) -> range:
    """The tokens that wrote any part of a span."""
    first = bisect_right(tokens, written.start, key=lambda token: token.end)
    return range(first, bisect_left(tokens, written.end, key=lambda token: token.start))


def measure(
    reference: Reference, tokens: Sequence[Token], scores: Sequence[Sequence[float]] | None, prompt: PromptText
) -> dict[Field, Signals]:
    """`scores` holds each token's five probe outputs, and is None without probes."""
    signals = {}
    for field, written in reference.fields.items():
        if span := token_range(tokens, written):
            probe = sum(scores[index][FIELDS.index(field)] for index in span) / len(span) if scores else 0.0
            signals[field] = Signals(
                probe, [tokens[index].logprob for index in span], prompt.holds(field, written.value)
            )
    return signals


def without_cut_field(reference: Reference, reply: str, whole: Container[Field] = ()) -> Reference | None:
    """Drops a field that the token limit may have cut. Half a value would be judged wrong, whatever the rest was."""
    end = len(reply.rstrip(" ,."))
    fields = {field: written for field, written in reference.fields.items() if written.end < end or field in whole}
    if not fields or ("title" in reference.fields and "title" not in fields):
        return None
    return replace(reference, fields=fields, is_cut_short=reference.end >= end)
