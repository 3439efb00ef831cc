"""What a venue's name says, and whether two names are one venue's. They go by names, abbreviations and acronyms."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Literal

from guard.evidence.matching.difference import Comparison, Difference
from guard.evidence.matching.venue_words import (
    Words,
    abbreviates,
    acronyms_in,
    core_words,
    essential_words,
    initials_of,
    is_same_name,
    readings_of,
)
from guard.evidence.records import Record
from guard.text import words

# This stands between the names of two conferences that met as one.
_JOINT = re.compile(r"(?i) and (?=the |\d)")
_PREPRINT = re.compile(r"(?i)\b(?:arxiv|corr|\w+rxiv|ssrn|preprint|openreview)\b")
# These publish many venues, so they neither confirm nor refute one.
_SERIES = re.compile(
    r"(?i)^(?:lecture notes in|lncs|pmlr|proceedings of machine learning research|ceur|"
    r"curran|springer\W*$|ieee\W*$|acm\W*$)"
)
_PUBLISHER = re.compile(
    r"(?i)\b(?:press|e?books?|publish(?:ers?|ing)|springer|wiley|elsevier|routledge|penguin|sage|macmillan|pearson|"
    r"prentice|addison|mcgraw|o'reilly|norton|harper\w*|random house|kaufmann|verlag|sons)\b"
)
# Side tracks are listed under the main venue's name when they are listed at all.
_SIDE_TRACK = re.compile(
    r"(?i)workshop|findings|abstracts|award|companion|adjunct|tutorial|student|blog|(?<!in )industry|"
    r"datasets and bench|\b(?:demo(?:nstration)?|poster|(?<!conference )(?<!main )track|tiny)s?\b|"
    r"submitted|under review|to appear|in press|(?:cvpr|iccv|eccv|wacv|icml|iclr|neurips)-?w\b|@"
)
_CONFERENCE = re.compile(r"(?i)\b(?:conf(?:erence)?|symp(?:osium)?|congress|meeting)\b")
_JOURNAL = re.compile(r"(?i)\b(?:j|journal|trans(?:actions)?|letters|reviews?|annals|bulletin|quarterly|magazine)\b")
# The rest of a longer name is not read.
LONGEST_VENUE = 1_000

VenueKind = Literal["conference", "journal", "newsletter", "side track", "preprint", "series", "publisher"]


@dataclass(frozen=True)
class Listed:
    """A row of the table, whose first lines explain the traits."""

    acronyms: tuple[str, ...]
    traits: frozenset[str]
    names: tuple[str, ...]

    @property
    def key(self) -> str:
        return self.acronyms[0].lower()


@dataclass(frozen=True)
class Venue:
    name: str
    kind: VenueKind | None
    # The table's venues that it names. A joint conference has several.
    listed: frozenset[Listed] = frozenset()
    # The venues that it may name in part, as "Data Mining" does the International Conference on Data Mining.
    likely: frozenset[Listed] = frozenset()

    def has(self, trait: str) -> bool:
        return any(trait in row.traits for row in self.listed)

    @property
    def is_recognised(self) -> bool:
        """It is in the table, or written out in words that can be compared one by one."""
        if self.listed:
            return self.kind in ("conference", "journal")
        is_abbreviated = "." in self.name or acronyms_in(self.name) - {"ai", "ml"} or self.likely
        has_words = len(essential_words(core_words(self.name))) > 1
        return has_words and not is_abbreviated and self.kind in ("conference", "journal", "side track", None)

    @property
    def registrants(self) -> set[str] | None:
        """The prefixes of the DOIs that its papers have, where the table knows them all."""
        if len(self.listed) != 1 or not self.has("self-published") or self.kind == "side track":
            return None
        return {trait for row in self.listed for trait in row.traits if trait.startswith("10.")}

    @property
    def first_year(self) -> int | None:
        years = (trait.removeprefix("since-") for row in self.listed for trait in row.traits if "since-" in trait)
        return next(map(int, years), None) if len(self.listed) == 1 else None

    @property
    def key(self) -> str | None:
        """One name for all the spellings of a main track or a journal, as far as they can be told to be one."""
        if self.kind in ("side track", "preprint", "series", "publisher") or len(self.listed) > 1:
            return None
        return next((row.key for row in self.listed), " ".join(core_words(self.name)) or None)


def read_venue(name: str) -> Venue:
    return _read_venue(name[:LONGEST_VENUE])


@lru_cache(maxsize=20_000)
def _read_venue(name: str) -> Venue:
    if _PREPRINT.search(name):
        return Venue(name, "preprint")
    if _SERIES.match(name):
        return Venue(name, "series")
    listed, likely = _look_up(name)
    # Some conferences are workshops by name.
    is_named_workshop = any(
        core_words(known) in readings_of(name) for row in listed for known in row.names if "Workshop" in known
    )
    cues: dict[VenueKind, object] = {
        "side track": _SIDE_TRACK.search(name) and not is_named_workshop,
        "newsletter": any("newsletter" in row.traits for row in listed),
        "conference": any("conference" in row.traits for row in listed) or (not listed and _CONFERENCE.search(name)),
        "journal": listed or _JOURNAL.search(name),
        "publisher": _PUBLISHER.search(name),
    }
    return Venue(name, next((kind for kind, cue in cues.items() if cue), None), listed, likely)


def venue_of(record: Record) -> Venue:
    """What a source says that its venue is counts for more than the name."""
    venue = read_venue(record.venue or "")
    if record.venue_type == "repository" or record.is_book:
        return Venue(venue.name, "publisher" if record.is_book else "preprint")
    if record.venue_type == "series":
        return Venue(venue.name, "series")
    return venue if venue.kind or not record.venue_type else Venue(venue.name, record.venue_type, likely=venue.likely)


def is_preprint(name: str | None) -> bool:
    return bool(name and _PREPRINT.search(name))


def compare_venue(written: str, record: Record) -> Comparison:
    ours, theirs = read_venue(written), venue_of(record)
    if any(_is_same(ours, read_venue(name)) for name in filter(None, (record.venue, *record.other_venues))):
        return []
    if not record.venue or {ours.kind, theirs.kind} & {"preprint", "series"}:
        return None
    is_other = (
        ours.is_recognised
        and theirs.is_recognised
        and (bool(ours.listed and theirs.listed) or not _overlap(ours, theirs))
    )
    return [Difference("venue", "other" if is_other else "unrecognised", record)]


def _is_same(one: Venue, other: Venue) -> bool:
    if "preprint" in (one.kind, other.kind):
        servers = [
            {server.replace("corr", "arxiv") for server in _PREPRINT.findall(venue.name.lower())}
            for venue in (one, other)
        ]
        return bool(servers[0] & servers[1]) or (all(servers) and {"preprint"} in servers)
    if words(one.name) == words(other.name) or (one.listed | one.likely) & (other.listed | other.likely):
        return True
    return not (one.listed and other.listed) and is_same_name(one.name, other.name)


def _overlap(one: Venue, other: Venue) -> bool:
    """Whether one name has most of another's words, as a renamed, joint or translated venue's does."""
    ours, theirs = (
        [
            set(essential_words(core_words(name)))
            for name in (venue.name, *(name for row in venue.listed for name in row.names))
        ]
        for venue in (one, other)
    )
    return any(3 * len(first & second) > 2 * min(len(first), len(second)) > 2 for first in ours for second in theirs)


def _look_up(name: str) -> tuple[frozenset[Listed], frozenset[Listed]]:
    """The table's venues that a name surely mentions, and those that it may."""
    readings = [readings_of(part) for part in (name, *_JOINT.split(name)[:4])]
    named = {row for part in readings for row in _named(part, loosely=False)}
    # SIGMOD Record is not SIGMOD.
    if periodicals := {row for row in named if "conference" not in row.traits}:
        return frozenset(periodicals), frozenset()
    acronyms, loose = acronyms_in(name), {row for part in readings for row in _named(part, loosely=True)}
    # A special interest group lends its name to every conference that it sponsors.
    sponsors = {word for word in acronyms if word.startswith("sig") and len(essential_words(readings[0][0])) > 3}
    mentioned = {row for row in listed_venues() if not (acronyms - sponsors).isdisjoint(map(str.lower, row.acronyms))}
    if _JOURNAL.search(name) and not _CONFERENCE.search(name):
        loose |= (conferences := {row for row in mentioned if "conference" in row.traits})
        mentioned -= conferences
    # "Computer Vision - ECCV" is not, loosely, the International Conference on Computer Vision.
    if listed := named | mentioned or (loose if _CONFERENCE.search(name) else None):
        return frozenset(listed), frozenset()
    return frozenset(), frozenset(
        loose | {row for row in listed_venues() if not sponsors.isdisjoint(map(str.lower, row.acronyms))}
    )


def _named(readings: Sequence[Words], loosely: bool) -> set[Listed]:
    """The venues that the longest reading to name any does."""
    for reading in map(essential_words, readings) if loosely else readings:
        if rows := {row for name, row in _names(loosely).get(initials_of(reading), ()) if abbreviates(reading, name)}:
            return rows
    return set()


@cache
def listed_venues() -> list[Listed]:
    lines = Path(__file__).with_name("venues.tsv").read_text(encoding="utf-8").splitlines()
    rows = (line.split("\t") for line in lines if not line.startswith("#"))
    return [Listed(tuple(short.split(",")), frozenset(traits.split()), tuple(names)) for short, traits, *names in rows]


@cache
def _names(loosely: bool) -> dict[str, list[tuple[Words, Listed]]]:
    """The table's names, by their initials, which abbreviating leaves alone."""
    index: dict[str, list[tuple[Words, Listed]]] = {}
    for row in listed_venues():
        # "Conference on Machine Learning" is not, loosely, the journal Machine Learning.
        for core in map(core_words, row.names if not loosely or "conference" in row.traits else ()):
            name = essential_words(core) if loosely else core
            index.setdefault(initials_of(name), []).append((name, row))
    return index
