"""The risks of one choice's references, from its tokens."""

from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from guard.engine.messages import Token
from guard.guarding.events import ScoredToken
from guard.guarding.history import earlier_risks, title_key
from guard.guarding.report import Risk
from guard.packs.prompt_text import PromptText
from guard.packs.risk import Calibration, FieldRisk, baseline_risks, features, measure, token_range
from guard.references import Field, Reference, Written
from guard.text import squashed


class Conversation:
    """What came before the reply."""

    def __init__(self, messages: Sequence[Mapping[str, str]]) -> None:
        self.given, self.said = PromptText(messages), PromptText(messages, assistant_turns=True)
        self.noted = earlier_risks(message["content"] for message in messages if message["role"] == "assistant")


class Scorer:
    def __init__(self, before: Conversation, probes: Mapping[Field, FieldRisk] | None, threshold: float | None):
        self._before, self._has_probes, self._threshold = before, probes is not None, threshold
        self._field_risks = {**baseline_risks(), **(probes or {})}
        self._tokens: list[Token] = []
        self._scores: list[Sequence[float]] = []
        self._first_mentions: dict[tuple[str, Field, str], Risk] = {}
        self._field_token_indices: set[int] = set()
        self._scored_until = self._steered = self._steered_in_fields = 0
        # From each offset in the answer on, this much of the model's text before it was thinking or tool calls.
        self._skipped = [(0, 0)]

    @property
    def steering(self) -> dict[str, int]:
        return {
            "field_tokens": len(self._field_token_indices),
            "field_tokens_steered": self._steered_in_fields,
            "other_tokens": len(self._tokens) - len(self._field_token_indices),
            "other_tokens_steered": self._steered - self._steered_in_fields,
        }

    def add(self, scored: ScoredToken) -> None:
        self._tokens.append(scored.token)
        self._scores.append(scored.scores)
        self._steered += scored.token.steered
        self._scored_until = scored.scored_until

    def align(self, answer_offset: int, generated_offset: int) -> None:
        """Says where a piece of the answer lies in all that the model wrote."""
        if (skipped := generated_offset - answer_offset) != self._skipped[-1][1]:
            self._skipped.append((answer_offset, skipped))

    def has_scored(self, reference: Reference) -> bool:
        """Scores trail tokens by a step, and the token that completes a reference can be part of a field."""
        return all(self._as_generated(written).end <= self._scored_until for written in reference.fields.values())

    def risks(self, reference: Reference) -> dict[Field, Risk]:
        fields = {name: self._as_generated(written) for name, written in reference.fields.items()}
        self._count_field_tokens(fields.values())
        scores = self._scores if self._has_probes else None
        measured = measure(replace(reference, fields=fields), self._tokens, scores, self._before.given)
        title, risks = reference.value("title") or "", {}
        for field, signals in measured.items():
            value = reference.fields[field].value
            calibration = self._field_risks[field].calibration(signals.copied)
            risk, calibrated = calibration.risk(features(field, measured)), calibration.calibrated
            if not signals.copied and self._before.said.holds(field, value, title):
                # A model is sure of what it said in an earlier turn, so only that turn's note knows better.
                risk, calibrated = max(risk, self._before.noted.get((title_key(title), field), 0)), False
            # A model is sure of whatever it has just written, so a repeated value keeps the risk that it first had.
            key = (squashed(title), field, squashed(value))
            risks[field] = self._first_mentions.setdefault(key, self._judged(round(risk, 4), calibrated, calibration))
        return risks

    def _count_field_tokens(self, fields: Iterable[Written]) -> None:
        indices = {index for written in fields for index in token_range(self._tokens, written)}
        self._steered_in_fields += sum(self._tokens[index].steered for index in indices - self._field_token_indices)
        self._field_token_indices |= indices

    def _as_generated(self, written: Written) -> Written:
        _, skipped = self._skipped[bisect_right(self._skipped, written.start, key=lambda pair: pair[0]) - 1]
        return replace(written, start=written.start + skipped, end=written.end + skipped)

    def _judged(self, risk: float, calibrated: bool, calibration: Calibration) -> Risk:
        if self._threshold is not None:
            return Risk(risk, calibrated, risk > self._threshold, risk > self._threshold)
        return Risk(risk, calibrated, risk > calibration.threshold, risk > calibration.abstain_threshold)
