"""Telling which records are of one work, and choosing the version to cite."""

import re
from collections.abc import Sequence

from guard.evidence.amendment import completed
from guard.evidence.matching.identifiers import ARXIV_PREFIX, dois_of, is_arxiv, is_malformed, normal_doi
from guard.evidence.matching.titles import resembles
from guard.evidence.matching.venues import venue_of
from guard.evidence.records import Record
from guard.evidence.topics.query import Person
from guard.evidence.trust import trust_in
from guard.text import squashed

_NOTICE = re.compile(
    r"(?i)(?:errat(?:um|a)|corrigend(?:um|a)|notice of retraction|expression of concern)\b|"
    r"(?:retraction(?: note| notice)?|(?:author |publisher )?correction)(?::| to\b)"
)
_NAMESAKE_NUMBER = re.compile(r" \d{4}$")
# Some catalogues add dblp's key for the volume.
_VOLUME_KEY = re.compile(r" \((?:conf|journals)/[^)]*\)$")


def is_same_work(one: Record, other: Record) -> bool:
    """A record without authors is taken to be of any work that has its title."""
    if not set(dois_of(one)).isdisjoint(dois_of(other)):
        return True
    if not one.authors or not other.authors:
        return squashed(one.title) == squashed(other.title)
    return not _families(one).isdisjoint(_families(other)) and resembles(one.title, other.title)


def is_citable(versions: Sequence[Record]) -> bool:
    """Neither a work with a notice against it, nor the notice."""
    return not any(record.notice or _NOTICE.match(record.title) for record in versions)


def best_version(wanted: Sequence[Record], versions: Sequence[Record]) -> Record:
    """One of `wanted`, with its gaps filled from the work's other records, and the citations of them all."""
    ordered = sorted(versions, key=_standing, reverse=True)
    best = max(wanted, key=_standing)
    # A source that may have a copy's DOI is no witness for another source's record.
    record = completed(best, [other for other in ordered if _belief(other) >= _belief(best)])
    dois = [doi for doi in dois_of(record) if not is_malformed(doi)]
    # A preprint's DOI is not that of the published version.
    is_preprint = venue_of(record).kind == "preprint"
    has_own_doi = record.doi and normal_doi(record.doi) in dois and (is_preprint or not is_arxiv(dois[0]))
    return record.model_copy(
        update={
            "title": re.sub(r"(?<=[a-z]{2})\.$", "", record.title),
            "authors": tuple(" ".join(_NAMESAKE_NUMBER.sub("", name).split()) for name in record.authors),
            "venue": _venue_name(record),
            "doi": record.doi if has_own_doi else None,
            "arxiv": next((doi.removeprefix(ARXIV_PREFIX) for doi in dois if is_arxiv(doi)), None),
            "cited_by": max((version.cited_by or 0 for version in versions), default=0) or None,
        }
    )


def _families(record: Record) -> set[str]:
    return {Person.named(name).family for name in record.authors[:3]}


def _belief(record: Record) -> int:
    return sum(trust_in(record).fields.values())


def _standing(record: Record) -> tuple[int, ...]:
    """The most believed record, of the published version, as it first appeared."""
    kind, trust = venue_of(record).kind, trust_in(record)
    is_published = record.is_book or (bool(record.venue) and kind != "preprint")
    is_main = kind not in ("side track", "series", "newsletter")
    return (
        _belief(record),
        is_published,
        is_main,
        bool(record.venue),
        trust.has_originals,
        -(record.year or 0),
        trust.is_exhaustive,
        -len(record.venue or ""),
    )


def _venue_name(record: Record) -> str | None:
    """dblp's long names go on with the place and the dates."""
    venue = venue_of(record)
    if "," in venue.name and len(venue.listed) == 1 and venue.kind == "conference":
        return next(iter(venue.listed)).acronyms[0]
    return _VOLUME_KEY.sub("", record.venue or "") or None
