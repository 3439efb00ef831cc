"""`citeprobe check`."""

import argparse
import asyncio
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

from rich.console import Console

from guard.cli.advice import unchecked_lines
from guard.cli.options import add_options, read_settings
from guard.drafts import fixes
from guard.drafts.checking import Checked, accept_findings, check, corrections, report
from guard.drafts.draft import Draft
from guard.drafts.output.formats import FORMATS
from guard.drafts.output.terminal import change_lines, terminal_lines
from guard.drafts.reading import STANDARD_INPUT, read_drafts
from guard.drafts.report import UNREADABLE, Report
from guard.errors import UserError
from guard.evidence.catalog import Source
from guard.evidence.settings import EvidenceSettings, open_verifier
from guard.progress import progress_bars
from guard.settings import Option
from guard.text import printable


class CheckSettings(EvidenceSettings):
    format: Annotated[
        Literal["text", "json", "sarif", "csv", "excel", "html"], Option("the report's format; excel is CSV for Excel")
    ] = "text"
    all: Annotated[bool, Option("in the text report, also list the references that have no finding")] = False
    fail_on: Annotated[
        Literal["slip", "error", "fabricated"], Option("the mildest finding that makes the command exit with 1")
    ] = "slip"
    diff: Annotated[bool, Option("show the corrections to .bib files as a diff")] = False
    fix: Annotated[bool, Option("correct .bib files in place")] = False
    accept: Annotated[
        tuple[str, ...],
        Option("stop reporting these findings, each named by its label or its line (:12), or say all", "LABEL", ","),
    ] = ()


def configure(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(command=_check_command)
    parser.epilog = "exit codes: 0 nothing wrong; 1 findings; 2 bad usage or an unreadable file; 3 incomplete"
    parser.add_argument(
        "files", nargs="+", type=Path, metavar="FILE", help="a draft, a folder, or - for standard input"
    )
    add_options(parser, CheckSettings)


def _check_command(arguments: argparse.Namespace) -> int:
    files, settings = arguments.files, read_settings(CheckSettings, arguments)
    if settings.fix and STANDARD_INPUT in files:
        raise UserError("Standard input cannot be fixed in place. Use --diff.")
    results, sources = asyncio.run(_check(read_drafts(files), settings))
    if settings.accept:
        accept_findings(results, settings.accept)
    changes = corrections(results) if settings.diff or settings.fix else []
    for refusal in (refusal for file in changes for refusal in file.refusals):
        print(printable(refusal), file=sys.stderr)
    changes = [file for file in changes if file.fixes]
    if settings.diff:
        sys.stdout.buffer.write(b"".join(fixes.diff(file.draft, file.text) for file in changes))
    was_fixed = [_fix(file) for file in changes] if settings.fix else []
    if any(was_fixed):
        # The report and the exit code are about what is left.
        results, sources = asyncio.run(_check(read_drafts(files), settings))

    outcome = report(results)
    if settings.format == "text" or settings.diff:
        # Standard output holds the diff alone, so that it can be piped to patch.
        console = Console(stderr=settings.diff, soft_wrap=True)
        advice = [*_advice(outcome, results, settings), *unchecked_lines(results, settings, sources)]
        console.print(*terminal_lines(outcome, advice, settings.all), sep="\n")
    else:
        _write(FORMATS[settings.format](outcome))
    return outcome.exit_code_for(settings.fail_on) if all(was_fixed) else UNREADABLE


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


async def _check(drafts: Sequence[Draft], settings: CheckSettings) -> tuple[list[Checked], list[Source]]:
    """The results, and the catalogue's sources."""
    async with open_verifier(settings.catalog, settings.online) as verifier:
        with progress_bars() as progress:
            task = progress.add_task("Checking", total=sum(len(draft.entries) for draft in drafts))
            results = await check(drafts, verifier, lambda *_: progress.advance(task))
        return results, verifier.catalog.sources if verifier.catalog else []


def _advice(outcome: Report, results: Sequence[Checked], settings: CheckSettings) -> list[str]:
    advice = []
    if any(entry.is_finding for file in outcome.files for entry in file.references):
        if not settings.fix and not settings.diff and corrections(results):
            advice.append("--diff shows the corrections to .bib files, and --fix makes them.")
        advice.append("If an entry is right as it is, --accept LABEL keeps it quiet from now on.")
    return advice


def _write(text: str) -> None:
    # Bytes are written, since these formats are UTF-8 whatever the terminal is.
    sys.stdout.buffer.write(text.encode())
