"""The `guard` object, and a reference as it has it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

import pydantic

from guard.evidence.finding import Finding
from guard.evidence.spans import Span
from guard.packs.mitigation import Effect
from guard.references import Field, Reference
from guard.references.details import details_of
from guard.report import FieldReport, RecordReport, ReferenceReport, judged_details, judged_fields

RiskSource = Literal["probe", "logprob"] | None
ProblemKind = Literal["marker", "unread", "repeat"]


@dataclass(frozen=True)
class Risk:
    value: float
    calibrated: bool
    is_high: bool
    calls_for_abstaining: bool


class ChatReference(ReferenceReport):
    choice: int
    # The offsets of a reference that has this count in that call's arguments.
    tool_call_id: str | None = pydantic.Field(default=None, exclude_if=lambda value: value is None)
    # All that was taken out with a withdrawn reference.
    original: str | None = pydantic.Field(default=None, exclude_if=lambda value: value is None)
    # It was `abstain` that took it out, for its risk.
    abstained: bool = pydantic.Field(default=False, exclude_if=lambda value: not value)
    # Its verdict is still to come, later in the stream.
    pending: bool = pydantic.Field(default=False, exclude_if=lambda value: not value)

    @property
    def is_withdrawn(self) -> bool:
        return self.original is not None


class ChatProblem(pydantic.BaseModel):
    """A marker that points to no source, an entry that could not be read, or one whose work is listed already."""

    choice: int
    kind: ProblemKind
    text: str
    start: int
    end: int
    # The labels of a repeat and of the work's first entry.
    labels: list[str] | None = pydantic.Field(default=None, exclude_if=lambda value: value is None)


class Guard(pydantic.BaseModel):
    mode: list[str]
    risk_source: RiskSource
    references: list[ChatReference]
    problems: list[ChatProblem] = []
    offered: list[RecordReport] | None = pydantic.Field(default=None, exclude_if=lambda value: value is None)
    replaced: list[str] | None = pydantic.Field(default=None, exclude_if=lambda value: value is None)
    steering: dict[str, int] | None = pydantic.Field(default=None, exclude_if=lambda value: value is None)
    mitigations: dict[str, Effect] = pydantic.Field(default={}, exclude_if=lambda value: not value)


def chat_reference(
    choice: int, reference: Reference, content: str, risks: Mapping[Field, Risk], finding: Finding
) -> ChatReference:
    fields = {}
    judged = judged_fields(reference.fields, finding, content, Span(reference.start, reference.end))
    for name, written in judged.items():
        field = fields[name] = FieldReport.of(
            name, replace(written, value=content[written.start : written.end]), finding
        )
        # A risk was measured on the first reading's words, and says nothing of a field that has none of them.
        scored = reference.fields.get(name)
        if scored and scored.start < written.end and written.start < scored.end and (risk := risks.get(name)):
            field.risk, field.calibrated = risk.value, risk.calibrated
            # Risk speaks only where the evidence is silent.
            field.flagged |= field.status == "unknown" and risk.is_high
    place = Span(reference.start, reference.end)
    details = judged_details(details_of(reference, content).written if finding.details else {}, finding, content, place)
    for detail in details.values():
        detail.text = content[detail.start : detail.end]
    return ChatReference.of(
        finding, choice=choice, label=reference.label, start=place.start, end=place.end, fields=fields, details=details
    )
