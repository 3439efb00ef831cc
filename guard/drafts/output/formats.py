"""The formats that a report can be saved in. To add one, write its function, and name it in `FORMATS`."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from guard.drafts.output.sarif import as_sarif
from guard.drafts.report import EntryReport, Report
from guard.evidence.reasons import field_name
from guard.references import DETAILS, FIELDS
from guard.text import CONTROL_CODE, counted, printable

# The web page uses it too.
STYLE = Path(__file__).with_name("report.css")
# Excel would make dates of the pages 1-12 and the key march1991, round an ISBN, and drop an arXiv id's last zero.
_MONTH = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_LIKE_A_NUMBER = re.compile(rf"(?ai)(?![1-9]\d{{0,8}}$)(?:(?:{_MONTH})[a-z]{{0,6}}[ ./-]?)?\d[\d.,:/e -]{{0,200}}")
LONGEST_CELL = 32_000


def as_json(report: Report) -> str:
    # JSON itself escapes only the first 32 control codes.
    return CONTROL_CODE.sub(lambda code: f"\\u{ord(code[0]):04x}", report.model_dump_json(indent=2)) + "\n"


def _as_text(value: Any) -> Any:
    """A spreadsheet would run a cell that starts like a formula."""
    if isinstance(value, str) and value != "-" and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"
    return value


def as_csv(report: Report, cell: Callable[[Any], Any] = _as_text) -> str:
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
        writer.writerows({name: cell(value) for name, value in (row | {"path": file.path}).items()} for row in rows)
    return printable(output.getvalue())


def as_excel_csv(report: Report) -> str:
    """Without a byte-order mark, Excel takes the file for one in the system's own encoding."""
    return f"\ufeff{as_csv(report, _as_excel_text)}"


def as_html(report: Report) -> str:
    from jinja2 import Template

    template = Template(
        Path(__file__).with_name("report.html").read_text(encoding="utf-8"), autoescape=True, trim_blocks=True
    )
    style = STYLE.read_text(encoding="utf-8")
    counts = Counter(_shown_state(entry) for file in report.files for entry in file.references)
    helpers = {"name_of": field_name, "counted": counted, "state_of": _shown_state}
    return printable(template.render(report=report, style=style, counts=counts, **helpers))


def _shown_state(entry: EntryReport) -> str:
    return "partial" if entry.state == "verified" and (entry.unknown_fields or entry.unknown_details) else entry.state


def _csv_row(entry: EntryReport) -> dict[str, Any]:
    row = entry.model_dump() | {"not_compared": ", ".join([*entry.unknown_fields, *entry.unknown_details])}
    row |= {"url": entry.record.url, "source": entry.record.source} if entry.record else {}
    # The column "url" is the record's.
    for name, field in (*entry.fields.items(), *((f"detail_{name}", one) for name, one in entry.details.items())):
        row |= {name: field.text, f"{name}_status": field.status, f"{name}_expected": field.expected}
    return row


def _as_excel_text(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    return f'="{value}"' if _LIKE_A_NUMBER.fullmatch(value) else _as_text(value[:LONGEST_CELL])


FORMATS: dict[str, Callable[[Report], str]] = {
    "json": as_json,
    "sarif": as_sarif,
    "csv": as_csv,
    "excel": as_excel_csv,
    "html": as_html,
}
