"""One reference in running text, while its lines are still arriving."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from guard.references.keys import Collector
from guard.references.lines import Line
from guard.references.model import Field, Reference, Syntax, Written
from guard.references.prose.surroundings import Setting
from guard.references.prose.tagged_line import Tagged, TaggedLine
from guard.references.prose.titles import ARXIV_LABEL
from guard.references.values import join_names

_BOLD = re.compile(r"\*\*[^\"“*]")
_INITIALS = re.compile(r"\b[A-Z]\.|\bet al")
_LOCATOR = re.compile(r"\d[-–.,:/ (]{1,2}\d|/\d")
_CITATION_IN_TEXT = re.compile(r"[*_]* ?\([A-Z]")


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
    # The first line as a title that needs no other field, in a list that is known to be of works.
    bare_title: Written | None = None
    follows_bare_title: bool = False
    # The first line, if it has no key, and what the text around it says.
    line: Line | None = None
    setting: Setting = field(default_factory=Setting)
    # Its authors look like people's names, or are introduced as authors.
    has_byline: bool = False
    is_plainly_cited: bool = False
    # Nothing around it suggests a reference, and the tagger is not sure of it either.
    is_doubtful: bool = False
    # Its title is that of a work which the prompt supplies.
    is_known: bool = False
    # It is only the topic of the works under it.
    is_topic: bool = False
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
        if self.has("doi") or self.is_bare_link or (self.keyed and self.collector.names_a_work):
            return True
        # Physicists and chemists give no title.
        if self._is_names_and_numbers:
            return True
        is_numbered = self.label is not None and self.has("venue")
        return self.has("authors", "year") and (self.setting.is_expected or is_numbered)

    @property
    def _is_names_and_numbers(self) -> bool:
        """Whether it is as "A. Vaswani et al., arXiv:1706.03762" is, with no year to show that it is a citation."""
        authors, line = self.collector.primary.get("authors"), self.line
        if not (authors and line and authors.start == line.offset):
            return False
        rest = line.text[authors.end - line.offset :]
        if ARXIV_LABEL.match(rest):
            return True
        return self.setting.is_expected and bool(_INITIALS.search(authors.value) and _LOCATOR.search(rest))

    @property
    def is_bare_link(self) -> bool:
        return bool(self.line and self.line.is_bare_link)

    def has(self, *fields: Field) -> bool:
        return all(name in self.collector.primary for name in fields)

    def add(self, tagged: Tagged) -> None:
        for name, written in tagged:
            self.collector.primary.setdefault(name, written)

    def add_line(self, tagged: TaggedLine) -> None:
        self.marked |= tagged.is_title_marked and not self.has("title")
        self.has_byline |= tagged.has_byline
        # The next item of a list can look like a name, and be just another item.
        is_next_item = (
            self.line and tagged.line is not self.line and tagged.line.listed and tagged.line.depth == self.line.depth
        )
        self.is_plainly_cited |= tagged.is_plainly_cited and not is_next_item
        self.is_doubtful &= not (tagged.line is not self.line and tagged.has_byline)
        self.add(tagged.spans)
        self.end = tagged.line.end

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
        if self.heading and "title" not in fields and not self.is_bare_link:
            fields = {"title": self.heading, **fields}
        is_linked_source = self.is_known and self.line is not None and "http" in self.line.text
        is_cited = self.setting.is_expected or is_linked_source or self.has("doi") or len(fields) > 3
        if self.setting.is_other_medium and not is_cited:
            return None
        if not self._is_supported(fields):
            if not self.bare_title or self.is_topic:
                return None
            year = fields.get("year")
            fields = {"title": self.bare_title, **({"year": year} if year and year.start > self.bare_title.end else {})}
        syntax: Syntax = "keyed" if self.is_record else "text"
        return Reference(
            self.start,
            self.end,
            fields,
            syntax,
            self.label,
            is_in_bibliography=self.setting.is_expected,
            is_known=self.is_known,
            details=self.collector.details,
        )

    def _is_supported(self, fields: Mapping[Field, Written]) -> bool:
        if "title" not in fields or self.is_known:
            return self.is_known or self.is_untitled_work
        # A title, a venue and a date rather than a year are an event.
        if self.keyed and fields.keys() == {"title", "venue", "year"} and not self.has("year"):
            return False
        if "authors" not in fields and re.match(r"[a-z]+ [a-z]", fields["venue"].value if "venue" in fields else ""):
            return False  # What was taken for its venue is the rest of a sentence.
        if self._is_in_sentence(fields) or (self.is_doubtful and "doi" not in fields and len(fields) < 4):
            return False
        if "doi" in fields or self.is_plainly_cited or (len(fields) > 2 and "year" in fields):
            return True
        if self.setting.is_expected and self.has("title"):
            return len(fields) > 1 or bool(
                self.line and ("http" in self.line.text or ARXIV_LABEL.search(self.line.text))
            )
        is_about_print = self.setting.is_about_print
        if "authors" in fields:
            return self.keyed or (is_about_print and (self.has_byline or len(fields) > 2))
        if "venue" in fields:
            is_sentence = bool(self.line and not self.line.listed)
            return self.marked and (self.keyed or self.setting.is_announced or (is_about_print and is_sentence))
        # "Battle of Hastings (1066)" is no reference, even in bold, unless books or papers are being spoken of.
        is_bold = bool(self.line and _BOLD.match(self.line.text))
        return self.marked and self.has("year") and (is_about_print or not is_bold)

    def _is_in_sentence(self, fields: Mapping[Field, Written]) -> bool:
        """Whether it is only a citation in running text, as "residual networks (He et al., 2016)" is."""
        line, title = self.line, fields["title"]
        if not line or line.listed or self.keyed or self.setting.is_expected or "doi" in fields:
            return False
        is_named_by_marks = self.marked and (" " in title.value or "venue" in fields)
        after_title = line.text[title.end - line.offset :][:6]
        return bool(_CITATION_IN_TEXT.match(after_title)) and not is_named_by_marks
