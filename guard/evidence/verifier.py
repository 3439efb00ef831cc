"""Asking the sources about citations: the catalogues first, and then the services."""

import asyncio
from collections.abc import Callable, Collection, Sequence

from guard.evidence.asking import Asker, judge_with
from guard.evidence.catalog import Catalog
from guard.evidence.citation import Citation
from guard.evidence.finding import Finding
from guard.evidence.inquiry import Inquiry
from guard.evidence.records import Record
from guard.evidence.retractions import is_about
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
        """`known_works` are consulted as the catalogues are."""
        self.catalog, self._services = catalog, services or ()
        self.catalogs = [starter := Catalog.starter(), *filter(None, [catalog])]
        self.finder = WorkFinder(catalog, starter, self._services)
        if known_works:
            self.catalogs.append(Catalog.of(known_works))
        self._asker = Asker(self._services, spends_rationed_searches)

    @property
    def health(self) -> dict[str, bool]:
        """Whether each service is up, by its name."""
        return {service.name: service.is_up for service in self._services}

    async def verify(
        self, citations: Sequence[Citation], on_finding: Callable[[int, Finding], None] = lambda *_: None
    ) -> list[Finding]:
        """Rationed searches are spent in the order given. `on_finding` gets a citation's index once it is finished."""
        indexes: dict[Inquiry, int] = {}
        unfinished = []
        for index, citation in enumerate(citations):
            indexes[inquiry := await self.consult_catalogs(citation)] = index
            if self.is_done_with(inquiry):
                on_finding(index, inquiry.finding)
            else:
                unfinished.append(inquiry)
        await self.look_up_identifiers(unfinished)
        await self.search(*unfinished, on_finished=lambda inquiry: on_finding(indexes[inquiry], inquiry.finding))
        return [inquiry.finding for inquiry in indexes]

    async def consult_catalogs(self, citation: Citation, meant: Record | None = None) -> Inquiry:
        """`meant` is the record that the citation was written from, where that is known."""
        inquiry = Inquiry(citation)
        inquiry.evidence.meant, inquiry.evidence.records = meant, [meant] if meant else []
        await asyncio.to_thread(self._consult_local_records, inquiry)
        return inquiry

    def is_done_with(self, inquiry: Inquiry) -> bool:
        """Whether the services could add nothing to what the catalogues said."""
        return not self._asker.has_questions(inquiry)

    async def look_up_identifiers(self, inquiries: Sequence[Inquiry]) -> None:
        await self._asker.look_up(inquiries)

    async def search(self, *inquiries: Inquiry, on_finished: Callable[[Inquiry], None] = lambda _: None) -> None:
        async def finish(inquiry: Inquiry) -> None:
            # A service may have brought the DOI that the list of retractions knows it by.
            if self.catalog and self.catalog.has_retractions:
                await asyncio.to_thread(self._consult_retractions, inquiry)
            on_finished(inquiry)

        await self._asker.search(inquiries, finish)

    def _consult_local_records(self, inquiry: Inquiry) -> None:
        self._consult_catalogs(inquiry)
        self._consult_retractions(inquiry)

    def _consult_retractions(self, inquiry: Inquiry) -> None:
        if not self.catalog or not self.catalog.has_retractions:
            return
        citation, identifiers = inquiry.best_reading, [*inquiry.dois, *inquiry.numbers]
        rows = self.catalog.retractions([citation.values.get("title", "")], identifiers)
        if rows := [row for row in rows if is_about(row, citation, identifiers)]:
            judge_with(inquiry, rows)

    def _consult_catalogs(self, inquiry: Inquiry) -> None:
        citation = inquiry.citation
        judge_with(inquiry, [record for catalog in self.catalogs for record in catalog.exact(citation)])
        if inquiry.is_undisputed:
            return
        if inquiry.pieces:
            titles = inquiry.pieces.other_titles
            inquiry.other_records = [record for catalog in self.catalogs for record in catalog.titled(titles)]
        if "title" not in citation.values:
            judge_with(inquiry, [])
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
        if self._asker.searches and "title" in citation.private:
            inquiry.evidence.gaps.append("Its title may be from the conversation, so it was not searched for online.")
        if not inquiry.finding.record:
            authors = citation.values.get("authors", "")
            by_author = (catalog.by_first_author(authors) for catalog in self.catalogs)
            inquiry.evidence.author_records = [record for records in by_author for record in records]
        judge_with(
            inquiry,
            [record for catalog in self.catalogs for record in catalog.similar(citation.values["title"])],
        )

    def _gap(self, citation: Citation) -> str:
        if not self.catalog:
            return "There is no local catalogue."
        if citation.year and citation.year >= (self.catalog.coverage.last_year or 9999):
            return "It may be newer than the catalogue."
        if "venue" in citation.values and citation.year:
            return f"The catalogue does not cover {citation.values['venue']} for {citation.year}."
        return "Without both a venue and a year, there is no telling whether the catalogue should."
