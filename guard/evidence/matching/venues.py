"""What a venue's name says, and whether two names are one venue's. They go by names, abbreviations and acronyms."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Literal

from guard.evidence.matching.difference import Comparison, Difference
from guard.evidence.records import Record
from guard.text import plain, words

_FILLER = frozenset(
    "a an the of on in for and at proceedings proc procs annual annu ieee acm cvf rsj sigplan sigsac "
    "sigops sigsoft sigact vol volume part papers long short main track".split()
)
# A name is still the same name without these.
_OPTIONAL = frozenset(
    "international int intl intern conference conf symposium symp joint meeting workshops usenix advances adv".split()
)
_ORDINAL = re.compile(
    r"\d+(?:st|nd|rd|th)?|(?:twen|thir|for|fif|six)t(?:y|ieth)|first|second|third|twelfth"
    r"|(?:four|fif|six|seven|eigh|nin|ten|eleven|(?:thir|four|fif|six|seven|eigh|nine)teen)th"
)
_CLAUSE_BREAK = re.compile(r"[,:;()\[\]]| - ")
# Between the names of two conferences that met as one.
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

Words = tuple[str, ...]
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
    # Those that it may name, with words left out: "Data Mining" for the International Conference on Data Mining.
    likely: frozenset[Listed] = frozenset()

    def has(self, trait: str) -> bool:
        return any(trait in row.traits for row in self.listed)

    @property
    def is_recognised(self) -> bool:
        """It is in the table, or written out in words that can be compared one by one."""
        if self.listed:
            return self.kind in ("conference", "journal")
        is_abbreviated = "." in self.name or _acronyms(self.name) - {"ai", "ml"} or self.likely
        has_words = len(_essential(_core(self.name))) > 1
        return has_words and not is_abbreviated and self.kind in ("conference", "journal", "side track", None)

    @property
    def registrants(self) -> set[str] | None:
        """The prefixes of the DOIs that its papers have, where the table knows them all."""
        if len(self.listed) != 1 or not self.has("self-published") or self.kind == "side track":
            return None
        return {trait for row in self.listed for trait in row.traits if trait.startswith("10.")}

    @property
    def key(self) -> str | None:
        """One name for all the spellings of a main track or a journal, as far as they can be told to be one."""
        if self.kind in ("side track", "preprint", "series", "publisher") or len(self.listed) > 1:
            return None
        return next((row.key for row in self.listed), " ".join(_core(self.name)) or None)


@lru_cache(maxsize=20_000)
def read_venue(name: str) -> Venue:
    if _PREPRINT.search(name):
        return Venue(name, "preprint")
    if _SERIES.match(name):
        return Venue(name, "series")
    listed, likely = _look_up(name)
    # Some conferences are workshops by name.
    is_own_name = any(_core(known) in _readings(name) for row in listed for known in row.names if "Workshop" in known)
    cues: dict[VenueKind, object] = {
        "side track": _SIDE_TRACK.search(name) and not is_own_name,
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


def listed_venues() -> list[Listed]:
    return _table()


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
    return not (one.listed and other.listed) and _same_name(one.name, other.name)


def _overlap(one: Venue, other: Venue) -> bool:
    """Whether one name has most of another's words, as a renamed, joint or translated venue's does."""
    ours, theirs = (
        [set(_essential(_core(name))) for name in (venue.name, *(name for row in venue.listed for name in row.names))]
        for venue in (one, other)
    )
    return any(3 * len(first & second) > 2 * min(len(first), len(second)) > 2 for first in ours for second in theirs)


def _look_up(name: str) -> tuple[frozenset[Listed], frozenset[Listed]]:
    """The table's venues that a name surely mentions, and those that it may."""
    readings = [_readings(part) for part in (name, *_JOINT.split(name)[:4])]
    named = {row for part in readings for row in _named(part, loosely=False)}
    # SIGMOD Record is not SIGMOD.
    if periodicals := {row for row in named if "conference" not in row.traits}:
        return frozenset(periodicals), frozenset()
    acronyms, loose = _acronyms(name), {row for part in readings for row in _named(part, loosely=True)}
    # A special interest group lends its name to every conference that it sponsors.
    sponsors = {word for word in acronyms if word.startswith("sig") and len(_essential(readings[0][0])) > 3}
    mentioned = {row for row in _table() if not (acronyms - sponsors).isdisjoint(map(str.lower, row.acronyms))}
    if _JOURNAL.search(name) and not _CONFERENCE.search(name):
        loose |= (conferences := {row for row in mentioned if "conference" in row.traits})
        mentioned -= conferences
    # "Computer Vision - ECCV" is not, loosely, the International Conference on Computer Vision.
    if listed := named | mentioned or (loose if _CONFERENCE.search(name) else None):
        return frozenset(listed), frozenset()
    return frozenset(), frozenset(
        loose | {row for row in _table() if not sponsors.isdisjoint(map(str.lower, row.acronyms))}
    )


def _named(readings: Sequence[Words], loosely: bool) -> set[Listed]:
    """The venues that the longest reading to name any does."""
    for reading in map(_essential, readings) if loosely else readings:
        if rows := {row for name, row in _names(loosely).get(_shape(reading), ()) if _abbreviates(reading, name)}:
            return rows
    return set()


@cache
def _table() -> list[Listed]:
    lines = Path(__file__).with_name("venues.tsv").read_text(encoding="utf-8").splitlines()
    rows = (line.split("\t") for line in lines if not line.startswith("#"))
    return [Listed(tuple(short.split(",")), frozenset(traits.split()), tuple(names)) for short, traits, *names in rows]


@cache
def _names(loosely: bool) -> dict[str, list[tuple[Words, Listed]]]:
    """The table's names, by their initials, which abbreviating leaves alone."""
    index: dict[str, list[tuple[Words, Listed]]] = {}
    for row in _table():
        # "Conference on Machine Learning" is not, loosely, the journal Machine Learning.
        for core in map(_core, row.names if not loosely or "conference" in row.traits else ()):
            name = _essential(core) if loosely else core
            index.setdefault(_shape(name), []).append((name, row))
    return index


def _shape(name: Words) -> str:
    return "".join(word[0] for word in name)


def _core(name: str) -> Words:
    return tuple(word for word in words(name) if word not in _FILLER and not _ORDINAL.fullmatch(word))


def _essential(name: Words) -> Words:
    return tuple(word for word in name if word not in _OPTIONAL)


def _readings(venue: str) -> list[Words]:
    """The name, then ever shorter starts of it, then its other clauses: dates and places trail after commas."""
    clauses = [core for clause in _CLAUSE_BREAK.split(plain(venue))[:12] if (core := _core(clause))]
    starts = [sum(clauses[:count], ()) for count in range(len(clauses), 0, -1)]
    return starts + [clause for clause in clauses[1:] if not _OPTIONAL.isdisjoint(clause)]


def _acronyms(venue: str) -> set[str]:
    """Words with a capital after their first letter, or a name of one word. `CVPR2016` and `CVPRW` are CVPR."""
    # IEEE writes T-IP for TIP.
    venue = re.sub(r"\bT-(?=[A-Z])", "T", plain(venue))
    if len(only := _essential(_core(venue))) == 1 and not re.search(r"(?i)\badv", venue):
        found = list(only)
    else:
        found = [word.lower() for word in re.findall(r"\w+", venue) if word[1:] != word[1:].lower()]
    bare = {re.sub(r"\d+$|(?<=cvpr|iccv|eccv|wacv|icml|iclr)w$", "", word) for word in found}
    return bare - _FILLER - _OPTIONAL - {"", "usa", "uk"}


def _abbreviates(one: Words, other: Words) -> bool:
    """A name of one word keeps five letters at least: SC is not Science."""
    if len(one) == len(other) == 1 and min(len(one[0]), len(other[0])) < 5:
        return one == other
    return bool(one) and len(one) == len(other) and all(map(_same_word, one, other))


def _same_word(one: str, other: str) -> bool:
    """By truncation, as in "Comput.", or contraction, as in "Natl."."""
    short, long = sorted((one, other), key=len)
    return long.startswith(short) or (short[0] == long[0] and short[-1] == long[-1] and _is_subsequence(short, long))


def _is_subsequence(letters: str, text: Sequence[str]) -> bool:
    remaining = iter(text)
    return all(letter in remaining for letter in letters)


def _same_name(one: str, other: str) -> bool:
    if sorted(_core(one)) == sorted(_core(other)) or any(
        _abbreviates(_essential(a), _essential(b)) for a in _readings(one) for b in _readings(other)
    ):
        return True
    return bool(_acronyms(one) & (_acronyms(other) | _initials(other)) or _acronyms(other) & _initials(one))


def _initials(venue: str) -> set[str]:
    names = [variant for reading in _readings(venue) for variant in (reading, _essential(reading))]
    return {_shape(name) for name in names if len(name) > 1}
