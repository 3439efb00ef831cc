"""Writes options.md from the commands' own parsers. Run it after changing an option."""

import argparse
from collections.abc import Iterator
from pathlib import Path

import guard.cli
import training.cli
from guard.cli.options import default_text, option_names, placeholder
from guard.settings import Options, flag_of, variable_of

PAGE = Path(__file__).with_name("options.md")
INTRODUCTION = """\
# Options

<!-- Written by `python docs/generate_options.py`. Change the options in the code, and run that again. -->

Every option can be given on the command line or as an environment variable. The command line wins, and an empty
variable counts as unset.

- For a switch, such as `--offline`, set the variable to `1`, `true`, `yes` or `on`, or to `0`, `false`, `no` or `off`.
- An option shown with `…` takes several values, with spaces between them. In its variable, separate them as in `PATH`
  (`:`, or `;` on Windows). The exception is `CITEPROBE_ACCEPT`, which takes commas.
- Your data directory is `~/.local/share/citeprobe` on Linux. `CITEPROBE_HOME` moves it.
"""


def page() -> str:
    parsers = guard.cli.build_parser(guard.cli.COMMANDS), training.cli.build_parser()
    return "\n".join([INTRODUCTION, *(section for parser in parsers for section in sections(parser))])


def sections(parser: argparse.ArgumentParser) -> Iterator[str]:
    positionals = [action for action in parser._actions if not action.option_strings]
    if not (settings_type := parser.get_default("settings_type")):
        subcommands = positionals[0].choices
        assert isinstance(subcommands, dict)
        for subcommand in subcommands.values():
            yield from sections(subcommand)
        return
    lines = [f"## {parser.prog}", "", parser.description or "", ""]
    for action in positionals:
        lines += [f"`{action.metavar}` is {action.help}.", ""]
    if parser.epilog:
        lines += ["```text", parser.epilog.rstrip(), "```", ""]
    lines += ["| Option | Meaning | Default | Variable |", "|---|---|---|---|"]
    yield "\n".join([*lines, *(row(settings_type, name) for name in option_names(settings_type)), ""])


def row(settings_type: type[Options], name: str) -> str:
    option, default = settings_type.option(name), default_text(settings_type, name) or ""
    usage = [flag_of(name), placeholder(settings_type, name), "…" if option.separator else None]
    if default and not option.default_text:
        default = f"`{default}`"
    return f"| `{' '.join(filter(None, usage))}` | {option.help} | {default} | `{variable_of(name)}` |"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
