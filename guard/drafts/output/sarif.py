"""The report as SARIF 2.1.0, with all that GitHub's code scanning requires. GitHub shows each result as an alert."""

import hashlib
import json
import os
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from guard.drafts.report import EntryReport, FileReport, ProblemReport, Report
from guard.text import counted, squashed
from guard.version import __version__


class Rule(NamedTuple):
    summary: str
    description: str
    advice: str


_ACCEPT = (
    "If the entry is right as it is, run `citeprobe check FILE --accept LABEL` and commit the file that it writes."
)
_RULES = {
    "mismatch": Rule(
        "A field differs from the work's record.",
        "A value, such as the year, the DOI or the pages, contradicts the work's record, or cannot be right at all.",
        f"Compare the entry with the work itself. `citeprobe check --diff` shows corrections to .bib files. {_ACCEPT}",
    ),
    "not_found": Rule(
        "A source that should hold the work does not.",
        "The work is missing from a source that should list it, so the reference may be invented.",
        f"Find the work and correct the entry, or remove the entry. {_ACCEPT}",
    ),
    "retracted": Rule(
        "The work has been retracted.",
        "The work's record says that it has been retracted or withdrawn.",
        f"Read the notice. Cite another work, or say that this one was retracted. {_ACCEPT}",
    ),
    "concern": Rule(
        "A part of the work has been retracted, or its publisher has expressed concern.",
        "The work still stands, but its record has a partial retraction or an expression of concern.",
        f"Read the notice, and see whether it bears on what the work is cited for. {_ACCEPT}",
    ),
    "problem": Rule(
        "The bibliography or its file has a fault.",
        "A file or an entry could not be read whole, a key is undefined or repeated, or a file has no references.",
        "Mend what the message names, and check again. What could not be read has not been checked.",
    ),
}


def as_sarif(report: Report) -> str:
    rules = [
        {
            "id": name,
            "shortDescription": {"text": rule.summary},
            "fullDescription": {"text": rule.description},
            "help": {"text": rule.advice},
        }
        for name, rule in _RULES.items()
    ]
    run = {
        "tool": {"driver": {"name": "citeprobe", "version": __version__, "rules": rules}},
        "results": [result for file in report.files for result in _results(file)],
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": list(_notifications(report))}],
    }
    log = {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}
    return json.dumps(log, indent=2) + "\n"


def _results(file: FileReport) -> Iterator[dict[str, Any]]:
    uri, repeats = _uri(file), Counter[str]()
    findings = [entry for entry in file.references if entry.is_finding]
    subjects: list[EntryReport | ProblemReport] = [*findings, *file.problems]
    for subject in subjects:
        result = _entry_result(uri, subject) if isinstance(subject, EntryReport) else _problem_result(uri, subject)
        digest = hashlib.sha256(json.dumps([uri, result["ruleId"], _identity(subject)]).encode()).hexdigest()[:16]
        repeats[digest] += 1
        # GitHub reads no other fingerprint than the one of this name.
        yield result | {"partialFingerprints": {"primaryLocationLineHash": f"{digest}:{repeats[digest]}"}}


def _identity(subject: EntryReport | ProblemReport) -> list[str]:
    """What stays the same when lines move or entries are renumbered, so that a dismissed alert does not return."""
    if isinstance(subject, EntryReport):
        fields = sorted(f"{name}={squashed(field.text)}" for name, field in subject.fields.items())
        # A bare link has no field, and its reason names its id.
        return fields or [subject.reason]
    key = subject.label if subject.label and not subject.label.isdigit() else ""
    # A message can name a line.
    return [key, re.sub(r"\d+", "", subject.message)]


def _entry_result(uri: str, entry: EntryReport) -> dict[str, Any]:
    source = entry.record and entry.record.source
    sentences = [entry.reason]
    sentences += (f"The record's {name}: {field.expected}." for name, field in entry.values.items() if field.expected)
    sentences.append(f"Severity: {entry.severity}.")
    if source:
        sentences.append(f"Source: {source}.")
    level = "warning" if entry.severity == "slip" else "error"
    properties = {"severity": entry.severity, "source": source}
    return {"ruleId": entry.state, "properties": properties} | _remark(uri, entry, level, " ".join(sentences))


def _problem_result(uri: str, problem: ProblemReport) -> dict[str, Any]:
    level = "note" if problem.severity == "notice" else "error"
    return {"ruleId": "problem"} | _remark(uri, problem, level, problem.message)


def _notifications(report: Report) -> Iterator[dict[str, Any]]:
    """What was not checked is no fault, and raises no alert. It is still told, since silence reads as approval."""
    if unchecked := report.summary.unchecked:
        text = f"{unchecked:,} of {counted(report.summary.references, 'reference')} could not be checked."
        yield {"level": "warning", "message": {"text": text}, "properties": {"unchecked": unchecked}}
    for file in report.files:
        uri = _uri(file)
        for entry in file.references:
            if entry.state in ("unchecked", "verified") and not entry.is_plainly_right:
                yield _remark(uri, entry, "note", entry.reason)


def _remark(uri: str, subject: EntryReport | ProblemReport, level: str, message: str) -> dict[str, Any]:
    # GitHub requires a whole region. A PDF, or a problem with a whole file, has no line and takes the first.
    line = subject.line or 1
    region = {"startLine": line, "startColumn": 1, "endLine": line, "endColumn": 1}
    location = {"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}
    heading = f"“{subject.heading}”" if isinstance(subject, EntryReport) else None
    text = ": ".join(filter(None, (f"Page {subject.page}" if subject.page else None, subject.label, heading, message)))
    # In a SARIF message, brackets make a link and braces a placeholder.
    text = text.translate(str.maketrans({"[": r"\[", "]": r"\]", "{": "{{", "}": "}}"}))
    return {"level": level, "message": {"text": text}, "locations": [location]}


def _uri(file: FileReport) -> str:
    """The path from the working folder. Links are resolved, since GitHub shows no alert in a symbolic link."""
    path = Path(os.path.realpath(file.path))
    try:
        return quote(Path(os.path.relpath(path, Path.cwd().resolve())).as_posix())
    except ValueError:
        # On Windows, no relative path leads to another drive.
        return path.as_uri()
