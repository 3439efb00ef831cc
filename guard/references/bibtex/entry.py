"""What an entry's values mean: the one mapping from BibTeX's fields to a reference's."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

from guard.references.bibtex.syntax import split_value
from guard.references.latex import to_text
from guard.references.model import FIELDS, Detail, Field, Written
from guard.references.values import trim
from guard.references.years import find_year

FIELD_NAMES: dict[Field, tuple[str, ...]] = {
    "title": ("title",),
    "authors": ("author",),
    "venue": ("journal", "journaltitle", "booktitle"),
    "year": ("year", "date"),
    "doi": ("doi", "url"),
}
# Zotero and some publishers write it so.
_NOTED_PMID = re.compile(r"(?m)^\s*PMID: ?(\d{1,10})\b")
_DETAIL_NAMES: dict[Detail, tuple[str, ...]] = {
    "volume": ("volume",),
    "issue": ("number", "issue"),
    "pages": ("pages",),
    "publisher": ("publisher",),
    "isbn": ("isbn",),
    "pmid": ("pmid",),
}
# Entries of these types are a part of a larger work, whose editors are not their authors.
PART_TYPES = frozenset(
    "article inproceedings conference incollection inbook bookinbook inreference suppbook suppcollection "
    "suppperiodical".split()
)
# Entries of these types configure a style or hold shared values.
_SETTING_TYPES = ("ieeetranbstctl", "control", "xdata", "set")


@dataclass(frozen=True)
class BibtexValue:
    # The text is LaTeX, with the macros expanded. The place has the value as written, with its delimiters.
    text: str
    place: Written
    is_clear: bool = True
    is_inherited: bool = False


@dataclass
class BibtexEntry:
    key: str
    start: int
    end: int
    type: str = ""
    values: dict[str, BibtexValue] = field(default_factory=dict)
    error: str | None = None
    # The error is one of syntax, so a value may be missing or cut.
    is_malformed: bool = False

    def text_of(self, name: str) -> str:
        return self.values[name].text if name in self.values else ""

    def keys_in(self, name: str) -> list[str]:
        return [key for key in map(str.strip, self.text_of(name).split(",")) if key]

    @property
    def keys(self) -> list[str]:
        """Its key, and the aliases that biblatex's `ids` gives it."""
        return [self.key, *self.keys_in("ids")] if self.key else []

    @property
    def places(self) -> dict[str, Written]:
        """The entry's own values as they are written."""
        return {name: value.place for name, value in self.values.items() if not value.is_inherited}

    @property
    def is_work(self) -> bool:
        return self.type not in _SETTING_TYPES

    @property
    def authors(self) -> list[str]:
        return _names(self.text_of("author"))

    @property
    def fields(self) -> dict[Field, Written]:
        """A span has the value's own characters, without its delimiters."""
        return {target: written for target, (_, written) in self._readings.items()}

    @property
    def inherited(self) -> frozenset[Field]:
        return frozenset(target for target, (name, _) in self._readings.items() if self.values[name].is_inherited)

    @property
    def unclear(self) -> frozenset[Field]:
        """A record can confirm these fields, and cannot refute them."""
        return frozenset(target for target, (name, _) in self._readings.items() if not self._is_clear(name))

    @cached_property
    def details(self) -> dict[Detail, Written]:
        """Only the entry's own. A parent's pages and ISBN are those of the whole volume."""
        names, places = dict(_DETAIL_NAMES), self.places
        if self.text_of("eprinttype").lower() == "pubmed":
            names["pmid"] += ("eprint",)
        # dblp gives an arXiv id as the volume, and a report's number is no issue.
        if "volume" not in places or self.text_of("volume").startswith("abs/"):
            del names["volume"]
        if self.type != "article" and "volume" not in names:
            del names["issue"]
        found = ((detail, name) for detail in names for name in reversed(names[detail]) if name in places)
        details = {
            detail: _within(places[name], text)
            for detail, name in found
            if self.values[name].is_clear and (text := to_text(self.text_of(name)))
        }
        if "note" in places and (noted := _NOTED_PMID.search(self.text_of("note"))):
            details.setdefault("pmid", _within(places["note"], noted[1]))
        return details

    def _is_clear(self, name: str) -> bool:
        # Records may or may not list editors as authors, and a publisher's link goes on after the DOI.
        is_guess = name == "editor" or (name == "url" and "doi.org/" not in self.text_of(name))
        return self.values[name].is_clear and not is_guess

    @cached_property
    def _readings(self) -> dict[Field, tuple[str, Written]]:
        """Each field, with the name that it was read from. The entry must have inherited its values by now."""
        readings: dict[Field, tuple[str, Written]] = {}
        for target in FIELDS:
            for name in self._names_for(target):
                if name in self.values and (written := self._written(target, name)):
                    readings[target] = name, written
                    break
        return readings

    def _names_for(self, target: Field) -> Iterator[str]:
        yield from FIELD_NAMES[target]
        # Models make up the names `authors`, `conference` and `venue`. To biblatex, a venue is an event's place.
        if target == "authors":
            yield "authors"
            if self.type not in PART_TYPES:
                yield "editor"
        elif target == "venue":
            yield "conference"
            if self.values.keys().isdisjoint(("eventtitle", "eventdate")):
                yield "venue"
            if self.type == "book":
                yield "publisher"

    def _written(self, target: Field, name: str) -> Written | None:
        value = self.values[name]
        if target == "year":
            return _year(value)
        if target == "doi":
            return _doi(value, name)
        text = " and ".join(_names(value.text)) if target == "authors" else to_text(value.text)
        if target == "title" and (subtitle := to_text(self.text_of("subtitle"))):
            text = f"{text}: {subtitle}"
        # Trimming also tells a value from a note that there is none, such as "N/A".
        span = trim(target, value.place) if value.place.value else value.place
        return replace(span, value=text) if span and text else None


def _year(value: BibtexValue) -> Written | None:
    if year := find_year(value.text):
        return _within(value.place, year[0])
    return None


def _doi(value: BibtexValue, name: str) -> Written | None:
    bare = Written(re.sub(r"[{}\\]", "", value.text).strip(), 0, 0)
    if found := trim("doi", bare):
        return _within(value.place, found.value)
    # What is no DOI at all is kept, so that it can be reported.
    return _within(value.place, bare.value) if name == "doi" and trim("title", bare) else None


def _within(place: Written, text: str) -> Written:
    """The text at its own characters, or at the whole value where a macro or an escape hides them."""
    if (offset := place.value.find(text)) >= 0:
        return Written(text, place.start + offset, place.start + offset + len(text))
    margin = 1 if place.value[:1] + place.value[-1:] in ("{}", '""') else 0
    return Written(text, place.start + margin, place.end - margin)


def _names(value: str) -> list[str]:
    return list(filter(None, (to_text(_in_order(name)) for name in split_value(value, r"\sand\s"))))


def _in_order(name: str) -> str:
    """biblatex's extended form, `family=Maaten, given=Laurens, prefix=van der`, as `van der Maaten, Laurens`."""
    if "=" not in name:
        return name
    pairs = (part.strip(' "\t\r\n').partition("=") for part in split_value(name, ","))
    parts = {key.strip().lower(): value for key, _, value in pairs}
    if "family" not in parts:
        return name
    return ", ".join(filter(None, (f"{parts.get('prefix', '')} {parts['family']}", parts.get("given"))))
