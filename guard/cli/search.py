"""`citeprobe search`."""

import argparse
import asyncio
import sys
from collections.abc import Sequence
from typing import Annotated, Literal

from guard.cli.options import add_options, read_settings
from guard.cli.running import INCOMPLETE
from guard.evidence.records import Record
from guard.evidence.settings import EvidenceSettings, open_verifier
from guard.evidence.topics.bibtex import bibtex_entries
from guard.evidence.topics.finder import DEFAULT_LIMIT, Found, Limit
from guard.report import WorkList, WorkReport
from guard.settings import Option
from guard.text import counted, printable

NONE_FOUND = 1
MOST_NAMES = 3


class SearchSettings(EvidenceSettings):
    format: Annotated[Literal["text", "json", "bibtex"], Option("the list's format")] = "text"
    limit: Annotated[Limit, Option("the most works to list", "N")] = DEFAULT_LIMIT


def configure(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(command=_search_command)
    parser.epilog = "exit codes: 0 works found; 1 none found; 2 bad usage; 3 a service that was needed gave no answer"
    parser.add_argument(
        "query", nargs="+", metavar="QUERY", help='a topic, as in "books on decision making by Kahneman since 2010"'
    )
    add_options(parser, SearchSettings)


def _search_command(arguments: argparse.Namespace) -> int:
    settings = read_settings(SearchSettings, arguments)
    found = asyncio.run(_search(" ".join(arguments.query), settings))
    if settings.format == "json":
        sys.stdout.buffer.write(f"{WorkList.of(found).model_dump_json(indent=2)}\n".encode())
    elif found.works and settings.format == "bibtex":
        sys.stdout.buffer.write(printable("\n\n".join(bibtex_entries(found.works)) + "\n").encode())
    elif found.works:
        print(printable(_text(found.works)))
    for service, reason in found.unanswered.items():
        print(f"{service} could not be searched, since {reason}. The list may lack works.", file=sys.stderr)
    if found.unanswered:
        return INCOMPLETE
    if not found.works:
        ways = ", or leave out --offline" if settings.offline else ""
        print(f"No work was found. Try a few words that a title would have{ways}.", file=sys.stderr)
    return 0 if found.works else NONE_FOUND


async def _search(query: str, settings: SearchSettings) -> Found:
    async with open_verifier(settings.catalog, settings.online) as verifier:
        return await verifier.finder.answer(query, settings.limit)


def _text(works: Sequence[Record]) -> str:
    lines = []
    for number, work in enumerate(map(WorkReport.of, works), start=1):
        names = ", ".join(work.authors[:MOST_NAMES]) + (" et al." if len(work.authors) > MOST_NAMES else "")
        facts = [work.venue, work.year, work.cited_by and counted(work.cited_by, "citation"), work.url]
        lines += [f"{number:>2}. {work.title}", f"    {names}", f"    {' · '.join(map(str, filter(None, facts)))}"]
    return "\n".join(lines)
