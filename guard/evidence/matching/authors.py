"""Comparing author lists: which written name is which of the record's, and what is left over on either side."""

import re
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from guard.evidence.matching.difference import Comparison, Difference, How
from guard.evidence.matching.names import (
    Name,
    has_other_given_name,
    is_longer_form,
    is_misspelt,
    is_organisation,
    is_same_inverted,
    is_same_person,
    share_family_name,
    tokens,
)
from guard.evidence.matching.roster import Roster
from guard.evidence.records import Record
from guard.references.caching import remembering
from guard.text import plain, squashed, words

_CUT_SHORT = re.compile(
    r"(?i)\bet\.?\s*al\b\.?|\b(?:and|&)\s+(?:\d+\s+)?(?:others|colleagues|co-?authors)\b|\.\s?\.\s?\.|"
    r"…|(?-i:\bu\. ?a\.|\by otros\b)|\bи др\b\.?|等"
)
_BETWEEN_NAMES = re.compile(r"(?i)\s{0,9}(?:[;&/、]|\band\b|\bwith\b|(?-i:\s(?:und|et|y(?= \S+ [A-Z]))\s))\s*")
_NOT_NAME = re.compile(
    r"\([^)]{0,300}\)|\b(?:Dr|Prof|Professor|Sir|Mr|Mrs|Ms|Jr|Sr|II|III|Ph\.?D|[Ee]ds?(?=\.))\b\.?|\d+"
)
_INITIALS = re.compile(r"(?:[A-Z][.\s-]*){1,4}")
_PLACEHOLDER = re.compile(
    r"\b(?:(?:john|jane) doe|doe (?:john|jane)|(?:your|authors?|first|last|full|insert) ?names?|"
    r"(?:first|second|anonymous|[a-z]) authors?|lorem ipsum)\b"
    r"|^(?:(?:authors?|names?) ?(?:(?:\d++|[a-d]|one|two|three) ?)?(?:and )?)+(?:et al)?$"
)
_COMPANY = re.compile(r"\b(?:Google|DeepMind|Microsoft|Meta|Facebook|Anthropic|NVIDIA|IBM)\b")
_MORE = ("others", "etal")
# Citation styles stop after this many names or more, and the "et al." is easily lost.
SHORTEST_CUT_LIST = 6


@dataclass(frozen=True)
class Person:
    """A written name, and which of the record's authors it is."""

    written: str
    name: Name
    author: int | None = None
    # The fault is None when the name is that author's.
    fault: How | None = "added"


@dataclass(frozen=True)
class Alignment:
    people: list[Person]
    # The indices of the record's authors whom no written name stands for.
    missing: list[int]
    is_cut_short: bool
    # False when the lists were too long and too unlike to be paired to the end.
    is_finished: bool

    def having(self, *faults: How | None) -> list[Person]:
        return [person for person in self.people if person.fault in faults]

    @property
    def share(self) -> float:
        """Of the written names, how many are the record's."""
        return len(self.having(None, "spelling", "repeated")) / len(self.people) if self.people else 0


def is_placeholder(written: str) -> bool:
    return bool(_PLACEHOLDER.search(" ".join(words(written))))


def written_words(written: str) -> list[str]:
    """The words of the names in an author list, without initials."""
    names = _BETWEEN_NAMES.sub(" ", _NOT_NAME.sub("", plain(_CUT_SHORT.sub(" ", written))))
    return words(re.sub(r"\b[A-Z]{1,3}\b", "", names))


def listed_names(written: str) -> list[str]:
    """Each person of an author list as a record would have them, with the given name first."""
    names = []
    is_one_body = is_organisation(written) and not re.search("[;&]", written)
    for group in [written] if is_one_body else _BETWEEN_NAMES.split(_CUT_SHORT.sub(";", written)):
        parts = deque(filter(None, (part.strip(" {}") for part in _NOT_NAME.sub("", group).split(","))))
        is_inverted = len(parts) == 2 and (" " not in parts[0] or parts[0][0].islower())
        while parts:
            name = parts.popleft()
            if parts and (is_inverted or _INITIALS.fullmatch(parts[0])):
                name = f"{parts.popleft()} {name}"
            elif vancouver := re.fullmatch(r"(.*[a-z]) ([A-Z]{1,3})\.?", name):
                name = name if is_organisation(name) else f"{'. '.join(vancouver[2])}. {vancouver[1]}"
            names.append(name)
    return [*names, "others"] if names and _CUT_SHORT.search(written) else names


def share_an_author(written: str, record: Record) -> bool:
    return align(written, record.authors).share > 0


def rests_on_middle_initial(written: str, record: Record) -> bool:
    """Whether a written given name is only the record's second initial, as Scott is of F. S. Fitzgerald."""
    known = _record_names(record.authors)
    for person in align(written, record.authors).people:
        name = () if person.author is None else known[person.author]
        if len(name) > 2 and len(name[1]) == 1 and not any(part[0] == name[0][0] for part in person.name):
            return True
    return False


def compare_authors(written: str, record: Record) -> Comparison:
    if record.authors and any(map(str.isalpha, written)) and _is_copied(written, record.authors):
        return []
    if not any(_record_names(record.authors)):
        return None
    alignment = align(written, record.authors)
    # Records credit a team's work to its members as often as to the team.
    is_team = _COMPANY.search(written) or is_organisation(written) or is_organisation(record.authors[0])
    is_beyond_list = squashed(record.authors[-1]) in _MORE and alignment.share and alignment.having("added")
    if not alignment.people or not alignment.is_finished or is_beyond_list or (is_team and not alignment.share):
        return None
    return [Difference("authors", how, record, tuple(names)) for how, names in _faults(alignment, record) if names]


def _is_copied(written: str, authors: tuple[str, ...]) -> bool:
    """Many lists are the record's to the letter, and need no pairing."""
    return _run_together(written) == _run_together(" ".join(authors))


@remembering(1_000)
def _run_together(names: str) -> str:
    """BibTeX's "Family, Given" is turned round."""
    people = (person.split(",") for person in names.split(" and "))
    return squashed(" ".join(" ".join(parts[::-1] if _is_one_name(parts) else parts) for parts in people))


def _is_one_name(parts: list[str]) -> bool:
    return len(parts) == 2 and " " not in parts[0].strip()


def displaced_first(written: str, record: Record) -> Difference | None:
    """A record whose names are in the alphabet's order may have been sorted."""
    if _run_together(written).startswith(squashed(record.authors[0])):
        return None
    alignment, names = align(written, record.authors), _record_names(record.authors)
    first = alignment.people[0] if alignment.people else None
    if not first or not first.author or is_organisation(record.authors[0]) or not names[0]:
        return None
    families = [name[-1:] for name in names]
    is_namesake = any(len(part) > 1 and part in names[0] for part in words(first.written))
    is_sorted = families == sorted(families) or names == sorted(names)
    return None if is_namesake or is_sorted else Difference("authors", "displaced", record, record.authors[:1])


def _faults(alignment: Alignment, record: Record) -> Iterator[tuple[How, list[str]]]:
    people, strangers = alignment.people, alignment.having("added", "renamed", "misnamed")
    omitted = [] if _may_leave_out(alignment, record) else [record.authors[index] for index in alignment.missing]
    if len(alignment.having("added")) == len(people):
        yield "other", [person.written for person in people]
        return
    # Names that are only added may be missing from the record. These took others' places.
    if 2 * len(strangers) >= len(people) and (
        omitted or alignment.having("renamed", "misnamed") or people[0] in strangers
    ):
        yield "replaced", [person.written for person in strangers]
        return
    added = alignment.having("added")
    is_extended = not alignment.missing and people[len(people) - len(added) :] == added
    yield "extended" if is_extended else "added", [person.written for person in added]
    faults: tuple[How, ...] = ("renamed", "misnamed", "spelling", "repeated")
    for fault in faults:
        yield fault, [person.written for person in alignment.having(fault)]
    yield "omitted", omitted


def _may_leave_out(alignment: Alignment, record: Record) -> bool:
    first_missing = min(alignment.missing, default=0)
    is_start_of_list = first_missing == len(alignment.people)
    # A book's record can list translators and illustrators after its authors.
    return alignment.is_cut_short or (is_start_of_list and (record.is_book or first_missing >= SHORTEST_CUT_LIST))


@remembering(2_000)
def align(written: str, authors: tuple[str, ...]) -> Alignment:
    roster = Roster(_record_names(authors))
    people = list(_people(written, roster))
    # The likeliest pairings are made first, so that a namesake does not take the place of a misspelt name.
    pairings: list[tuple[How | None, Callable[[Name, Name], bool]]] = [
        (None, is_same_person),
        ("spelling", is_misspelt),
        (None, is_longer_form),
        ("misnamed", lambda name, other: share_family_name(name, other) and has_other_given_name(name, other)),
        ("renamed", share_family_name),
    ]
    for fault, matches in pairings:
        for place, person in enumerate(people):
            if person.author is None and person.name:
                author = roster.take(person.name, partial(matches, person.name), roster.free)
                people[place] = person if author is None else Person(person.written, person.name, author, fault)
    people = list(_without_halves(people, roster))
    missing = [index for index in roster.free if not is_organisation(authors[index])]
    return Alignment(people, missing, bool(_CUT_SHORT.search(written)), not roster.is_exhausted)


def _without_halves(people: list[Person], roster: Roster) -> Iterator[Person]:
    """Exports cut a long name in two, and list a team among its members. Neither is another person."""
    matched = {person.name: person.author for person in people if person.author is not None}
    for person in people:
        if person.author is not None:
            yield person
        elif person.name in matched:
            yield Person(person.written, person.name, None, "repeated")
        elif not is_organisation(person.written):
            whole = roster.find(person.name, partial(_is_half_of, person.name), matched.values())
            yield from [person] if whole is None else []


def _is_half_of(name: Name, other: Name) -> bool:
    return set(name) < set(other)


def _people(written: str, roster: Roster) -> Iterator[Person]:
    """A comma can separate two people or the halves of one name. The record settles which."""

    def take(name: Name, matches: Callable[[Name], bool]) -> int | None:
        return roster.take(name, matches, roster.likely(name))

    for group in _written_groups(written):
        parts = deque(group)
        while parts:
            part = parts.popleft()
            name, given = tokens(part), tokens(parts[0], given=True) if parts else ()
            if parts and (author := take(given + name, partial(is_same_inverted, name, given))) is not None:
                yield Person(f"{part}, {parts.popleft()}", given + name, author, None)
            elif parts and (
                _INITIALS.fullmatch(parts[0]) or (len(group) == 2 and _is_inverted(part, parts[0], roster))
            ):
                yield Person(f"{part}, {parts.popleft()}", given + name)
            elif name:
                author = take(name, partial(is_same_person, name))
                yield Person(part, name, author, "added" if author is None else None)


def _is_inverted(first: str, second: str, roster: Roster) -> bool:
    """`He, Kevin` is one name. `He, Zhang` is two when the record has a Zhang."""
    is_family_name, name = " " not in first or first[0].islower(), tokens(second)
    everyone = range(len(roster.names)) if name else ()
    return is_family_name and roster.find(name, partial(is_same_person, name), everyone) is None


@remembering(1_000)
def _written_groups(written: str) -> list[list[str]]:
    """The stretches between "and"s and semicolons, each cut at its commas."""
    groups = _BETWEEN_NAMES.split(plain(_CUT_SHORT.sub(";", written)))
    return [
        [part.strip() for part in _NOT_NAME.sub("", group).split(",") if any(map(str.isalpha, part))]
        for group in groups
    ]


@remembering(1_000)
def _record_names(authors: tuple[str, ...]) -> list[Name]:
    """One for each of the authors, and empty for the "others" that ends a list which was cut."""
    return [() if squashed(author) in _MORE else _record_name(author) for author in authors]


def _record_name(author: str) -> Name:
    family, _, given = _NOT_NAME.sub("", plain(author)).partition(",")
    return tokens(given, given=True) + tokens(family)
