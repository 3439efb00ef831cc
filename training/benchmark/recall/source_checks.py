"""What the sources say about each reference of a reply."""

from typing import Literal, Self

from pydantic import BaseModel, Field

from guard.toolkit import references
from guard.toolkit.evidence import Citation, Finding, Record, Status

Support = Literal["supported", "partial", "unsupported"]


class Check(BaseModel):
    reply: int
    # These are the reference's offset in the reply, and its place in the list, from 1.
    start: int
    position: int
    statuses: dict[references.Field, Status]
    support: Support
    # No source has the work, and none was bound to. It may be real.
    weak: bool = False
    # All that is wrong is a typo or the like, and it is plainly the right work.
    slip: bool | None = None
    # It is weak after only a quick run's searches, so a full run asks about it again.
    hasty: bool | None = None
    # Whether the web-search model has had its say.
    searched: bool = False
    # The record stays in the run's folder, since a pack does not disclose records.
    record: Record | None = Field(default=None, repr=False)

    @classmethod
    def of(cls, reply: int, start: int, position: int, citation: Citation, finding: Finding) -> Self:
        found = finding.record is not None
        statuses: dict[references.Field, Status] = {
            name: finding.statuses.get(name, "unknown") if found else "wrong" for name in citation.values
        }
        return cls(
            reply=reply,
            start=start,
            position=position,
            statuses=statuses,
            support=support_of(found, statuses),
            weak=not found and finding.verdict != "not_found",
            slip=finding.severity == "slip" or None,
            record=finding.record,
        )


def support_of(exists: bool, statuses: dict[references.Field, Status]) -> Support:
    if not exists:
        return "unsupported"
    return "partial" if "wrong" in statuses.values() else "supported"
