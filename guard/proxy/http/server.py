"""Starting the server."""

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
from guard.evidence.settings import open_verifier
from guard.guarding.backend import Backend
from guard.proxy.backends.upstream import Upstream
from guard.proxy.http.app import create_app
from guard.proxy.http.connections import Connection
from guard.proxy.http.gate import Access
from guard.proxy.http.greeting import address_lines, evidence_line, key_lines
from guard.proxy.http.logs import log_discreetly
from guard.proxy.http.routes import MOST_CHECKS
from guard.proxy.http.settings import ServerSettings
from guard.references import Tagger


def serve(settings: ServerSettings) -> None:
    # The port is opened before the model, so that one in use is reported at once rather than after a download.
    with _listen(settings.host, settings.port) as listener:
        # uvicorn drains, and then raises the signal again. Left to itself, that would skip closing the engine.
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
        # sse-starlette would otherwise cut the streams as soon as the signal came.
        AppStatus.disable_automatic_graceful_drain()
        log_discreetly()
        asyncio.run(_serve(settings, listener))


async def _serve(settings: ServerSettings, listener: socket.socket) -> None:
    # With the usual few threads, as many slow requests would hold up all the others.
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(2 * settings.max_requests + MOST_CHECKS))
    async with (
        open_verifier(settings.catalog, settings.online) as verifier,
        _upstream(settings.upstream, settings) if settings.upstream else _local_model(settings) as backend,
    ):
        # The tagger is loaded now, so that the first reply does not wait for it.
        Tagger.shipped()
        is_loopback = ip_address(listener.getsockname()[0]).is_loopback
        made_key = None if is_loopback or settings.api_key or settings.no_api_key else secrets.token_hex(20)
        access = Access(settings.api_key or made_key, settings.allow_origin, settings.max_requests, is_loopback)
        app = create_app(backend, verifier, settings.deadline, access, settings.mode)
        model = None if settings.upstream else settings.model
        lines = [evidence_line(verifier), *key_lines(made_key), *address_lines(listener, access, model)]
        print(*lines, sep="\n", flush=True)
        config = uvicorn.Config(
            app,
            http=Connection,
            log_config=None,
            access_log=False,
            timeout_graceful_shutdown=settings.drain,  # type: ignore[arg-type]  # uvicorn takes a fraction too.
        )
        await uvicorn.Server(config).serve([listener])


@asynccontextmanager
async def _upstream(url: str, settings: ServerSettings) -> AsyncIterator[Backend]:
    async with aclosing(Upstream(url, settings.upstream_key, translates=settings.upstream_api == "chat")) as upstream:
        print(f"Models: those of {upstream.address}\nRisk: none, since probes need a local model")
        yield upstream


@asynccontextmanager
async def _local_model(settings: ServerSettings) -> AsyncIterator[Backend]:
    from guard.engine.checkpoint import Checkpoint
    from guard.engine.starting import EngineSettings
    from guard.engine.taps import ProbeTap
    from guard.engine.worker import Engine
    from guard.packs.borrowing import borrow_pack
    from guard.packs.pack import Pack, find_pack
    from guard.proxy.backends.local import LocalModel

    engine_settings = EngineSettings.of(settings)
    checkpoint = Checkpoint(settings.model, engine_settings.require_room, takes_quantised=settings.engine == "vllm")

    def load_probes() -> tuple[Pack | None, ProbeTap | None]:
        if checkpoint.quantisation:
            pack = borrow_pack(checkpoint.quantisation, checkpoint.family, settings.pack)
        else:
            pack = find_pack(checkpoint.fingerprint, settings.pack)
        return pack, ProbeTap(pack.layers, pack.weights, pack.biases) if pack else None

    # Whatever computes with torch does so in a thread that ends, as the model does: see `EngineSettings.start`.
    with ThreadPoolExecutor(1) as loader:
        pack, tap = loader.submit(load_probes).result()
    batch = engine_settings.start(checkpoint, tap, settings.batch_size, settings.prefix_cache * 2**20)
    with closing(Engine(batch)) as engine:
        print(f"Model: {checkpoint.name} ({batch.description})")
        if pack:
            caveat = ", uncalibrated for these quantised weights" if checkpoint.quantisation else ""
            print(f"Risk: probes from {pack.directory}{caveat}")
        elif checkpoint.quantisation:
            print("Risk: from log-probabilities alone, and uncalibrated. For probes, give the base model's --pack.")
        else:
            print("Risk: from log-probabilities alone, and uncalibrated. To build probes for this model, run:")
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
