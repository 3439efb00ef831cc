"""BibTeX files, read strictly. Unlike a chat reply, a file is owed an error for each entry that BibTeX would reject."""

import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from bibtexparser import model
from bibtexparser.entrypoint import parse_string

from guard.errors import TooLarge
from guard.references.latex import to_text
from guard.references.model import Field, Written
from guard.references.values import trim
from guard.references.years import find_year

# Failed blocks are reported as entries with an error.
logging.getLogger("bibtexparser").setLevel(logging.ERROR)

FIELD_NAMES: dict[Field, tuple[str, ...]] = {
    "title": ("title",),
    "authors": ("author",),
    "venue": ("journal", "journaltitle", "booktitle"),
    "year": ("year", "date"),
    "doi": ("doi", "url"),
}
# These types of entry configure a style or hold shared data, and cite nothing.
_SETTINGS = ("ieeetranbstctl", "control", "xdata", "set")
_STRUCTURE = re.compile(r'(?m)(?P<lead>^[ \t]*|(?<=[}"\d]),[ \t]*)%|^[ \t]*@|\\.|[{}"]')
_REST_OF_LINE = re.compile(r"[^\r\n]*")
_TRAILING_TYPE = re.compile(r"(?<!^)@\w*[ \t]*\Z")
_SPACE_AFTER_TYPE = re.compile(r"(?m)(^[ \t]*@\w+)(\s+)(\{)")
_STRAY_FIELD = re.compile(r'(?i)\b(?:title|author|journal|booktitle|year|doi)\s*=\s*[{"\d]')
_KEY = re.compile(r"@\w+\s*[{(]\s*([^\s,{}]*)")
_MACRO = re.compile(r"[^\s{}\"#=,]+")
# Macros and `crossref` may add a fixed number of characters to a text, and more for each character that it has.
FREE_EXPANSION, EXPANSION_PER_CHARACTER = 200_000, 10
_TOO_MUCH = "The file's @string macros and crossrefs expand to too much text."


@dataclass
class BibtexEntry:
    key: str
    start: int
    end: int
    type: str = ""
    # A field's span is its whole value with the delimiters, or for a year or a DOI just those characters.
    fields: dict[Field, Written] = field(default_factory=dict)
    other: dict[str, str] = field(default_factory=dict)
    # These are the values as written, with their delimiters. Inherited ones have no place.
    places: dict[str, Written] = field(default_factory=dict)
    authors: list[str] = field(default_factory=list)
    error: str | None = None


@dataclass
class _Expansion:
    """A macro can double another, so a few lines could ask for any amount of memory."""

    macros: dict[str, str]
    allowance: int

    def copy(self, text: str) -> str:
        if len(text) > self.allowance:
            raise TooLarge(_TOO_MUCH)
        self.allowance -= len(text)
        return text


def read_bibtex(text: str, macros: dict[str, str] | None = None) -> list[BibtexEntry]:
    """`macros` holds the `@string`s seen so far, and gains this text's."""
    expansion = _Expansion({} if macros is None else macros, FREE_EXPANSION + EXPANSION_PER_CHARACTER * len(text))
    # Both edits keep every offset. bibtexparser knows no comments inside entries, and no line break after a type.
    text = _SPACE_AFTER_TYPE.sub(r"\1\3\2", _without_comments(text))
    entries, position = [], 0
    for block in parse_string(text, parse_stack=[]).blocks:
        # A block that breaks off at the next one can end with that one's type.
        raw = _TRAILING_TYPE.sub("", block.raw or "")
        start = max(text.find(raw, position), position)
        position = start + len(raw)
        content = getattr(block, "ignore_error_block", None) or block
        if isinstance(content, model.String):
            try:
                expansion.macros[content.key.lower()] = _expanded(content.value, expansion) or ""
            except TooLarge:
                entries.append(BibtexEntry("", start, position, error=_TOO_MUCH))
        elif isinstance(content, model.Entry | model.ParsingFailedBlock):
            entries.append(_entry(block, content, start, position, expansion))
        elif isinstance(content, model.ImplicitComment) and _STRAY_FIELD.search(raw):
            error = "These fields are in no entry: an @ is missing, or the entry before has a brace too many."
            entries.append(BibtexEntry("", start, position, error=error))
    parents = {entry.key.lower(): entry for entry in entries if entry.key}
    for entry in entries:
        if parent := parents.get(entry.other.get("crossref", "").lower()):
            _inherit(entry, parent, expansion)
    return [entry for entry in entries if entry.type not in _SETTINGS]


def _entry(block: Any, content: Any, start: int, end: int, expansion: _Expansion) -> BibtexEntry:
    key = _KEY.match(block.raw)
    entry = BibtexEntry(key[1] if key else "", start, end)
    if not isinstance(content, model.Entry):
        return replace(entry, error="Syntax error: a brace, quote or comma is missing.")
    entry.type = content.entry_type.lower()
    if isinstance(block, model.DuplicateBlockKeyBlock):
        entry.error = "An earlier entry has the same key."
    raws: dict[str, tuple[str, Written]] = {}
    position = key.end() if key else 0
    for pair in content.fields:
        name = pair.key.lower()
        offset = block.raw.find(pair.value, block.raw.find("=", position))
        position = offset + len(pair.value)
        try:
            value = _expanded(pair.value, expansion)
        except TooLarge:
            return replace(entry, error=_TOO_MUCH)
        if value is None:
            return replace(entry, error=f"Syntax error after the field {name}: a comma, brace or quote is missing.")
        if name in raws and raws[name][0] != value and any(name in names[:1] for names in FIELD_NAMES.values()):
            entry.error = f"The field {name} is given twice. BibTeX uses the first."
        if name == "year" and re.fullmatch(r"\d{5,}", value):
            entry.error = f"{value} is not a year."
        raws.setdefault(name, (value, Written(pair.value, start + offset, start + position)))
    entry.other = {name: value for name, (value, _) in raws.items()}
    entry.places = {name: place for name, (_, place) in raws.items()}
    entry.authors = list(_names(entry.other.get("author", "")))
    for target, names in FIELD_NAMES.items():
        names += ("publisher",) if target == "venue" and entry.type == "book" else ()
        if written := next(
            filter(None, (_written(target, name, *raws[name], entry) for name in names if name in raws)), None
        ):
            entry.fields[target] = written
    return entry


def _written(target: Field, name: str, value: str, raw: Written, entry: BibtexEntry) -> Written | None:
    if target == "authors":
        return replace(raw, value=" and ".join(entry.authors)) if entry.authors else None
    if target not in ("year", "doi"):
        subtitle = f": {entry.other['subtitle']}" if target == "title" and entry.other.get("subtitle") else ""
        # A title in two fields has no one place, and takes the whole entry's.
        place = Written("", entry.start, entry.end) if subtitle else raw
        return replace(place, value=text) if (text := to_text(value + subtitle)) else None
    if name == "url" and "doi.org/" not in value:
        return None
    if target == "year":
        if year := find_year(raw.value):
            return Written(year[0], raw.start + year.start(), raw.start + year.end())
        return replace(raw, value=year[0]) if (year := find_year(value)) else None
    bare = re.sub(r"[{}\\]", "", value).strip()
    found = trim(target, Written(bare, 0, 0))
    offset = raw.value.find(found.value) if found else -1
    if found and offset >= 0:
        return Written(found.value, raw.start + offset, raw.start + offset + len(found.value))
    # What is not a DOI at all is kept, so that it can be reported.
    return replace(raw, value=found.value if found else bare) if bare and name == "doi" else None


def _expanded(value: str, expansion: _Expansion) -> str | None:
    """`jm # " Learning"` as one string, or None when the value is not well formed."""
    parts = []
    for part in map(str.strip, split_value(value, "#", quotes=True)):
        if part[:1] + part[-1:] in ("{}", '""') and len(split_value(part, "=", quotes=True)) == 1:
            parts.append(part[1:-1])
        elif _MACRO.fullmatch(part):
            # A macro from another file says nothing, and must not be taken for a venue's name.
            parts.append(part if part.isdigit() else expansion.copy(expansion.macros.get(part.lower(), "")))
        elif part:
            return None
    return "".join(parts)


def _names(value: str) -> Iterator[str]:
    return filter(None, (to_text(_in_order(name)) for name in split_value(value, r"\sand\s")))


def _in_order(name: str) -> str:
    """biblatex's extended form, `family=Maaten, given=Laurens, prefix=van der`, as `van der Maaten, Laurens`."""
    pairs = (part.strip(' "\t\r\n').partition("=") for part in split_value(name, ","))
    parts = {key.strip().lower(): value for key, _, value in pairs}
    if "family" not in parts or "=" not in name:
        return name
    return ", ".join(filter(None, (f"{parts.get('prefix', '')} {parts['family']}", parts.get("given"))))


def split_value(value: str, separator: str, quotes: bool = False) -> list[str]:
    """Splits at each separator that is outside braces, and if asked outside quotes."""
    parts, start, depth, quoted = [], 0, 0, False
    for match in re.finditer(rf"\\.|[{{}}\"]|{separator}", value, re.IGNORECASE):
        if match[0] in "{}":
            depth += 1 if match[0] == "{" else -1
        elif match[0] == '"':
            quoted ^= quotes and depth == 0
        elif not match[0].startswith("\\") and depth == 0 and not quoted:
            parts.append(value[start : match.start()])
            start = match.end()
    return [*parts, value[start:]]


def _inherit(entry: BibtexEntry, parent: BibtexEntry, expansion: _Expansion) -> None:
    inherited: dict[Field, Written | None] = {"venue": parent.fields.get("title"), "year": parent.fields.get("year")}
    try:
        fields = {name: written for name, written in inherited.items() if written and expansion.copy(written.value)}
    except TooLarge:
        fields, entry.error = {}, _TOO_MUCH
    entry.fields = fields | entry.fields


def _without_comments(text: str) -> str:
    """Inside a value, such as an address with %20, a per cent sign starts none."""
    parts, copied, position, depth, is_quoted = [], 0, 0, 0, False
    while match := _STRUCTURE.search(text, position):
        mark, position = match[0].strip(), match.end()
        if match["lead"] is not None and depth <= 1 and not is_quoted:
            rest = _REST_OF_LINE.match(text, position)
            assert rest
            parts += [text[copied : position - 1], " " * (len(rest[0]) + 1)]
            copied = position = rest.end()
        elif mark == "@":
            depth, is_quoted = 0, False
        elif mark == '"' and depth == 1:
            is_quoted = not is_quoted
        else:
            depth = max(depth + (mark == "{") - (mark == "}"), 0)
    return "".join([*parts, text[copied:]])
