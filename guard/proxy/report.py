"""The `guard` object."""

from typing import Literal

from pydantic import BaseModel

from guard.report import ReferenceReport


class ChatReference(ReferenceReport):
    choice: int


class GuardReport(BaseModel):
    mode: list[str]
    risk_source: Literal["probe", "logprob"]
    references: list[ChatReference]
