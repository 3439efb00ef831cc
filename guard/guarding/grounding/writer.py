"""Having the model write an answer in which every reference is real.

A model that can be given the start of its answer is stopped, and goes on from the real title. Any other finishes its
answer, and is asked apart for each entry that must change. What is still unconfirmed is left for `repair` to withdraw.
"""

import asyncio
from collections import Counter
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from dataclasses import dataclass, replace

from guard.evidence.citation import Citation
from guard.evidence.conversation.supplied import Supplied
from guard.evidence.records import Record
from guard.evidence.verifier import Verifier
from guard.guarding.backend import Backend, ModelReply, ReplyRequest
from guard.guarding.events import End, Event, ScoredToken, Start, Text, Usage
from guard.guarding.grounding import entries
from guard.guarding.grounding.answer import Answer, first_field
from guard.guarding.grounding.conforming import conforming_edits, edited
from guard.guarding.grounding.grammar import rest_of_entry
from guard.guarding.grounding.shelf import Shelf
from guard.guarding.grounding.titles import open_title
from guard.packs.risk import without_cut_field
from guard.references import Reference, ReferenceParser
from guard.references.editing.correction import Edit, Uneditable
from guard.references.editing.descriptions import description_end
from guard.references.editing.json_values import in_string
from guard.references.editing.schemas import SchemaLimits

# These bound the changes to one entry, and the model's fresh starts and side answers in one reply.
TRIES_PER_ENTRY, TRIES_PER_WORK = 3, 3


@dataclass(frozen=True)
class Restart:
    """Without a grammar, the answer ends with the prefix."""

    prefix: str
    grammar: str | None = None


class GroundedWriter:
    def __init__(self, backend: Backend, request: ReplyRequest, shelf: Shelf, verifier: Verifier, deadline: float):
        self._backend, self._request, self._shelf = backend, request, shelf
        self._verifier, self._deadline, self._supplied = verifier, deadline, Supplied(request.messages)
        self._limits = SchemaLimits(request.schema) if request.schema else None
        self._answer = Answer(self._new_parser)
        self._spent, self._tries = Counter[str](), Counter[int]()
        self._calls_left = TRIES_PER_WORK * max(shelf.wish.count or 0, len(shelf.offered), 1)
        self._last_entry: Reference | None = None
        self._end = End("stop")
        # The tokens since the model last started, and where their text begins in the answer.
        self._scored: list[ScoredToken] = []
        self._started_at = 0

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
                            yield Text(text)
                self._spent += reply.spent
                reply = await self._restarted(restart) if restart else None
        except Exception:
            yield Text(self._answer.text[self._answer.sent :])
            raise
        yield Text(self._answer.text[self._answer.sent :])
        yield self._end
        yield Usage(self._spent["prompt"], self._spent["completion"], self._spent["cached"], choice=None)

    def _new_parser(self) -> ReferenceParser:
        return ReferenceParser(
            question=self._shelf.wish.sentence, find_titles=lambda line: sorted(self._shelf.titles_in(line))
        )

    def _take(self, event: Event, is_first: bool) -> Event | None:
        """Gives what can go to the client at once. No risk does, since records vouch for all that it gets."""
        match event:
            case Text():
                answer, thinking = self._answer, event.text[: event.thinking_length]
                if thinking and answer.text:
                    thinking, self._answer = answer.text[answer.sent :] + thinking, Answer(self._new_parser)
                self._answer.add(event.text[event.thinking_length :])
                passed = replace(event, text=thinking, thinking_length=len(thinking), logprob=None)
                return passed if thinking or event.extras else None
            case ScoredToken():
                self._scored.append(event)
            case End():
                self._end = event
                self._answer.end()
            case Usage():
                pass
            case _ if is_first or not isinstance(event, Start):
                return event
        return None

    def _hold(self) -> int:
        """While works are still owed, what follows the last entry waits, since another may have to come first."""
        text = self._answer.text
        return (
            description_end(self._last_entry, text, len(text))[0] if self._last_entry and self._is_short else len(text)
        )

    @property
    def _is_short(self) -> bool:
        return self._shelf.cited_count < (self._shelf.wish.count or 0)

    @property
    def _is_full(self) -> bool:
        return self._shelf.wish.count is not None and not self._is_short

    @property
    def _can_restart(self) -> bool:
        return self._backend.takes_grammar and self._calls_left > 0

    async def _restarted(self, restart: Restart) -> ModelReply | None:
        self._answer.rewrite(restart.prefix, has_ended=not restart.grammar)
        self._scored, self._started_at, self._end = [], len(restart.prefix), End("stop")
        if not restart.grammar:
            return None
        self._calls_left -= 1
        return await self._backend.start(replace(self._request, prefix=restart.prefix, grammar=restart.grammar))

    async def _review(self, event: Event, reply: ModelReply) -> Restart | None:
        answer = self._answer
        while True:
            while answer.pending and self._is_whole(answer.pending[0]):
                if restart := await self._judge(answer.pending[0]):
                    return restart
            if not (isinstance(event, End) and self._is_short and not event.is_cut_short):
                return await self._settle_title(reply) if isinstance(event, Text) and self._can_restart else None
            text = answer.text
            if (restart := await self._add_entry()) or answer.text == text:
                return restart

    def _is_whole(self, reference: Reference) -> bool:
        answer = self._answer
        if answer.has_ended or reference.syntax == "json":
            return answer.has_ended or bool(answer.text[reference.end :].strip(' \n"'))
        end, is_final = description_end(reference, answer.text, len(answer.text))
        return self._can_restart or (is_final and (answer.settled >= end or len(answer.pending) > 1))

    @property
    def _limit(self) -> int:
        """The first pending reference's description ends before this."""
        return self._answer.pending[1].start if len(self._answer.pending) > 1 else len(self._answer.text)

    async def _judge(self, reference: Reference) -> Restart | None:
        """Accepts the reference, or changes the answer so that whatever then stands there is judged next."""
        answer, shelf = self._answer, self._shelf
        self._tries[answer.judged] += 1
        citation, is_users = await asyncio.to_thread(self._read, reference)
        is_entry = entries.is_entry(reference, answer.text)
        if is_users or citation.is_disowned or "title" not in citation.values:
            answer.accept()
            return None
        record = await self._record_of(citation)
        is_cut = self._end.is_cut_short and without_cut_field(reference, answer.text, whole=["year"]) != reference
        if is_entry and (self._is_full or (is_cut and not record)):
            return self._remove(reference, ends_answer=True)
        if record and not (is_entry and shelf.is_cited(record)):
            if not self._conform(reference, record):
                shelf.cite(record)
                self._last_entry = reference if is_entry else self._last_entry
                answer.accept()
            return None
        other = await shelf.nearest(citation.values["title"]) if self._tries[answer.judged] <= TRIES_PER_ENTRY else None
        with suppress(Uneditable):
            if other and reference.bibtex and self._conform(reference, other):
                return None
            if other and self._can_restart and first_field(reference) >= answer.sent:
                return self._from_title(entries.up_to_title(reference, other, answer.text), reference, other)
        if other and is_entry and self._calls_left > 0 and not self._backend.takes_grammar:
            if entry := await self._ask_for(other, reference):
                self._change([Edit(*entries.body_of(reference, answer.text, self._limit), entry)])
            return None
        if record:
            return self._remove(reference, ends_answer=not other)
        answer.accept()
        return None

    def _read(self, reference: Reference) -> tuple[Citation, bool]:
        """The flag says that the conversation supplies the work."""
        citation = Citation.from_reference(reference, self._answer.text)
        is_users = any(work.is_trusted for work in self._supplied.originals(citation))
        return replace(citation, private=self._supplied.private_fields(citation)), is_users

    async def _record_of(self, citation: Citation) -> Record | None:
        """The real work that has its title, and can be cited in full."""
        if record := self._shelf.titled(citation.values["title"]):
            return record
        with suppress(TimeoutError):
            [finding] = await asyncio.wait_for(self._verifier.verify([citation]), self._deadline)
            record, is_named = finding.record, finding.statuses.get("title") == "correct"
            if record and is_named and record.authors and record.year and not finding.notice:
                self._shelf.recalled.append(record)
                return record
        return None

    def _conform(self, reference: Reference, record: Record) -> bool:
        """Whether the answer changed."""
        if self._tries[self._answer.judged] > 2 * TRIES_PER_ENTRY:
            return False
        try:
            edits = conforming_edits(reference, record, self._answer.text)
        except Uneditable:
            return False
        is_allowed = not self._limits or self._limits.allow_edits(reference, edits, self._answer.text)
        return is_allowed and self._change(edits)

    def _change(self, edits: list[Edit]) -> bool:
        answer = self._answer
        if not edits or edits[0].start < answer.sent:
            return False
        text = edited(answer.text, edits)
        self._started_at += len(text) - len(answer.text)
        answer.rewrite(text, answer.has_ended)
        return True

    def _remove(self, reference: Reference, ends_answer: bool) -> Restart | None:
        """For a repeat, and an entry too many. A small model would go on to write more of them."""
        answer = self._answer
        edit = entries.removal(reference, answer.text, answer.sent, self._limit)
        if edit and self._limits:
            edit = self._limits.withdrawal(reference, edit, answer.text)
        if edit and ends_answer and self._backend.takes_grammar and not (reference.is_code or answer.has_ended):
            return Restart(answer.text[: max(edit.start, answer.sent)])
        if edit and self._change([edit]):
            self._tries[answer.judged] = 0
        else:
            answer.accept()
        return None

    def _from_title(self, prefix: str, like: Reference, record: Record) -> Restart:
        has_authors = "authors" in like.fields and like.fields["authors"].start < like.fields["title"].start
        return Restart(prefix, rest_of_entry(record, has_authors))

    async def _settle_title(self, reply: ModelReply) -> Restart | None:
        """A title that can only be one work's is finished for the model. One that the probe distrusts is replaced."""
        answer, shelf = self._answer, self._shelf
        title = open_title(answer.text, max(self._started_at, answer.sent))
        if not title or answer.pending or self._is_full:
            return None
        record = title.settled_on(shelf.uncited)
        is_known = any(map(title.is_start_of, shelf.offered)) or self._supplied.says(title.text.rpartition(" ")[0])
        probe = reply.probes.get("title") if reply.probes else None
        if not (record or is_known) and probe and title.is_risky(self._scored, self._started_at, probe):
            record = await shelf.nearest(title.text)
        if not record:
            return None
        written = in_string(record.title) if title.is_in_json else record.title
        return Restart(answer.text[: title.start] + written, rest_of_entry(record, title.follows_authors))

    async def _add_entry(self) -> Restart | None:
        """The model stopped before it had as many works as were asked for."""
        answer, last = self._answer, self._last_entry
        if not last or self._calls_left <= 0 or not (record := await self._shelf.nearest("")):
            return None
        start, end = entries.body_of(last, answer.text, len(answer.text))
        opening = entries.next_opening(last, answer.text)
        if end < answer.sent:
            return None
        with suppress(Uneditable):
            if last.bibtex:
                [entry] = conforming_edits(last, record, answer.text)
                self._change([Edit(end, end, opening + entry.text)])
            elif self._backend.takes_grammar:
                lead = entries.up_to_title(last, record, answer.text)[start:]
                return self._from_title(answer.text[:end] + opening + lead, last, record)
            elif written := await self._ask_for(record, last):
                self._change([Edit(end, end, opening + written)])
        return None

    async def _ask_for(self, record: Record, like: Reference) -> str | None:
        """An entry for the work that the model writes apart, in the likeness of one of its own."""
        self._calls_left -= 1
        source = self._answer.text
        aside = entries.request_for(self._shelf.described(record), like, source, self._limit)
        reply, text = await self._backend.start(replace(self._request, offer="", aside=aside)), ""
        async with aclosing(reply.events) as events:
            async for event in events:
                if isinstance(event, Text):
                    text = ("" if event.thinking_length else text) + event.text[event.thinking_length :]
        self._spent += reply.spent
        written = self._new_parser().read(text)
        for reference, limit in zip(written, [*(later.start for later in written[1:]), len(text)], strict=False):
            entry = text[slice(*entries.body_of(reference, text, limit))]
            if self._shelf.titled(reference.value("title") or "") == record and entries.fits(
                entry, reference, like, source
            ):
                return entry
        return None
