"""The cells of a row of CSV, each with its span, which the csv module does not give."""

import re
from dataclasses import dataclass

DELIMITERS = (",", "\t", ";")
# People and models put spaces around a quoted cell. A cell that is not properly quoted is taken as it stands.
_CELLS = {
    delimiter: re.compile(rf' *+"((?:[^"]++|"")*+)" *+(?![^{delimiter}\r\n])|[^{delimiter}\r\n]*+')
    for delimiter in DELIMITERS
}


@dataclass(frozen=True, slots=True)
class Cell:
    """The text and the span are what lies inside the quotation marks, if it has them."""

    text: str
    start: int
    end: int
    is_quoted: bool

    @property
    def value(self) -> str:
        return self.text.replace('""', '"') if self.is_quoted else self.text


@dataclass(frozen=True, slots=True)
class Row:
    cells: list[Cell]
    start: int
    end: int


def read_row(text: str, start: int, delimiter: str, limit: int | None = None) -> Row:
    """It ends at the first line break outside quotation marks, or at `limit`."""
    cells, position, limit = [], start, len(text) if limit is None else limit
    while True:
        match = _CELLS[delimiter].match(text, position, limit)
        assert match  # A cell can be empty.
        is_quoted = match[1] is not None
        group = 1 if is_quoted else 0
        cells.append(Cell(match[group], *match.span(group), is_quoted))
        if not text.startswith(delimiter, match.end(), limit):
            return Row(cells, start, match.end())
        position = match.end() + 1
