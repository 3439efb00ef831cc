"""References in the rows of a Markdown table, or of CSV."""

import re
from collections.abc import Sequence
from dataclasses import replace

from guard.references.delimited import DELIMITERS, Cell, read_row
from guard.references.keys import KEYS, Collector, fields_of, normal_key, with_title_column
from guard.references.model import Reference, Written

_CLOSING_YEAR = re.compile(r"[ (](?:1\d|20)\d\d\)?\s*$")
_CELL = re.compile(r"(?:\\\||[^|\n])+")
_YEAR_ALONE = re.compile(r"\s*(?:1\d|20)\d\d[a-z]?\s*")
_LIST_ITEM = re.compile(r"\s*(?:[-*+•]|#+|\d+[.)]|\[\d+\]) ")
# A sentence can list the same words as a header does, and have as many commas as a row.
_SENTENCE = re.compile(r"[,;] (?:and|or) |[.:?!]\s*$")
_SENTENCE_END = re.compile(r"(?:\b[a-z]{3,}\.|[:!])\s*$")
_TITLE_WORD = re.compile(r"(?i)title|paper|book|article|work|name")
MOST_HEADING_WORDS = 4


class TableReader:
    def __init__(self) -> None:
        self._columns: list[str] = []
        # A Markdown table has no delimiter.
        self._delimiter: str | None = None
        self._after_gap = self._in_quotes = False

    @property
    def is_in_csv(self) -> bool:
        return self._delimiter is not None

    def read(self, line: str, offset: int) -> list[Reference] | None:
        """The row's reference, if any. None when the line is not part of a table with a column of titles."""
        if self._delimiter and (found := self._read_csv(line.rstrip("\r\n"), offset, self._delimiter)) is not None:
            return found
        if self._delimiter or "|" not in line:
            self._columns, self._delimiter = [], None
        if "|" in line:
            return self._read_markdown(line, offset)
        if _TITLE_WORD.search(line) and not _SENTENCE.search(line) and not _LIST_ITEM.match(line):
            for delimiter in DELIMITERS:
                if columns := _header([cell.value for cell in read_row(line, 0, delimiter).cells]):
                    self._columns, self._delimiter = columns, delimiter
                    self._after_gap = self._in_quotes = False
                    return []
        return None

    def _read_markdown(self, line: str, offset: int) -> list[Reference] | None:
        start = len(line) - len(line.lstrip())
        cells = _cells(line, start + line.startswith("|", start), offset)
        if not self._columns:
            self._columns = _header([cell.value for cell in cells])
            return [] if self._columns else None
        return self._row(cells, offset + start, offset + len(line.rstrip()))

    def _read_csv(self, line: str, offset: int, delimiter: str) -> list[Reference] | None:
        if not line.strip():
            self._after_gap, self._in_quotes = True, False
            return []
        if self._in_quotes:
            self._in_quotes = line.count('"') % 2 == 0
            return []
        cells = read_row(line, 0, delimiter).cells
        if _LIST_ITEM.match(line) or not self._is_row(cells):
            return None
        # A quoted cell can go on in the next line.
        self._in_quotes = line.count('"') % 2 == 1 and any(map(_opens_quotes, cells))
        self._after_gap = False
        is_ragged = self._in_quotes or len(cells) != len(self._columns) or self._has_stray_year(cells)
        written = [Written(cell.text, offset + cell.start, offset + cell.end) for cell in cells]
        # Most often, a row has too many cells because the commas between its authors are not in quotation marks.
        surplus, fields = len(cells) - len(self._columns), list(map(KEYS.get, self._columns))
        if surplus > 0 and "authors" in fields:
            first = fields.index("authors")
            start, end = cells[first].start, cells[first + surplus].end
            written[first : first + surplus + 1] = [Written(line[start:end], offset + start, offset + end)]
        return [
            replace(
                reference,
                fields={name: _unescaped(value) for name, value in reference.fields.items()},
                delimiter=delimiter,
                is_ragged=is_ragged,
            )
            for reference in self._row(written, offset, offset + len(line))
        ]

    def _is_row(self, cells: Sequence[Cell]) -> bool:
        """CSV has no mark of its end, so a row has to be told from the prose that follows."""
        fits, has_year = len(cells) == len(self._columns), any(_YEAR_ALONE.fullmatch(cell.text) for cell in cells)
        if self._after_gap:
            return fits and (has_year or cells[-1].is_quoted)
        is_sentence = _SENTENCE_END.search(cells[-1].text[-40:]) and not cells[-1].is_quoted
        return len(cells) > 1 and (has_year or cells[0].is_quoted or not is_sentence)

    def _has_stray_year(self, cells: Sequence[Cell]) -> bool:
        """A cell too many and a cell too few leave the count right, and the year in another column."""
        dated = [key for key, cell in zip(self._columns, cells, strict=True) if _YEAR_ALONE.fullmatch(cell.text)]
        return bool(dated) and all(KEYS.get(key) in ("authors", "venue", "doi") for key in dated)

    def _row(self, cells: Sequence[Written], start: int, end: int) -> list[Reference]:
        row = Collector(pair for key, cell in zip(self._columns, cells, strict=False) for pair in _pairs(key, cell))
        if not row.names_a_work or _header([cell.value for cell in cells]) == self._columns:
            return []
        number = cells[0].value.strip(" .[]")
        label = number if number.isdigit() and not fields_of(self._columns[0]) else None
        return [Reference(start, end, row.fields, "table", label, details=row.details)]


def _header(headings: Sequence[str]) -> list[str]:
    """The columns' keys, if these are the headings of a table of works."""
    if any(len(heading.split()) > MOST_HEADING_WORDS for heading in headings):
        return []
    keys = with_title_column(list(map(_column_key, headings)))
    return keys if "title" in map(KEYS.get, keys) and len(list(filter(fields_of, keys))) > 1 else []


def _opens_quotes(cell: Cell) -> bool:
    return not cell.is_quoted and cell.text.lstrip().startswith('"')


def _unescaped(written: Written) -> Written:
    return replace(written, value=written.value.replace('""', '"'))


def _cells(line: str, position: int, offset: int) -> list[Written]:
    cells, end = [], len(line.rstrip())
    while position < end:
        match = _CELL.match(line, position, end)
        text = match[0] if match else ""
        cells.append(Written(text, offset + position, offset + position + len(text)))
        position += len(text) + 1
    return cells


def _pairs(key: str, cell: Written) -> list[tuple[str, Written]]:
    """A column of authors or venues often has the year too: `Harari (2011)`."""
    if KEYS.get(key) not in ("authors", "venue") or not (year := _CLOSING_YEAR.search(cell.value)):
        return [(key, cell)]
    cut = cell.start + year.start()
    return [(key, Written(cell.value[: year.start()], cell.start, cut)), ("date", Written(year[0], cut, cell.end))]


def _column_key(heading: str) -> str:
    """`Venue / Publisher` and `Year (first edition)` go by their first word."""
    key = normal_key(heading)
    return key if fields_of(key) or not re.search("[/(&]", heading) else key.partition(" ")[0]
