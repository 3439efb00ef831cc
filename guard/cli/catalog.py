"""`citeprobe catalog add` and `citeprobe catalog info`."""

import argparse
import shlex
import sys

from guard.cli.options import add_options, read_settings
from guard.cli.running import INCOMPLETE
from guard.evidence.catalog import Catalog, default_directory
from guard.evidence.importing import NAMED_SOURCES, ImportSettings, add_sources
from guard.evidence.settings import CatalogSettings
from guard.progress import progress_bars
from guard.text import counted


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, metavar="ACTION")
    add = actions.add_parser(
        "add", help="add records", description="Add records to the catalogue: all of them, or after an error none."
    )
    add.set_defaults(command=_add)
    add.epilog = "exit codes: 0 added; 2 an error, and nothing was added; 3 only a part of cited could be downloaded"
    add.add_argument(
        "sources", nargs="+", metavar="SOURCE", help=f"a file, a folder, or a download: {', '.join(NAMED_SOURCES)}"
    )
    add_options(add, ImportSettings)
    info = actions.add_parser("info", help="list what it holds", description="List what the catalogue holds.")
    info.set_defaults(command=_info)
    add_options(info, CatalogSettings)


def _add(arguments: argparse.Namespace) -> int:
    settings = read_settings(ImportSettings, arguments)
    with progress_bars() as progress:
        added = add_sources(arguments.sources, settings, progress)
    print(*added.lines, sep="\n")
    if added.shortfall:
        print(added.shortfall, file=sys.stderr)
    return INCOMPLETE if added.shortfall else 0


def _info(arguments: argparse.Namespace) -> None:
    settings = read_settings(CatalogSettings, arguments)
    directory = settings.catalog or default_directory()
    sources = Catalog.open(directory).sources
    print(f"{counted(sum(source.records for source in sources), 'record')} in {directory}")
    for source in sources:
        print(f"{source.records:>12,}  {source.name}")
    outdated = [source for source in sources if source.is_outdated]
    if outdated:
        print("An earlier citeprobe added these. To find their works by PMID, ISBN, or volume and page too, run:")
    for is_complete in (False, True):
        if names := [source.name for source in outdated if bool(source.complete) == is_complete]:
            options = ["--complete"] * is_complete + ["--catalog", str(directory)] * bool(settings.catalog)
            print(f"  citeprobe catalog add {shlex.join([*options, *names])}")
