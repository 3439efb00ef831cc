"""The risks of one choice's references, from its tokens."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from guard.engine.messages import Token, Update
from guard.guarding.notes import noted_risks, title_key
from guard.packs.risk import LOGPROB_THRESHOLD, FieldProbe, PromptText, Signals, measure, token_range
from guard.references import Field, Reference, Written
from guard.text import squashed


@dataclass(frozen=True)
class Risk:
    value: float
    calibrated: bool
    is_high: bool


class Conversation:
    """What came before the reply."""

    def __init__(self, messages: Sequence[Mapping[str, str]]) -> None:
        self.given, self.said = PromptText(messages), PromptText(messages, own_turns=True)
        self.noted = noted_risks(message["content"] for message in messages if message["role"] == "assistant")


class Scorer:
    def __init__(self, before: Conversation, probes: Mapping[Field, FieldProbe] | None, threshold: float | None):
        self._before, self._probes, self._threshold = before, probes, threshold
        self._tokens: list[Token] = []
        self._scores: list[Sequence[float]] = []
        self._first_mentions: dict[tuple[str, Field, str], Risk] = {}
        # The indices of the tokens that wrote a field.
        self._in_fields: set[int] = set()
        self._steered = self._steered_in_fields = 0
        # From each offset in the content on, how much of the model's text before it was thinking or tool calls.
        self.skipped = [(0, 0)]

    @property
    def steering(self) -> dict[str, int]:
        return {
            "field_tokens": len(self._in_fields),
            "field_tokens_steered": self._steered_in_fields,
            "other_tokens": len(self._tokens) - len(self._in_fields),
            "other_tokens_steered": self._steered - self._steered_in_fields,
        }

    def add(self, update: Update) -> None:
        if update.token:
            self._tokens.append(update.token)
            self._steered += update.token.steered
        if update.reading is not None:
            self._scores.append(update.reading.tolist())

    def has_scored(self, reference: Reference) -> bool:
        """Scores trail tokens by a step, and the token that completes a reference can be part of a field."""
        needed = max(token_range(self._tokens, self._as_generated(own)).stop for own in reference.fields.values())
        return self._probes is None or needed <= len(self._scores)

    def risks(self, reference: Reference) -> dict[Field, Risk]:
        generated = replace(reference, fields={name: self._as_generated(own) for name, own in reference.fields.items()})
        signals = measure(generated, self._tokens, self._scores if self._probes else None, self._before.given)
        spans = {index for own in generated.fields.values() for index in token_range(self._tokens, own)}
        self._steered_in_fields += sum(self._tokens[index].steered for index in spans - self._in_fields)
        self._in_fields |= spans
        title, risks = reference.value("title") or "", {}
        for field, own in signals.items():
            value = reference.fields[field].value
            risk, threshold, calibrated = self._risk(field, own)
            if not own.copied and self._before.said.holds(field, value):
                # It is sure of what it said in an earlier turn, too. Only that turn's note knows better.
                risk, calibrated = max(risk, self._before.noted.get((title_key(title), field), 0)), False
            risk, threshold = round(risk, 4), threshold if self._threshold is None else self._threshold
            # A model is sure of whatever it has just written, so a repeated value keeps the risk that it first had.
            key = (squashed(title), field, squashed(value))
            risks[field] = self._first_mentions.setdefault(key, Risk(risk, calibrated, risk > threshold))
        return risks

    def _as_generated(self, written: Written) -> Written:
        _, skipped = self.skipped[bisect_right(self.skipped, written.start, key=lambda pair: pair[0]) - 1]
        return replace(written, start=written.start + skipped, end=written.end + skipped)

    def _risk(self, field: Field, signals: Signals) -> tuple[float, float, bool]:
        if not self._probes or field not in self._probes:
            return signals.logprob_risk, LOGPROB_THRESHOLD, False
        calibration = self._probes[field].calibration(signals.copied)
        return calibration.risk(signals.features), calibration.threshold, calibration.calibrated
