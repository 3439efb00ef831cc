"""Whether two spellings of a name are one person's, allowing initials, accents, particles and either order."""

import re

from rapidfuzz import fuzz
from rapidfuzz.distance import DamerauLevenshtein

from guard.references.caching import remembering

_ORGANISATION = re.compile(
    r"(?i:\b(?:team|collaboration|consortium|group|organi[sz]ation|committee|association|institute|foundation|council|"
    r"congress|agency|department|university|project|contributors|developers|investigators|labs?|inc|research|"
    r"laboratory|office|cent(?:er|re)|college|school|hospital|society|of|for)\b)|AI\b(?<!\sAI)|\w\w\sAI$"
)
# Bin, Du and Le are left out, since they are given names too.
_PARTICLES = frozenset("van von der den de del della dos la ter ten".split())
# A short form that is simply the start of the name, as Chris is of Christopher, needs no entry.
_SHORT_FORMS = """
    alexander aleksandr alex sasha sandy, andrew andy drew, anthony tony, catherine katherine kathryn kate katie kathy
    cathy, charles charlie chuck, daniel danny, david dave, dmitry dmitri dima, edward ed ted eddie, elizabeth liz beth
    betsy, eugene evgeny yevgeny yevgeniy gene zhenya, francis frank, frederick fred, gregory greg, henry harry hank,
    fyodor fedor feodor, leo lev,
    jacob jake, james jim jimmy jamie, jennifer jenny, john jack johnny, joseph joe, konstantin kostya, lawrence larry,
    margaret meg maggie peggy, michael mikhail mike misha, nicholas nikolai nick, rebecca becky, richard dick rick,
    robert bob bobby, ronald ron ronny, stephen steven steve, susan sue, theodore ted, thomas tom tommy,
    vladimir volodya, william bill billy
"""
# Two spellings of a given name that are this alike, and have the same consonants, are one name: Akash, Aakash.
SAME_SPELLING = 85
# Comparing two names is quadratic in their length, so the rest of a longer one is not read.
LONGEST_NAME = 300

# Lower-case words, with run-together initials apart: `Smith JA` is smith, j, a.
Name = tuple[str, ...]


def is_organisation(written: str) -> bool:
    return bool(_ORGANISATION.search(written))


@remembering(20_000)
def tokens(name: str, given: bool = False) -> Name:
    pieces = re.findall(r"[A-Za-z]+", name[:LONGEST_NAME].replace("'", ""))
    has_initials = given or not name.isupper() or len(pieces[-1]) <= 2 if pieces else False
    parts = []
    for piece in pieces:
        parts += list(piece) if has_initials and piece.isupper() and len(piece) <= 3 else [piece]
    return tuple(_plainly_spelt(part.lower()) for part in parts)


def _plainly_spelt(word: str) -> str:
    """Müller is also written Mueller, and Cyrillic has many romanisations: Dostoyevsky, Dostoevskii, Tolstoi."""
    word = re.sub(r"(?<=[aeiou])[ijy](?=ev)", "", word)
    word = re.sub(r"(?<=\w{3}[sct]k)[ijy]{1,2}$|(?<=\w{4}[aeo])[ij]$", "y", word)
    return re.sub(r"(?<=[aou])e(?=[a-z])", "", word)


def is_same_person(written: Name, known: Name) -> bool:
    if _is_rearranged(written, known) or _lacks_a_word(written, known):
        return True
    # Either may put the family name first, and it may be several words, joined or apart: García Márquez, Le Cun.
    theirs = _readings(known, family_first=False)
    return any(
        len(family) > 1 and _same_given(given, other_given)
        for family, given in _readings(written, family_first=True)
        for other_family, other_given in theirs
        if family == other_family
    )


def is_same_inverted(family: Name, given: Name, known: Name) -> bool:
    """`van der Maaten, Laurens`, whether or not the record has the particles."""
    spellings = {"".join(family), "".join(part for part in family if part not in _PARTICLES)}
    return _is_rearranged(given + family, known) or any(
        other_family in spellings and bool(other_given) and _same_given(given, other_given)
        for other_family, other_given in _readings(known, family_first=False)
    )


def is_misspelt(written: Name, known: Name) -> bool:
    """One word is a letter off, and the rest is the same person's. Both have the given name first."""
    fixes = (
        (*written[:index], right, *written[index + 1 :])
        for index, word in enumerate(written)
        for right in known
        if len(right) > 2 and len(word) > 2 and DamerauLevenshtein.distance(word, right, score_cutoff=1) == 1
    )
    return any(is_same_person(fixed, known) for fixed in fixes)


def is_longer_form(written: Name, known: Name) -> bool:
    """People shorten their family names, as Gholaminejad to Gholami."""
    short, long = sorted((written[-1], known[-1]), key=len)
    return len(short) > 4 and len(long) > len(short) + 1 and short in long and _same_given(written[:-1], known[:-1])


def has_other_given_name(written: Name, known: Name) -> bool:
    """Whether the given name is made up from the right initial, and so is no second name or nickname."""
    return written[0][0] == known[0][0] and min(len(written[0]), len(known[0])) > 4 and written[0][:3] != known[0][:3]


def share_family_name(written: Name, known: Name) -> bool:
    family = written[0] if len(written[-1]) == 1 else written[-1]
    return len(family) > 1 and family == known[-1]


def _lacks_a_word(written: Name, known: Name) -> bool:
    """Whether one name is the other less a word, such as half of a double family name."""
    if set(written).isdisjoint(known):
        return False
    ours, theirs = ({part for part in name if len(part) > 1 and part not in _PARTICLES} for name in (written, known))
    fewer, more = sorted((ours, theirs), key=len)
    return len(fewer) > 1 and fewer < more


def _is_rearranged(written: Name, known: Name) -> bool:
    """Records and exports put a name's words in any order, and join them: `G. LoweDavid`."""
    joined = "".join(known)
    return all(part in joined for part in written) and sorted(joined) == sorted("".join(written))


@remembering(20_000)
def _readings(name: Name, family_first: bool) -> list[tuple[str, Name]]:
    """Each way to divide a name into a family name and given names."""
    readings = [("".join(name[cut:]), name[:cut]) for cut in range(max(len(name) - 3, 0), len(name))]
    if family_first or len(name[-1]) == 1:
        readings += [("".join(name[:cut]), name[cut:]) for cut in range(1, min(len(name), 4))]
    if len(name) > 2 and name[-2] not in _PARTICLES:
        readings.append((name[-2], name[:-2]))
    return readings


def _same_given(written: Name, known: Name) -> bool:
    written, known = (tuple(part for part in name if part not in _PARTICLES) for name in (written, known))
    if not written or not known or "".join(written) == "".join(known):
        return True
    if _same_word(written[0], known[0]):
        # A middle name may be left out, but not changed.
        return len(written) == 1 or len(known) == 1 or any(a[0] == b[0] for a in written[1:] for b in known[1:])
    # Some people go by their middle name: F. Scott Fitzgerald.
    return any(
        len(one[0]) > 1 and any(middle in (one[0], one[0][0]) for middle in other[1:])
        for one, other in ((written, known), (known, written))
    )


def _same_word(one: str, other: str) -> bool:
    short, long = sorted((one, other), key=len)
    if short == long or (long.startswith(short) and len(short) != 2):
        return True
    is_respelt = _consonants(short) == _consonants(long) and fuzz.ratio(short, long) >= SAME_SPELLING
    return is_respelt or any(short in forms and long in forms for forms in _FORMS)


def _consonants(word: str) -> str:
    return re.sub(r"[aeiouy]|(.)(?=\1)", "", word)


_FORMS = [frozenset(tokens(forms)) for forms in _SHORT_FORMS.split(",")]
