"""Dropping a client that has stopped reading, which frees its place and its reply."""

import asyncio

from uvicorn.protocols.http.h11_impl import H11Protocol

from guard.proxy.http.gate import SILENCE_SECONDS


class Connection(H11Protocol):
    """An application could only close the connection, and closing waits for the client to take what is buffered."""

    _watch: asyncio.TimerHandle | None = None

    def pause_writing(self) -> None:
        super().pause_writing()
        self._drop_unless_read(None)

    def resume_writing(self) -> None:
        super().resume_writing()
        if self._watch:
            self._watch.cancel()

    def _drop_unless_read(self, unread_before: int | None) -> None:
        if (unread := self.transport.get_write_buffer_size()) == unread_before:
            self.transport.abort()
        elif unread:
            self._watch = self.loop.call_later(SILENCE_SECONDS, self._drop_unless_read, unread)
