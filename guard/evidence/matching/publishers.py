"""Whether two names are one publisher's, or a publisher's and its imprint's."""

import re
from functools import cache
from pathlib import Path

from guard.evidence.matching.difference import Likeness
from guard.text import words

_COMMON_WORDS = frozenset(
    "and of the for at press books book publisher publishers publishing publications publication pub publ university "
    "univ up verlag editions edition group house company co inc ltd llc limited corporation sons media science "
    "sciences business international education association society institute american new york london ny us usa "
    "uk".split()
)
_UNIVERSITY_PRESS = re.compile(r"\buniv(?:ersity)?\b.*\bpress\b")
# The rest of a longer name is not read.
LONGEST_NAME = 300


def compare_publishers(written: str, recorded: str) -> Likeness:
    ours, theirs = (" ".join(words(name[:LONGEST_NAME])) for name in (written, recorded))
    if ours == theirs or (set(ours.split()) & set(theirs.split())) - _COMMON_WORDS or _houses(ours) & _houses(theirs):
        return "same"
    # A name that the table lacks may be an imprint of any house.
    are_known = all(_houses(name) or _UNIVERSITY_PRESS.search(name) for name in (ours, theirs))
    is_shared = "trade" in dict(_houses(ours)) or "host" in dict(_houses(theirs))
    return "other" if are_known and not is_shared else "variant"


def _houses(name: str) -> set[tuple[str, str]]:
    return {house for imprint, house in _imprints() if imprint in f" {name} "}


@cache
def _imprints() -> list[tuple[str, tuple[str, str]]]:
    """Each name between spaces, with its house's kind and name."""
    lines = Path(__file__).with_name("publishers.tsv").read_text(encoding="utf-8").splitlines()
    rows = (line.split("\t") for line in lines if not line.startswith("#"))
    return [(f" {name.lower()} ", (kind, names[0])) for kind, *names in rows for name in names]
