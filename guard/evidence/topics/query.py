"""Reading a search: its subject, and what it says about authors, years and books."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property

from guard.evidence.records import Record
from guard.references.editing.names import name_parts
from guard.text import printable, squashed, words

# The rest of a longer query is not read.
LONGEST_QUERY = 300
RECENT_YEARS = 5
_YEAR = r"(?:1[5-9]|20)\d\d"
_DATED = r"(?i)\b(?:(?:and|but) )?(?:(?:published|written)\s+)?"
_SPAN = re.compile(rf"{_DATED}(?:between |from |in )?({_YEAR}) ?(?:[-–]|to|and|until) ?({_YEAR})\b")
_BOUND = re.compile(
    rf"{_DATED}(since|after|before|until|up to|from|in) ({_YEAR})\b( onwards?| on$| (?:or|and) (?:later|newer))?"
)
_LAST_YEARS = re.compile(rf"{_DATED}(?:in|from|of) the (?:last|past) (\d\d?) years\b")
_WORKS = r"(?:text)?books?|papers?|articles?|publications?|works?|studies|research|literature|sources|references|novels"
_PRAISE = (
    r"some|a|an|the|\d{1,2}|two|three|four|five|ten|good|best|top|key|important|influential|seminal|classic|famous|"
    r"foundational|recent|latest|new|academic|scholarly|scientific|research|most|highly|cited"
)
_FRAME = re.compile(
    rf"(?i)^(?P<praise>(?:(?:{_PRAISE}) )*)(?P<works>{_WORKS})(?: (?:on|about|regarding|concerning)\b|(?= by )|$)"
)
# Fewer words are praise here, since "key exchange papers" starts with its subject.
_TRAILING_FRAME = re.compile(
    r"(?i)^(?P<praise>(?:(?:some|a|the|good|best|recent|latest) )*)(?P<subject>.+) (?P<works>books|textbooks?|papers)$"
)
_RECENT = re.compile(r"(?i)\b(?:recent|latest|new)\b")
_NAME = r"(?!(?i:on|about|and|et)\b)[^\W\d][\w.'’-]*"
_BYLINE = re.compile(
    rf"(?:^| )(?:written )?by (?P<names>{_NAME}(?:(?: | and | & |, ){_NAME}){{0,5}})(?: et al\.?)?(?=$| (?:on|about) )"
)
_POSSESSIVE = re.compile(rf"^(?P<names>[A-Z][\w.-]*(?: [A-Z][\w.-]*){{0,2}})['’]s (?=(?:{_WORKS})\b)")


@dataclass(frozen=True)
class Person:
    family: str
    given: str = ""

    @classmethod
    def named(cls, name: str) -> "Person":
        """dblp numbers namesakes."""
        given, family = name_parts(name[:100].rstrip(" 0123456789"))
        return cls(squashed(family), next(iter(words(given)), ""))

    def is_among(self, names: Sequence[str]) -> bool:
        # The first test is the quicker, and most records fail it.
        return self.family in squashed(" ".join(names)) and any(self._may_be(Person.named(name)) for name in names)

    def _may_be(self, other: "Person") -> bool:
        return self.family == other.family and (
            self.given.startswith(other.given) or other.given.startswith(self.given)
        )


@dataclass(frozen=True)
class TopicQuery:
    subject: str
    # The names as they were written.
    authors: tuple[str, ...] = ()
    first_year: int | None = None
    last_year: int | None = None
    wants_books: bool = False
    wants_papers: bool = False

    @cached_property
    def people(self) -> list[Person]:
        return list(map(Person.named, self.authors))

    @cached_property
    def years(self) -> range:
        return range(self.first_year or 0, (self.last_year or date.today().year + 1) + 1)

    def admits(self, record: Record) -> bool:
        """Whether the record can be cited, and meets every condition but the subject."""
        if not record.authors or not record.year or record.year not in self.years:
            return False
        if self.wants_papers if record.is_book else self.wants_books:
            return False
        return all(person.is_among(record.authors) for person in self.people)


def readings(text: str) -> list[TopicQuery]:
    """The likeliest comes first. "Learning by Doing" names no author, which only a search for one can show."""
    text, first_year, last_year = _without_years(" ".join(printable(text[:LONGEST_QUERY]).split()))
    text = " ".join(text.split()).strip(" ,.?!\"'")
    byline = _BYLINE.search(text) or _POSSESSIVE.match(text)
    authors = tuple(re.split(" and | & |, ", byline["names"])) if byline else ()
    unsigned = text.replace(byline[0], "", 1).strip() if byline else text
    if frame := _FRAME.match(unsigned) or _TRAILING_FRAME.match(unsigned):
        if _RECENT.search(frame["praise"]) and not first_year and not last_year:
            first_year = date.today().year - RECENT_YEARS
        subject, works = frame.groupdict().get("subject") or unsigned[frame.end() :], frame["works"].lower()
        wants_books, wants_papers = "book" in works or works == "novels", works.startswith(("paper", "article"))
        return [TopicQuery(subject.strip(), authors, first_year, last_year, wants_books, wants_papers)]
    literal, signed = TopicQuery(text, (), first_year, last_year), TopicQuery(unsigned, authors, first_year, last_year)
    if not authors:
        return [literal]
    return [literal, signed] if authors[0].islower() else [signed, literal]


def _without_years(text: str) -> tuple[str, int | None, int | None]:
    """The text, and the first and the last year that it allows."""
    first = last = None
    if span := _SPAN.search(text):
        first, last = sorted(map(int, span.groups()))
    elif latest := _LAST_YEARS.search(text):
        first = date.today().year - int(latest[1])
    text = _LAST_YEARS.sub("", _SPAN.sub("", text))
    for word, digits, onwards in _BOUND.findall(text):
        word, year = "since" if onwards else word.lower(), int(digits)
        first = {"since": year, "after": year + 1, "from": year, "in": year}.get(word, first)
        last = {"before": year - 1, "until": year, "up to": year, "from": year, "in": year}.get(word, last)
    return _BOUND.sub("", text), first, last
