"""One reference in running text, while its lines are still arriving."""

import re
from dataclasses import dataclass, field
from itertools import pairwise

from guard.references.keys import Collector
from guard.references.lines import Line
from guard.references.model import Field, Reference, Written
from guard.references.values import join_names

Tagged = list[tuple[Field, Written]]
# A full stop before a number, as in "no. 1", ends no sentence.
_SENTENCE_BREAK = re.compile(r"[.;!?]\W{0,40} (?!\d)")


@dataclass
class OpenEntry:
    start: int
    end: int
    label: str | None
    collector: Collector = field(default_factory=Collector)
    # The field that the entry starts with, whose return starts the next one.
    leading: Field | None = None
    # Whether it has `Key: value` lines, and whether its title stands out by a key, quotes or emphasis.
    keyed: bool = False
    marked: bool = False
    # How the title came: after a key, or on a line of its own.
    title_keyed: bool = False
    title_alone: bool = False
    # Small models number each field. In any other list, a number starts the next item.
    numbers_each_line: bool = True
    # The first line, which is the title if no other turns up.
    heading: Written | None = None
    # A key whose value is on the lines below it, and the names listed there so far.
    awaited: str | None = None
    names: list[Written] = field(default_factory=list)

    @property
    def is_record(self) -> bool:
        """Whether it is `Key: value` lines, rather than a line of text that a key such as `DOI:` follows."""
        return self.title_keyed or (self.keyed and (self.title_alone or self.heading is not None))

    @property
    def is_blank(self) -> bool:
        """Whether it is so far only a line of prose, such as "Here is the citation:"."""
        return not (self.collector.primary or self.heading or self.keyed or self.label)

    @property
    def is_untitled_work(self) -> bool:
        return self.has("doi") or (self.keyed and self.collector.names_a_work)

    def has(self, *fields: Field) -> bool:
        return all(name in self.collector.primary for name in fields)

    def ends_before(self, following: Field | None) -> bool:
        return following is not None and following in ("title", self.leading) and self.has(following)

    def add(self, tagged: Tagged) -> None:
        for name, written in tagged:
            self.collector.primary.setdefault(name, written)

    def agrees_with(self, tagged: Tagged) -> bool:
        """Whether these fields only add to the entry or say again what it has."""
        known = self.collector.primary
        return all(known[name].value == written.value if name in known else name != "title" for name, written in tagged)

    def is_restated_by(self, text: str) -> bool:
        return any(
            text.lstrip("*_").startswith(written.value.rstrip(".")) for written in self.collector.primary.values()
        )

    def settle_names(self) -> None:
        if self.names:
            self.add([("authors", join_names(self.names))])
            self.names = []

    def reference(self) -> Reference | None:
        self.settle_names()
        fields = self.collector.fields
        if self.heading and "title" not in fields:
            fields = {"title": self.heading, **fields}
        # "Battle of Hastings (1066)" is no reference: a title that nothing marks needs more than a date.
        supported = "authors" in fields or "doi" in fields or fields.keys() >= {"venue", "year"}
        # A title, a venue and a date rather than a year are an event.
        if self.keyed and fields.keys() == {"title", "venue", "year"} and not self.has("year"):
            return None
        supported |= self.marked and (self.has("year") or "venue" in fields)
        if supported if "title" in fields else self.is_untitled_work:
            return Reference(self.start, self.end, fields, "keyed" if self.is_record else "text", self.label)
        return None


def by_work(tagged: Tagged, line: Line) -> list[Tagged]:
    """A line's fields, in one group for each title in it."""
    titles = [index for index, (name, _) in enumerate(tagged) if name == "title"]
    cuts = [0]

    def fitness(cut: int, following: int) -> tuple[int, bool, int]:
        """A good cut leaves neither side with a field twice, and falls between sentences or in a long gap."""
        sides = tagged[max(cuts[-1], cut - 8) : cut], tagged[cut : min(following + 1, cut + 8)]
        repeats = sum(len(side) - len(dict(side)) for side in sides)
        gap = line.text[tagged[cut - 1][1].end - line.offset : tagged[cut][1].start - line.offset]
        return -repeats, bool(_SENTENCE_BREAK.search(gap)), len(gap)

    for title, following in pairwise(titles):
        cuts.append(max((fitness(cut, following), cut) for cut in range(title + 1, following + 1))[1])
    return [tagged[start:end] for start, end in pairwise([*cuts, len(tagged)])]
