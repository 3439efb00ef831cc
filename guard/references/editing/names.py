"""Writing a list of names as a citation style would have it."""

import re
from collections.abc import Callable, Sequence

_ET_AL = re.compile(r",? et\.? al\b\.?")
_BULLET = re.compile(r"[,;]?[ \t]*\r?\n\s*(?:[-*+•] |(\d+)[.)] )?")
_BETWEEN_STRINGS = re.compile(r'", ?"')
_FAMILY = re.compile(
    r"(?:(?:\b(?:van|von|der|den|de|del|della|di|dos|da|la|le|ter|ten)|(?<= )(?:Van|Von|De|La|Le)) )*\S+(?: [JS]r\.?)?$"
)
_INITIAL = r"[^\W\d_a-z]"
# Styles name this many authors at the most.
MOST_NAMES = 20


def name_parts(name: str) -> tuple[str, str]:
    """Given names, and the family name. An organisation's name is in braces, as in BibTeX, and is not divided."""
    if name.startswith("{") and name.endswith("}"):
        return "", name[1:-1]
    family, comma, given = name.partition(", ")
    if comma and not re.fullmatch(r"[JS]r\.?", given):
        return given, family
    match = _FAMILY.search(name := name.replace(",", "").strip())
    return (name[: match.start()].strip(), match[0]) if match else ("", name)


def names_like(written: str, names: Sequence[str]) -> str:
    """The names in the style of the list that they replace."""
    cut = _ET_AL.search(written)
    first, rest = _name_styles(written[: cut.start()] if cut else written)
    styled = [(rest if index else first)(*name_parts(name)).strip(" ,") for index, name in enumerate(names)]
    if between := _BETWEEN_STRINGS.search(written):
        return between[0].join(styled)
    if bullet := _BULLET.search(written):
        marks = (re.sub(r"\d+", str(int(bullet[1] or 0) + index), bullet[0]) for index in range(len(styled)))
        return styled[0] + "".join(mark + name for mark, name in zip(marks, styled[1:], strict=False))
    kept = (3 if re.search("[,&]| and ", written[: cut.start()].partition(". ")[2]) else 1) if cut else MOST_NAMES
    if len(styled) > kept:
        return ", ".join(styled[:kept]) + (cut[0] if cut else " et al.")
    has_only_commas = first is _whole and "," in written and not re.search("&| and ", written)
    if ";" in written or first is _vancouver or has_only_commas or len(styled) == 1:
        return ("; " if ";" in written else ", ").join(styled)
    if written.count(" and ") > 1:
        return " and ".join(styled)
    last = "&" if "&" in written or (first is _apa and " and " not in written) else "and"
    comma = "," if len(styled) > 2 or "," in styled[0] else ""
    return f"{', '.join(styled[:-1])}{comma} {last} {styled[-1]}"


Style = Callable[[str, str], str]


def _name_styles(written: str) -> tuple[Style, Style]:
    """The style of the first name, and that of the others."""
    if re.match(rf"[^,.]+, {_INITIAL}(?:\.|$)", written):
        return _apa, _apa
    if re.match(rf"[^,.]+ {_INITIAL}{{1,3}}(?:,|$)", written):
        return _vancouver, _vancouver
    if re.match(rf"{_INITIAL}\. ", written):
        return _ieee, _ieee
    if re.fullmatch(r"\w+(?:(?:, \w+)*,? (?:and|&) \w+)?", written):
        return _family, _family
    if re.match(r"[^\s,]+, \w\w", written):
        return _inverted, _inverted if ";" in written else _whole
    return _whole, _whole


def _initials(given: str) -> str:
    words = re.findall(r"[\w-]+", given)
    return " ".join("-".join(f"{part[0]}." for part in word.split("-") if part) for word in words)


def _apa(given: str, family: str) -> str:
    return f"{family}, {_initials(given)}"


def _vancouver(given: str, family: str) -> str:
    return f"{family} {re.sub('[-. ]', '', _initials(given))}"


def _ieee(given: str, family: str) -> str:
    return f"{_initials(given)} {family}"


def _inverted(given: str, family: str) -> str:
    return f"{family}, {given}"


def _whole(given: str, family: str) -> str:
    return f"{given} {family}"


def _family(_: str, family: str) -> str:
    return family
