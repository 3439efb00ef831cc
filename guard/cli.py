"""The `citeprobe` command. Each subcommand imports what it needs, so that `--help` does not load torch."""

import argparse
from importlib.metadata import version
from pathlib import Path

from guard.options import add_model_options, add_option, positive, run_command


def main() -> None:
    parser = argparse.ArgumentParser(prog="citeprobe", description="Flag the references that a language model invents.")
    parser.add_argument("--version", action="version", version=version("citeprobe"))
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    serve = commands.add_parser("serve", help="serve a model behind an OpenAI-compatible API")
    serve.set_defaults(command=_serve)
    add_model_options(serve)
    add_option(serve, "--pack", "trained probes; by default found by the model's weights", type=Path, metavar="DIR")
    add_option(serve, "--host", "the address to listen on", default="127.0.0.1")
    add_option(serve, "--port", "the port to listen on; 0 takes any free one", type=int, default=8000)
    add_option(serve, "--api-key", "require this bearer token on every route but /health", metavar="KEY")
    add_option(serve, "--batch-size", "replies generated at once; more wait", type=positive, default=32, metavar="N")
    add_option(serve, "--offline", "never connect to a scholarly service", action="store_true")

    options = parser.parse_args()
    run_command(lambda: options.command(options))


def _serve(options: argparse.Namespace) -> None:
    from guard.proxy.server import serve

    serve(
        options.model,
        pack_directory=options.pack,
        device=options.device,
        dtype=options.dtype,
        batch_size=options.batch_size,
        host=options.host,
        port=options.port,
        api_key=options.api_key,
    )
