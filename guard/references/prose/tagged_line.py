"""The fields of a line that is known to be one entry of a bibliography."""

import re

from guard.references.lines import Line
from guard.references.model import Field, Written
from guard.references.tagger import Tagger
from guard.references.values import trim

Tagged = list[tuple[Field, Written]]
_INITIAL = re.compile(r"\b[A-Z]\.")
# A rule in place of the names means the authors of the entry before.
_SAME_AUTHORS = re.compile(r"(?:[-_]{2,}|[–—―]+|-(?=[,.]))(?: ?[-–—_]+)*[.,:]?(?=\s+\S)")
# The names that a rule stands for are read again for each rule.
LONGEST_REPEATED = 1_000


def tag_entry(tagger: Tagger, line: Line, earlier_authors: str = "") -> Tagged:
    rule = _SAME_AUTHORS.match(line.text)
    if rule and 0 < len(earlier_authors) <= LONGEST_REPEATED:
        return _after_rule(tagger, line, rule.end(), earlier_authors)
    tagged = tagger.tag(line.text, line.offset)
    if "authors" in (fields := dict(tagged)) or "title" not in fields:
        return tagged
    # In prose these could be anyone's names. At the head of an entry they are its authors.
    opening = Written(line.text[: tagged[0][1].start - line.offset], line.offset, tagged[0][1].start)
    names = trim("authors", opening) if _INITIAL.search(opening.value) else None
    return [("authors", names), *tagged] if names else tagged


def has_rule_for_authors(line: Line) -> bool:
    return bool(_SAME_AUTHORS.match(line.text))


def _after_rule(tagger: Tagger, line: Line, rule_length: int, names: str) -> Tagged:
    """The names are put back, since the tagger may not know an entry without them."""
    rest, rest_start = line.text[rule_length:], line.offset + rule_length
    restored = f"{names.rstrip('.')}." if not rest.lstrip().startswith(("and ", "& ")) else names
    tagged = tagger.tag(restored + rest, rest_start - len(restored))
    # The rule can stand for the first of several authors.
    more = next((written for name, written in tagged if name == "authors" and written.end > rest_start), None)
    authors = Written(more.value, line.offset, more.end) if more else Written(names, line.offset, rest_start)
    return [("authors", authors), *((name, written) for name, written in tagged if written.start >= authors.end)]
