"""The `citeprobe` command. Each subcommand imports what it needs, so that only a local model loads torch."""

import argparse
from importlib.metadata import version
from pathlib import Path

from guard.cli.options import (
    add_catalog_option,
    add_evidence_options,
    add_model_options,
    add_option,
    origins,
    positive,
    run_command,
    seconds,
    token,
)
from guard.errors import UserError
from guard.text import counted

# Both list the volumes that they have whole.
DOWNLOADS = {"dblp": "https://dblp.org/xml/dblp.xml.gz", "acl": "https://aclanthology.org/anthology.bib.gz"}


def main() -> None:
    parser = argparse.ArgumentParser(prog="citeprobe", description="Catch invented references, in chat and in drafts.")
    parser.add_argument("--version", action="version", version=version("citeprobe"))
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    _serve_options(commands.add_parser("serve", help="serve a model behind an OpenAI-compatible API"))
    _check_options(commands.add_parser("check", help="check the bibliographies of drafts"))
    _catalog_options(commands.add_parser("catalog", help="build or describe the local catalogue"))
    options = parser.parse_args()
    run_command(lambda: options.command(options))


def _serve_options(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(command=_serve)
    add_model_options(parser)
    add_option(parser, "--pack", "trained probes; by default found by the model's weights", type=Path, metavar="DIR")
    add_option(parser, "--host", "the address to listen on", default="127.0.0.1")
    add_option(parser, "--port", "the port to listen on; 0 takes any free one", type=int, default=8000)
    add_option(parser, "--api-key", "require this bearer token, but for /health and the page", metavar="KEY")
    add_option(parser, "--no-api-key", "require none, even where other machines can reach it", action="store_true")
    add_option(
        parser,
        "--allow-origin",
        "other sites whose pages may call it, or *",
        type=origins,
        default=(),
        metavar="URL,URL",
    )
    add_option(
        parser, "--max-requests", "chats running or waiting; more get a 429", type=positive, default=256, metavar="N"
    )
    add_option(
        parser, "--drain", "how long replies may go on after SIGTERM", type=seconds, default=30, metavar="SECONDS"
    )
    add_option(parser, "--batch-size", "replies generated at once; more wait", type=positive, default=32, metavar="N")
    add_option(parser, "--prefix-cache", "memory for earlier turns; 0 keeps none", type=int, default=1024, metavar="MB")
    add_option(parser, "--upstream", "guard this OpenAI-compatible server, and load no model", metavar="URL")
    add_option(parser, "--upstream-key", "its API key", type=token, metavar="KEY")
    add_option(
        parser, "--deadline", "the longest that a reply waits for look-ups", type=seconds, default=5, metavar="SECONDS"
    )
    add_evidence_options(parser)


def _check_options(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(command=_check)
    parser.epilog = "exit codes: 0 nothing wrong; 1 findings; 2 bad usage or an unreadable file; 3 incomplete"
    parser.add_argument(
        "files", nargs="+", type=Path, metavar="FILE", help="a draft, a folder, or - for standard input"
    )
    add_option(parser, "--format", "of the report", default="text", choices=("text", "json", "sarif", "csv", "html"))
    add_option(parser, "--all", "in the text report, list the entries without findings too", action="store_true")
    add_option(
        parser, "--fail-on", "the least severity that exits 1", default="slip", choices=("slip", "error", "fabricated")
    )
    add_option(parser, "--diff", "show corrections to .bib files", action="store_true")
    add_option(parser, "--fix", "make them", action="store_true")
    add_option(
        parser,
        "--accept",
        "keep these findings quiet: labels, lines (:12), or all",
        separator=",",
        nargs="+",
        type=str,
        metavar="LABEL",
    )
    add_evidence_options(parser)


def _catalog_options(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, metavar="ACTION")
    add = actions.add_parser("add", help="add records: all of them, or after an error none")
    add.set_defaults(command=_catalog_add)
    add.add_argument("sources", nargs="+", metavar="SOURCE", help="a file or folder, or dblp or acl to download")
    add_catalog_option(add)
    add_option(add, "--complete", "the files hold whole volumes, so a work's absence counts", action="store_true")
    add_option(add, "--offline", "refuse to download", action="store_true")
    for name, url in DOWNLOADS.items():
        add_option(add, f"--{name}-url", "where it is downloaded from", default=url, metavar="URL")
    info = actions.add_parser("info", help="list what it holds")
    info.set_defaults(command=_catalog_info)
    add_catalog_option(info)


def _serve(options: argparse.Namespace) -> None:
    from guard.proxy.http.server import serve

    serve(options)


def _check(options: argparse.Namespace) -> int:
    from guard.cli.check import check_command

    return check_command(options)


def _catalog_add(options: argparse.Namespace) -> None:
    from guard.evidence.catalog import default_directory
    from guard.evidence.importing import add_sources
    from guard.progress import progress_bars

    urls = {name: getattr(options, f"{name}_url") for name in DOWNLOADS}
    if options.offline and not urls.keys().isdisjoint(options.sources):
        raise UserError("--offline forbids downloads. Give the path of a file.")
    with progress_bars() as progress:
        lines = add_sources(options.catalog or default_directory(), options.sources, urls, options.complete, progress)
    print(*lines, sep="\n")


def _catalog_info(options: argparse.Namespace) -> None:
    from guard.evidence.catalog import Catalog, default_directory

    directory = options.catalog or default_directory()
    sources = Catalog.open(directory).sources
    print(f"{counted(sum(source.records for source in sources), 'record')} in {directory}")
    for source in sources:
        print(f"{source.records:>12,}  {source.name}")
