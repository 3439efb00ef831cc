"""What an entry takes from those that its `xdata` and `crossref` name, by biblatex's default rules."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace

from guard.references.bibtex.entry import FIELD_NAMES, PART_TYPES, BibtexEntry, BibtexValue
from guard.references.bibtex.syntax import split_value

# `author = {xdata=team-author-2}` takes one name from the entry `team`, and without the number it takes them all.
_ONE_VALUE = re.compile(r"\bxdata=([^\s=-]++)-([a-z]++)(?:-(\d{1,4}))?")
# Every entry that takes one name from a list has to split it anew.
LONGEST_SHARED_LIST = 2_000
# An entry that has one name of a group takes none of it. biber would pass on the parent's DOI, link and pages too,
# which say nothing of the child's own.
_GROUPS = (("title", "subtitle"), ("author",), FIELD_NAMES["venue"], FIELD_NAMES["year"], ("publisher",), ("volume",))


def parent_keys(entry: BibtexEntry) -> list[str]:
    singles = (found[1] for value in entry.values.values() for found in _ONE_VALUE.finditer(value.text))
    return [*entry.keys_in("xdata"), *singles, *entry.keys_in("crossref")]


def inherited_values(
    entry: BibtexEntry, find: Callable[[str], BibtexEntry | None]
) -> Iterator[tuple[str, BibtexValue, BibtexEntry]]:
    """Each name and value, with the entry whose text has it. The caller sets each value before it asks for the next."""
    for name, value in list(entry.values.items()):
        if _ONE_VALUE.search(value.text):
            yield name, _with_single_values(value, find), entry
    for parent in filter(None, map(find, entry.keys_in("xdata"))):
        # Unlike a crossref's values, these replace the entry's own.
        yield from ((name, value, parent) for name, value in list(parent.values.items()) if name != "ids")
    for parent in filter(None, map(find, entry.keys_in("crossref")[:1])):
        offered = _offered(parent, entry)
        for group in _GROUPS:
            if entry.values.keys().isdisjoint(group):
                yield from ((name, offered[name], parent) for name in group if name in offered)


def _offered(parent: BibtexEntry, child: BibtexEntry) -> dict[str, BibtexValue]:
    offered = {name: parent.values[name] for group in _GROUPS for name in group if name in parent.values}
    is_in_parent = child.type in PART_TYPES and parent.type not in PART_TYPES
    # The title of a work in several volumes is neither a volume's title nor a chapter's venue.
    is_multivolume = parent.type.startswith("mv")
    if is_in_parent or is_multivolume:
        offered.pop("subtitle", None)
        if (title := offered.pop("title", None)) and not is_multivolume:
            offered["booktitle"] = title
    return offered


def _with_single_values(value: BibtexValue, find: Callable[[str], BibtexEntry | None]) -> BibtexValue:
    """Only the first reference is followed. A value that thus lacks a part can only be confirmed."""
    first, *others = _ONE_VALUE.finditer(value.text)
    text = parent.text_of(first[2]) if (parent := find(first[1])) else ""
    if first[3]:
        names = split_value(text, r"\sand\s") if len(text) <= LONGEST_SHARED_LIST else []
        text = "".join(names[int(first[3]) - 1 : int(first[3])])
    whole = value.text[: first.start()] + text + _ONE_VALUE.sub("", value.text[first.end() :])
    return replace(value, text=whole, is_clear=value.is_clear and bool(text) and not others)
