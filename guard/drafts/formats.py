"""The report as JSON, SARIF, CSV and HTML."""

import csv
import io
import json
from collections.abc import Callable, Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import quote

from guard.drafts.report import EntryReport, FileReport, Placed, Report
from guard.drafts.terminal import summary_line
from guard.references import FIELDS

_RULES = {
    "mismatch": "A field differs from the work's record.",
    "not_found": "A source that should hold the work does not.",
    "retracted": "The work has been retracted.",
    "unchecked": "There was too little evidence to check the reference.",
    "problem": "The bibliography or its file has a fault.",
}


def as_json(report: Report) -> str:
    return report.model_dump_json(indent=2) + "\n"


def as_sarif(report: Report) -> str:
    rules = [{"id": name, "shortDescription": {"text": text}} for name, text in _RULES.items()]
    run = {
        "tool": {"driver": {"name": "citeprobe", "version": version("citeprobe"), "rules": rules}},
        "results": [result for file in report.files for result in _sarif_results(file)],
    }
    log = {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}
    return json.dumps(log, indent=2) + "\n"


def as_csv(report: Report) -> str:
    columns = ["path", "line", "page", "label", "verdict", "retracted", "accepted", "reason", "url"]
    columns += [f"{name}{part}" for name in FIELDS for part in ("", "_status", "_expected")]
    output = io.StringIO()
    writer = csv.DictWriter(output, columns, extrasaction="ignore")
    writer.writeheader()
    for file in report.files:
        rows = [
            *map(_csv_row, file.references),
            *(own.model_dump() | {"verdict": own.severity, "reason": own.message} for own in file.problems),
        ]
        writer.writerows({name: _as_text(value) for name, value in (row | {"path": file.path}).items()} for row in rows)
    return output.getvalue()


def as_html(report: Report) -> str:
    from jinja2 import Template

    template = Template(
        Path(__file__).with_name("report.html").read_text(encoding="utf-8"), autoescape=True, trim_blocks=True
    )
    return str(template.render(report=report, summary=summary_line(report.summary)))


FORMATS: dict[str, Callable[[Report], str]] = {"json": as_json, "sarif": as_sarif, "csv": as_csv, "html": as_html}


def _sarif_results(file: FileReport) -> Iterator[dict[str, Any]]:
    def result(rule: str, level: str, label: str | None, message: str, item: Placed) -> dict[str, Any]:
        path = Path(file.path)
        location: dict[str, Any] = {
            "artifactLocation": {"uri": path.as_uri() if path.is_absolute() else quote(path.as_posix())}
        }
        location |= {"region": {"startLine": item.line}} if item.line else {}
        text = ": ".join(filter(None, (f"Page {item.page}" if item.page else None, label, message)))
        # In a SARIF message, brackets make a link and braces a placeholder.
        text = text.translate(str.maketrans({"[": r"\[", "]": r"\]", "{": "{{", "}": "}}"}))
        return {
            "ruleId": rule,
            "level": level,
            "message": {"text": text},
            "locations": [{"physicalLocation": location}],
        }

    for entry in file.references:
        if entry.state in _RULES:
            values = (
                f"The record's {name}: {field.expected}." for name, field in entry.fields.items() if field.expected
            )
            yield result(
                entry.state,
                "error" if entry.is_finding else "note",
                entry.label,
                " ".join([entry.reason, *values]),
                entry,
            )
    for problem in file.problems:
        yield result(
            "problem", "note" if problem.severity == "notice" else "error", problem.label, problem.message, problem
        )


def _csv_row(entry: EntryReport) -> dict[str, Any]:
    row = entry.model_dump() | {"url": entry.record and entry.record.url}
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
