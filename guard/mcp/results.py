"""What the tools answer. An agent pays for every word, so whatever is empty is left out."""

from typing import Any, Self

from pydantic import BaseModel, Field

from guard.drafts.report import EntryReport, Report
from guard.evidence.finding import Finding, Severity, Verdict
from guard.evidence.records import Record
from guard.evidence.topics.bibtex import bibtex_entry
from guard.evidence.topics.finder import Found
from guard.report import RecordReport
from guard.text import counted

MOST_LISTED, MOST_AUTHORS = 40, 6
# A tool's result is a source when it passes through the proxy, so it must not repeat a doubtful reference in full.
OPENING_LENGTH = 40
NONE_READ = (
    "No references were found, so nothing was checked. Send the text itself, since this tool opens no files. "
    "In prose, put the references under the heading “References”, one to a paragraph."
)
HOW_TO_ASK = 'Give a DOI, or write it as: "Title" by Author (year).'
BY_TITLE_ALONE = "It was found by its title alone, so see that these are the authors you mean."
UNCONFIRMED_ADVICE = "An unconfirmed reference may be right or invented: find it elsewhere, or tell the user."


def _optional(default: Any = None) -> Any:
    return Field(default=default, exclude_if=lambda value: not value)


class Work(BaseModel):
    title: str
    authors: list[str]
    venue: str | None = _optional()
    year: int | None = _optional()
    url: str | None = _optional()

    @classmethod
    def of(cls, record: Record | RecordReport) -> Self:
        work = RecordReport.of(record) if isinstance(record, Record) else record
        authors = [*work.authors[:MOST_AUTHORS], *["et al."][: len(work.authors) > MOST_AUTHORS]]
        return cls(title=work.title, authors=authors, venue=work.venue, year=work.year, url=work.url)


class Doubt(BaseModel):
    line: int | None = _optional()
    label: str | None = _optional()
    begins: str | None = _optional()
    verdict: Verdict
    severity: Severity | None = _optional()
    reason: str
    should_be: dict[str, str] = _optional({})
    record_url: str | None = _optional()

    @classmethod
    def of(cls, entry: EntryReport) -> Self:
        return cls(
            line=entry.line,
            label=entry.label,
            begins=None if entry.label and entry.label[0].isalpha() else entry.text[:OPENING_LENGTH],
            verdict=entry.verdict,
            severity=entry.severity,
            reason=entry.reason,
            should_be={name: value.expected for name, value in entry.values.items() if value.expected},
            record_url=entry.record.url if entry.record else None,
        )


class CheckResult(BaseModel):
    summary: str
    wrong: list[Doubt] = _optional([])
    unconfirmed: list[Doubt] = _optional([])
    partly_confirmed: list[Doubt] = _optional([])
    problems: list[str] = _optional([])
    unanswered: dict[str, str] = _optional({})

    @classmethod
    def of(cls, report: Report) -> Self:
        entries = [entry for file in report.files for entry in file.references]
        wrong = [entry for file in report.files for entry in file.findings]
        others = [entry for entry in entries if not entry.is_finding and not entry.is_plainly_right]
        unconfirmed = [entry for entry in others if entry.verdict != "verified"]
        partly = [entry for entry in others if entry.verdict == "verified"]
        problems = [
            f"Line {problem.line}: {problem.message}" if problem.line else problem.message
            for file in report.files
            for problem in file.problems
            if entries or problem.severity != "notice"
        ]
        # The gravest come first, and share one limit.
        groups, room = [], MOST_LISTED
        for group in (wrong, unconfirmed, partly):
            groups.append(list(map(Doubt.of, group[:room])))
            room -= len(groups[-1])
        left_out = len(wrong) + len(others) - (MOST_LISTED - room) + len(problems[MOST_LISTED:])
        sentences = [
            f"{counted(len(entries), 'reference')}: {len(entries) - len(wrong) - len(others)} confirmed, "
            f"{len(partly)} partly confirmed, {len(wrong)} wrong, {len(unconfirmed)} unconfirmed.",
            UNCONFIRMED_ADVICE if unconfirmed else "",
            f"{left_out} more are not listed. Check the text in parts to see them." if left_out else "",
        ]
        return cls(
            summary=" ".join(filter(None, sentences)) if entries else NONE_READ,
            wrong=groups[0],
            unconfirmed=groups[1],
            partly_confirmed=groups[2],
            problems=problems[:MOST_LISTED],
            unanswered=report.summary.unanswered,
        )


class SearchResult(BaseModel):
    works: list[Work]
    advice: str | None = _optional()
    unanswered: dict[str, str] = _optional({})

    @classmethod
    def of(cls, found: Found) -> Self:
        advice = None if found.works else "No work was found. Try fewer words, or others that a title would have."
        return cls(works=list(map(Work.of, found.works)), advice=advice, unanswered=found.unanswered)


class BibtexResult(BaseModel):
    bibtex: str | None
    reason: str
    nearest: list[Work] = _optional([])
    unanswered: dict[str, str] = _optional({})

    @classmethod
    def of(cls, finding: Finding, is_title_alone: bool) -> Self:
        """A record that has the title with other authors, or only the DOI, may be another work than was meant."""
        record, reason = finding.record, finding.reason
        is_doubted = any(finding.statuses.get(field, "correct") != "correct" for field in ("title", "authors"))
        is_that_work = (
            finding.verdict == "verified" or finding.severity == "slip" or finding.correction or not is_doubted
        )
        if not (record and is_that_work and finding.severity != "fabricated"):
            nearest = list(map(Work.of, dict.fromkeys(filter(None, (record, *finding.nearest)))))
            reason = f"{reason} {HOW_TO_ASK}" if is_title_alone else reason
            return cls(bibtex=None, reason=reason, nearest=nearest, unanswered=finding.silences)
        sentences = [
            reason if finding.notice or not is_title_alone else "",
            BY_TITLE_ALONE if "authors" not in finding.statuses and finding.verdict != "verified" else "",
            "The entry has the record's values." if finding.verdict == "mismatch" else "",
            "" if record.authors else "The record lacks the authors, so add them.",
        ]
        reason = " ".join(filter(None, sentences)) or reason
        return cls(bibtex=bibtex_entry(record), reason=reason, unanswered=finding.silences)
