"""One line with the fields that the tagger finds in it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Self

from guard.references.clarity import is_year_of_work
from guard.references.lines import Line
from guard.references.model import Field, Written
from guard.references.prose.titles import ARXIV_LABEL, is_title_case, names_people
from guard.references.tagger import Tagger
from guard.references.values import trim

Tagged = list[tuple[Field, Written]]
TITLE_MARKS = ('"', "“", "‘", "'", "*", "_", "[")
_INITIAL = re.compile(r"\b[A-Z]\.")
_CITED_NAMES = re.compile(r"\b[A-Z]\.|\bet al|\w [A-Z]{1,2}(?:,|$)|\w (?:&|and) \w+$")
_BY = re.compile(r"(?i)\b(?:by|von|par|por|de|di)\W{1,4}$")
# Where a work is found, in capitals and numbers alone: ". Public Law 101-336, 104 Stat. 327."
_LOCATORS = re.compile(r"\.(?: [A-Z\d][\w.,:()–-]*+){1,12}(?<=\d\.)")
# A full stop before a number, as in "no. 1", ends no sentence.
_SENTENCE_BREAK = re.compile(r"[.;!?]\W{0,40} (?!\d)")
# Sentences with no name, year, quotation or emphasis in them, perhaps after a bold label, are not worth tagging.
_ONLY_SENTENCES = re.compile(
    r"(?:\*\*[A-Z](?:(?! by )[A-Za-z /&-]){1,50}+(?::\*\*|\*\*:) )?"
    r"(?:[A-Z](?:[a-z ,;:'’()/%$-]|(?<= )I\b|\d{1,3}+(?!\d)){12,}+[.!?]?+ ?+)++"
)
SHORTEST_SKIPPED = 60
# A bold title, its authors and year in brackets, and then words in no quotes or emphasis.
_BEFORE_DESCRIPTION = re.compile(r"\*\*[^*]{1,250}\*\* \([^()]{3,250}\d{4}\)(?=(?::| [-–—]) \w)")
# As in "Roe et al. 2017, Tides are all you need". The tagger takes such a title for a sentence if nothing follows it.
# Two names are read only in that very form, since "War and Peace (1869). An epic of Russia" has none.
_SURNAME = r"[^\W\d_a-z][\w'’-]{1,30}"
_AUTHOR_YEAR_TITLE = re.compile(
    rf"(?P<authors>{_SURNAME}(?: et al\.?|(?:, {_SURNAME})?,? (?:and|&) {_SURNAME}(?=,? \d{{4}},))),? "
    r"\(?(?P<year>(?:1[5-9]|20)\d\d)[a-z]?\)?[,.] "
    r"(?!(?:They|This|These|It|The authors) )(?P<title>[A-Z][^\s.;()]{0,40}(?: [^\s.;()]{1,40}){2,20}(?<!:))\.?"
)
# A rule in place of the names means the authors of the entry before.
SAME_AUTHORS = re.compile(r"(?:[-_]{2,}+|[–—―]++|-(?=[,.]))(?: ?[-–—_]+)*+[.,:]?(?=\s+\S)")
# The names that a rule stands for are read again for each rule.
LONGEST_REPEATED = 1_000


@dataclass(frozen=True)
class TaggedLine:
    line: Line
    spans: Tagged
    tagger: Tagger
    # Where the title is that of a known work, this is where its mention ends.
    known_end: int = 0

    @classmethod
    def in_prose(cls, line: Line, tagger: Tagger) -> Self:
        if len(line.text) > SHORTEST_SKIPPED and _ONLY_SENTENCES.fullmatch(line.text):
            return cls(line, [], tagger)
        spans = _without_description(_tag(line, tagger), line, tagger)
        return cls(line, without_stray_years(spans, line), tagger)

    @classmethod
    def as_entry(cls, line: Line, tagger: Tagger, earlier_authors: str) -> Self:
        """The line is known to be an entry of a bibliography."""
        rule = SAME_AUTHORS.match(line.text)
        if rule and 0 < len(earlier_authors) <= LONGEST_REPEATED:
            return cls(line, _after_rule(line, rule.end(), earlier_authors, tagger), tagger)
        spans = _tag(line, tagger)
        if not spans and (label := ARXIV_LABEL.search(line.text)):
            # Words that have only an id after them are too little for the tagger to go on.
            words = Written(line.text[: label.start()], line.offset, line.offset + label.start())
            field: Field = "authors" if names_people(words.value, tagger.lexicon) else "title"
            return cls(line, [(field, written)] if (written := trim(field, words)) else [], tagger)
        if "title" in dict(spans) and "authors" not in dict(spans):
            # In prose these could be anyone's names. At the head of an entry they are its authors.
            opening = Written(line.text[: spans[0][1].start - line.offset], line.offset, spans[0][1].start)
            if _INITIAL.search(opening.value) and (names := trim("authors", opening)):
                spans.insert(0, ("authors", names))
        return cls(line, spans, tagger)

    @cached_property
    def fields(self) -> dict[Field, Written]:
        """The first value of each."""
        fields: dict[Field, Written] = {}
        for name, written in self.spans:
            fields.setdefault(name, written)
        return fields

    @cached_property
    def certainty(self) -> float:
        return self.tagger.certainty(self.line.text)

    @property
    def is_title_marked(self) -> bool:
        title = self.fields.get("title")
        return title is not None and self.line.text.endswith(TITLE_MARKS, 0, title.start - self.line.offset)

    @property
    def opens_with_authors(self) -> bool:
        """Whether it starts as an entry does, and not as a sentence about its authors."""
        authors, line = self.fields.get("authors"), self.line
        if not authors or authors.start != line.offset:
            return False
        return line.text.startswith((".", ","), authors.end - line.offset)

    @cached_property
    def has_byline(self) -> bool:
        """Whether its authors are introduced as authors, or look like people's names."""
        if not (authors := self.fields.get("authors")):
            return False
        if self._is_after_by(authors) and self.is_title_marked:
            return True
        is_introduced = (
            self._is_after_by(authors) or "year" in self.fields or (self.is_title_marked and self.line.listed)
        )
        return names_people(authors.value, self.tagger.lexicon, is_introduced)

    @property
    def is_plainly_cited(self) -> bool:
        """Whether it has a byline in a form that shows a citation, even where nothing in print has been spoken of."""
        authors, title = self.fields.get("authors"), self.fields.get("title")
        if title and self.opens_with_authors and _LOCATORS.fullmatch(self.line.text[title.end - self.line.offset :]):
            return True
        if not (authors and title and self.has_byline):
            return self.has_byline
        if self._is_after_by(authors):
            return self.is_title_marked or self.line.listed or "year" in self.fields or self.line.end - authors.end < 2
        if _CITED_NAMES.search(authors.value):
            return True
        between = self.line.text[
            min(title.end, authors.end) - self.line.offset : max(title.start, authors.start) - self.line.offset
        ]
        # Without a year, brackets hold another name for a thing, and a colon follows a speaker or a label.
        if re.search(r"[(:]", between):
            return False
        return self.is_title_marked or (len(between) < 4 and names_people(authors.value, self.tagger.lexicon))

    def _is_after_by(self, authors: Written) -> bool:
        return bool(_BY.search(self.line.text[: authors.start - self.line.offset][-12:]))

    def by_work(self) -> Iterator[Self]:
        """The same line once for each title in it, with that work's fields alone."""
        spans, line, cuts = self.spans, self.line, [0]

        def fitness(cut: int, following: int) -> tuple[int, bool, int]:
            """A good cut leaves neither side with a field twice, and falls between sentences or in a long gap."""
            sides = spans[max(cuts[-1], cut - 8) : cut], spans[cut : min(following + 1, cut + 8)]
            repeats = sum(len(side) - len(dict(side)) for side in sides)
            gap = line.text[spans[cut - 1][1].end - line.offset : spans[cut][1].start - line.offset]
            return -repeats, bool(_SENTENCE_BREAK.search(gap)), len(gap)

        for title, following in pairwise(place for place, (name, _) in enumerate(spans) if name == "title"):
            cuts.append(max((fitness(cut, following), cut) for cut in range(title + 1, following + 1))[1])
        return (replace(self, spans=spans[start:end]) for start, end in pairwise([*cuts, len(spans)]))


def without_stray_years(spans: Tagged, line: Line) -> Tagged:
    ends = [line.offset, *(written.end for _, written in spans)]
    return [
        (name, written)
        for (name, written), previous_end in zip(spans, ends, strict=False)
        if name != "year" or is_year_of_work(written, line, previous_end)
    ]


def _tag(line: Line, tagger: Tagger) -> Tagged:
    spans = tagger.tag(line.text, line.offset)
    if dict(spans).keys() - {"authors", "year"} or not (found := _AUTHOR_YEAR_TITLE.fullmatch(line.text)):
        return spans
    names: tuple[Field, ...] = ("authors", "year", "title")
    return [
        (name, written)
        for name in names
        if (written := trim(name, Written(found[name], line.offset + found.start(name), line.offset + found.end(name))))
    ]


def _without_description(spans: Tagged, line: Line, tagger: Tagger) -> Tagged:
    """A terse description looks like a title to the tagger. One in title case may be a title after its nickname."""
    if not (head := _BEFORE_DESCRIPTION.match(line.text)):
        return spans
    later = {name: written for name, written in spans if written.start >= line.offset + head.end()}
    if "title" not in later or "authors" in later or is_title_case(later["title"].value):
        return spans
    head_spans = tagger.tag(head[0], line.offset)
    return head_spans if "title" in dict(head_spans) else spans


def _after_rule(line: Line, rule_length: int, names: str, tagger: Tagger) -> Tagged:
    """The names are put back, since the tagger may not know an entry without them."""
    rest, rest_start = line.text[rule_length:], line.offset + rule_length
    restored = names if rest.lstrip().startswith(("and ", "& ")) else f"{names.rstrip('.')}."
    spans = tagger.tag(restored + rest, rest_start - len(restored))
    # The rule can stand for the first of several authors.
    more = next((written for name, written in spans if name == "authors" and written.end > rest_start), None)
    authors = Written(more.value, line.offset, more.end) if more else Written(names, line.offset, rest_start)
    return [("authors", authors), *((name, written) for name, written in spans if written.start >= authors.end)]
