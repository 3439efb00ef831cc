"""Making one reply of all that the model writes while its references are revised."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace
from functools import partial

from guard.evidence.conversation.supplied import Supplied
from guard.evidence.verifier import Verifier
from guard.guarding.backend import Backend, ModelReply, ReplyRequest
from guard.guarding.events import End, Event, ScoredToken, Source, Splice, Start, Text, Usage
from guard.guarding.grounding import entries
from guard.guarding.grounding.answer import Answer
from guard.guarding.grounding.grammar import rest_of_entry
from guard.guarding.grounding.identity import identify
from guard.guarding.grounding.model import Model, Restart
from guard.guarding.grounding.reviser import Reviser
from guard.guarding.grounding.shelf import Shelf
from guard.guarding.grounding.titles import open_title
from guard.references import ReferenceParser
from guard.references.editing.json_values import in_string
from guard.references.editing.schemas import SchemaLimits

# This bounds the model's fresh starts and side answers in one reply.
CALLS_PER_WORK = 3


class GroundedWriter:
    def __init__(self, backend: Backend, request: ReplyRequest, shelf: Shelf, verifier: Verifier, deadline: float):
        self._shelf, self._supplied = shelf, Supplied(request.messages, request.has_unread_parts)
        self._model = Model(backend, request, CALLS_PER_WORK * shelf.places)
        self._limits = SchemaLimits(request.schema) if request.schema else None
        self._identify = partial(identify, shelf=shelf, verifier=verifier, deadline=deadline)
        self._end = End("stop")
        # The tokens since the model last started.
        self._scored: list[ScoredToken] = []
        self._thinking_length = 0
        self._begin_answer()

    async def events(self, first: ModelReply) -> AsyncGenerator[Event]:
        reply: ModelReply | None = first
        try:
            while reply:
                restart = None
                async with aclosing(reply.events) as events:
                    async for event in events:
                        if passed := self._take(event, is_first=reply is first):
                            yield passed
                        if restart := await self._review(event, reply):
                            break
                        if text := self._answer.release(self._hold()):
                            yield self._answered(text)
                self._model.spent += reply.spent
                reply = await self._restarted(restart) if restart else None
        except Exception:
            yield self._answered(self._answer.unsent)
            raise
        spent = self._model.spent
        yield self._answered(self._answer.unsent)
        yield self._end
        yield Usage(spent["prompt"], spent["completion"], spent["cached"], choice=None)

    def _answered(self, text: str) -> Text:
        ahead = self._thinking_length
        return Text(
            text, revisions=[Splice(ahead + start, ahead + end, new) for start, end, new in self._answer.splices]
        )

    def _begin_answer(self) -> None:
        shelf = self._shelf
        shelf.forget_citations()
        self._answer = Answer(
            partial(
                ReferenceParser, question=shelf.wish.sentence, find_titles=lambda line: sorted(shelf.titles_in(line))
            )
        )
        self._reviser = Reviser(self._answer, shelf, self._model, self._supplied, self._limits, self._identify)

    def _take(self, event: Event, is_first: bool) -> Event | None:
        """Gives what can go to the client at once. No risk does, since records vouch for all that it gets."""
        match event:
            case Text():
                thinking = event.text[: event.thinking_length]
                if thinking and self._answer.text:
                    thinking = self._answer.unsent + thinking
                    self._thinking_length += self._answer.sent
                    self._begin_answer()
                self._thinking_length += len(thinking)
                self._answer.add(event.text[event.thinking_length :])
                passed = replace(event, text=thinking, thinking_length=len(thinking), logprob=None)
                return passed if thinking or event.extras else None
            case ScoredToken():
                self._scored.append(event)
            case Source():
                self._supplied.add(event.text)
                return event
            case End():
                self._end = event
                self._answer.end()
            case Usage():
                pass
            case _ if is_first or not isinstance(event, Start):
                return event
        return None

    async def _review(self, event: Event, reply: ModelReply) -> Restart | None:
        if restart := await self._reviser.judge_pending(self._end.is_cut_short):
            return restart
        # After a call of a tool, the answer goes on in the next turn.
        if isinstance(event, End) and not event.is_cut_short and event.reason != "tool_calls":
            return await self._reviser.add_entries()
        return await self._settle_title(reply) if isinstance(event, Text) and self._model.can_restart else None

    def _hold(self) -> int:
        """While works are still owed, what follows the last entry waits, since another may have to come first."""
        text, listing = self._answer.text, self._reviser.listing
        return entries.end_of(listing.last, text, len(text))[0] if listing.last and listing.is_short else len(text)

    async def _restarted(self, restart: Restart) -> ModelReply | None:
        await self._answer.resume(restart.prefix, has_ended=not restart.grammar)
        self._scored, self._end = [], End("stop")
        return await self._model.restart(restart) if restart.grammar else None

    async def _settle_title(self, reply: ModelReply) -> Restart | None:
        """A title that can only be one work's is finished for the model. One that the probe distrusts is replaced."""
        answer, shelf, listing = self._answer, self._shelf, self._reviser.listing
        title = open_title(answer.text, max(answer.resumed_at, answer.sent))
        if not title or answer.pending or listing.is_full or self._supplied.says(title.text.rpartition(" ")[0]):
            return None
        record = title.settled_on(shelf.uncited)
        probe = reply.probes.get("title") if reply.probes else None
        is_known = record or any(map(title.is_start_of, shelf.offered))
        is_risky = not is_known and probe and title.is_risky(self._scored, answer.resumed_at, probe)
        if is_risky and not listing.has_markers(answer.text):
            record = await shelf.take_like(title.text, (), listing.has)
            shelf.replaced += [f"{title.text}…"] if record else []
        if not record:
            return None
        written = in_string(record.title) if title.is_in_json else record.title
        return Restart(answer.text[: title.start] + written, rest_of_entry(record, title.follows_authors))
