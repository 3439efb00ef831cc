"""What is concluded about a citation."""

from dataclasses import dataclass, field
from typing import Literal, get_args

from guard.evidence.citation import Reading
from guard.evidence.records import Notice, Record
from guard.evidence.sources.failures import Unavailable
from guard.references import Detail, Field
from guard.references.editing.correction import Correction

Status = Literal["correct", "wrong", "unknown"]
Verdict = Literal["verified", "mismatch", "not_found", "unchecked"]
Severity = Literal["slip", "error", "fabricated"]
# The mildest severity comes first.
SEVERITIES: tuple[Severity, ...] = get_args(Severity)


@dataclass(frozen=True)
class JudgedDetail:
    """A value that is none of the five fields."""

    text: str
    status: Status
    expected: str | None = None
    # What a record has instead, without ruling it out.
    disputed: str | None = None
    # The sentence of the reason that is about it.
    remark: str | None = None
    is_slip: bool = False
    # The record that has the expected value, and whether that may be written into the reference.
    record: Record | None = None
    is_mendable: bool = False


@dataclass(frozen=True)
class Finding:
    verdict: Verdict
    reason: str
    statuses: dict[Field, Status] = field(default_factory=dict)
    severity: Severity | None = None
    record: Record | None = None
    # The record's value for each wrong field, where it has one.
    expected: dict[Field, str] = field(default_factory=dict)
    # The record's value for each field that it contradicts without ruling it out.
    disputed: dict[Field, str] = field(default_factory=dict)
    notice: Notice | None = None
    nearest: tuple[Record, ...] = ()
    # What may be written into the reference, and whether the whole of it may be taken out of a reply.
    correction: Correction | None = None
    may_withdraw: bool = False
    unanswered: dict[str, Unavailable] = field(default_factory=dict)
    # The sentences of the reason that are about its link, each by the field that has the link, or by "arxiv".
    link_faults: dict[str, str] = field(default_factory=dict)
    # What was judged, where the records bore out another reading than the first.
    reading: Reading | None = None
    details: dict[Detail, JudgedDetail] = field(default_factory=dict)
    # The sentence of the reason that says most about a reference which is neither confirmed nor accused.
    caveat: str | None = None
    # It is a faithful copy of the user's source, which public records contradict.
    is_contradicted: bool = False

    @property
    def accuses(self) -> bool:
        return self.severity is not None

    @property
    def wrong_details(self) -> dict[Detail, JudgedDetail]:
        return {name: detail for name, detail in self.details.items() if detail.status == "wrong"}

    @property
    def silences(self) -> dict[str, str]:
        """Why each source that was needed gave no answer."""
        return {source: str(failure) for source, failure in self.unanswered.items()}

    @property
    def retracted(self) -> bool:
        return self.notice in ("retraction", "withdrawal")
