"""From records that may be on a subject to the works that are, the best first."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from guard.evidence.catalog import Catalog
from guard.evidence.records import Record
from guard.evidence.topics.facets import renown
from guard.evidence.topics.query import TopicQuery
from guard.evidence.topics.works import best_version, is_citable, is_same_work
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
        if not any(is_same_work(work, other) for other in works):
            works.append(work)
        if len(works) >= limit:
            break
    return works


def _works(query: TopicQuery, namesakes: Iterable[list[Record]], catalogs: Sequence[Catalog]) -> Iterator[Record]:
    """One work for each title, since a reader could not tell two apart."""
    for untidied in namesakes:
        found = list(map(Record.tidied, untidied))
        held = [record for catalog in catalogs for record in catalog.versions(found)]
        versions = [found[0], *(record for record in (*found[1:], *held) if is_same_work(record, found[0]))]
        wanted = list(filter(query.admits, versions))
        if wanted and is_citable(versions):
            yield best_version(wanted, versions)
