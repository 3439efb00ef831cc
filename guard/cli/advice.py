"""The last lines of `check`: what was left unchecked, and the one step that would settle most of that."""

from collections import Counter
from collections.abc import Iterator, Sequence

from guard.drafts.checking import Checked
from guard.drafts.draft import Entry
from guard.evidence.catalog import Source
from guard.evidence.citation import Citation
from guard.evidence.finding import Finding
from guard.evidence.locators import cited_numbers, cited_place
from guard.evidence.settings import EvidenceSettings
from guard.evidence.sources.failures import Crowded, OverBudget
from guard.evidence.sources.registry import SERVICES
from guard.evidence.sources.search import Chance, TitleSearch
from guard.settings import variable_of

# What one entry of each kind is called, and what several are.
_KINDS = {
    "paper": ("paper", "papers"),
    "book": ("book", "books"),
    "other": ("thesis, report or web page", "theses, reports or web pages"),
    "untitled": ("entry without a title", "entries without a title"),
    "unread": ("entry that could not be read", "entries that could not be read"),
}
_OUTDATED = (
    "The catalogue is an earlier citeprobe's, and finds no work by PMID, ISBN or page. "
    "`citeprobe catalog info` prints the `catalog add` that mends that."
)


def unchecked_lines(results: Sequence[Checked], settings: EvidenceSettings, sources: Sequence[Source]) -> list[str]:
    """`sources` are the catalogue's."""
    left = [pair for result in results for pair in result.findings if pair[1].verdict == "unchecked"]
    if not left:
        return []
    kinds = Counter(_kind(entry) for entry, _ in left).most_common()
    has_dblp = any(source.is_dblp for source in sources)
    steps = Counter(next(_steps(*pair, settings, has_dblp)) for pair in left)
    [(step, count)] = steps.most_common(1)
    share = "it" if len(left) == 1 else "them" if count == len(left) else f"{count:,} of them"
    lacks_keys = any(source.is_outdated for source in sources) and any(
        _has_locator(entry.citation) for entry, _ in left
    )
    return [
        *([_OUTDATED] if lacks_keys else []),
        f"Left unchecked: {'; '.join(f'{number:,} {_KINDS[kind][number > 1]}' for kind, number in kinds)}.",
        f"The best next step for {share}: {step}.",
    ]


def _kind(entry: Entry) -> str:
    return "unread" if entry.error else entry.citation.kind if "title" in entry.citation.values else "untitled"


def _has_locator(citation: Citation) -> bool:
    return bool(cited_numbers(citation) or cited_place(citation))


def _steps(entry: Entry, finding: Finding, settings: EvidenceSettings, has_dblp: bool) -> Iterator[str]:
    """What could settle the entry, the likeliest first."""
    citation = entry.citation
    is_searchable = ("title" in citation.values and citation.kind != "other") or _has_locator(citation)
    if entry.error:
        yield "mend what is broken, which the lines above say"
    if settings.offline and (is_searchable or citation.identifiers):
        yield "leave out --offline, so that the online services are asked"
    for service in SERVICES:
        if isinstance(finding.unanswered.get(service.name), Crowded | OverBudget) and not settings.key_of(service):
            yield f"set {variable_of(f'{service.option_name}_key')} to {service.key_help}"
    if finding.unanswered:
        yield "run this again later, which asks only what went unanswered"
    if is_searchable and (left_out := _best_left_out(citation, settings)):
        yield f"add {left_out} to --services"
    if is_searchable and citation.venue.listed and not citation.venue.has("general") and not has_dblp:
        yield "run `citeprobe catalog add dblp`, which holds the computing venues whole"
    if finding.record:
        yield "compare by eye with the record that was found, which --all shows"
    if not citation.identifiers and not cited_numbers(citation) and citation.kind != "other":
        yield "add a DOI, an arXiv id, a PMID or an ISBN"
    yield "check by hand, since no source has a record"


def _best_left_out(citation: Citation, settings: EvidenceSettings) -> str | None:
    searches = [service for service in SERVICES if issubclass(service, TitleSearch) and service not in settings.chosen]
    best = max(searches, key=lambda service: service.chance(citation), default=None)
    return best.option_name if best and best.chance(citation) > Chance.NONE else None
