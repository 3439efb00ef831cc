"""A venue's name as words: which of them matter, and what they may be shortened to."""

import re
from collections.abc import Sequence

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

Words = tuple[str, ...]


def initials_of(name: Words) -> str:
    return "".join(word[0] for word in name)


def core_words(name: str) -> Words:
    return tuple(word for word in words(name) if word not in _FILLER and not _ORDINAL.fullmatch(word))


def essential_words(name: Words) -> Words:
    return tuple(word for word in name if word not in _OPTIONAL)


def readings_of(venue: str) -> list[Words]:
    """The name, then ever shorter starts of it, then its other clauses: dates and places trail after commas."""
    clauses = [core for clause in _CLAUSE_BREAK.split(plain(venue))[:12] if (core := core_words(clause))]
    starts = [sum(clauses[:count], ()) for count in range(len(clauses), 0, -1)]
    return starts + [clause for clause in clauses[1:] if not _OPTIONAL.isdisjoint(clause)]


def acronyms_in(venue: str) -> set[str]:
    """Words with a capital after their first letter, or a name of one word. `CVPR2016` and `CVPRW` are CVPR."""
    # IEEE writes T-IP for TIP.
    venue = re.sub(r"\bT-(?=[A-Z])", "T", plain(venue))
    if len(only := essential_words(core_words(venue))) == 1 and not re.search(r"(?i)\badv", venue):
        found = list(only)
    else:
        found = [word.lower() for word in re.findall(r"\w+", venue) if word[1:] != word[1:].lower()]
    bare = {re.sub(r"\d+$|(?<=cvpr|iccv|eccv|wacv|icml|iclr)w$", "", word) for word in found}
    return bare - _FILLER - _OPTIONAL - {"", "usa", "uk"}


def abbreviates(one: Words, other: Words) -> bool:
    """A name of one word keeps five letters at least: SC is not Science."""
    if len(one) == len(other) == 1 and min(len(one[0]), len(other[0])) < 5:
        return one == other
    return bool(one) and len(one) == len(other) and all(map(_same_word, one, other))


def _same_word(one: str, other: str) -> bool:
    """A word is shortened by truncation, as in "Comput.", or by contraction, as in "Natl."."""
    short, long = sorted((one, other), key=len)
    return long.startswith(short) or (short[0] == long[0] and short[-1] == long[-1] and _is_subsequence(short, long))


def _is_subsequence(letters: str, text: Sequence[str]) -> bool:
    remaining = iter(text)
    return all(letter in remaining for letter in letters)


def is_same_name(one: str, other: str) -> bool:
    if sorted(core_words(one)) == sorted(core_words(other)) or any(
        abbreviates(essential_words(a), essential_words(b)) for a in readings_of(one) for b in readings_of(other)
    ):
        return True
    if _capitals(one) in _initials(other) or _capitals(other) in _initials(one):
        return True
    return bool(acronyms_in(one) & (acronyms_in(other) | _initials(other)) or acronyms_in(other) & _initials(one))


def _capitals(venue: str) -> str | None:
    """Astronomers write ApJ and A&A."""
    return re.sub("[^A-Z]", "", venue).lower() if re.fullmatch(r"(?:[A-Z][a-z&]?){2,5}", venue) else None


def _initials(venue: str) -> set[str]:
    names = [variant for reading in readings_of(venue) for variant in (reading, essential_words(reading))]
    return {initials_of(name) for name in names if len(name) > 1}
