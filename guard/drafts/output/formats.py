"""The report as JSON, SARIF, CSV and HTML."""

import csv
import io
import json
from collections.abc import Callable, Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import quote

from guard.drafts.output.terminal import summary_line
from guard.drafts.report import EntryReport, FileReport, ProblemReport, Report
from guard.references import FIELDS
from guard.text import CONTROL_CODE, printable

_RULES = {
    "mismatch": "A field differs from the work's record.",
    "not_found": "A source that should hold the work does not.",
    "retracted": "The work has been retracted.",
    "concern": "A part of the work has been retracted, or its publisher has expressed concern.",
    "unchecked": "There was too little evidence to check the reference.",
    "problem": "The bibliography or its file has a fault.",
}


def as_json(report: Report) -> str:
    # JSON itself escapes only the first 32 control codes.
    return CONTROL_CODE.sub(lambda code: f"\\u{ord(code[0]):04x}", report.model_dump_json(indent=2)) + "\n"


def as_sarif(report: Report) -> str:
    rules = [{"id": name, "shortDescription": {"text": text}} for name, text in _RULES.items()]
    run = {
        "tool": {"driver": {"name": "citeprobe", "version": version("citeprobe"), "rules": rules}},
        "results": [result for file in report.files for result in _sarif_results(file)],
        # These are no results, which would be shown as alerts.
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": list(_sarif_caveats(report))}],
    }
    log = {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}
    return json.dumps(log, indent=2) + "\n"


def as_csv(report: Report) -> str:
    columns = ["path", "line", "page", "label", "verdict", "retracted", "accepted", "reason", "url"]
    columns += [f"{name}{part}" for name in FIELDS for part in ("", "_status", "_expected")]
    columns += ["severity", "source", "not_compared"]
    output = io.StringIO()
    writer = csv.DictWriter(output, columns, extrasaction="ignore")
    writer.writeheader()
    for file in report.files:
        rows = [
            *map(_csv_row, file.references),
            *(
                problem.model_dump() | {"verdict": problem.severity, "reason": problem.message}
                for problem in file.problems
            ),
        ]
        writer.writerows({name: _as_text(value) for name, value in (row | {"path": file.path}).items()} for row in rows)
    return printable(output.getvalue())


def as_html(report: Report) -> str:
    from jinja2 import Template

    template = Template(
        Path(__file__).with_name("report.html").read_text(encoding="utf-8"), autoescape=True, trim_blocks=True
    )
    return printable(template.render(report=report, summary=summary_line(report.summary)))


FORMATS: dict[str, Callable[[Report], str]] = {"json": as_json, "sarif": as_sarif, "csv": as_csv, "html": as_html}


def _sarif_results(file: FileReport) -> Iterator[dict[str, Any]]:
    for entry in file.references:
        if entry.state not in _RULES:
            continue
        values = [f"The record's {name}: {field.expected}." for name, field in entry.fields.items() if field.expected]
        if not entry.is_finding:
            yield {"ruleId": entry.state} | _sarif_item(file, entry, "note", entry.reason)
            continue
        source = entry.record and entry.record.source
        remark = f"Severity: {entry.severity}." + (f" Source: {source}." if source else "")
        level, message = "warning" if entry.severity == "slip" else "error", " ".join([entry.reason, *values, remark])
        properties = {"severity": entry.severity, "source": source}
        yield {"ruleId": entry.state, "properties": properties} | _sarif_item(file, entry, level, message)
    for problem in file.problems:
        level = "note" if problem.severity == "notice" else "error"
        yield {"ruleId": "problem"} | _sarif_item(file, problem, level, problem.message)


def _sarif_caveats(report: Report) -> Iterator[dict[str, Any]]:
    for file in report.files:
        partly_verified = (entry for entry in file.references if entry.state == "verified" and entry.unknown_fields)
        yield from (_sarif_item(file, entry, "note", entry.reason) for entry in partly_verified)


def _sarif_item(file: FileReport, item: EntryReport | ProblemReport, level: str, message: str) -> dict[str, Any]:
    path = Path(file.path)
    location: dict[str, Any] = {
        "artifactLocation": {"uri": path.as_uri() if path.is_absolute() else quote(path.as_posix())}
    }
    location |= {"region": {"startLine": item.line}} if item.line else {}
    text = ": ".join(filter(None, (f"Page {item.page}" if item.page else None, item.label, message)))
    # In a SARIF message, brackets make a link and braces a placeholder.
    text = text.translate(str.maketrans({"[": r"\[", "]": r"\]", "{": "{{", "}": "}}"}))
    return {"level": level, "message": {"text": text}, "locations": [{"physicalLocation": location}]}


def _csv_row(entry: EntryReport) -> dict[str, Any]:
    row = entry.model_dump() | {"not_compared": ", ".join(entry.unknown_fields)}
    row |= {"url": entry.record.url, "source": entry.record.source} if entry.record else {}
    for name, field in entry.fields.items():
        row |= {name: field.text, f"{name}_status": field.status, f"{name}_expected": field.expected}
    return row


def _as_text(value: Any) -> Any:
    """A spreadsheet would run a cell that starts like a formula."""
    return (
        f"'{value}"
        if isinstance(value, str) and value != "-" and value.lstrip().startswith(("=", "+", "-", "@"))
        else value
    )
