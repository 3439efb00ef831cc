"""Checking the recall benchmark's references. One whose source did not answer is left for the next run."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import aclosing
from dataclasses import dataclass
from pathlib import Path

from guard.toolkit.evidence import Citation, Record, ServiceSettings, open_verifier
from training.benchmark.labels import records_by_title, written_references
from training.benchmark.recall.source_checks import Check
from training.benchmark.recall.web_search import WebSearch, WebSearchSettings
from training.benchmark.replies import RecordedReply
from training.progress import console, tracked
from training.rows import read_rows, write_rows

# References checked between two saves.
STRETCH = 100
# A reference is known by its reply's id, and by where it starts in that reply.
ReferencePlace = tuple[int, int]


@dataclass(frozen=True)
class Sources:
    catalog: Path | None
    services: ServiceSettings | None
    web_search: WebSearchSettings | None = None
    spends_rationed_searches: bool = True


async def verify(replies: Sequence[RecordedReply], works: Iterable[Record], sources: Sources, path: Path) -> None:
    citations = {place: (position, cited) for reply in replies for place, position, cited in _citations(reply)}
    saved = read_rows(path, Check) if path.exists() else []
    checks = {(check.reply, check.start): check for check in saved}
    # The parser may have changed, and a run on fewer replies leaves the others' checks alone.
    given = {reply.id for reply in replies}
    checks = {place: check for place, check in checks.items() if place in citations or place[0] not in given}
    is_thorough = sources.spends_rationed_searches
    again = {place for place, check in checks.items() if check.hasty and check.weak and is_thorough}
    waiting = [place for place in citations if place not in checks or place in again]
    titles = [citations[place][1].values["title"] for place in waiting]
    by_title = records_by_title(titles, works) if titles else {}
    known_works = dict.fromkeys(record for records in by_title.values() for record in records)
    async with open_verifier(sources.catalog, sources.services, known_works, is_thorough) as verifier:
        stretches = [waiting[start : start + STRETCH] for start in range(0, len(waiting), STRETCH)]
        for places in tracked(stretches, "Verifying", len(stretches)):
            findings = await verifier.verify([citations[place][1] for place in places])
            for place, finding in zip(places, findings, strict=True):
                if finding.verdict == "verified" or not finding.unanswered:
                    checks[place] = check = Check.of(*place, *citations[place], finding)
                    check.hasty = (check.weak and not is_thorough) or None
            write_rows(path, checks.values())
    if sources.web_search:
        await _search_the_web(sources.web_search, citations, checks, path)
    write_rows(path, (checks[place] for place in sorted(checks)))
    if missing := len(citations.keys() - checks.keys()):
        console.print(f"{missing} references are unlabelled, since a source did not answer. Run again to resume.")


def _citations(reply: RecordedReply) -> Iterator[tuple[ReferencePlace, int, Citation]]:
    for position, reference in enumerate(written_references(reply), start=1):
        yield (reply.id, reference.start), position, Citation.from_reference(reference, reply.text)


async def _search_the_web(
    settings: WebSearchSettings,
    citations: Mapping[ReferencePlace, tuple[int, Citation]],
    checks: dict[ReferencePlace, Check],
    path: Path,
) -> None:
    doubtful = [place for place in citations if place in checks and checks[place].support != "supported"]
    doubtful = [place for place in doubtful if not checks[place].searched]
    async with aclosing(WebSearch(settings)) as search:
        for place in tracked(doubtful, "Searching the web", len(doubtful)):
            if reviewed := await search.review(citations[place][1], checks[place]):
                checks[place] = reviewed
                # Each answer was paid for.
                write_rows(path, checks.values())
            else:
                del checks[place]
