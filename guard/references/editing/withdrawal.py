"""Taking a reference out of a reply, and finding the place for a remark beside it."""

import re

from guard.references.editing.correction import Edit
from guard.references.editing.descriptions import ABOUT_THE_WORK, follows_bare_entry
from guard.references.lines import Line
from guard.references.model import Reference

# An array's separator goes with the element after it, so that withdrawing the element leaves the JSON valid.
_SEPARATOR = re.compile(r'(?:,|(?<=\[))\s*"?\Z')
_COMMA = re.compile(r"\s*,")
_SENTENCE_END = re.compile(r"\.\W? ")
_LINE_END = re.compile(r"\r?\n")
_NEW_PARAGRAPH = re.compile(r"\r?\n\r?\n\S")
_OPENING_MARKS = re.compile(r"[\"“‘'*_\[]*\Z")
_CLOSING_MARKS = re.compile(r"(?:[.,]?[\"”’'*_])*(?:\]\([^\s()]*\))?")
# A citation's volume, pages and links hold no such run of words.
_PROSE = re.compile(r"[a-z],? [a-z]+,? [a-z]+ [a-z]")
# With more than this ahead of its first field, a line is prose that mentions the work.
LONGEST_LEAD = 24
WINDOW = 200


def before_separator(source: str, offset: int) -> int:
    separator = _SEPARATOR.search(source, max(offset - WINDOW, 0), offset)
    return separator.start() if separator else offset


def without_json(reference: Reference, source: str, position: int) -> Edit | None:
    if inner := reference.embedded:
        return Edit(reference.start, reference.end, "") if inner.reference.syntax == "bibtex" else None
    is_string = source[reference.start] != "{"
    first, last = _fields_span(reference)
    around = source[reference.start : first], source[last : reference.end]
    if is_string and (any(map(_PROSE.search, around)) or not _fills_string(reference, source)):
        return _without_mention_in_string(reference, source)
    start, end = reference.start - is_string, reference.end + (is_string and source.startswith('"', reference.end))
    separator = _SEPARATOR.search(source, max(start - WINDOW, 0), start)
    if not separator:
        # A member's value, or the whole reply, cannot be left out.
        return Edit(reference.start, reference.end, "" if is_string else "{}")
    if separator[0].startswith(",") and separator.start() >= position:
        return Edit(separator.start(), end, "")
    comma = _COMMA.match(source, end)
    return Edit(min(max(separator.start(), position), start), comma.end() if comma else end, "")


def _fills_string(reference: Reference, source: str) -> bool:
    opens = source.endswith('"', 0, reference.start) and not source.endswith('\\"', 0, reference.start)
    # A string that was never closed ends with its line, or with the reply.
    return opens and source[reference.end : reference.end + 1] in ('"', "\n", "")


def _without_mention_in_string(reference: Reference, source: str) -> Edit:
    """The string is an answer or a list, and the rest of it stays."""
    start, end = _fields_span(reference)
    if source.endswith('\\"', 0, start):
        start -= 2
    return Edit(start, end + _closes_bracket(source, start, end), "")


def without_text(reference: Reference, source: str, replacement: str) -> Edit:
    start, end = reference.start, reference.end
    if reference.syntax == "table":
        if replacement and not reference.delimiter:
            return Edit(start, end, f"| {replacement} |")
        return Edit(start, _matched_end(_LINE_END, source, end), "")
    if reference.syntax == "bibtex":
        return Edit(start, end, "")
    first, last = _fields_span(reference)
    line = Line.split(source[start:first], start)
    # What follows an entry of a list is about it. What follows a mention can be about anything.
    is_entry = (line.listed and not re.search(r"[^\W_]", line.text)) or not _PROSE.search(source, last, end)
    is_entry |= any(ABOUT_THE_WORK.match(source, stop.end()) for stop in _SENTENCE_END.finditer(source, last, end))
    if reference.syntax == "keyed" or (is_entry and first - line.offset <= LONGEST_LEAD):
        start = line.offset if replacement else start
        # The last entry is read with a "Summary:" after it, which may be of the whole list.
        if (paragraph := _NEW_PARAGRAPH.search(source, last, end)) and follows_bare_entry(line, source):
            end = paragraph.start()
        # The bold type that opens before an entry's number still has to close.
        replacement += "**" if source.count("**", reference.start, start) % 2 and source.endswith("**", 0, end) else ""
    else:
        start, end = first, _matched_end(_CLOSING_MARKS, source, last)
    if marks := _OPENING_MARKS.search(source, max(start - 4, 0), start):
        start = marks.start() if start == first else start
    return Edit(start, end + _closes_bracket(source, start, end), replacement)


def _closes_bracket(source: str, start: int, end: int) -> bool:
    """Whether the next character closes a bracket that the span opened, as in: by Jane Roe (2019)."""
    return source.startswith(")", end) and source.count("(", start, end) > source.count(")", start, end)


def _fields_span(reference: Reference) -> tuple[int, int]:
    fields = reference.fields.values()
    return min(written.start for written in fields), max(written.end for written in fields)


def notice_place(reference: Reference, source: str) -> int:
    if reference.syntax == "table":
        return reference.start + len(source[reference.start : reference.end].rstrip(" |"))
    _, last = _fields_span(reference)
    if reference.end - last <= WINDOW and source[reference.end : reference.end + 1] in "\r\n":
        return reference.end
    end = _matched_end(_CLOSING_MARKS, source, last)
    return end + source.startswith(")", end)


def _matched_end(pattern: re.Pattern[str], source: str, offset: int) -> int:
    return match.end() if (match := pattern.match(source, offset)) else offset
