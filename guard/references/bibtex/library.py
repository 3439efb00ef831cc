"""Entries that share their `@string` macros and inherit from each other: one reply's, or one document's files'."""

import re
from dataclasses import replace

from guard.errors import TooLarge
from guard.references.bibtex.blocks import Block, BlockFinder
from guard.references.bibtex.entry import FIELD_NAMES, BibtexEntry, BibtexValue
from guard.references.bibtex.inheritance import inherited_values
from guard.references.bibtex.syntax import Pair, parse
from guard.references.model import Written

# A macro can double another, so a few lines could ask for any amount of memory. Macros and inheritance may add a fixed
# number of characters to a text, and more for each character that it has.
FREE_EXPANSION, EXPANSION_PER_CHARACTER = 200_000, 10
MOST_ANCESTORS = 20
_TOO_MUCH = "The file's @string macros and crossrefs expand to too much text."
_STRAY = "These fields are in no entry: an @ is missing, or the entry before has a brace too many."
_STRAY_FIELD = re.compile(r'(?i)\b(?:title|author|journal|booktitle|year|doi)\s*=\s*[{"\d]')
_COMMENT = re.compile(r'(?<![^\s,}"])%[^\r\n]*')
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_GIVEN_ONCE = {names[0] for names in FIELD_NAMES.values()}


class Library:
    def __init__(self, macros: dict[str, str] | None = None) -> None:
        self._macros = {} if macros is None else macros
        self._allowance = FREE_EXPANSION
        self._by_key: dict[str, BibtexEntry] = {}
        # Both go by an entry's `id`. An heir is an entry that has yet to inherit.
        self._heirs: dict[int, BibtexEntry] = {}
        self._file_numbers: dict[int, int] = {}
        self._file_number = 0

    def __contains__(self, key: str) -> bool:
        return key.lower() in self._by_key

    def add_file(self, text: str, offset: int = 0) -> list[BibtexEntry]:
        """Unlike a reply, a file is owed an error for a key that it repeats, and for fields outside any entry."""
        self._file_number += 1
        finder, entries, keys, position = BlockFinder(), [], set(), offset
        blocks = [block for line in _LINE.finditer(text) for block in finder.feed(line[0], offset + line.start())]
        for block in blocks + finder.finish():
            entries += _strays(text[position - offset : block.start - offset], position)
            position = block.start + len(block.text)
            if entry := self.add(block):
                if entry.key and entry.key in keys:
                    entry.error = entry.error or "An earlier entry has the same key."
                keys.add(entry.key)
                entries.append(entry)
        return entries + _strays(text[position - offset :], position)

    def add(self, block: Block) -> BibtexEntry | None:
        """A comment, a preamble and a macro that is well formed give no entry."""
        self._allowance += EXPANSION_PER_CHARACTER * len(block.text)
        parsed = parse(block)
        if parsed.type in ("comment", "preamble"):
            return None
        entry = BibtexEntry(parsed.key, block.start, block.start + len(block.text), parsed.type)
        entry.error, entry.is_malformed = parsed.error, parsed.error is not None
        try:
            for pair in parsed.pairs:
                _set(entry, pair.name, self._value(pair))
        except TooLarge:
            entry.values, entry.error = {}, _TOO_MUCH
        if parsed.type == "string":
            self._macros |= {name: value.text for name, value in entry.values.items() if value.is_clear}
            return replace(entry, values={}) if entry.error else None
        self._heirs[id(entry)], self._file_numbers[id(entry)] = entry, self._file_number
        for key in entry.keys:
            self._by_key.setdefault(key.lower(), entry)
        return entry

    def inherit(self) -> None:
        """Completes the entries that were added since the last call. Their fields are not to be read before."""
        for entry in list(self._heirs.values()):
            self._complete(entry, MOST_ANCESTORS)

    def _complete(self, entry: BibtexEntry, generations: int) -> None:
        def find(key: str) -> BibtexEntry | None:
            if (parent := self._by_key.get(key.lower())) and generations:
                self._complete(parent, generations - 1)
            return parent

        # An entry leaves the heirs first, so that a circle of parents ends.
        if not self._heirs.pop(id(entry), None):
            return
        try:
            for name, value, owner in inherited_values(entry, find):
                self._charge(name + value.text + value.place.value)
                # Offsets in another file would mean nothing here.
                is_placed = owner is not entry and self._file_numbers[id(owner)] == self._file_numbers[id(entry)]
                place = value.place if is_placed else Written("", entry.start, entry.end)
                entry.values[name] = replace(value, place=place, is_inherited=True)
        except TooLarge:
            entry.error = _TOO_MUCH

    def _value(self, pair: Pair) -> BibtexValue:
        if pair.parts is None:
            return BibtexValue(pair.place.value.strip('{}" \t\r\n'), pair.place, is_clear=False)
        texts = list(map(self._expanded, pair.parts))
        # A macro from another file says nothing, and must not be taken for a venue. No title is a macro, though.
        text = pair.place.value if texts == [None] and pair.name == "title" else "".join(filter(None, texts))
        return BibtexValue(text, pair.place, is_clear=None not in texts)

    def _expanded(self, part: str) -> str | None:
        if part[0] in '{"':
            return part[1:-1]
        if part[0].isdigit():
            return part
        self._charge(self._macros.get(part.lower(), ""))
        return self._macros.get(part.lower())

    def _charge(self, text: str) -> None:
        if len(text) > self._allowance:
            raise TooLarge(_TOO_MUCH)
        self._allowance -= len(text)


def read_bibtex(text: str, macros: dict[str, str] | None = None) -> list[BibtexEntry]:
    """One file's works and faults. `macros` holds the `@string`s seen so far, and gains this text's."""
    library = Library(macros)
    entries = library.add_file(text)
    library.inherit()
    return [entry for entry in entries if entry.is_work or entry.error]


def _set(entry: BibtexEntry, name: str, value: BibtexValue) -> None:
    if entry.values.setdefault(name, value).text != value.text and name in _GIVEN_ONCE:
        entry.error = entry.error or f"The field {name} is given twice. BibTeX uses the first."
    if name == "year" and re.fullmatch(r"\d{5,}", value.text):
        entry.error = entry.error or f"{value.text} is not a year."


def _strays(text: str, offset: int) -> list[BibtexEntry]:
    """`text` stands between two blocks."""
    text = _COMMENT.sub(lambda comment: " " * len(comment[0]), text)
    if not _STRAY_FIELD.search(text):
        return []
    return [BibtexEntry("", offset + len(text) - len(text.lstrip()), offset + len(text.rstrip()), error=_STRAY)]
