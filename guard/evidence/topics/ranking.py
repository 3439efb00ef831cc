"""From records that may be on a subject to the works that are, the best first."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from guard.evidence.catalog import Catalog
from guard.evidence.matching.titles import resembles
from guard.evidence.records import Record
from guard.evidence.topics.facets import renown
from guard.evidence.topics.query import TopicQuery
from guard.evidence.topics.works import best_version, share_an_author
from guard.text import squashed

# The higher the power, the less citations make up for a loose fit.
FIT_POWER = 3
# A work without a count is ranked as if it had this many.
SMOOTHING = 3
# A work that fits much worse than the best one would be padding.
LEAST_OF_BEST = 0.4


@dataclass(frozen=True)
class Hit:
    record: Record
    fit: float

    @property
    def score(self) -> float:
        return math.pow(self.fit, FIT_POWER) * math.log(SMOOTHING + renown(self.record))


def ranked(query: TopicQuery, hits: Sequence[Hit], catalogs: Sequence[Catalog], limit: int) -> list[Record]:
    least = LEAST_OF_BEST * max((hit.fit for hit in hits), default=0)
    by_title: dict[str, list[Record]] = {}
    for hit in sorted((hit for hit in hits if hit.fit >= least), key=lambda hit: hit.score, reverse=True):
        by_title.setdefault(squashed(hit.record.title), []).append(hit.record)
    works: list[Record] = []
    for work in _works(query, by_title.values(), catalogs):
        if not any(_is_retitled(work, other) for other in works):
            works.append(work)
        if len(works) >= limit:
            break
    return works


def _works(query: TopicQuery, namesakes: Iterable[list[Record]], catalogs: Sequence[Catalog]) -> Iterator[Record]:
    """One work for each title, since a reader could not tell two apart. A work with a notice against it is left out."""
    for found in namesakes:
        held = [record for catalog in catalogs for record in catalog.versions(found)]
        first = found[0]
        versions = [record for record in (*found, *held) if not record.authors or share_an_author(record, first)]
        wanted = list(filter(query.admits, versions))
        if wanted and not any(record.notice for record in versions):
            yield best_version(wanted, versions)


def _is_retitled(one: Record, other: Record) -> bool:
    if (one.doi and one.doi == other.doi) or (one.arxiv and one.arxiv == other.arxiv):
        return True
    return share_an_author(one, other) and resembles(one.title, other.title)
