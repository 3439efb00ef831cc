"""Checking the recall benchmark's references. One whose source did not answer is left for the next run."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import aclosing
from dataclasses import dataclass
from pathlib import Path

from guard.evidence.catalog import Catalog
from guard.evidence.citation import Citation
from guard.evidence.records import Record
from guard.evidence.settings import ServiceSettings, open_verifier
from training.benchmark.labels import records_by_title, written_references
from training.benchmark.recall.source_checks import Check
from training.benchmark.recall.web_search import WebSearch, WebSearchSettings
from training.benchmark.replies import RecordedReply
from training.progress import console, tracked
from training.rows import read_rows, write_rows

# References checked between two saves.
STRETCH = 100
Place = tuple[int, int]


@dataclass(frozen=True)
class Sources:
    catalog: Path | None
    services: ServiceSettings | None
    web_search: WebSearchSettings | None = None
    spends_rationed_searches: bool = True


async def verify(replies: Sequence[RecordedReply], works: Iterable[Record], sources: Sources, path: Path) -> None:
    citations = {place: (position, own) for reply in replies for place, position, own in _citations(reply)}
    saved = read_rows(path, Check) if path.exists() else []
    checks = {(check.reply, check.start): check for check in saved}
    # The parser may have changed, and a run on fewer replies leaves the others' checks alone.
    given = {reply.id for reply in replies}
    checks = {place: check for place, check in checks.items() if place in citations or place[0] not in given}
    again = {place for place, own in checks.items() if own.hasty and own.weak and sources.spends_rationed_searches}
    waiting = [place for place in citations if place not in checks or place in again]
    async with open_verifier(sources.catalog, sources.services) as verifier:
        verifier.spends_rationed_searches = sources.spends_rationed_searches
        titles = [citations[place][1].values["title"] for place in waiting]
        if titles and (known := records_by_title(titles, works)):
            verifier.catalogs.append(Catalog.of({record: None for own in known.values() for record in own}))
        stretches = [waiting[start : start + STRETCH] for start in range(0, len(waiting), STRETCH)]
        for places in tracked(stretches, "Verifying", len(stretches)):
            findings = await verifier.verify([citations[place][1] for place in places])
            for place, finding in zip(places, findings, strict=True):
                if finding.verdict == "verified" or not finding.unanswered:
                    checks[place] = check = Check.of(*place, *citations[place], finding)
                    check.hasty = (check.weak and not sources.spends_rationed_searches) or None
            write_rows(path, checks.values())
    if sources.web_search:
        await _search_the_web(sources.web_search, citations, checks, path)
    write_rows(path, (checks[place] for place in sorted(checks)))
    if missing := len(citations.keys() - checks.keys()):
        console.print(f"{missing} references are unlabelled, since a source did not answer. Run again to resume.")


def _citations(reply: RecordedReply) -> Iterator[tuple[Place, int, Citation]]:
    for position, reference in enumerate(written_references(reply), start=1):
        yield (reply.id, reference.start), position, Citation.from_reference(reference, reply.text)


async def _search_the_web(
    settings: WebSearchSettings, citations: Mapping[Place, tuple[int, Citation]], checks: dict[Place, Check], path: Path
) -> None:
    doubtful = [own for own in citations if own in checks and checks[own].support != "supported"]
    doubtful = [place for place in doubtful if not checks[place].searched]
    async with aclosing(WebSearch(settings)) as search:
        for place in tracked(doubtful, "Searching the web", len(doubtful)):
            if reviewed := await search.review(citations[place][1], checks[place]):
                checks[place] = reviewed
                # Each answer was paid for.
                write_rows(path, checks.values())
            else:
                del checks[place]
