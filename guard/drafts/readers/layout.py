"""Undoing page layout: line numbers and running heads, and finding the bibliographies on pages."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from guard.references.prose.sections import Sections

_LINE = re.compile(r"(\f?)([^\r\n\f]*)(?:\r\n?|\n|(?=\f)|\Z)")
_LEADING_NUMBER, _TRAILING_NUMBER = re.compile(r"^\s*(\d{1,5})(?: |$)"), re.compile(r" ?(?<![\d.–-])(\d{1,5})\s*$")
_FURNITURE = re.compile(r"(?i)^[\s–-]*(?:page )?\d+(?: of \d+)?[\s–-]*$|publication date:|^\d+:\d+ •|• \d+:\d+$")
_FIRST_ENTRY = re.compile(r"\s*(?:\[1\] ?|1\.? ?(?=[A-Z]\. ?[A-Z-]|[A-Z]\w+,? [A-Z]{1,2}[.,]))[A-Z]")
EDGE_LINES = 2


@dataclass(frozen=True, slots=True)
class TextLine:
    text: str
    offset: int
    page: int


def text_lines(text: str) -> list[TextLine]:
    """The lines of the text proper."""
    lines, page = [], 0
    for match in _LINE.finditer(text):
        page += len(match[1])
        lines.append(TextLine(match[2], match.start(2), page))
    for pattern in (_LEADING_NUMBER, _TRAILING_NUMBER):
        lines = _without_line_numbers(lines, pattern)
    return _without_furniture(lines) if page else lines


def bibliographies(lines: Sequence[TextLine]) -> list[list[TextLine]]:
    """The lines from each "References" heading to the next section, or else a numbered list that has no heading."""
    found: list[list[TextLine]] = []
    sections = Sections()
    for line in lines:
        if sections.read(line.text) and sections.is_in_bibliography:
            found.append([])
        if sections.is_in_bibliography:
            found[-1].append(line)
    firsts = [place for place, line in enumerate(lines) if _FIRST_ENTRY.match(line.text)]
    if found or not firsts:
        return found
    return bibliographies([replace(lines[firsts[-1]], text="References"), *lines[firsts[-1] :]])


def _without_line_numbers(lines: list[TextLine], pattern: re.Pattern[str]) -> list[TextLine]:
    """A review copy's numbers count up by one from line to line, which years, pages and labels do not."""
    numbered = [(index, match) for index, line in enumerate(lines) if (match := pattern.search(line.text[:400]))]
    runs: dict[int, list[tuple[int, re.Match[str]]]] = {}
    margin: dict[int, re.Match[str]] = {}
    for index, match in numbered:
        run = runs.pop(int(match[1]) - 1, [])
        run = run if run and index - run[-1][0] <= 3 else []
        run.append((index, match))
        runs[int(match[1])] = run
        # A bibliography can number its entries 1, 2, 3 with no punctuation, and then each line is a whole entry.
        if len(run) >= 4 and not all(
            re.search(r"\d{4}", lines[place].text[found.end() :]) for place, found in run[-4:]
        ):
            margin.update(takewhile(lambda number: number[0] not in margin, reversed(run)))
    kept = []
    for index, line in enumerate(lines):
        if not (found := margin.get(index)):
            kept.append(line)
        elif found.start() > 0:
            kept.append(replace(line, text=line.text[: found.start()]))
        elif line.text[found.end() :].strip():
            kept.append(replace(line, text=line.text[found.end() :], offset=line.offset + found.end()))
    return kept


def _without_furniture(lines: list[TextLine]) -> list[TextLine]:
    """Page numbers, and the lines that recur at the top or bottom of pages."""
    pages: dict[int, list[TextLine]] = {}
    for line in lines:
        if line.text.strip():
            pages.setdefault(line.page, []).append(line)
    edges = {
        line: re.sub(r"\d+", "", line.text).strip()
        for page_lines in pages.values()
        for line in page_lines[:EDGE_LINES] + page_lines[-EDGE_LINES:]
    }
    counts = Counter(pattern for pattern, _ in {(pattern, line.page) for line, pattern in edges.items()})
    # Entries end alike, so a line has to recur on a good share of the pages.
    often = max(2, len(pages) / 3)
    recurring = {
        line
        for line, pattern in edges.items()
        if counts[pattern] >= often and len(pattern) > 12 and not re.search(r"\d\.$", line.text)
    }
    dropped = recurring | {line for line in edges if _FURNITURE.search(line.text)}
    # A page's end is no gap in the text.
    bodies = [[line for line in page_lines if line not in dropped] for page_lines in pages.values()]
    spans = {body[0].page: range(body[0].offset, body[-1].offset + 1) for body in bodies if body}
    return [line for line in lines if line not in dropped and line.offset in spans.get(line.page, ())]
