"""The result of checking drafts, which every output format is made from."""

from collections import Counter
from collections.abc import Iterable, Sequence

from pydantic import BaseModel, Field

from guard.drafts.draft import Draft, Entry, Problem, ProblemSeverity
from guard.evidence.finding import SEVERITIES, Finding, Severity
from guard.evidence.spans import Span
from guard.report import FieldReport, ReferenceReport, judged_details, judged_fields
from guard.text import valid_unicode

FOUND_NOTHING_WRONG, FINDINGS, UNREADABLE, INCOMPLETE = range(4)
UNREAD = "could not be read"
LONGEST_SHOWN = 300


class Placed(BaseModel):
    line: int | None = Field(default=None, exclude_if=lambda value: value is None)
    page: int | None = Field(default=None, exclude_if=lambda value: value is None)


class EntryReport(Placed, ReferenceReport):
    # The entry as it is written, on one line.
    text: str = ""
    # True for a block that could not be read as a reference at all.
    unread: bool = False
    accepted: bool = False

    @property
    def heading(self) -> str:
        """What tells the user which entry this is. A title alone may have been misread, or be several entries'."""
        is_named = "title" in self.fields and (self.label or "authors" in self.fields)
        return self.fields["title"].text if is_named else self.text

    @property
    def is_plainly_right(self) -> bool:
        """Whether its reason has nothing to add. That of an entry without a title says which work it is."""
        return self.state == "verified" and not (self.unknown_fields or self.unknown_details) and "title" in self.fields

    @property
    def is_bare_identifier(self) -> bool:
        return self.record is not None and self.fields.keys() <= {"doi"}

    @property
    def state(self) -> str:
        """The verdict, unless something matters more."""
        if self.accepted:
            return "accepted"
        return "retracted" if self.retracted else "concern" if self.notice else self.verdict

    @property
    def is_finding(self) -> bool:
        return self.severity is not None and not self.accepted

    @property
    def rank(self) -> int:
        return SEVERITIES.index(self.severity) if self.severity and not self.accepted else -1

    @property
    def standing(self) -> str:
        """The heading under which an entry without a finding is grouped with others like it."""
        if self.unread:
            return UNREAD
        if self.state == "verified":
            is_disputed = any(value.disputed for value in self.values.values())
            # A heading for each set of details would make too many.
            unknown = self.unknown_fields or (["some details"] if self.unknown_details else [])
            caveat = f", but not compared: {', '.join(unknown)}" if unknown else ""
            return f"verified{caveat}{' (a record differs)' if is_disputed else ''}"
        if self.state == "accepted":
            return "accepted"
        if "title" not in self.fields and (self.fields.keys() - {"doi"} or self.record):
            return "unchecked, since no title was read"
        return f"unchecked, since no record {'confirms both title and authors' if self.record else 'was found'}"


class ProblemReport(Placed):
    severity: ProblemSeverity
    message: str
    label: str | None


class FileReport(BaseModel):
    path: str
    references: list[EntryReport]
    problems: list[ProblemReport]

    @property
    def findings(self) -> list[EntryReport]:
        """The entries with a finding, the gravest first."""
        return sorted((entry for entry in self.references if entry.is_finding), key=lambda entry: -entry.rank)

    @property
    def others(self) -> dict[str, list[EntryReport]]:
        """The entries without a finding, by their standing, the least certain first."""
        groups: dict[str, list[EntryReport]] = {}
        for entry in self.references:
            if not entry.is_finding:
                groups.setdefault(entry.standing, []).append(entry)
        order = sorted(groups, key=lambda name: (name != UNREAD, not name.startswith("unchecked"), -len(name)))
        return {standing: groups[standing] for standing in order}


class Summary(BaseModel):
    references: int
    checked: int
    verified: int
    mismatch: int
    not_found: int
    unchecked: int
    retracted: int
    # Partial retractions and expressions of concern.
    concern: int
    accepted: int
    problems: int
    # The sources that were needed and did not answer, with the reason.
    unanswered: dict[str, str]


class Report(BaseModel):
    files: list[FileReport]
    summary: Summary

    @property
    def exit_code(self) -> int:
        return self.exit_code_for("slip")

    def exit_code_for(self, least: Severity) -> int:
        """Findings of less than this severity do not count. A broken entry or an undefined key is an error."""
        problems = {problem.severity for file in self.files for problem in file.problems}
        if "unreadable" in problems:
            return UNREADABLE
        ranks = [entry.rank for file in self.files for entry in file.references]
        if max([*ranks, SEVERITIES.index("error") if "error" in problems else -1]) >= SEVERITIES.index(least):
            return FINDINGS
        return INCOMPLETE if self.summary.unanswered or not self.summary.checked else FOUND_NOTHING_WRONG


def entry_report(draft: Draft, entry: Entry, finding: Finding, accepted: bool) -> EntryReport:
    place = Span(entry.start, entry.end)
    fields = judged_fields(entry.fields, finding, draft.text, place)
    text = valid_unicode(" ".join(draft.text[entry.start : entry.end].split()))
    return EntryReport.of(
        finding,
        label=entry.label,
        start=entry.start,
        end=entry.end,
        fields={name: FieldReport.of(name, written, finding) for name, written in fields.items()},
        details=judged_details(entry.details, finding, draft.text, place),
        text=text if len(text) <= LONGEST_SHOWN else f"{text[: LONGEST_SHOWN - 1]}…",
        unread=entry.error is not None,
        accepted=accepted,
        **draft.place(entry.start),
    )


def file_report(draft: Draft, references: list[EntryReport], repeats: Iterable[Problem]) -> FileReport:
    problems = [
        ProblemReport(
            severity=problem.severity,
            message=valid_unicode(problem.message),
            label=problem.label,
            **({} if problem.offset is None else draft.place(problem.offset)),
        )
        for problem in (*draft.problems, *repeats)
    ]
    return FileReport(path=valid_unicode(str(draft.path)), references=references, problems=problems)


def summarise(files: Sequence[FileReport], unanswered: dict[str, str]) -> Report:
    entries = [entry for file in files for entry in file.references]
    verdicts = Counter(entry.verdict for entry in entries)
    summary = Summary(
        references=len(entries),
        checked=len(entries) - verdicts["unchecked"],
        verified=sum(entry.verdict == "verified" and not entry.notice for entry in entries),
        mismatch=verdicts["mismatch"],
        not_found=verdicts["not_found"],
        unchecked=verdicts["unchecked"],
        retracted=sum(entry.retracted for entry in entries),
        concern=sum(bool(entry.notice) and not entry.retracted for entry in entries),
        accepted=sum(entry.accepted for entry in entries),
        problems=sum(problem.severity != "notice" for file in files for problem in file.problems),
        unanswered=unanswered,
    )
    return Report(files=list(files), summary=summary)
