"""`citeprobe catalog add` and `citeprobe catalog info`."""

import argparse

from guard.cli.options import add_options, read_settings
from guard.evidence.catalog import Catalog, default_directory
from guard.evidence.importing import DOWNLOADS, ImportSettings, add_sources
from guard.evidence.settings import CatalogSettings
from guard.progress import progress_bars
from guard.text import counted


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, metavar="ACTION")
    add = actions.add_parser(
        "add", help="add records", description="Add records to the catalogue: all of them, or after an error none."
    )
    add.set_defaults(command=_add)
    add.add_argument(
        "sources", nargs="+", metavar="SOURCE", help=f"a file, a folder, or a download: {' or '.join(DOWNLOADS)}"
    )
    add_options(add, ImportSettings)
    info = actions.add_parser("info", help="list what it holds", description="List what the catalogue holds.")
    info.set_defaults(command=_info)
    add_options(info, CatalogSettings)


def _add(arguments: argparse.Namespace) -> None:
    settings = read_settings(ImportSettings, arguments)
    with progress_bars() as progress:
        lines = add_sources(arguments.sources, settings, progress)
    print(*lines, sep="\n")


def _info(arguments: argparse.Namespace) -> None:
    directory = read_settings(CatalogSettings, arguments).catalog or default_directory()
    sources = Catalog.open(directory).sources
    print(f"{counted(sum(source.records for source in sources), 'record')} in {directory}")
    for source in sources:
        print(f"{source.records:>12,}  {source.name}")
