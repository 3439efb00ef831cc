"""One reference as the API and `check` both report it."""

from collections.abc import Mapping
from textwrap import shorten
from typing import Any, Self
from urllib.parse import quote

import pydantic
from pydantic import BaseModel
from pydantic.json_schema import SkipJsonSchema

from guard.evidence.finding import Finding, JudgedDetail, Severity, Status, Verdict
from guard.evidence.matching.identifiers import dois_of
from guard.evidence.reasons import field_name
from guard.evidence.records import CONVERSATION, Notice, Record, VenueType
from guard.evidence.spans import Span, carried_over, standing_alone
from guard.evidence.topics.finder import Found
from guard.references import Detail, Field, Written

LONGEST_VENUE = 70


def _if_known() -> Any:
    return pydantic.Field(default=None, exclude_if=lambda value: value is None)


class RecordReport(BaseModel):
    title: str
    authors: list[str]
    venue: str | None
    year: int | None
    doi: str | None
    source: str | None
    url: str | None
    # These complete an entry that is written from the record.
    arxiv: str | None = _if_known()
    type: str | None = _if_known()
    venue_type: VenueType | None = _if_known()
    volume: str | int | None = _if_known()
    issue: str | int | None = _if_known()
    pages: str | int | None = _if_known()

    @classmethod
    def of(cls, record: Record) -> Self:
        links = [*(f"https://doi.org/{quote(doi)}" for doi in dois_of(record)), record.url or ""]
        links = links[::-1] if record.source == CONVERSATION else links
        # A catalogue row's link is anybody's text.
        url = next((link for link in links if link.startswith(("https://", "http://"))), None)
        return cls(**record.model_dump(include=cls.model_fields.keys() - {"url"}), url=url)

    @property
    def brief(self) -> str:
        authors = self.authors[0] if self.authors else None
        if len(self.authors) > 1:
            authors = f"{authors} et al."
        venue = self.venue and shorten(self.venue, LONGEST_VENUE, placeholder="…")
        details = ", ".join(str(part) for part in (authors, venue, self.year) if part)
        return f"{self.title} ({details})" if details else self.title


class WorkReport(RecordReport):
    arxiv: str | None
    type: str | None
    cited_by: int | None


class WorkList(BaseModel):
    data: list[WorkReport]
    # Why each service that was needed gave no answer, by its name.
    unanswered: dict[str, str]

    @classmethod
    def of(cls, found: Found) -> Self:
        return cls(data=list(map(WorkReport.of, found.works)), unanswered=found.unanswered)


class DetailReport(BaseModel):
    text: str
    start: int
    end: int
    status: Status = "unknown"
    expected: str | None = None
    # An unknown field has here what a record gives instead, without ruling it out.
    disputed: str | None = None
    flagged: bool
    # What the model wrote, where `repair` has replaced or withdrawn it.
    original: str | None = pydantic.Field(default=None, exclude_if=lambda value: value is None)

    # The sentence of `reason` that is about a detail, for the note in a reply.
    remark: SkipJsonSchema[str | None] = pydantic.Field(default=None, exclude=True)

    @classmethod
    def placed(cls, detail: JudgedDetail, read: Written | None, source: str, within: Span) -> Self:
        """Where it was `read`, or else where it first stands. Failing both, at the whole reference."""
        if read and read.value == detail.text:
            text, start, end = read.value, read.start, read.end
        else:
            start, end = (found := standing_alone(detail.text, source, within)) or within
            text = source[start:end] if found else detail.text
        return cls(
            text=text,
            start=start,
            end=end,
            status=detail.status,
            expected=detail.expected,
            disputed=detail.disputed,
            flagged=detail.status == "wrong",
            remark=detail.remark,
        )


class FieldReport(DetailReport):
    risk: float | None = None
    # Whether the risk can be read as a probability.
    calibrated: bool = False

    @classmethod
    def of(cls, name: Field, written: Written, finding: Finding) -> Self:
        status = finding.statuses.get(name, "unknown")
        return cls(
            text=written.value,
            start=written.start,
            end=written.end,
            status=status,
            expected=finding.expected.get(name),
            disputed=finding.disputed.get(name),
            flagged=status == "wrong",
        )


class ReferenceReport(BaseModel):
    label: str | None
    start: int
    end: int
    verdict: Verdict
    severity: Severity | None = None
    reason: str
    retracted: bool = False
    notice: Notice | None = None
    record: RecordReport | None = None
    # A `not_found` reference lists the real works whose titles are most like its title.
    nearest: list[RecordReport] = []
    fields: dict[Field, FieldReport]
    details: dict[Detail, DetailReport] = {}
    # These are for the note in a reply. Other readers have the same words in `reason`.
    link_faults: SkipJsonSchema[dict[str, str]] = pydantic.Field(default={}, exclude=True)

    @property
    def values(self) -> dict[str, DetailReport]:
        """The fields and the details."""
        return {str(name): field for name, field in (*self.fields.items(), *self.details.items())}

    @property
    def unknown_fields(self) -> list[str]:
        return [field_name(name) for name, field in self.fields.items() if field.status == "unknown"]

    @property
    def unknown_details(self) -> list[str]:
        """A book's publisher is its venue too, and is named as that."""
        venue = self.fields["venue"].start if "venue" in self.fields else None
        unknown = (name for name, one in self.details.items() if one.status == "unknown" and one.start != venue)
        return list(map(field_name, unknown))

    @classmethod
    def of(cls, finding: Finding, **rest: Any) -> Self:
        return cls(
            verdict=finding.verdict,
            reason=finding.reason,
            severity=finding.severity,
            retracted=finding.retracted,
            notice=finding.notice,
            record=RecordReport.of(finding.record) if finding.record else None,
            nearest=list(map(RecordReport.of, finding.nearest)),
            link_faults=finding.link_faults,
            **rest,
        )


def judged_details(
    read: Mapping[Detail, Written], finding: Finding, source: str, place: Span
) -> dict[Detail, DetailReport]:
    return {name: DetailReport.placed(one, read.get(name), source, place) for name, one in finding.details.items()}


def judged_fields(first: Mapping[Field, Written], finding: Finding, source: str, place: Span) -> dict[Field, Written]:
    """The fields of the reading that was judged, placed in `source`. The reference stands there at `place`."""
    if not (reading := finding.reading):
        return dict(first)
    fields = {name: written for name, written in first.items() if name in reading.citation.values}
    for name, moved in reading.moved.items():
        span = carried_over(Span(moved.start, moved.end), reading.citation.text, source[place.start : place.end])
        # A value that is not written as it reads, as in LaTeX, is placed at the whole reference.
        start, end = (place.start + span.start, place.start + span.end) if span else place
        fields[name] = Written(moved.value, start, end)
    return dict(sorted(fields.items(), key=lambda item: item[1].start))
