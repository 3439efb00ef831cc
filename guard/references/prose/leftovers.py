"""Which of the items that gave no reference were entries all the same, so that none is dropped in silence."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from guard.references.clarity import PROSE
from guard.references.lines import Line
from guard.references.model import Reference

_BACK_REFERENCE = re.compile(r"(?i)\W*(?:ibid|id\.|ebd|ebenda|там же)|.{0,60}\b(?:op|loc)\. cit")
# A bold subheading, or markup that stands where a bibliography will be put.
_NOT_TEXT = re.compile(r"\*\*[^*\d]{1,60}\*\*$|:::|</?\w+[ >]|<!--|\\\w|\{")
# A block with more runs of lower-case words than this is a remark, if it has no label and nothing was read in it.
MOST_PHRASES = 4


def may_be_entry(line: Line) -> bool:
    """False for "ibid.", for a subheading, and for a remark between entries."""
    if line.is_heading or _BACK_REFERENCE.match(line.text) or not any(map(str.isalnum, line.text)):
        return False
    is_remark = len(PROSE.findall(line.text[:1_000])) > MOST_PHRASES or line.text.rstrip("*").endswith(":")
    return bool(line.number) or not (is_remark or _NOT_TEXT.match(line.text))


def unread_entries(references: Sequence[Reference], leftovers: Sequence[Reference]) -> list[Reference]:
    """Those under a bibliography's heading, and those in a numbered list that is mostly references."""
    unread = {leftover.start: leftover for leftover in leftovers if leftover.is_in_bibliography}
    skipped = {leftover.start for leftover in leftovers}
    for items in numbered_lists([*references, *leftovers]):
        read = [item for item in items if item.start not in skipped]
        for item in items:
            is_between = bool(read) and read[0].start < item.start < read[-1].start
            if item.start in skipped and (2 * len(read) >= len(items) or (is_between and 4 * len(read) >= len(items))):
                unread[item.start] = item
    return sorted(unread.values(), key=lambda entry: entry.start)


def numbered_lists(items: Sequence[Reference]) -> Iterator[list[Reference]]:
    """A list goes on while its numbers rise."""
    numbered = [item for item in items if item.syntax in ("text", "keyed") and (item.label or "").isdecimal()]
    numbered.sort(key=lambda item: item.start)
    restarts = [place for place, (one, other) in enumerate(pairwise(numbered), 1) if number(other) <= number(one)]
    return (numbered[start:end] for start, end in pairwise([0, *restarts, len(numbered)]) if start < end)


def number(item: Reference) -> int:
    return int(item.label or 0)
