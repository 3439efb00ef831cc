"""The `citeprobe` command. Each subcommand is the module of its name, which has a `configure(parser)`."""

import argparse
import sys
from collections.abc import Collection
from importlib import import_module

from guard.cli.running import run_command
from guard.version import __version__

COMMANDS = {
    "serve": "serve a model behind OpenAI's and Anthropic's APIs, and check its references",
    "check": "check the references in drafts",
    "search": "find real works on a topic",
    "mcp": "offer checking, searching and BibTeX to an agent, as an MCP server on standard input and output",
    "catalog": "build or describe the local catalogue of known works",
}


def main() -> None:
    run_command(_run)


def build_parser(configured: Collection[str]) -> argparse.ArgumentParser:
    """Only the `configured` subcommands are imported, so that none is slowed by what the others need."""
    parser = argparse.ArgumentParser(prog="citeprobe", description="Catch invented references, in chat and in drafts.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        if name in configured:
            import_module(f"{__name__}.{name}").configure(command)
    return parser


def _run() -> int | None:
    named = [word for word in sys.argv[1:] if word in COMMANDS]
    arguments = build_parser(named[:1]).parse_args()
    exit_code: int | None = arguments.command(arguments)
    return exit_code
