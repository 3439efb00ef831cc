"""The result of checking drafts, which every output format is made from."""

from collections import Counter
from collections.abc import Sequence

from pydantic import BaseModel, Field

from guard.drafts.draft import Draft, Entry, Severity
from guard.evidence.citation import Finding
from guard.report import FieldReport, ReferenceReport
from guard.text import valid_unicode

FOUND_NOTHING_WRONG, FINDINGS, UNREADABLE, INCOMPLETE = range(4)
_WORST_FIRST = ("retracted", "not_found", "mismatch", "unchecked", "accepted", "verified")


class Placed(BaseModel):
    line: int | None = Field(default=None, exclude_if=lambda value: value is None)
    page: int | None = Field(default=None, exclude_if=lambda value: value is None)


class EntryReport(Placed, ReferenceReport):
    accepted: bool = False

    @property
    def state(self) -> str:
        return "accepted" if self.accepted else "retracted" if self.retracted else self.verdict

    @property
    def urgency(self) -> int:
        return _WORST_FIRST.index(self.state)

    @property
    def is_finding(self) -> bool:
        return self.urgency < _WORST_FIRST.index("unchecked")


class ProblemReport(Placed):
    severity: Severity
    message: str
    label: str | None


class FileReport(BaseModel):
    path: str
    references: list[EntryReport]
    problems: list[ProblemReport]


class Summary(BaseModel):
    references: int
    checked: int
    verified: int
    mismatch: int
    not_found: int
    unchecked: int
    retracted: int
    accepted: int
    problems: int
    # The sources that were needed and did not answer, with the reason.
    unanswered: dict[str, str]


class Report(BaseModel):
    files: list[FileReport]
    summary: Summary

    @property
    def exit_code(self) -> int:
        severities = {problem.severity for file in self.files for problem in file.problems}
        if "unreadable" in severities:
            return UNREADABLE
        if "error" in severities or any(entry.is_finding for file in self.files for entry in file.references):
            return FINDINGS
        return INCOMPLETE if self.summary.unanswered or not self.summary.checked else FOUND_NOTHING_WRONG


def entry_report(draft: Draft, entry: Entry, finding: Finding, accepted: bool) -> EntryReport:
    return EntryReport.of(
        finding,
        label=entry.label,
        start=entry.start,
        end=entry.end,
        fields={name: FieldReport.of(name, written, finding) for name, written in entry.fields.items()},
        accepted=accepted,
        **draft.place(entry.start),
    )


def file_report(draft: Draft, references: list[EntryReport]) -> FileReport:
    problems = [
        ProblemReport(
            severity=own.severity,
            message=own.message,
            label=own.label,
            **({} if own.offset is None else draft.place(own.offset)),
        )
        for own in draft.problems
    ]
    return FileReport(path=valid_unicode(str(draft.path)), references=references, problems=problems)


def summarise(files: Sequence[FileReport], unanswered: dict[str, str]) -> Report:
    entries = [entry for file in files for entry in file.references]
    verdicts = Counter(entry.verdict for entry in entries)
    summary = Summary(
        references=len(entries),
        checked=len(entries) - verdicts["unchecked"],
        verified=verdicts["verified"],
        mismatch=verdicts["mismatch"],
        not_found=verdicts["not_found"],
        unchecked=verdicts["unchecked"],
        retracted=sum(entry.retracted for entry in entries),
        accepted=sum(entry.accepted for entry in entries),
        problems=sum(problem.severity != "notice" for file in files for problem in file.problems),
        unanswered=unanswered,
    )
    return Report(files=list(files), summary=summary)
