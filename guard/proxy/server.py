"""Starting the server."""

import shlex
import socket
from contextlib import closing
from ipaddress import ip_address
from pathlib import Path

import uvicorn

from guard.engine.checkpoint import Checkpoint
from guard.engine.decoder import Decoder
from guard.engine.pack import Pack, find_pack
from guard.engine.taps import ProbeTap
from guard.engine.worker import Engine
from guard.errors import UserError
from guard.proxy.app import create_app


def serve(
    model: str,
    *,
    pack_directory: Path | None,
    device: str,
    dtype: str,
    batch_size: int,
    host: str,
    port: int,
    api_key: str | None,
) -> None:
    # Before the model, so that a port in use is reported at once rather than after a download.
    with _listen(host, port) as listener:
        checkpoint = Checkpoint(model)
        pack = find_pack(checkpoint.fingerprint, pack_directory)
        decoder = Decoder(checkpoint, device, dtype)
        tap = ProbeTap(pack.layers, pack.weights, pack.biases, decoder.device) if pack else None
        with closing(Engine(decoder, tap, batch_size)) as engine:
            server = uvicorn.Server(uvicorn.Config(create_app(engine, pack, api_key), log_level="warning"))
            print(_greeting(decoder, pack, listener, api_key), flush=True)
            server.run([listener])


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise UserError(f"Cannot listen on {host}:{port}. Choose another --port or --host. ({error})") from error


def _greeting(decoder: Decoder, pack: Pack | None, listener: socket.socket, api_key: str | None) -> str:
    model = decoder.checkpoint.name
    address, port = listener.getsockname()[:2]
    lines = [f"Model: {model} ({decoder.device}, {str(decoder.dtype).removeprefix('torch.')})"]
    if pack:
        lines.append(f"Risk: probes from {pack.directory}")
    else:
        lines.append("Risk: token log-probability, which is uncalibrated. To build probes for this model, run:")
        lines.append(f"  citeprobe-train --model {shlex.quote(model)}")
    if not api_key and not ip_address(address).is_loopback:
        lines.append("Warning: other machines can reach this server, and it has no --api-key.")
    lines.append(f"Serving on http://{f'[{address}]' if ':' in address else address}:{port}/v1")
    return "\n".join(lines)
