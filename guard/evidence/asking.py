"""Asking the services about citations: identifiers in batches, then searches, and the rationed ones last.

The services work at the same time, but each citation meets them one after another, in an order that follows from the
citation. So its finding does not depend on which service is quicker.
"""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

from guard.evidence.inquiry import Inquiry
from guard.evidence.matching.identifiers import dois_of
from guard.evidence.readings import judge_best_reading
from guard.evidence.records import Record
from guard.evidence.sources.failures import Crowded, Unavailable
from guard.evidence.sources.lookup import IdentifierLookup
from guard.evidence.sources.search import Chance, TitleSearch
from guard.evidence.sources.service import Service
from guard.evidence.trust import Belief, believes

Result = TypeVar("Result")
# Enough citations to keep every service busy.
MOST_AT_ONCE = 100


class Asker:
    def __init__(self, services: Sequence[Service], spends_rationed_searches: bool) -> None:
        self._lookups = [service for service in services if isinstance(service, IdentifierLookup)]
        self.searches = [
            service
            for service in services
            if isinstance(service, TitleSearch) and (spends_rationed_searches or not service.is_rationed)
        ]

    def has_questions(self, inquiry: Inquiry) -> bool:
        return bool(self._first_lookup(inquiry) or self._next_search(inquiry))

    async def look_up(self, inquiries: Sequence[Inquiry]) -> None:
        async def in_turn(group: Sequence[Inquiry]) -> None:
            for service in self._lookups:
                await _look_up(service, group)

        if not inquiries:
            return
        groups: dict[IdentifierLookup | None, list[Inquiry]] = defaultdict(list)
        for inquiry, first in await asyncio.to_thread(lambda: [(each, self._first_lookup(each)) for each in inquiries]):
            groups[first].append(inquiry)
        await _together(in_turn(group) for first, group in groups.items() if first)

    async def search(self, inquiries: Sequence[Inquiry], on_finished: Callable[[Inquiry], Awaitable[None]]) -> None:
        """A search can bring an identifier, whose look-up is cheaper than another search and may show a retraction."""
        # A service has one of these questions at a time, so that a long draft does not hold up a server's chats.
        turns: dict[Service, asyncio.Lock] = defaultdict(asyncio.Lock)
        room = asyncio.Semaphore(MOST_AT_ONCE)

        async def search_for(inquiry: Inquiry, earlier: asyncio.Event, finished: asyncio.Event) -> Inquiry | None:
            """Gives the inquiry back if it has something to look up."""
            async with room:
                # One that needs no search would never let other tasks run.
                await asyncio.sleep(0)
                while not (lookup := self._first_lookup(inquiry)) and (service := self._next_search(inquiry)):
                    if service.is_rationed:
                        # Where the ration runs out must not depend on which answers came first.
                        await earlier.wait()
                    async with turns[service]:
                        await _search(service, inquiry)
                if not lookup:
                    if inquiry.expected_at or any(inquiry.searched.values()):
                        await asyncio.to_thread(_conclude, inquiry)
                    await on_finished(inquiry)
            await earlier.wait()
            finished.set()
            return inquiry if lookup else None

        while inquiries:
            ends = [asyncio.Event() for _ in range(len(inquiries) + 1)]
            ends[0].set()
            inquiries = list(filter(None, await _together(map(search_for, inquiries, ends, ends[1:]))))
            await self.look_up(inquiries)

    def _first_lookup(self, inquiry: Inquiry) -> IdentifierLookup | None:
        return next((service for service in self._lookups if _unasked(service, inquiry)), None)

    def _next_search(self, inquiry: Inquiry) -> TitleSearch | None:
        if not inquiry.is_searchable:
            return None
        citation = inquiry.best_reading
        unasked = (service for service in self.searches if service.name not in inquiry.searched)
        needed = (service for service in unasked if _is_needed(service, inquiry) and service.can_search(citation))
        chances = {service: service.chance(citation) for service in needed}
        return max(
            chances, key=lambda each: (chances[each] > Chance.REMOTE, not each.is_rationed, chances[each]), default=None
        )


def judge_with(inquiry: Inquiry, answer: Sequence[Record]) -> None:
    records = inquiry.evidence.records
    editions = dict.fromkeys(record.as_edition_of(inquiry.citation.year) for record in answer)
    records += [record for record in editions if record not in records]
    inquiry.finding = judge_best_reading(inquiry)


def _is_needed(service: TitleSearch, inquiry: Inquiry) -> bool:
    finding = inquiry.finding
    if not inquiry.settled or not finding.record:
        return True
    if not service.credence or not (service.credence.refutes or service.credence.rewrites):
        return False
    # A source that can only confirm must not keep a better one from showing that a value is wrong.
    unknown = (field for field, status in finding.statuses.items() if status == "unknown")
    unchallenged = {field for field in unknown if not believes(finding.record, field, Belief.REFUTES)}
    if service.is_rationed:
        return not unchallenged.isdisjoint(finding.disputed)
    return bool(unchallenged) or not inquiry.is_undisputed or inquiry.lacks_details


def _unasked(service: IdentifierLookup, inquiry: Inquiry) -> list[str]:
    return [each for each in service.worth_asking(inquiry) if (service.name, each) not in inquiry.looked_up]


async def _look_up(service: IdentifierLookup, inquiries: Sequence[Inquiry]) -> None:
    wanted = await asyncio.to_thread(lambda: [(inquiry, _unasked(service, inquiry)) for inquiry in inquiries])
    askers: dict[str, list[tuple[Inquiry, list[str]]]] = defaultdict(list)
    for inquiry, identifiers in wanted:
        for identifier in dict.fromkeys(identifiers):
            askers[identifier].append((inquiry, identifiers))
    answers: dict[str, list[Record] | Unavailable] = {}
    async for identifier, answer in service.look_up(list(askers)):
        answers[identifier] = answer
        for inquiry, identifiers in askers[identifier]:
            # Cached answers come first, so a citation's are taken together, in its own order.
            if answers.keys() >= set(identifiers):
                await _take(service, inquiry, {each: answers[each] for each in identifiers})


async def _take(service: IdentifierLookup, inquiry: Inquiry, answers: dict[str, list[Record] | Unavailable]) -> None:
    records: list[Record] = []
    for identifier, answer in answers.items():
        inquiry.looked_up.add((service.name, identifier))
        if isinstance(answer, Unavailable):
            inquiry.evidence.failures[service.name] = answer
        elif service.is_register:
            inquiry.evidence.registered[identifier] = bool(answer)
        else:
            records += answer
    await _learn(service, inquiry, records)


async def _search(service: TitleSearch, inquiry: Inquiry) -> None:
    citation, records = inquiry.best_reading, []
    public = {field: value for field, value in citation.values.items() if field not in inquiry.citation.private}
    inquiry.searched[service.name] = None
    try:
        async for records in service.search(replace(citation, values=public)):
            await _learn(service, inquiry, records)
            if inquiry.finding.record:
                break
    except Unavailable as failure:
        inquiry.searched[service.name] = failure
        return
    if "title" not in citation.values:
        return
    if service.should_hold(citation, records):
        inquiry.expected_at.append(service.name)
    # A journal's version can have another title, so only a paper of the very year is taken to be the one meant.
    record = inquiry.finding.record
    if record and record.year == citation.year and service.lists_volume(citation):
        inquiry.evidence.has_whole_volume = True
        await _learn(service, inquiry, [])


def _conclude(inquiry: Inquiry) -> None:
    """Weighs the searches that missed, and those that failed, once no other is to come."""
    evidence = inquiry.evidence
    failed = {name: failure for name, failure in inquiry.searched.items() if failure}
    # Where another service has confirmed all of it, they were not needed after all.
    if not inquiry.settled or inquiry.finding.disputed or inquiry.lacks_details:
        evidence.failures |= {name: failure for name, failure in failed.items() if not isinstance(failure, Crowded)}
    # A service that failed might have had it.
    evidence.should_hold += [] if evidence.failures else inquiry.expected_at
    judge_with(inquiry, [])
    if failed and inquiry.finding.verdict == "unchecked":
        evidence.failures |= failed
        judge_with(inquiry, [])


async def _learn(service: Service, inquiry: Inquiry, records: Sequence[Record]) -> None:
    # Looking up a record where it came from would bring the same again.
    inquiry.looked_up.update((service.name, doi) for record in records for doi in dois_of(record))
    # Judging runs in a thread, so that a server's other replies keep moving.
    await asyncio.to_thread(judge_with, inquiry, records)


async def _together(jobs: Iterable[Awaitable[Result]]) -> list[Result]:
    """Unlike a task group, it raises the first failure as itself."""
    tasks = list(map(asyncio.ensure_future, jobs))
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
