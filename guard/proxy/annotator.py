"""Following one choice as it is written, and giving each of its references its risks."""

from collections import deque
from collections.abc import Mapping, Sequence

from guard.engine.messages import Token, Update
from guard.proxy.notes import brief, noted_risks
from guard.proxy.report import ChatReference
from guard.references import Field, Reference, ReferenceParser, Written
from guard.report import FieldReport
from guard.risk import LOGPROB_THRESHOLD, FieldProbe, PromptText, Signals, measure, token_range, without_cut_field
from guard.text import squashed


class Conversation:
    """What came before the reply."""

    def __init__(self, messages: Sequence[Mapping[str, str]]) -> None:
        self.given, self.said = PromptText(messages), PromptText(messages, own_turns=True)
        self.noted = noted_risks(message["content"] for message in messages if message["role"] == "assistant")


class Annotator:
    def __init__(
        self, choice: int, before: Conversation, probes: Mapping[Field, FieldProbe] | None, threshold: float | None
    ) -> None:
        self._choice, self._before, self._probes, self._threshold = choice, before, probes, threshold
        self._parser = ReferenceParser()
        self._characters: list[str] = []
        self._tokens: list[Token] = []
        self._scores: list[Sequence[float]] = []
        self._unscored: deque[Reference] = deque()
        self._first_mentions: dict[tuple[str, Field, str], FieldReport] = {}
        self.references: list[ChatReference] = []

    @property
    def accepts_notes(self) -> bool:
        return self._parser.accepts_prose

    def add(self, update: Update) -> list[ChatReference]:
        """The references that this update completes."""
        self._characters += update.text
        if update.token:
            self._tokens.append(update.token)
        if update.reading is not None:
            self._scores.append(update.reading.tolist())
        self._unscored += self._parser.feed(update.text)
        if update.finish_reason:
            self._unscored += self._parser.finish()
        if update.finish_reason == "length":
            text = "".join(self._characters)
            self._unscored = deque(filter(None, (without_cut_field(own, text) for own in self._unscored)))
        complete = []
        while self._unscored and self._is_scored(self._unscored[0]):
            complete.append(self._report(self._unscored.popleft()))
        self.references += complete
        return complete

    def _is_scored(self, reference: Reference) -> bool:
        """Scores trail tokens by a step, and the token that completes a reference can be part of a field."""
        needed = max(token_range(self._tokens, written).stop for written in reference.fields.values())
        return self._probes is None or needed <= len(self._scores)

    def _report(self, reference: Reference) -> ChatReference:
        signals = measure(reference, self._tokens, self._scores if self._probes else None, self._before.given)
        fields = {}
        for field, written in reference.fields.items():
            risk, threshold, calibrated = self._risk(field, signals[field])
            if not signals[field].copied and self._before.said.holds(field, written.value):
                # It is sure of what it said in an earlier turn, too. Only that turn's note knows better.
                noted = self._before.noted.get((squashed(brief(self._slice(reference.fields["title"]))), field), 0)
                risk, calibrated = max(risk, noted), False
            report = FieldReport(
                text=self._slice(written),
                start=written.start,
                end=written.end,
                risk=round(risk, 4),
                calibrated=calibrated,
                flagged=round(risk, 4) > (threshold if self._threshold is None else self._threshold),
            )
            # A model is sure of whatever it has just written, so a repeated value keeps the risk that it first had.
            key = (squashed(reference.fields["title"].value), field, squashed(written.value))
            first = self._first_mentions.setdefault(key, report)
            fields[field] = report.model_copy(update={"risk": first.risk, "flagged": first.flagged})
        return ChatReference(
            choice=self._choice,
            verdict="unchecked",
            reason="No records were consulted.",
            label=reference.label,
            start=reference.start,
            end=reference.end,
            fields=fields,
        )

    def _slice(self, written: Written) -> str:
        return "".join(self._characters[written.start : written.end])

    def _risk(self, field: Field, signals: Signals) -> tuple[float, float, bool]:
        if not self._probes or field not in self._probes:
            return signals.logprob_risk, LOGPROB_THRESHOLD, False
        calibration = self._probes[field].calibration(signals.copied)
        return calibration.risk(signals.features), calibration.threshold, calibration.calibrated
