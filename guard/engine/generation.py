"""One request's progress, and what an engine has to offer, whichever runs the model."""

from collections.abc import Callable
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from guard.engine.checkpoint import Checkpoint
from guard.engine.messages import FinishReason, Request, Token, Update
from guard.engine.text import TextStream

Deliver = Callable[[Update | Exception], None]


class Generation:
    """One request, from its prompt to its last update."""

    def __init__(self, request: Request, deliver: Deliver, checkpoint: Checkpoint, has_tap: bool) -> None:
        self.request, self.deliver, self.tapped = request, deliver, request.tapped and has_tap
        self.tokens = list(request.prompt)
        self.over = self.failed = False
        self.reused = 0
        self._checkpoint, self._text = checkpoint, TextStream(request.stop)
        self._finish_reason: FinishReason | None = None

    @property
    def leaves_reply(self) -> bool:
        """Whether a next turn may reuse the reply's cache. There the reply is prompt, which is never steered."""
        return bool(self._finish_reason) and not (self.failed or self.request.mitigation.steering)

    def cancel(self) -> None:
        """Leave the batch before its next step. Safe from any thread."""
        self.over = True

    def fail(self, error: Exception) -> None:
        self.over = self.failed = True
        self.deliver(error)

    def advance(self, draw: Callable[[], Token], reading: NDArray[np.float32] | None, steered: bool = False) -> None:
        """`draw` gives the next token, but for its offsets. Its failure is this request's alone."""
        update = Update(reading=reading, reused=self.reused)
        try:
            if self._finish_reason is None:
                update.token = self._accept(draw(), steered)
                update.text = self._text.release(final=self._finish_reason is not None)
            # A tapped reply that was cut short takes one more step, only to read its last token.
            if self._finish_reason and not (self.tapped and update.token):
                update.finish_reason, self.over = self._finish_reason, True
            self.deliver(update)
        except Exception as error:
            self.fail(error)

    def _accept(self, drawn: Token, steered: bool) -> Token | None:
        if drawn.id in self._checkpoint.end_tokens:
            self._finish_reason = "stop"
            return None
        self.tokens.append(drawn.id)
        start, end = self._text.add(self._checkpoint.token_bytes(drawn.id))
        if self._text.stopped:
            self._finish_reason = "stop"
        elif len(self.tokens) - len(self.request.prompt) >= self.request.max_tokens:
            self._finish_reason = "length"
        return Token(drawn.id, drawn.logprob, start, end, drawn.alternatives, steered)


class Scheduler(Protocol):
    @property
    def checkpoint(self) -> Checkpoint: ...

    @property
    def description(self) -> str:
        """Where it runs, and in what precision."""

    @property
    def is_alive(self) -> bool: ...

    @property
    def takes_lark(self) -> bool:
        """Whether a request's grammar may be a Lark one, or a schema that a prefix has begun."""

    @property
    def room(self) -> int:
        """How many tokens a caller can safely have it cache at once."""

    def __len__(self) -> int:
        """Requests that are running or waiting."""

    def add(self, request: Request, deliver: Deliver) -> Generation:
        """Queue a request. Safe from any thread; `deliver` is called by the thread that steps."""

    def step(self) -> None: ...

    def close(self) -> None: ...
