"""References in the rows of a Markdown table."""

import re

from guard.references.keys import KEYS, Collector, fields_of, normal_key
from guard.references.model import Reference, Written

_CLOSING_YEAR = re.compile(r"[ (](?:1\d|20)\d\d\)?\s*$")
_CELL = re.compile(r"(?:\\\||[^|\n])+")


class TableReader:
    def __init__(self) -> None:
        self._columns: list[str] = []

    def read(self, line: str, offset: int) -> list[Reference] | None:
        """The row's reference, if any. None when the line is not part of a table with a column of titles."""
        if "|" not in line:
            self._columns = []
            return None
        start = len(line) - len(line.lstrip())
        cells = _cells(line, start + line.startswith("|", start), offset)
        keys = [_column_key(cell.value) for cell in cells]
        if "title" in map(KEYS.get, keys) and all(len(cell.value.split()) <= 4 for cell in cells) and not self._columns:
            self._columns = keys if sum(bool(fields_of(key)) for key in keys) > 1 else []
            return [] if self._columns else None
        if not self._columns:
            return None
        row = Collector(pair for key, cell in zip(self._columns, cells, strict=False) for pair in _pairs(key, cell))
        if keys == self._columns or not row.names_a_work:
            return []
        number = cells[0].value.strip(" .[]")
        label = number if number.isdigit() and not fields_of(self._columns[0]) else None
        return [Reference(offset + start, offset + len(line.rstrip()), row.fields, "table", label)]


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
