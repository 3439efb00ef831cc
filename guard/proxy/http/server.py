"""Starting the server."""

import argparse
import asyncio
import secrets
import shlex
import signal
import socket
import sys
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing, asynccontextmanager, closing
from ipaddress import ip_address

import uvicorn
from sse_starlette.sse import AppStatus

from guard.errors import UserError
from guard.evidence.settings import ServiceSettings, open_verifier
from guard.guarding.backend import Backend
from guard.proxy.backends.upstream import Upstream
from guard.proxy.http.app import create_app
from guard.proxy.http.connections import Connection
from guard.proxy.http.gate import Access
from guard.proxy.http.greeting import address_lines, evidence_line, key_lines
from guard.proxy.http.logs import log_discreetly
from guard.proxy.http.routes import MOST_CHECKS
from guard.references import Tagger


def serve(options: argparse.Namespace) -> None:
    if options.api_key and options.no_api_key:
        raise UserError("Give --api-key or --no-api-key, not both. Either may come from the environment.")
    # Before the model, so that a port in use is reported at once rather than after a download.
    with _listen(options.host, options.port) as listener:
        # uvicorn drains, and then raises the signal again. Left to itself, that would skip closing the engine.
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
        # Or streams would be cut at the signal.
        AppStatus.disable_automatic_graceful_drain()
        log_discreetly()
        asyncio.run(_serve(options, listener))


async def _serve(options: argparse.Namespace, listener: socket.socket) -> None:
    # With the usual few threads, as many slow requests would hold up all the others.
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(2 * options.max_requests + MOST_CHECKS))
    async with (
        open_verifier(options.catalog, ServiceSettings.of(options)) as verifier,
        (_upstream if options.upstream else _local_model)(options) as backend,
    ):
        # Or the first reply would wait for it.
        Tagger.shipped()
        is_loopback = ip_address(listener.getsockname()[0]).is_loopback
        made_key = None if is_loopback or options.api_key or options.no_api_key else secrets.token_hex(20)
        access = Access(options.api_key or made_key, options.allow_origin, options.max_requests, is_loopback)
        app = create_app(backend, verifier, options.deadline, access)
        model = None if options.upstream else options.model
        lines = [
            evidence_line(verifier, options.offline),
            *key_lines(made_key),
            *address_lines(listener, access, model),
        ]
        print(*lines, sep="\n", flush=True)
        config = uvicorn.Config(
            app, http=Connection, log_config=None, access_log=False, timeout_graceful_shutdown=options.drain
        )
        await uvicorn.Server(config).serve([listener])


@asynccontextmanager
async def _upstream(options: argparse.Namespace) -> AsyncIterator[Backend]:
    async with aclosing(Upstream(options.upstream, options.upstream_key)) as upstream:
        print(f"Models: those of {upstream.address}\nRisk: none, since probes need a local model")
        yield upstream


@asynccontextmanager
async def _local_model(options: argparse.Namespace) -> AsyncIterator[Backend]:
    from guard.engine.checkpoint import Checkpoint
    from guard.engine.starting import EngineSettings
    from guard.engine.taps import ProbeTap
    from guard.engine.worker import Engine
    from guard.packs.pack import find_pack
    from guard.proxy.backends.local import LocalModel

    settings = EngineSettings.of(options)
    checkpoint = Checkpoint(options.model, settings.require_room)
    # In a thread of its own, for the reason that the model is loaded in one.
    with ThreadPoolExecutor(1) as loader:
        pack = loader.submit(lambda: find_pack(checkpoint.fingerprint, options.pack)).result()
    tap = ProbeTap(pack.layers, pack.weights, pack.biases) if pack else None
    batch = settings.start(checkpoint, tap, options.batch_size, options.prefix_cache * 2**20)
    with closing(Engine(batch)) as engine:
        print(f"Model: {checkpoint.name} ({batch.description})")
        if pack:
            print(f"Risk: probes from {pack.directory}")
        else:
            print("Risk: token log-probability, which is uncalibrated. To build probes for this model, run:")
            print(f"  citeprobe-train --model {shlex.quote(checkpoint.name)}")
        yield LocalModel(engine, pack)


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise UserError(f"Cannot listen on {host}:{port}. Choose another --port or --host. ({error})") from error
    # asyncio does this only for sockets of its own making. Without it, a small chunk can wait 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
