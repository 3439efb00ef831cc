"""From the model's chunks to the client's."""

import asyncio
from collections.abc import AsyncGenerator, Iterator, Sequence
from contextlib import aclosing, closing

from guard.evidence.verifier import Verifier
from guard.guarding.annotator import Annotator, Settings
from guard.guarding.backend import Reply
from guard.guarding.lookups import Lookups
from guard.guarding.report import ChatReference, Guard
from guard.proxy.protocols.chat.chunks import Json, chunk, new_head
from guard.proxy.protocols.chat.schema import Envelope

# Clients give up on a silent stream, and LangChain does not count comments.
KEEP_ALIVE_SECONDS = 10
# Besides a chunk or an error, the inbox gets these.
FINDING, TICK, END = "finding", "tick", "end"
Event = Json | Exception | str
# How far the model may get ahead of a client that reads slowly.
MOST_UNREAD_CHUNKS = 256
# Any other reason, such as "length", "content_filter" or "abort", can leave half a field.
NATURAL_ENDS = {"stop", "tool_calls", "function_call", "eos", "eos_token", "end_turn", "stop_sequence"}
# A chunk with no more than these is left out while its text is held.
PLAIN_KEYS = {"id", "object", "created", "model", "system_fingerprint", "choices"}


class Relay:
    def __init__(self, reply: Reply, envelope: Envelope, modes: Sequence[str], verifier: Verifier, deadline: float):
        self._reply, self._modes = reply, list(modes)
        self._settings = Settings("repair" in modes, envelope.guard.notes, envelope.wants_json, envelope.reply_schema)
        self._inbox: asyncio.Queue[Event] = asyncio.Queue()
        self._room = asyncio.Semaphore(MOST_UNREAD_CHUNKS)
        self._has_ended, self._was_silent = False, True
        self._failure: Exception | None = None
        self._lookups = Lookups(verifier, deadline, lambda: self._inbox.put_nowait(FINDING))
        self._head = new_head(envelope.model)
        self._annotators: dict[int, Annotator] = {}
        self._writing: set[int] = set()
        # Each choice's last chunk, while it waits for verdicts. It has none if the model failed.
        self._waiting: dict[int, Json | None] = {}
        # The usage goes after all of them.
        self._trailing: list[Json] = []
        # Those of every choice, as the last finishing chunk had them.
        self.references: list[ChatReference] = []

    async def chunks(self) -> AsyncGenerator[Json]:
        tasks = [asyncio.create_task(self._pump()), asyncio.create_task(self._tick())]
        try:
            with closing(self._lookups):
                while not self._has_ended or self._waiting:
                    events = [await self._inbox.get()]
                    events += [self._inbox.get_nowait() for _ in range(self._inbox.qsize())]
                    # One long line can take seconds to read, which the server's other replies must not wait for.
                    ready = await asyncio.to_thread(list, self._answers(events))
                    self._lookups.dispatch()
                    for outgoing in ready:
                        yield outgoing
                    for event in events:
                        if isinstance(event, dict):
                            self._room.release()
            if self._failure:
                raise self._failure
            for outgoing in self._trailing:
                yield outgoing
        finally:
            for task in tasks:
                task.cancel()

    async def _pump(self) -> None:
        try:
            async with aclosing(self._reply.chunks) as chunks:
                async for incoming in chunks:
                    self._inbox.put_nowait(incoming)
                    await self._room.acquire()
            self._inbox.put_nowait(END)
        except Exception as error:
            self._inbox.put_nowait(error)

    async def _tick(self) -> None:
        while True:
            await asyncio.sleep(KEEP_ALIVE_SECONDS / 2)
            self._inbox.put_nowait(TICK)

    def _answers(self, events: Sequence[Event]) -> Iterator[Json]:
        for event in events:
            ready = []
            if isinstance(event, dict):
                ready = [event] if "off" in self._modes else list(self._read(event))
                self._head |= {key: event[key] for key in self._head if event.get(key)}
            elif event == TICK:
                ready, self._was_silent = [chunk(self._head, 0, {})] * self._was_silent, True
            elif event == FINDING:
                ready = [outgoing for index in self._writing for outgoing in self._release(index)]
            else:
                self._has_ended, self._failure = True, event if isinstance(event, Exception) else None
                self._end_unfinished(failed=self._failure is not None)
            for outgoing in (*ready, *self._finish()):
                self._was_silent = event == TICK
                yield outgoing

    def _read(self, event: Json) -> Iterator[Json]:
        if not event["choices"]:
            yield from self._after_waiting(event)
        for part in event["choices"]:
            index, delta, reason = part["index"], part["delta"], part["finish_reason"]
            if index not in self._annotators:
                scorer = self._reply.scorers[index] if self._reply.scorers else None
                self._annotators[index] = Annotator(index, scorer, self._lookups, self._settings)
                self._writing.add(index)
            if index not in self._writing:
                yield from self._after_waiting(event | {"choices": [part]})
                continue
            if isinstance(content := delta.get("content"), str):
                self._annotators[index].add(content)
            text, references = self._annotators[index].release()
            delta = delta | {"content": text} if text or isinstance(content, str) else delta
            has_more = not reason and (not content or any(event[key] for key in event.keys() - PLAIN_KEYS))
            if references or part.get("logprobs") or any(delta.values()) or has_more:
                # A finishing chunk is sent last, with its usage, and whatever else it brought goes ahead of it.
                own = (self._head_of(event) if reason else event) | {
                    "choices": [part | {"delta": delta, "finish_reason": None}]
                }
                yield own | self._guard(references) if references else own
            if reason:
                last = event | {"choices": [part | {"delta": {}, "logprobs": None}]}
                self._end(index, last, cut_short=reason.lower() not in NATURAL_ENDS)

    def _head_of(self, event: Json) -> Json:
        return {key: event.get(key) or value for key, value in self._head.items()}

    def _after_waiting(self, event: Json) -> Iterator[Json]:
        if self._waiting:
            self._trailing.append(event)
        else:
            yield from (*self._trailing, event)
            self._trailing = []

    def _end(self, index: int, last: Json | None, cut_short: bool) -> None:
        self._annotators[index].end(cut_short)
        self._writing.remove(index)
        self._waiting[index] = last

    def _end_unfinished(self, failed: bool) -> None:
        for index in list(self._writing):
            self._end(index, None if failed else chunk(self._head, index, {}, finish_reason="stop"), failed)

    def _release(self, index: int) -> Iterator[Json]:
        text, references = self._annotators[index].release()
        if text or references:
            yield chunk(self._head, index, {"content": text}) | (self._guard(references) if references else {})

    def _finish(self) -> Iterator[Json]:
        for index in list(self._waiting):
            # Asked first, since findings go on arriving.
            is_done = self._annotators[index].is_done
            yield from self._release(index)
            if is_done:
                annotators = (annotator for _, annotator in sorted(self._annotators.items()))
                self.references = [reference for annotator in annotators for reference in annotator.references]
                if notes := self._annotators[index].notes():
                    yield chunk(self._head, index, {"content": notes})
                if last := self._waiting.pop(index):
                    yield last | self._guard(self.references)

    def _guard(self, references: Sequence[ChatReference]) -> Json:
        guard = Guard(mode=self._modes, risk_source=self._reply.risk_source, references=list(references))
        if "steer" in self._modes:
            counts = [scorer.steering for scorer in self._reply.scorers]
            guard.steering = {name: sum(own[name] for own in counts) for name in counts[0]}
        return {"guard": guard.model_dump()}
