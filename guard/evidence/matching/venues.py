"""Comparing venues, which go by full names, abbreviations and acronyms."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path

from guard.evidence.status import Status
from guard.text import plain, words

_FILLER = frozenset(
    "a an the of on in for and at proceedings proc annual annu advances adv ieee acm cvf rsj sigplan sigsac sigops "
    "sigsoft sigact vol volume part papers long short main track".split()
)
# A name is still the same name without these.
_OPTIONAL = frozenset(
    "international int intl intern conference conf symposium symp joint meeting workshops usenix".split()
)
_ORDINAL = re.compile(
    r"\d+(?:st|nd|rd|th)?|(?:twen|thir|for|fif|six)t(?:y|ieth)|first|second|third|twelfth"
    r"|(?:four|fif|six|seven|eigh|nin|ten|eleven|(?:thir|four|fif|six|seven|eigh|nine)teen)th"
)
_CLAUSE_BREAK = re.compile(r"[,:;()\[\]]| - ")
_PREPRINT = re.compile(r"(?i)\b(?:arxiv|corr|biorxiv|medrxiv|ssrn|preprint|openreview)\b")
# These publish many venues, so they neither confirm nor refute one.
_SERIES = re.compile(
    r"(?i)^(?:lecture notes in|lncs|pmlr|proceedings of machine learning research|ceur|"
    r"curran|springer\W*$|ieee\W*$|acm\W*$)"
)
# Side tracks are listed under the main venue's name when they are listed at all.
_SIDE_TRACK = re.compile(
    r"(?i)workshop|findings|abstracts|companion|adjunct|tutorial|student|blog|(?<!in )industry|"
    r"\b(?:demo(?:nstration)?|poster|track|tiny)s?\b|"
    r"submitted|under review|to appear|in press|(?:cvpr|iccv|eccv)w|@"
)

Words = tuple[str, ...]


def is_preprint(venue: str | None) -> bool:
    return bool(venue and _PREPRINT.search(venue))


def is_side_track(venue: str) -> bool:
    return bool(_SIDE_TRACK.search(venue))


def compare_venue(written: str, known: str | None) -> Status:
    if not known:
        return "unknown"
    if is_preprint(written) or is_preprint(known):
        return "correct" if is_preprint(written) and is_preprint(known) else "unknown"
    if words(written) == words(known):
        return "correct"
    ours, theirs = identities(written), identities(known)
    if ours & theirs or (not (ours and theirs) and _same_name(written, known)):
        return "correct"
    # A workshop has a name of its own, and its papers are often published again.
    if "workshop" in known.lower() or _SERIES.match(known) or _SERIES.match(written) or not _core(written):
        return "unknown"
    # An acronym that the table lacks may stand for the other name in a way that its initials do not show.
    return "unknown" if not ours and not theirs and _could_spell(written, known) else "wrong"


def venue_key(venue: str) -> str | None:
    """One name for all the spellings of a venue, as far as they can be told to be one."""
    known = identities(venue)
    if known:
        return min(known) if len(known) == 1 else None
    return None if _SERIES.match(venue) else " ".join(_core(venue)) or None


@lru_cache(maxsize=20_000)
def identities(venue: str) -> frozenset[str]:
    """The well-known venues that a name mentions, each by its first acronym."""
    mentioned = _acronyms(venue)
    found = {acronyms[0] for acronyms, _ in _table() if not mentioned.isdisjoint(acronyms)}
    # "Computer Vision - ECCV" is not, loosely, the International Conference on Computer Vision.
    for loosely in (False,) if found else (False, True):
        for reading in _readings(venue):
            own = _essential(reading) if loosely else reading
            if named := {key for name, key in _names(loosely).get(_shape(own), ()) if _abbreviates(own, name)}:
                return frozenset(found | named)
    return frozenset(found)


@cache
def _table() -> list[tuple[list[str], list[str]]]:
    """Each venue's acronyms and names."""
    lines = Path(__file__).with_name("venues.tsv").read_text(encoding="utf-8").splitlines()[1:]
    return [(short.lower().split(","), long) for short, *long in (line.split("\t") for line in lines)]


@cache
def _names(loosely: bool) -> dict[str, list[tuple[Words, str]]]:
    """The table's names, by their initials, which abbreviating leaves alone."""
    index: dict[str, list[tuple[Words, str]]] = {}
    for acronyms, names in _table():
        for core in map(_core, names):
            name = _essential(core) if loosely else core
            index.setdefault(_shape(name), []).append((name, acronyms[0]))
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
    if len(only := _essential(_core(venue))) == 1:
        found = list(only)
    else:
        found = [word.lower() for word in re.findall(r"\w+", plain(venue)) if word[1:] != word[1:].lower()]
    return {re.sub(r"\d+$|(?<=cvpr|iccv|eccv)w$", "", word) for word in found} - _FILLER - _OPTIONAL - {"", "usa", "uk"}


def _abbreviates(one: Words, other: Words) -> bool:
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


def _could_spell(one: str, other: str) -> bool:
    short, long = sorted((_core(one), _core(other)), key=len)
    short = _essential(short)
    if len(short) != 1 or len(long) < 2 or short[0] in long:
        return False
    return any(word[0] == short[0][0] for word in long) and _is_subsequence(short[0], "".join(long))
