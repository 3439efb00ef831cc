"""`citeprobe check`."""

import argparse
import asyncio
import sys
from collections.abc import Sequence

from rich.console import Console

from guard.drafts import fixes
from guard.drafts.checking import Checked, accept_findings, check, corrections, report
from guard.drafts.draft import Draft
from guard.drafts.output.formats import FORMATS
from guard.drafts.output.terminal import change_lines, terminal_lines
from guard.drafts.reading import STANDARD_INPUT, read_drafts
from guard.drafts.report import UNREADABLE, Report
from guard.errors import UserError
from guard.evidence.settings import ServiceSettings, open_verifier
from guard.progress import progress_bars
from guard.text import printable


def check_command(options: argparse.Namespace) -> int:
    if options.fix and STANDARD_INPUT in options.files:
        raise UserError("Standard input cannot be fixed in place. Use --diff.")
    results = asyncio.run(_check(read_drafts(options.files), options))
    if options.accept:
        accept_findings(results, options.accept)
    changes = corrections(results) if options.diff or options.fix else []
    if options.diff:
        _write("".join(fixes.diff(file.draft, file.text) for file in changes))
    was_fixed = [_fix(file) for file in changes] if options.fix else []
    if any(was_fixed):
        # The report and the exit code are about what is left.
        results = asyncio.run(_check(read_drafts(options.files), options))

    outcome = report(results)
    if options.format == "text" or options.diff:
        # Standard output holds the diff alone, so that it can be piped to patch.
        console = Console(stderr=options.diff, soft_wrap=True)
        console.print(*terminal_lines(outcome, _advice(outcome, results, options), options.all), sep="\n")
    else:
        _write(FORMATS[options.format](outcome))
    return outcome.exit_code_for(options.fail_on) if all(was_fixed) else UNREADABLE


def _fix(file: fixes.Corrected) -> bool:
    """A file that cannot be rewritten does not keep the others from it."""
    try:
        fixes.write(file.draft, file.text)
    except UserError as error:
        print(printable(f"error: {error}\nIt was left alone. --diff shows its corrections.\n"), file=sys.stderr)
        return False
    Console(stderr=True, soft_wrap=True).print(*change_lines(file.fixes), sep="\n")
    print(printable(f"Corrected {file.draft.path}\n"), file=sys.stderr)
    return True


async def _check(drafts: Sequence[Draft], options: argparse.Namespace) -> list[Checked]:
    async with open_verifier(options.catalog, ServiceSettings.of(options)) as verifier:
        with progress_bars() as progress:
            task = progress.add_task("Checking", total=sum(len(draft.entries) for draft in drafts))
            return await check(drafts, verifier, lambda: progress.advance(task))


def _advice(outcome: Report, results: Sequence[Checked], options: argparse.Namespace) -> list[str]:
    advice = []
    if outcome.summary.unchecked:
        ways = ["leave out --offline"] if options.offline else []
        if not options.openalex_key:
            ways.append("set CITEPROBE_OPENALEX_KEY to a free key from openalex.org, for ten times the daily searches")
        ways.append("for computer science, run `citeprobe catalog add dblp`")
        advice.append(f"To check more of the rest: {'; '.join(ways)}.")
    if any(entry.is_finding for file in outcome.files for entry in file.references):
        if not options.fix and not options.diff and corrections(results):
            advice.append("--diff shows the corrections to .bib files, and --fix makes them.")
        advice.append("If an entry is right as it is, --accept LABEL keeps it quiet from now on.")
    return advice


def _write(text: str) -> None:
    # As bytes: these formats are UTF-8 whatever the terminal is, and a diff keeps the file's line ends.
    sys.stdout.buffer.write(text.encode())
