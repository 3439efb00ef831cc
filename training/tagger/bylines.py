"""A list of authors, as each citation style writes it."""

import re
from collections.abc import Sequence
from random import Random

# What stands between names, what may stand before the last, and what may stand for the rest.
_USUAL = (", ", (", and ", " and ", ", and ", ", ", " & "), (" et al.", ", et al.", " et al"))
_JOINTS = {
    "apa": (", ", (", & ", ", & ", ", and "), _USUAL[2]),
    "harvard": (", ", (" and ", " & ", ", "), _USUAL[2]),
    "vancouver": (", ", (", ", ", ", ", ", " and "), _USUAL[2]),
    "trailing": (", ", (", ", ", ", " & ", " et "), _USUAL[2]),
    "capitals": (", ", (", ",), (", et al", ", 等")),
    "acs": ("; ", ("; ",), ("; et al.",)),
    "semicolons": ("; ", ("; ",), ("; et al.",)),
    "short": (", ", (" & ", " and "), (" et al.",)),
}


def author_list(authors: Sequence[str], style: str, random: Random) -> str:
    between, before_last, others = _JOINTS.get(style, _USUAL)
    if style == "german":
        between = random.choice(("/", "/", " / ", "; ", "; "))
        before_last, others = (between, between, " und "), (" u. a.", " u.a.", " et al.")
    space = random.choice((" ", " ", ""))
    names = [_name(author, style, position, space, random) for position, author in enumerate(authors)]
    if len(names) > 2 and random.random() < (0.85 if style == "short" else 0.25):
        return between.join(names[: 1 if style == "short" else random.choice((1, 1, 3))]) + random.choice(others)
    return random.choice(before_last).join(filter(None, (between.join(names[:-1]), names[-1])))


def _name(author: str, style: str, position: int, space: str, random: Random) -> str:
    *given, family = re.sub(r" \d+$", "", author).split()
    # Catalogues hold few middle initials, accents and prefixes, and bibliographies many.
    if random.random() < (0.05 if style in ("full", "mla") else 0.35):
        given.append(random.choice("ABCDEFGHJKLMPRSTWÉÖÅŁ") + ".")
    if random.random() < 0.03:
        family = f"{random.choice(('van', 'de', 'van der', 'von', 'De', 'Le', 'da'))} {family}"
    if random.random() < 0.01:
        family += " Jr."
    prefix = random.choice(("Md. ", "Md. ", "Dr. ", "Ch. ", "Yu. ")) if random.random() < 0.02 else ""
    dotted = space.join("-".join(f"{part[0]}." for part in name.split("-") if part) for name in given)
    letters, whole = "".join(name[0] for name in given), " ".join(given)
    forms = {
        "apa": f"{family}, {dotted}",
        "acs": f"{family}, {dotted}",
        "harvard": f"{family}, {dotted.replace(' ', '')}",
        "vancouver": f"{family} {letters}",
        "semicolons": f"{family} {letters}",
        "capitals": f"{family.upper()} {space.join(letters)}",
        "trailing": f"{family} {dotted}",
        "ieee": f"{prefix}{dotted} {family}",
        "legal": f"{random.choice((letters, whole.replace('.', '')))} {family}",
        "german": f"{family}, {whole}",
        "bracketed": f"{family.upper()} ({random.choice((dotted, whole))})",
        "short": family,
        "mla": f"{family}, {whole}" if position == 0 else f"{whole} {family}",
    }
    return forms.get(style, f"{prefix}{whole} {family}").strip(" ,")
