"""`citeprobe mcp`."""

import argparse
import asyncio
import gc

from guard.cli.options import add_options, read_settings
from guard.evidence.settings import EvidenceSettings, open_verifier


def configure(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(command=lambda arguments: asyncio.run(_serve(read_settings(EvidenceSettings, arguments))))
    add_options(parser, EvidenceSettings)


async def _serve(settings: EvidenceSettings) -> None:
    # The SDK is slow to import, and the help does not need it. Collecting garbage meanwhile would only add to that.
    gc.disable()
    from guard.mcp.server import new_server
    from guard.mcp.tools import Tools

    async with open_verifier(settings.catalog, settings.online) as verifier:
        server = new_server(Tools(verifier))
        gc.freeze()
        gc.enable()
        await server.run_stdio_async()
