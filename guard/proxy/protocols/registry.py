"""The protocols that the server speaks."""

from guard.proxy.protocols.chat.exchange import CHAT_COMPLETIONS
from guard.proxy.protocols.messages.exchange import MESSAGES
from guard.proxy.protocols.responses.exchange import RESPONSES
from guard.proxy.protocols.wire import WireProtocol

PROTOCOLS = (CHAT_COMPLETIONS, RESPONSES, MESSAGES)


def protocol_at(path: str) -> WireProtocol | None:
    """The one whose route this is, or lies under."""
    return next((protocol for protocol in PROTOCOLS if f"{path}/".startswith(f"{protocol.path}/")), None)
