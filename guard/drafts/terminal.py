"""The report for a person at a terminal."""

import re
from collections.abc import Iterator, Sequence

from rich.text import Text

from guard.drafts.report import EntryReport, FileReport, Placed, Report, Summary
from guard.text import counted

_COLOURS = {
    "verified": "green",
    "mismatch": "red",
    "not_found": "red",
    "unchecked": "yellow",
    "retracted": "red",
    "accepted": "dim",
}
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
LONGEST_VALUE = 300


def terminal_lines(report: Report, advice: Sequence[str]) -> Iterator[Text]:
    for file in report.files:
        for entry in file.references:
            yield from _entry_lines(file, entry)
        for problem in file.problems:
            style = "yellow" if problem.severity == "notice" else "red"
            yield _line(
                _place(file, problem), (problem.severity, style), (problem.label or "", "bold"), problem.message
            )
    yield Text()
    yield Text(summary_line(report.summary), "bold")
    yield from (_line(f"{source} did not answer: {reason}.") for source, reason in report.summary.unanswered.items())
    yield from map(Text, advice)


def summary_line(summary: Summary) -> str:
    def tally(*names: str) -> list[str]:
        return [f"{count} {name.replace('_', ' ')}" for name in names if (count := getattr(summary, name))]

    counts = tally("verified", "mismatch", "not_found", "unchecked")
    if among := tally("retracted", "accepted"):
        counts[-1] += f" (among them {' and '.join(among)})"
    counts += [counted(summary.problems, "other problem")] * bool(summary.problems)
    return f"Checked {summary.checked} of {summary.references} references" + (
        f": {', '.join(counts)}." if counts else "."
    )


def _entry_lines(file: FileReport, entry: EntryReport) -> Iterator[Text]:
    title = entry.fields["title"].text if "title" in entry.fields else ""
    yield _line(
        _place(file, entry), (entry.state.replace("_", " "), _COLOURS[entry.state]), (entry.label or "", "bold"), title
    )
    if entry.state in ("verified", "accepted"):
        return
    yield _line(entry.reason, indent=4)
    for name, field in entry.fields.items():
        if field.status == "wrong" and (field.expected or name != "title"):
            yield _line(f"{name + ':':<8}", (field.text, "red"), indent=4)
        if field.expected:
            yield _line("record: ", (field.expected, "green"), indent=4)
    if entry.is_finding and entry.record and entry.record.url:
        yield _line((entry.record.url, "dim"), indent=4)
    for record in entry.nearest:
        yield _line("nearest:", (record.brief, "dim"), indent=4)


def _place(file: FileReport, item: Placed) -> str:
    return file.path + (f":{item.line}" if item.line else f" p.{item.page}" if item.page else "")


def _line(*parts: str | tuple[str, str], indent: int = 0) -> Text:
    """A draft's text is never markup, and cannot send the terminal control codes."""
    styled = [(part, "") if isinstance(part, str) else part for part in parts]
    texts = [
        Text(_CONTROL.sub(" ", text[:LONGEST_VALUE] + "…" * (len(text) > LONGEST_VALUE)), style)
        for text, style in styled
        if text
    ]
    return Text(" " * indent) + Text(" " if indent else "  ").join(texts)
