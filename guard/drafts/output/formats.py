"""The formats that a report can be saved in. To add one, write its function, and name it in `FORMATS`."""

import csv
import io
from collections.abc import Callable
from pathlib import Path
from typing import Any

from guard.drafts.output.sarif import as_sarif
from guard.drafts.output.terminal import summary_line
from guard.drafts.report import EntryReport, Report
from guard.references import DETAILS, FIELDS
from guard.text import CONTROL_CODE, printable


def as_json(report: Report) -> str:
    # JSON itself escapes only the first 32 control codes.
    return CONTROL_CODE.sub(lambda code: f"\\u{ord(code[0]):04x}", report.model_dump_json(indent=2)) + "\n"


def as_csv(report: Report) -> str:
    columns = ["path", "line", "page", "label", "verdict", "retracted", "accepted", "reason", "url"]
    columns += [f"{name}{part}" for name in FIELDS for part in ("", "_status", "_expected")]
    columns += ["severity", "source", "not_compared", "text"]
    columns += [f"detail_{name}{part}" for name in DETAILS for part in ("", "_status", "_expected")]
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


def _csv_row(entry: EntryReport) -> dict[str, Any]:
    row = entry.model_dump() | {"not_compared": ", ".join([*entry.unknown_fields, *entry.unknown_details])}
    row |= {"url": entry.record.url, "source": entry.record.source} if entry.record else {}
    # The column "url" is the record's.
    for name, field in (*entry.fields.items(), *((f"detail_{name}", one) for name, one in entry.details.items())):
        row |= {name: field.text, f"{name}_status": field.status, f"{name}_expected": field.expected}
    return row


def _as_text(value: Any) -> Any:
    """A spreadsheet would run a cell that starts like a formula."""
    if isinstance(value, str) and value != "-" and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"
    return value


FORMATS: dict[str, Callable[[Report], str]] = {"json": as_json, "sarif": as_sarif, "csv": as_csv, "html": as_html}
