"""Asking the sources about citations: the catalogue first, then free look-ups, and rationed searches last."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from guard.evidence.catalog import Catalog
from guard.evidence.citation import Citation, Evidence
from guard.evidence.finding import Finding
from guard.evidence.judgement import judge
from guard.evidence.matching.identifiers import dois_of, is_arxiv, is_malformed
from guard.evidence.records import Record
from guard.evidence.sources.base import SearchService, Service, Unavailable
from guard.evidence.sources.crossref import Crossref
from guard.evidence.sources.datacite import DataCite
from guard.evidence.sources.doi import DoiRegistry
from guard.evidence.sources.openalex import OpenAlex


@dataclass(frozen=True)
class Services:
    crossref: Crossref
    datacite: DataCite
    openalex: OpenAlex
    registry: DoiRegistry


class Inquiry:
    """One citation, with what has been learnt and what follows from it."""

    def __init__(self, citation: Citation) -> None:
        self.citation, self.evidence = citation, Evidence()
        self.finding = Finding("unchecked", "")

    @property
    def settled(self) -> bool:
        """Only a confirmation ends the asking: an accusation may rest on one bad record."""
        return self.finding.verdict == "verified"

    @property
    def is_undisputed(self) -> bool:
        """Otherwise a search that costs nothing may yet find the cited version, or rule it out."""
        return self.settled and "venue" not in self.finding.disputed

    @property
    def dois(self) -> list[str]:
        """Its own, and that of the record that it was matched with, which is how a retraction is found."""
        record = self.finding.record
        matched = [doi for doi in dois_of(record) if not is_arxiv(doi)] if record else []
        return [doi for doi in dict.fromkeys([*self.citation.identifiers, *matched]) if not is_malformed(doi)]

    def holds(self, doi: str) -> bool:
        return any(doi in dois_of(record) for record in self.evidence.records)

    async def learn(self, source: str, answer: Sequence[Record] | Unavailable) -> None:
        # In a thread, so that a server's other replies keep moving.
        await asyncio.to_thread(self.judge_with, source, answer)

    def judge_with(self, source: str, answer: Sequence[Record] | Unavailable) -> None:
        if isinstance(answer, Unavailable):
            self.evidence.failures[source] = str(answer)
        else:
            self.evidence.records += [record for record in answer if record not in self.evidence.records]
        self.finding = judge(self.citation, self.evidence)


class Verifier:
    def __init__(self, catalog: Catalog | None, services: Services | None) -> None:
        self.catalog, self._services = catalog, services
        self.catalogs = [Catalog.starter(), *filter(None, [catalog])]
        self.spends_rationed_searches = True

    @property
    def health(self) -> dict[str, bool]:
        return {own.name: own.is_up for own in vars(self._services).values()} if self._services else {}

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

    async def consult_catalogs(self, citation: Citation) -> Inquiry:
        await asyncio.to_thread(self._consult_catalogs, inquiry := Inquiry(citation))
        return inquiry

    def is_done_with(self, inquiry: Inquiry) -> bool:
        """Whether the services could add nothing to what the catalogues said."""
        return not self._services or (inquiry.is_undisputed and not inquiry.dois)

    async def look_up_identifiers(self, inquiries: Sequence[Inquiry]) -> None:
        if self._services:
            await _look_up_identifiers(self._services, inquiries)

    async def search(self, inquiry: Inquiry) -> None:
        if not self._services or "title" not in inquiry.citation.values or inquiry.citation.kind == "other":
            return
        if not inquiry.is_undisputed:
            await _search(self._services.crossref, inquiry)
        if self.spends_rationed_searches and not inquiry.settled:
            await _search(self._services.openalex, inquiry)

    def _consult_catalogs(self, inquiry: Inquiry) -> None:
        citation = inquiry.citation
        inquiry.judge_with("catalogue", [record for catalog in self.catalogs for record in catalog.exact(citation)])
        if "title" not in citation.values or inquiry.is_undisputed:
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
        inquiry.judge_with(
            "catalogue", [record for catalog in self.catalogs for record in catalog.similar(citation.values["title"])]
        )

    def _gap(self, citation: Citation) -> str:
        if not self.catalog:
            return "There is no local catalogue."
        if citation.year and citation.year >= (self.catalog.coverage.last_year or 9999):
            return "It may be newer than the catalogue."
        if "venue" in citation.values and citation.year:
            return f"The catalogue does not cover {citation.values['venue']} for {citation.year}."
        return "Without a venue and a year, there is no telling whether the catalogue should."


async def _look_up_identifiers(services: Services, inquiries: Sequence[Inquiry]) -> None:
    def askers_by_doi(needed: Callable[[Inquiry, str], bool]) -> dict[str, list[Inquiry]]:
        askers: dict[str, list[Inquiry]] = {}
        for inquiry in inquiries:
            for doi in inquiry.dois:
                if needed(inquiry, doi):
                    askers.setdefault(doi, []).append(inquiry)
        return askers

    async def ask(service: Service, needed: Callable[[Inquiry, str], bool]) -> None:
        askers = await asyncio.to_thread(askers_by_doi, needed)
        async for doi, answer in service.look_up(list(askers)):
            for inquiry in askers[doi]:
                if service is services.registry and not isinstance(answer, Unavailable):
                    inquiry.evidence.registered[doi] = bool(answer)
                    await inquiry.learn(service.name, [])
                else:
                    await inquiry.learn(service.name, answer)

    await ask(services.crossref, lambda _, doi: not is_arxiv(doi))
    await ask(services.datacite, lambda inquiry, doi: not inquiry.holds(doi) or (is_arxiv(doi) and not inquiry.settled))
    await ask(services.openalex, lambda inquiry, _: not inquiry.settled)
    await ask(services.registry, lambda inquiry, doi: not inquiry.holds(doi))


async def _search(service: SearchService, inquiry: Inquiry) -> None:
    citation, evidence, records = inquiry.citation, inquiry.evidence, []
    try:
        async for records in service.search(citation):
            await inquiry.learn(service.name, records)
            if inquiry.finding.record:
                break
    except Unavailable as failure:
        await inquiry.learn(service.name, failure)
        return
    # A service that failed might have had it.
    if service.should_hold(citation, records) and not evidence.failures:
        evidence.should_hold.append(service.name)
    # A journal's version can have another title, so only a paper of the very year is taken to be the one meant.
    record = inquiry.finding.record
    evidence.has_whole_volume |= bool(record and record.year == citation.year and service.lists_volume(citation))
    await inquiry.learn(service.name, [])
