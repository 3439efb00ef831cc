"""The report for a person at a terminal."""

import re
from collections.abc import Iterator, Sequence

from rich.text import Text

from guard.drafts.fixes import Fix
from guard.drafts.report import UNREAD, EntryReport, FileReport, Placed, Report, Summary
from guard.text import counted

_COLOURS = {
    "verified": "green",
    "mismatch": "red",
    "not_found": "red",
    "unchecked": "yellow",
    "retracted": "red",
    "concern": "red",
    "accepted": "dim",
}
_COUNTED = {"not_found": "not found", "concern": "under a notice of concern"}
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
LONGEST_VALUE, LONGEST_NAME = 300, 30
# With more entries than this that have no finding, they are counted, and only the first few of a kind are named.
MOST_UNFOLDED, MOST_NAMED = 10, 4


def terminal_lines(report: Report, advice: Sequence[str], unfolded: bool) -> Iterator[Text]:
    for file in report.files:
        for entry in file.findings:
            yield from _entry_lines(file, entry)
        for problem in file.problems:
            style = "yellow" if problem.severity == "notice" else "red"
            yield _line(
                _place(file, problem), (problem.severity, style), (problem.label or "", "bold"), problem.message
            )
    others = [(file, standing, entries) for file in report.files for standing, entries in file.others.items()]
    is_folded = not unfolded and sum(len(entries) for _, _, entries in others) > MOST_UNFOLDED
    if others and any(file.findings or file.problems for file in report.files):
        yield Text()
    for file, standing, entries in others:
        heading = (f"{len(entries)} {standing}", _COLOURS[entries[0].state])
        if standing == UNREAD:
            yield _line(file.path, heading)
        elif is_folded:
            yield _line(file.path, heading, (_named(entries), "dim"))
        # What was not read, and which work a bare identifier is, can be learnt nowhere else.
        listed = (entry for entry in entries if not is_folded or entry.unread or entry.is_bare_identifier)
        yield from (line for entry in listed for line in _entry_lines(file, entry))
    yield Text()
    yield Text(summary_line(report.summary), "bold")
    yield from (_line(f"{source} did not answer: {reason}.") for source, reason in report.summary.unanswered.items())
    yield from map(Text, ["--all lists every entry, with its reason."] if is_folded else [])
    yield from map(Text, advice)


def change_lines(fixes: Sequence[Fix]) -> Iterator[Text]:
    for fix in fixes:
        place = f"{fix.draft.path}:{fix.line}"
        yield _line(place, (fix.entry.label or "", "bold"), fix.change.name, (f"from {fix.source}", "dim"))
        yield _line("was:", (fix.old, "red"), indent=4)
        yield _line("now:", (fix.new or "taken out", "green"), indent=4)


def summary_line(summary: Summary) -> str:
    def tally(*names: str) -> list[str]:
        return [f"{count} {_COUNTED.get(name, name)}" for name in names if (count := getattr(summary, name))]

    counts = tally("verified", "mismatch", "not_found", "unchecked", "retracted", "concern")
    if summary.accepted:
        counts[-1] += f" (among them {summary.accepted} accepted)"
    if summary.problems:
        counts.append(counted(summary.problems, "other problem"))
    return f"Checked {summary.checked} of {summary.references} references" + (
        f": {', '.join(counts)}." if counts else "."
    )


def _named(entries: Sequence[EntryReport]) -> str:
    return ", ".join(dict.fromkeys(map(_name, entries[:MOST_NAMED]))) + (", …" if len(entries) > MOST_NAMED else "")


def _name(entry: EntryReport) -> str:
    start = entry.text if len(entry.text) <= LONGEST_NAME else f"{entry.text[:LONGEST_NAME].rstrip()}…"
    return entry.label or f"{f'line {entry.line}' if entry.line else f'p.{entry.page}'} “{start}”"


def _entry_lines(file: FileReport, entry: EntryReport) -> Iterator[Text]:
    state = entry.state.replace("_", " ") + (f" ({entry.severity})" if entry.is_finding else "")
    yield _line(_place(file, entry), (state, _COLOURS[entry.state]), (entry.label or "", "bold"), entry.heading)
    if entry.state == "accepted" or entry.is_plainly_right:
        return
    yield _line(entry.reason, indent=4, longest=2 * LONGEST_VALUE)
    for name, field in entry.values.items():
        if field.status == "wrong" and (field.expected or name != "title"):
            yield _line(f"{name + ':':<8}", (field.text, "red"), indent=4)
        if field.expected:
            yield _line("record: ", (field.expected, "green"), indent=4)
    if entry.is_finding and entry.record:
        yield _line("source: ", entry.record.source or "the catalogue", (entry.record.url or "", "dim"), indent=4)
    for record in entry.nearest:
        yield _line("nearest:", (record.brief, "dim"), indent=4)


def _place(file: FileReport, item: Placed) -> str:
    return file.path + (f":{item.line}" if item.line else f" p.{item.page}" if item.page else "")


def _line(*parts: str | tuple[str, str], indent: int = 0, longest: int = LONGEST_VALUE) -> Text:
    """A draft's text is never markup, and cannot send the terminal control codes."""
    styled = [(part, "") if isinstance(part, str) else part for part in parts]
    texts = [
        Text(_CONTROL.sub(" ", f"{text[:longest]}…" if len(text) > longest else text), style)
        for text, style in styled
        if text
    ]
    return Text(" " * indent) + Text(" " if indent else "  ").join(texts)
