"""Comparing author lists, allowing initials, accents, particles, name order and "et al."."""

import re
from collections.abc import Callable, Sequence
from functools import partial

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
    r"\b(?:(?:john|jane) doe|doe (?:john|jane)|(?:your|authors?|first|last|full|insert) ?names?|lorem ipsum)\b"
    r"|^(?:(?:authors?|names?) ?(?:\d+|[a-d]|one|two|three)? ?(?:and )?)+(?:et al)?$"
)
_PARTICLES = frozenset("van von der den de del della di da dos du la le el al bin ter ten".split())
_NICKNAMES = {
    "bill": "william", "bob": "robert", "dick": "richard", "jim": "james", "joe": "joseph", "mike": "michael",
    "tom": "thomas", "tony": "anthony", "dave": "david", "steve": "stephen", "andy": "andrew", "nick": "nicholas",
    "kate": "katherine", "liz": "elizabeth", "ted": "edward", "sasha": "alexander", "charlie": "charles",
}  # fmt: skip

Name = list[str]


def is_placeholder(written: str) -> bool:
    return bool(_PLACEHOLDER.search(" ".join(words(written))))


def written_words(written: str) -> list[str]:
    """The words of the names in an author list, without initials."""
    names = _BETWEEN_NAMES.sub(" ", _NOT_NAME.sub("", _CUT_SHORT.sub(" ", plain(written))))
    return words(re.sub(r"\b[A-Z]{1,3}\b", "", names))


def compare_authors(written: str, record: Record) -> Status:
    if is_placeholder(written):
        return "wrong"
    known = [name for author in record.authors if (name := _record_name(author))]
    if not known:
        return "unknown"
    if squashed(written) == squashed(" and ".join(record.authors)):
        return "correct"
    cited, strangers = _align(written, known)
    if strangers or not cited:
        return "unknown" if cited and _is_cut_short(record.authors) else "wrong"
    # A book's record can list translators and illustrators after its authors.
    complete = len(cited) == len(known) or (record.is_book and 0 in cited)
    return "correct" if complete or _CUT_SHORT.search(plain(written)) else "wrong"


def share_an_author(written: str, record: Record) -> bool:
    cited, _ = _align(written, [name for author in record.authors if (name := _record_name(author))])
    return bool(cited)


def _is_cut_short(authors: Sequence[str]) -> bool:
    return squashed(authors[-1]) in ("others", "etal")


def _align(written: str, known: Sequence[Name]) -> tuple[set[int], int]:
    """Which known authors are cited, and how many written names are nobody's.

    A comma can separate two people or the halves of one name. The record settles which.
    """
    cited: set[int] = set()
    strangers = 0

    def take(matches: Callable[[Name], bool]) -> bool:
        match = next((index for index, name in enumerate(known) if index not in cited and matches(name)), None)
        cited.update([] if match is None else [match])
        return match is not None

    for group in _BETWEEN_NAMES.split(_CUT_SHORT.sub(";", plain(written))):
        parts = [part for part in map(str.strip, _NOT_NAME.sub("", group).split(",")) if any(map(str.isalpha, part))]
        while parts:
            part = _tokens(parts.pop(0))
            if parts and take(partial(_same_inverted, part, _tokens(parts[0], given=True))):
                parts.pop(0)
            elif parts and _INITIALS.fullmatch(parts[0]):
                parts.pop(0)
                strangers += 1
            else:
                strangers += not take(partial(_same, part))
    return cited, strangers


def _record_name(author: str) -> Name:
    family, _, given = _NOT_NAME.sub("", plain(author)).partition(",")
    return [] if _is_cut_short([author]) else _tokens(given, given=True) + _tokens(family)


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
