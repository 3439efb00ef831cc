"""Works in rows: the exports of Scopus, Web of Science and Zotero, and people's own sheets."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from guard.drafts.draft import Draft, Problem
from guard.drafts.readers.exports.mapping import Vocabulary, exported_work
from guard.references import FIELDS, Field
from guard.references.delimited import DELIMITERS, Row, read_row
from guard.references.keys import KEYS, normal_key, with_title_column


def _usual_keys(field: Field) -> list[str]:
    return [key for key in KEYS if KEYS[key] == field]


# The names of two letters are Web of Science's.
COLUMNS = Vocabulary(
    title=("article title", "document title", "ti", *_usual_keys("title")),
    authors=("author full names", "af", "au", *_usual_keys("authors"), "group authors", "ca"),
    venue=("source title", "publication title", "so", *_usual_keys("venue"), "conference name", "journal book"),
    year=("py", *_usual_keys("year"), "date"),
    doi=("di", *_usual_keys("doi")),
    kind=("item type", "document type", "dt", "publication type", "pt", "assumed type"),
    links=("url", "link"),
    volume=("volume", "vl"),
    issue=("issue", "is"),
    pages=("pages", "page start", "start page", "bp"),
    last_page=("page end", "end page", "ep"),
    publisher=("publisher", "pu"),
    isbn=("isbn", "bn"),
    pmid=("pmid", "pub med id", "pubmed id", "pm"),
)
# Only an export has one of these columns.
_EXPORT_COLUMNS = {"source title", "item type", "so"}
_LINE = re.compile(r"[^\r\n]+")
# Scopus puts a number after each full name, and a title's original language after its translation.
_AUTHOR_NUMBER, _ORIGINAL_TITLE = re.compile(r" ?\(\d+\)"), re.compile(r";? \[[^\[\]]{20,}\]$")
# A title and notes can stand above the header.
MOST_LINES_ABOVE, LONGEST_HEADER = 20, 20_000


@dataclass(frozen=True)
class Header:
    columns: list[str]
    delimiter: str
    line: str
    end: int

    @property
    def fields(self) -> set[Field]:
        return {field for field in FIELDS if not set(self.columns).isdisjoint(COLUMNS.of(field))}


def is_spreadsheet_export(text: str) -> bool:
    header = _header(text)
    return header is not None and not _EXPORT_COLUMNS.isdisjoint(header.columns) and len(header.fields) > 2


def is_spreadsheet_of_works(text: str) -> bool:
    """A table of films or sales can have a title and an author too, and citeprobe's own report has every field."""
    header = _header(text)
    if header is None or "title status" in header.columns:
        return False
    return header.fields >= {"title", "authors"} and not header.fields.isdisjoint(("venue", "doi"))


def read_spreadsheet(draft: Draft) -> None:
    if not (header := _header(draft.text)):
        advice = "No column is headed Title or DOI. Add a header row, such as: Title,Authors,Year,Journal,DOI"
        draft.problems.append(Problem("notice", advice))
        return
    for number, (row, values) in enumerate(_rows(draft.text, header), start=1):
        draft.files.admit(number)
        if any(values[len(header.columns) :]):
            message = "This row has more cells than the header. Put quotation marks around a value with a separator."
            draft.problems.append(Problem("error", message, row.start, str(number)))
            continue
        record: dict[str, str] = {}
        for column, value in zip(header.columns, values, strict=False):
            record[column] = record.get(column) or value
        if "author full names" in record:
            record["author full names"] = _AUTHOR_NUMBER.sub("", record["author full names"])
        if "source title" in record and "title" in record:
            record["title"] = _ORIGINAL_TITLE.sub("", record["title"])
        if any(map(record.get, COLUMNS.venue)):
            record["assumed type"] = "article"
        exported_work(record, COLUMNS).add_to(draft, row.start, row.end, record.get("key") or str(number))


def _header(text: str) -> Header | None:
    """Of the first lines, each cut at each delimiter, the one that names the most fields."""
    headers = []
    for line in islice(_LINE.finditer(text), MOST_LINES_ABOVE):
        for delimiter in DELIMITERS:
            cells = read_row(line[0][:LONGEST_HEADER], 0, delimiter).cells
            columns = with_title_column([normal_key(cell.value) for cell in cells])
            headers.append(Header(columns, delimiter, line[0], line.end()))
    usable = [header for header in headers if not header.fields.isdisjoint(("title", "doi"))]
    return max(usable, key=lambda header: len(header.fields), default=None)


def _rows(text: str, header: Header) -> Iterator[tuple[Row, list[str]]]:
    """Empty rows are left out, as is the header where exports that were joined repeat it."""
    # Web of Science quotes no cell, so a title's opening quotation mark must not take in the rows after it.
    is_unquoted = header.delimiter == "\t" and "ti" in header.columns
    position = header.end
    while line := _LINE.search(text, position):
        row = read_row(text, line.start(), header.delimiter, line.end() if is_unquoted else len(text))
        values, position = [cell.value.strip() for cell in row.cells], row.end
        if any(values) and text[row.start : row.end].lstrip("\ufeff") != header.line:
            yield row, values
