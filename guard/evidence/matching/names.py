"""Comparing author lists, allowing initials, accents, particles, name order and "et al."."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache, partial

from guard.evidence.records import Record
from guard.evidence.status import Status
from guard.text import plain, squashed, words

_CUT_SHORT = re.compile(
    r"(?i)\bet\.?\s*al\b\.?|\b(?:and|&)\s+(?:\d+\s+)?(?:others|colleagues|co-?authors)\b|\.\s?\.\s?\."
)
_BETWEEN_NAMES = re.compile(r"(?i)\s*(?:;|&|\band\b|\bwith\b)\s*")
_NOT_NAME = re.compile(r"\([^)]*\)|\b(?:Dr|Prof|Professor|Sir|Mr|Mrs|Ms|Jr|Sr|II|III|Ph\.?D|[Ee]ds?(?=\.))\b\.?|\d+")
_INITIALS = re.compile(r"(?:[A-Z][.\s-]*){1,4}")
_PLACEHOLDER = re.compile(
    r"\b(?:(?:john|jane) doe|doe (?:john|jane)|(?:your|authors?|first|last|full|insert) ?names?|"
    r"(?:first|second|anonymous|[a-z]) authors?|lorem ipsum)\b"
    r"|^(?:(?:authors?|names?) ?(?:\d+|[a-d]|one|two|three)? ?(?:and )?)+(?:et al)?$"
)
_ORGANISATION = re.compile(
    r"(?i:\b(?:team|collaboration|consortium|group|organi[sz]ation|committee|association|institute|foundation|council|"
    r"congress|agency|department|university|project|contributors|developers|investigators|labs?|inc|research)\b)|AI\b(?<!\sAI)|\w\w\sAI$"
)
# Not Bin, Du or Le, which are given names too.
_PARTICLES = frozenset("van von der den de del della dos la ter ten".split())
_NICKNAMES = {
    "bill": "william", "bob": "robert", "dick": "richard", "jim": "james", "joe": "joseph", "mike": "michael",
    "tom": "thomas", "tony": "anthony", "dave": "david", "steve": "stephen", "andy": "andrew", "nick": "nicholas",
    "kate": "katherine", "liz": "elizabeth", "ted": "edward", "sasha": "alexander", "charlie": "charles",
    "misha": "mikhail", "dima": "dmitry", "ed": "edward", "larry": "lawrence", "jack": "john", "rob": "robert",
}  # fmt: skip

Name = list[str]


def is_placeholder(written: str) -> bool:
    return bool(_PLACEHOLDER.search(" ".join(words(written))))


def written_words(written: str) -> list[str]:
    """The words of the names in an author list, without initials."""
    names = _BETWEEN_NAMES.sub(" ", _NOT_NAME.sub("", _CUT_SHORT.sub(" ", plain(written))))
    return words(re.sub(r"\b[A-Z]{1,3}\b", "", names))


def is_organisation(written: str) -> bool:
    return bool(_ORGANISATION.search(written))


def compare_authors(written: str, record: Record) -> Status:
    if is_placeholder(written):
        return "wrong"
    if not (known := _record_names(record.authors)):
        return "unknown"
    if squashed(written) == squashed(" and ".join(record.authors)):
        return "correct"
    cited, others = _align(written, known)
    if not cited:
        # Records credit a team's work to its members as often as to the team.
        return "unknown" if is_organisation(written) or is_organisation(record.authors[0]) else "wrong"
    if not all(map(is_organisation, others)):
        return "unknown" if _is_cut_short(record.authors) else "wrong"
    # A book's record can list translators and illustrators after its authors.
    complete = len(cited) >= sum(not is_organisation(name) for name in record.authors) or (
        record.is_book and 0 in cited
    )
    return "correct" if complete or len(cited) == len(known) or _CUT_SHORT.search(plain(written)) else "wrong"


def share_an_author(written: str, record: Record) -> bool:
    return bool(_align(written, _record_names(record.authors))[0])


def share_most_authors(written: str, record: Record) -> bool:
    cited, others = _align(written, _record_names(record.authors))
    return len(cited) > len(others)


def strangers(written: str, record: Record) -> list[str]:
    """The written names that are none of the record's."""
    return _align(written, _record_names(record.authors))[1]


def _is_cut_short(authors: Sequence[str]) -> bool:
    return squashed(authors[-1]) in ("others", "etal")


def _align(written: str, known: Sequence[Name]) -> tuple[set[int], list[str]]:
    """Which known authors are cited, and the written names that are nobody's.

    A comma can separate two people or the halves of one name. The record settles which.
    """
    cited: set[int] = set()
    others: list[str] = []

    def take(name: Name, matches: Callable[[Name], bool]) -> bool:
        whole = "".join(name)
        # Most names share no word with most authors, and are not worth comparing.
        likely = (index for index, own in enumerate(known) if any(token in whole for token in own if len(token) > 1))
        match = next((index for index in likely if index not in cited and matches(known[index])), None)
        cited.update([] if match is None else [match])
        return match is not None

    groups = _written_groups(written)
    for group in groups:
        parts = list(group)
        while parts:
            part = parts.pop(0)
            name = _tokens(part)
            if parts and take(name, partial(_same_inverted, name, _tokens(parts[0], given=True))):
                parts.pop(0)
            elif parts and (_INITIALS.fullmatch(parts[0]) or (len(group) == 2 and _is_inverted(part, parts[0], known))):
                others.append(f"{part}, {parts.pop(0)}")
            elif not take(name, partial(_same, name)):
                others.append(part)
    return cited, others


def _is_inverted(first: str, second: str, known: Sequence[Name]) -> bool:
    """`He, Kevin` is one name. `He, Zhang` is two when the record has a Zhang."""
    return " " not in first and not any(_same(_tokens(second), name) for name in known)


@lru_cache(maxsize=1_000)
def _written_groups(written: str) -> list[list[str]]:
    """The stretches between "and"s and semicolons, each cut at its commas."""
    groups = _BETWEEN_NAMES.split(_CUT_SHORT.sub(";", plain(written)))
    return [
        [part.strip() for part in _NOT_NAME.sub("", group).split(",") if any(map(str.isalpha, part))]
        for group in groups
    ]


@lru_cache(maxsize=1_000)
def _record_names(authors: tuple[str, ...]) -> list[Name]:
    return [name for author in authors if (name := _record_name(author))]


def _record_name(author: str) -> Name:
    family, _, given = _NOT_NAME.sub("", plain(author)).partition(",")
    return [] if _is_cut_short([author]) else _tokens(given, given=True) + _tokens(family)


@lru_cache(maxsize=20_000)
def _tokens(name: str, given: bool = False) -> Name:
    """Lower-case words, with run-together initials apart: `Smith JA` is smith, j, a."""
    pieces = re.findall(r"[A-Za-z]+", name.replace("'", ""))
    has_initials = given or not name.isupper() or len(pieces[-1]) <= 2 if pieces else False
    tokens = []
    for piece in pieces:
        tokens += list(piece) if has_initials and piece.isupper() and len(piece) <= 3 else [piece]
    # Müller is also written Mueller.
    return [re.sub(r"(?<=[aou])e(?=[a-z])", "", token.lower()) for token in tokens]


def _same(written: Name, known: Name) -> bool:
    if "".join(written) == "".join(known) or sorted(written) == sorted(known):
        return True
    # Either may put the family name first, and it may be several words, joined or apart: García Márquez, Le Cun.
    return any(
        family == other_family and len(family) > 1 and _same_given(given, other_given)
        for family, given in _readings(written, family_first=True)
        for other_family, other_given in _readings(known, family_first=False)
    )


def _same_inverted(family: Name, given: Name, known: Name) -> bool:
    """`van der Maaten, Laurens`, whether or not the record has the particles."""
    spellings = {"".join(family), "".join(token for token in family if token not in _PARTICLES)}
    return any(
        other_family in spellings and bool(other_given) and _same_given(given, other_given)
        for other_family, other_given in _readings(known, family_first=False)
    )


def _readings(name: Name, family_first: bool) -> list[tuple[str, Name]]:
    """Each way to divide a name into a family name and given names."""
    readings = [("".join(name[cut:]), name[:cut]) for cut in range(max(len(name) - 3, 0), len(name))]
    if family_first or len(name[-1]) == 1:
        readings += [("".join(name[:cut]), name[cut:]) for cut in range(1, min(len(name), 4))]
    elif len(name) > 2 and name[-2] not in _PARTICLES:
        readings.append((name[-2], name[:-2]))
    return readings


def _same_given(written: Name, known: Name) -> bool:
    written, known = ([token for token in name if token not in _PARTICLES] for name in (written, known))
    if not written or not known or "".join(written) == "".join(known):
        return True
    if _same_word(written[0], known[0]):
        # A middle name may be left out, but not changed.
        return len(written) == 1 or len(known) == 1 or any(a[0] == b[0] for a in written[1:] for b in known[1:])
    # Some people go by their middle name: F. Scott Fitzgerald.
    return (len(written[0]) > 1 and written[0] in known[1:]) or (len(known[0]) > 1 and known[0] in written[1:])


def _same_word(one: str, other: str) -> bool:
    short, long = sorted((one, other), key=len)
    nickname = _tokens(_NICKNAMES.get(short, "")) == [long]
    return short == long or nickname or (long.startswith(short) and len(short) != 2)
