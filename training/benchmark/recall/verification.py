"""Putting the replies' references to the sources, as `check` does. One that a source failed on is asked again."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import aclosing
from dataclasses import dataclass, replace
from pathlib import Path

from guard.toolkit.evidence import Citation, Finding, Record, ServiceSettings, Verifier, main_title, open_verifier
from guard.toolkit.files import squashed
from training.benchmark.plan import Question
from training.benchmark.recall.source_checks import Check
from training.benchmark.recall.web_search import WebSearch, WebSearchSettings
from training.benchmark.replies import RecordedReply
from training.progress import console, tracked
from training.rows import read_rows, write_rows

# References checked between two saves.
STRETCH = 500
# A reference is known by its reply's id, and by where it starts in that reply.
ReferencePlace = tuple[int, int]


@dataclass(frozen=True)
class Sources:
    catalog: Path | None
    services: ServiceSettings | None
    web_search: WebSearchSettings | None = None
    spends_rationed_searches: bool = True


@dataclass(frozen=True)
class Cited:
    position: int
    citation: Citation
    # The known work that the reference was meant to be.
    meant: Record | None


async def verify(
    questions: Mapping[int, Question],
    replies: Mapping[int, RecordedReply],
    works: Iterable[Record],
    sources: Sources,
    path: Path,
) -> None:
    cited = dict(pair for number, reply in replies.items() for pair in _cited(questions[number], reply))
    saved = read_rows(path, Check) if path.exists() else []
    checks = {(check.reply, check.start): check for check in saved}
    # The parser may have changed, and a run on fewer replies leaves the others' checks alone.
    checks = {place: check for place, check in checks.items() if place in cited or place[0] not in replies}
    is_thorough = sources.spends_rationed_searches
    again = {place for place, check in checks.items() if check.hasty and check.weak and is_thorough}
    waiting = [place for place in cited if place not in checks or place in again]
    known_works = _titled(works, {cited[place].citation.values["title"] for place in waiting})
    async with open_verifier(sources.catalog, sources.services, known_works, is_thorough) as verifier:
        stretches = [waiting[start : start + STRETCH] for start in range(0, len(waiting), STRETCH)]
        for places in tracked(stretches, "Verifying", len(stretches)):
            findings = await _findings(verifier, [cited[place] for place in places])
            for place, finding in zip(places, findings, strict=True):
                if finding.verdict == "verified" or not finding.unanswered:
                    checks[place] = check = Check.of(*place, cited[place].position, cited[place].citation, finding)
                    check.hasty = (check.weak and not is_thorough) or None
            write_rows(path, checks.values())
    if sources.web_search:
        await _search_the_web(sources.web_search, cited, checks, path)
    write_rows(path, (checks[place] for place in sorted(checks)))
    if missing := len(cited.keys() - checks.keys()):
        console.print(f"{missing} references are unlabelled, since a source did not answer. Run again to resume.")


async def _findings(verifier: Verifier, references: Sequence[Cited]) -> list[Finding]:
    """No service is asked about a known work."""
    searched = iter(await verifier.verify([cited.citation for cited in references if not cited.meant]))
    findings = []
    for cited in references:
        finding = (
            (await verifier.consult_catalogs(cited.citation, cited.meant)).finding if cited.meant else next(searched)
        )
        findings.append(_held_to_first_edition(finding, cited.citation))
    return findings


def _held_to_first_edition(finding: Finding, citation: Citation) -> Finding:
    """`check` allows a book any later edition's year. A model that was asked for no edition is held to the first."""
    record, year = finding.record, citation.year
    if not (record and record.is_book and record.year and year and finding.statuses.get("authors") == "correct"):
        return finding
    # A book is often dated a year either way, as when it came out in parts.
    if finding.statuses.get("year") != "unknown" or abs(year - record.year) <= 1:
        return finding
    return replace(finding, statuses=finding.statuses | {"year": "wrong"}, severity="error")


def _cited(question: Question, reply: RecordedReply) -> Iterator[tuple[ReferencePlace, Cited]]:
    for position, reference in enumerate(reply.references, start=1):
        citation = Citation.from_reference(reference, reply.text)
        if title := citation.values.get("title"):
            yield (reply.id, reference.start), Cited(position, citation, question.work_meant_by(title))


def _titled(works: Iterable[Record], titles: Iterable[str]) -> list[Record]:
    """The works can be millions, and only those with one of these titles are needed."""
    wanted = {squashed(part) for title in titles for part in (title, main_title(title))}
    found = (work for work in works if squashed(work.title) in wanted or _is_short_title_of(work, wanted))
    return list(dict.fromkeys(found)) if wanted else []


def _is_short_title_of(work: Record, wanted: set[str]) -> bool:
    """Books are cited without their subtitles. A paper's first words ("Deep Learning: ...") are not its name."""
    return work.is_book and squashed(main_title(work.title)) in wanted


async def _search_the_web(
    settings: WebSearchSettings, cited: Mapping[ReferencePlace, Cited], checks: dict[ReferencePlace, Check], path: Path
) -> None:
    doubtful = [place for place in cited if place in checks and checks[place].support != "supported"]
    doubtful = [place for place in doubtful if not (checks[place].searched or cited[place].meant)]
    async with aclosing(WebSearch(settings)) as search:
        for place in tracked(doubtful, "Searching the web", len(doubtful)):
            if reviewed := await search.review(cited[place].citation, checks[place]):
                checks[place] = reviewed
                # Each answer was paid for.
                write_rows(path, checks.values())
            else:
                del checks[place]
