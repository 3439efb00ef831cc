"""What the server prints when it is ready."""

import json
import shlex
import socket
from ipaddress import ip_address

from guard.evidence.verifier import Verifier
from guard.proxy.http.gate import Access
from guard.proxy.protocols.chat.exchange import CHAT_COMPLETIONS
from guard.text import in_a_list

QUESTION = "Recommend three classic books on economics, with author and year."


def evidence_line(verifier: Verifier) -> str:
    sources = ["the starter list"]
    if verifier.catalog:
        sources.append(f"a catalogue of {sum(source.records for source in verifier.catalog.sources):,} records")
    if services := list(verifier.health):
        sources.append(f"{in_a_list(services)} (--offline keeps references on this machine)")
    return f"Verdicts: from {'; '.join(sources)}"


def key_lines(made_key: str | None) -> list[str]:
    if not made_key:
        return []
    return [
        "Other machines can reach this server, so it needs a key. This one lasts until it stops; --api-key sets yours.",
        f"  export CITEPROBE_API_KEY={made_key}",
    ]


def address_lines(listener: socket.socket, access: Access, model: str | None) -> list[str]:
    """An upstream's models are not known yet, so the request to paste lists them."""
    address, port = listener.getsockname()[:2]
    if ip_address(address).is_unspecified:
        address = "::1" if ":" in address else "127.0.0.1"
    url = f"http://{f'[{address}]' if ':' in address else address}:{port}"
    is_open = not access.api_key and not access.is_loopback
    warning = ["Warning: other machines can reach this server, and it asks for no key."] if is_open else []
    body = json.dumps({"model": model, "messages": [{"role": "user", "content": QUESTION}], "max_tokens": 120})
    request = (
        [url + CHAT_COMPLETIONS.path, "-H", "Content-Type: application/json", "-d", body]
        if model
        else [f"{url}/v1/models"]
    )
    key = ' -H "Authorization: Bearer $CITEPROBE_API_KEY"' if access.api_key else ""
    return [*warning, f"Page: {url}/", f"Serving on {url}/v1", "Try it:", f"  curl {shlex.join(request)}{key}"]
