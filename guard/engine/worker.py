"""The one thread that owns the model, and the async interface to it."""

import asyncio
import threading
from collections.abc import AsyncGenerator, Sequence
from contextlib import suppress
from functools import partial

from guard.engine.generation import Scheduler
from guard.engine.messages import Request, Update


class Engine:
    def __init__(self, batch: Scheduler) -> None:
        self.checkpoint, self.takes_lark, self._batch = batch.checkpoint, batch.takes_lark, batch
        self._wake = threading.Event()
        self._closed = False
        self._thread = threading.Thread(target=self._work, name="engine", daemon=True)
        self._thread.start()

    @property
    def load(self) -> int:
        """Requests that are running or waiting."""
        return len(self._batch)

    @property
    def is_healthy(self) -> bool:
        return self._thread.is_alive() and self._batch.is_alive

    async def generate(self, requests: Sequence[Request]) -> AsyncGenerator[tuple[int, Update]]:
        """Updates with their request's index, as they come. Closing the generator cancels the requests."""
        loop = asyncio.get_running_loop()
        updates: asyncio.Queue[tuple[int, Update | Exception]] = asyncio.Queue()

        def deliver(index: int, update: Update | Exception) -> None:
            with suppress(RuntimeError):  # The loop has closed, so nobody is listening.
                loop.call_soon_threadsafe(updates.put_nowait, (index, update))

        generations = [self._batch.add(request, partial(deliver, index)) for index, request in enumerate(requests)]
        self._wake.set()
        try:
            unfinished = len(generations)
            while unfinished:
                index, update = await updates.get()
                if isinstance(update, Exception):
                    raise update
                if update.finish_reason:
                    unfinished -= 1
                yield index, update
        finally:
            for generation in generations:
                generation.cancel()

    def close(self) -> None:
        self._closed = True
        self._wake.set()
        self._thread.join()
        self._batch.close()

    def _work(self) -> None:
        while not self._closed:
            self._wake.wait()
            self._wake.clear()
            while self._batch and not self._closed:
                self._batch.step()
