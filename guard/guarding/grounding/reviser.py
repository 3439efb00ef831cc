"""Deciding what becomes of each reference: it is kept, put right, written anew or taken out.

A model that can be given the start of its answer goes on from the real title. Any other is asked apart for each entry
that must change. What is still unconfirmed is left for `repair` to withdraw.
"""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace

from guard.evidence.citation import Citation
from guard.evidence.conversation.supplied import Supplied
from guard.evidence.conversation.works import SuppliedWork
from guard.evidence.records import Record
from guard.guarding.grounding import asides, entries
from guard.guarding.grounding.answer import Answer, first_field
from guard.guarding.grounding.conforming import conforming_edits, edited, trimming_edits
from guard.guarding.grounding.grammar import rest_of_entry
from guard.guarding.grounding.identity import Identity, may_be_heading
from guard.guarding.grounding.listing import Listing
from guard.guarding.grounding.model import Model, Restart
from guard.guarding.grounding.shelf import Shelf
from guard.packs.risk import without_cut_field
from guard.references import Reference
from guard.references.editing.correction import Edit, Uneditable
from guard.references.editing.schemas import SchemaLimits

TRIES_PER_ENTRY = 3


class Reviser:
    def __init__(
        self,
        answer: Answer,
        shelf: Shelf,
        model: Model,
        supplied: Supplied,
        limits: SchemaLimits | None,
        identify: Callable[[Citation], Awaitable[Identity]],
    ) -> None:
        self._answer, self._shelf, self._model = answer, shelf, model
        self._supplied, self._limits, self._identify = supplied, limits, identify
        self.listing = Listing(shelf.wish)
        # How often the first pending reference has been judged.
        self._rounds = 0
        # The unconfirmed title that first stood in its place.
        self._displaced: str | None = None

    async def judge_pending(self, is_cut_short: bool) -> Restart | None:
        while self._answer.pending and self._is_whole(reference := self._answer.pending[0]):
            if restart := await self._judge(reference, is_cut_short):
                return restart
        return None

    async def add_entries(self) -> Restart | None:
        """For a model that stopped before it had as many works as were asked for."""
        answer, model = self._answer, self._model
        while self.listing.is_short and (last := self.listing.last) and (model.can_restart or model.can_answer_aside):
            start, end = entries.body_of(last, answer.text, len(answer.text))
            if end < answer.sent or not (record := self._shelf.take_next()):
                break
            opening, entry = entries.next_opening(last, answer.text), None
            with suppress(Uneditable):
                if last.bibtex:
                    entry = "".join(edit.text for edit in conforming_edits(last, record, answer.text))
                elif model.can_restart:
                    lead = entries.up_to_title(last, record, answer.text)[start:]
                    return _from_title(answer.text[:end] + opening + lead, last, record)
                else:
                    entry = await asides.entry_for(record, last, answer, self._shelf, model)
            if entry and await answer.edit([Edit(end, end, opening + entry)]):
                await self.judge_pending(is_cut_short=False)
        return None

    def _is_whole(self, reference: Reference) -> bool:
        answer = self._answer
        if answer.has_ended or reference.syntax == "json":
            return answer.has_ended or bool(answer.text[reference.end :].strip(' \n"'))
        if self._model.can_restart:
            return True
        end, is_final = entries.end_of(reference, answer.text, answer.limit)
        return is_final and (answer.settled >= end or len(answer.pending) > 1)

    async def _judge(self, reference: Reference, is_cut_short: bool) -> Restart | None:
        """Accepts the reference, or changes the answer so that whatever then stands there is judged next."""
        answer = self._answer
        self._rounds += 1
        citation, originals = await asyncio.to_thread(self._read, reference)
        is_citation = "title" in citation.values and not citation.is_disowned and citation.medium != "other"
        is_entry = is_citation and entries.is_entry(reference, answer.text)
        if is_entry:
            self.listing.reach(reference, answer.text)
            if await answer.edit(self.listing.renumbering(reference, answer.text)):
                return None
        if not is_citation or any(work.is_trusted for work in originals) or self._may_be_from_unread(citation):
            self._accept(is_entry, citation.values["title"] if is_citation else None)
            return None
        # Another work in its place would seem to be the user's, or to bear out what the text has claimed of this one.
        is_fixed = bool(originals) or self.listing.is_pointed_to(reference, answer.text)
        identity = await self._identify(citation)
        record = identity.record
        if not record and may_be_heading(citation):
            self._accept()
            return None
        is_cut = is_cut_short and without_cut_field(reference, answer.text, whole=["year"]) != reference
        is_removable = is_entry and not is_fixed
        if is_removable and (self.listing.is_full or (is_cut and (not record or reference.syntax == "json"))):
            return await self._remove(reference)
        if record and not (is_removable and self.listing.has(record.title)):
            await self._keep(reference, record, identity.is_decisive, is_entry)
            return None
        if not is_fixed and self._can_replace(reference, is_entry):
            other = await self._shelf.take_like(citation.values["title"], identity.alike, self.listing.has)
            if other:
                self._displaced = self._displaced or (None if record else citation.values["title"])
                return await self._replace(reference, other)
        if record:
            return await self._remove(reference)
        self._accept(is_entry)
        return None

    def _read(self, reference: Reference) -> tuple[Citation, list[SuppliedWork]]:
        """Also gives what it is a copy of in the conversation."""
        citation = Citation.from_reference(reference, self._answer.text)
        return replace(citation, private=self._supplied.private_fields(citation)), self._supplied.originals(citation)

    def _may_be_from_unread(self, citation: Citation) -> bool:
        return self._supplied.has_unread_parts and not self._shelf.titled(citation.values["title"])

    async def _keep(self, reference: Reference, record: Record, is_decisive: bool, is_entry: bool) -> None:
        if self._rounds <= 2 * TRIES_PER_ENTRY and await self._conform(reference, record, is_decisive):
            return
        if not is_decisive or self._shelf.titled(record.title) != record:
            self._shelf.set_apart(reference.value("title") or record.title)
        self._accept(is_entry, record.title)

    def _accept(self, is_entry: bool = False, real_title: str | None = None) -> None:
        if real_title:
            self._shelf.cite(real_title)
            self._shelf.replaced += filter(None, [self._displaced])
        self.listing.add(self._answer.pending[0], is_entry, real_title)
        self._answer.accept()
        self._rounds, self._displaced = 0, None

    async def _conform(self, reference: Reference, record: Record, is_decisive: bool) -> bool:
        """Whether the answer changed. Edits that do not end in a right reference have garbled it, so none is made."""
        answer = self._answer
        text, edits_for = answer.text, conforming_edits if is_decisive else trimming_edits
        with suppress(Uneditable, StopIteration):
            for _ in range(TRIES_PER_ENTRY):
                if not (edits := edits_for(reference, record, text)):
                    return text != answer.text and await answer.change(text)
                if self._limits and not self._limits.allow_edits(reference, edits, text):
                    break
                text = edited(text, edits)
                reference = next(found for found in await answer.read(text) if first_field(found) >= answer.judged)
        return False

    def _can_replace(self, reference: Reference, is_entry: bool) -> bool:
        model, sent = self._model, self._answer.sent
        can_restart = model.can_restart and first_field(reference) >= sent
        can_ask = is_entry and model.can_answer_aside and reference.start >= sent
        return self._rounds <= TRIES_PER_ENTRY and bool(reference.bibtex or can_restart or can_ask)

    async def _replace(self, reference: Reference, record: Record) -> Restart | None:
        """If this fails, the next round tries another work."""
        answer = self._answer
        with suppress(Uneditable):
            if reference.bibtex:
                await self._conform(reference, record, is_decisive=True)
            elif self._model.can_restart:
                return _from_title(entries.up_to_title(reference, record, answer.text), reference, record)
            elif entry := await asides.entry_for(record, reference, answer, self._shelf, self._model):
                await answer.edit([Edit(*entries.body_of(reference, answer.text, answer.limit), entry)])
        return None

    async def _remove(self, reference: Reference) -> Restart | None:
        """For a repeat, and an entry too many. A small model would go on to write more of them."""
        answer = self._answer
        edit = entries.removal(reference, answer.text, answer.sent, answer.limit)
        if edit and self._limits:
            edit = self._limits.withdrawal(reference, edit, answer.text)
        if edit and self._model.takes_grammar and not (reference.is_code or answer.has_ended):
            return Restart(answer.text[: max(edit.start, answer.sent)])
        if edit and await answer.edit([edit]):
            self._rounds, self._displaced, self.listing.has_gap = 0, None, True
        else:
            self._accept()
        return None


def _from_title(prefix: str, like: Reference, record: Record) -> Restart:
    has_authors = "authors" in like.fields and like.fields["authors"].start < like.fields["title"].start
    return Restart(prefix, rest_of_entry(record, has_authors))
