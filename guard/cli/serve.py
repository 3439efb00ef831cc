"""`citeprobe serve`."""

import argparse

from guard.cli.options import add_options, read_settings
from guard.cli.running import require_full_distribution
from guard.proxy.http.settings import ServerSettings


def configure(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(command=_serve)
    add_options(parser, ServerSettings)


def _serve(arguments: argparse.Namespace) -> None:
    settings = read_settings(ServerSettings, arguments)
    if not settings.upstream:
        require_full_distribution("Serving a model without --upstream")
    # The web framework is slow to import, and neither the help nor a refusal needs it.
    from guard.proxy.http.server import serve

    serve(settings)
