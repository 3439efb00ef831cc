"""The `guard` object."""

from typing import Literal

from pydantic import BaseModel

from guard.evidence.status import Status
from guard.references import Field

RiskSource = Literal["probe", "logprob"]


class FieldReport(BaseModel):
    text: str
    start: int
    end: int
    risk: float
    # Whether the risk can be read as a probability.
    calibrated: bool
    status: Status = "unknown"
    expected: str | None = None
    flagged: bool


class ReferenceReport(BaseModel):
    choice: int
    label: str | None
    start: int
    end: int
    verdict: Literal["unchecked"] = "unchecked"
    reason: str = "No records were consulted."
    retracted: bool = False
    record: None = None
    fields: dict[Field, FieldReport]


class GuardReport(BaseModel):
    mode: list[str]
    risk_source: RiskSource
    references: list[ReferenceReport]
