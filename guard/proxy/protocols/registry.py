"""The protocols that the server speaks."""

from guard.proxy.protocols.chat.exchange import CHAT_COMPLETIONS

PROTOCOLS = (CHAT_COMPLETIONS,)
