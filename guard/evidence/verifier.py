"""Asking the sources about citations: the catalogue first, then free look-ups, and rationed searches last."""

import asyncio
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from guard.evidence.catalog import Catalog
from guard.evidence.citation import Citation
from guard.evidence.finding import Finding
from guard.evidence.inquiry import Inquiry
from guard.evidence.readings import judge_best_reading
from guard.evidence.records import Record
from guard.evidence.sources.failures import Unavailable
from guard.evidence.sources.lookup import IdentifierLookup
from guard.evidence.sources.search import TitleSearch
from guard.evidence.sources.service import Service
from guard.evidence.topics.finder import WorkFinder


class Verifier:
    def __init__(
        self,
        catalog: Catalog | None,
        services: Sequence[Service] | None,
        known_works: Collection[Record] = (),
        spends_rationed_searches: bool = True,
    ) -> None:
        """`services` are asked in the order given. `known_works` are consulted as the catalogues are."""
        self.catalog, self._services = catalog, services or ()
        self.catalogs = [starter := Catalog.starter(), *filter(None, [catalog])]
        self.finder = WorkFinder(catalog, starter, self._services)
        if known_works:
            self.catalogs.append(Catalog.of(known_works))
        self._lookups = [service for service in self._services if isinstance(service, IdentifierLookup)]
        searches = [service for service in self._services if isinstance(service, TitleSearch)]
        self._searches = [service for service in searches if not service.is_rationed]
        if spends_rationed_searches:
            self._searches += [service for service in searches if service.is_rationed]

    @property
    def health(self) -> dict[str, bool]:
        """Whether each service is up, by its name."""
        return {service.name: service.is_up for service in self._services}

    async def verify(self, citations: Sequence[Citation], advance: Callable[[], None] = lambda: None) -> list[Finding]:
        """Searches are spent in the order given. `advance` is called as each citation is finished."""
        inquiries = []
        for citation in citations:
            inquiries.append(await self.consult_catalogs(citation))
            if not self._services:
                advance()
        if self._services:
            await self.look_up_identifiers(inquiries)
            for inquiry in inquiries:
                await self.search(inquiry)
                advance()
        return [inquiry.finding for inquiry in inquiries]

    async def consult_catalogs(self, citation: Citation, meant: Record | None = None) -> Inquiry:
        """`meant` is the record that the citation was written from, where that is known."""
        inquiry = Inquiry(citation)
        inquiry.evidence.meant, inquiry.evidence.records = meant, [meant] if meant else []
        await asyncio.to_thread(self._consult_catalogs, inquiry)
        return inquiry

    def is_done_with(self, inquiry: Inquiry) -> bool:
        """Whether the services could add nothing to what the catalogues said."""
        if not self._services:
            return True
        return inquiry.is_undisputed and not any(service.worth_asking(inquiry) for service in self._lookups)

    async def look_up_identifiers(self, inquiries: Sequence[Inquiry]) -> None:
        for service in self._lookups:
            await _look_up(service, inquiries)

    async def search(self, inquiry: Inquiry) -> None:
        # Another reading can change what is searched for, but never adds a search.
        citation = inquiry.citation
        if "title" not in citation.values or citation.kind == "other" or "title" in citation.private:
            return
        for service in self._searches:
            has_enough = inquiry.settled if service.is_rationed else inquiry.is_undisputed
            if not has_enough and "title" in inquiry.best_reading.values:
                await _search(service, inquiry)

    def _consult_catalogs(self, inquiry: Inquiry) -> None:
        citation = inquiry.citation
        _judge_with(inquiry, "catalogue", [record for catalog in self.catalogs for record in catalog.exact(citation)])
        if inquiry.is_undisputed:
            return
        if inquiry.pieces:
            titles = inquiry.pieces.other_titles
            inquiry.other_records = [record for catalog in self.catalogs for record in catalog.titled(titles)]
        if "title" not in citation.values:
            _judge_with(inquiry, "catalogue", [])
            return
        if (
            self.catalog
            and citation.year
            and citation.kind == "paper"
            and self.catalog.coverage.covers(citation.venue, citation.year)
        ):
            inquiry.evidence.should_hold.append(
                f"the catalogue, which covers {citation.venue.name} for {citation.year}"
            )
            inquiry.evidence.has_whole_volume = True
        else:
            inquiry.evidence.gaps.append(self._gap(citation))
        if self._searches and "title" in citation.private:
            inquiry.evidence.gaps.append("Its title is in the conversation, so it was not searched for online.")
        if not inquiry.finding.record:
            authors = citation.values.get("authors", "")
            by_author = (catalog.by_first_author(authors) for catalog in self.catalogs)
            inquiry.evidence.author_records = [record for records in by_author for record in records]
        _judge_with(
            inquiry,
            "catalogue",
            [record for catalog in self.catalogs for record in catalog.similar(citation.values["title"])],
        )

    def _gap(self, citation: Citation) -> str:
        if not self.catalog:
            return "There is no local catalogue."
        if citation.year and citation.year >= (self.catalog.coverage.last_year or 9999):
            return "It may be newer than the catalogue."
        if "venue" in citation.values and citation.year:
            return f"The catalogue does not cover {citation.values['venue']} for {citation.year}."
        return "Without a venue and a year, there is no telling whether the catalogue should."


async def _look_up(service: IdentifierLookup, inquiries: Sequence[Inquiry]) -> None:
    askers = await asyncio.to_thread(_askers_by_identifier, service, inquiries)
    async for identifier, answer in service.look_up(list(askers)):
        for inquiry in askers[identifier]:
            if service.is_register and not isinstance(answer, Unavailable):
                inquiry.evidence.registered[identifier] = bool(answer)
                await _learn(inquiry, service.name, [])
            else:
                await _learn(inquiry, service.name, answer)


def _askers_by_identifier(service: IdentifierLookup, inquiries: Sequence[Inquiry]) -> dict[str, list[Inquiry]]:
    askers: dict[str, list[Inquiry]] = {}
    for inquiry in inquiries:
        for identifier in service.worth_asking(inquiry):
            askers.setdefault(identifier, []).append(inquiry)
    return askers


async def _search(service: TitleSearch, inquiry: Inquiry) -> None:
    citation, evidence, records = inquiry.best_reading, inquiry.evidence, []
    public = {field: value for field, value in citation.values.items() if field not in inquiry.citation.private}
    try:
        async for records in service.search_title(replace(citation, values=public)):
            await _learn(inquiry, service.name, records)
            if inquiry.finding.record:
                break
    except Unavailable as failure:
        await _learn(inquiry, service.name, failure)
        return
    # A service that failed might have had it.
    if service.should_hold(citation, records) and not evidence.failures:
        evidence.should_hold.append(service.name)
    # A journal's version can have another title, so only a paper of the very year is taken to be the one meant.
    record = inquiry.finding.record
    evidence.has_whole_volume |= bool(record and record.year == citation.year and service.lists_volume(citation))
    await _learn(inquiry, service.name, [])


async def _learn(inquiry: Inquiry, source: str, answer: Sequence[Record] | Unavailable) -> None:
    # Judging runs in a thread, so that a server's other replies keep moving.
    await asyncio.to_thread(_judge_with, inquiry, source, answer)


def _judge_with(inquiry: Inquiry, source: str, answer: Sequence[Record] | Unavailable) -> None:
    evidence = inquiry.evidence
    if isinstance(answer, Unavailable):
        evidence.failures[source] = str(answer)
    else:
        evidence.records += [record for record in answer if record not in evidence.records]
    inquiry.finding = judge_best_reading(inquiry)
