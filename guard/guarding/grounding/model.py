"""Asking the model again, within one budget for the whole reply."""

import logging
from collections import Counter
from contextlib import aclosing
from dataclasses import dataclass, replace

from guard.guarding.backend import Backend, ModelReply, ReplyRequest
from guard.guarding.events import End, Text

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Restart:
    """Without a grammar, the answer ends with the prefix."""

    prefix: str
    grammar: str | None = None


class Model:
    def __init__(self, backend: Backend, request: ReplyRequest, most_calls: int) -> None:
        self._backend, self._request, self._calls_left = backend, request, most_calls
        self.takes_grammar = backend.takes_grammar
        self.spent = Counter[str]()

    @property
    def can_restart(self) -> bool:
        return self.takes_grammar and self._calls_left > 0

    @property
    def can_answer_aside(self) -> bool:
        return not self.takes_grammar and self._calls_left > 0

    async def restart(self, restart: Restart) -> ModelReply:
        self._calls_left -= 1
        return await self._backend.start(replace(self._request, prefix=restart.prefix, grammar=restart.grammar))

    async def answer_aside(self, question: str) -> str:
        """Empty if the answer was cut short or failed. The reply itself is still worth having then."""
        self._calls_left -= 1
        text, spent = "", Counter[str]()
        try:
            reply = await self._backend.start(replace(self._request, offer="", aside=question))
            spent = reply.spent
            async with aclosing(reply.events) as events:
                async for event in events:
                    if isinstance(event, Text):
                        text = ("" if event.thinking_length else text) + event.text[event.thinking_length :]
                    elif isinstance(event, End) and event.is_cut_short:
                        text = ""
        except Exception as error:
            log.warning("The model could not be asked for another entry: %s", error)
            text, self._calls_left = "", 0
        self.spent += spent
        return text
