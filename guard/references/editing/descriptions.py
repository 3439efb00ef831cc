"""Where the lines that describe an entry end, so that they can be taken out with it."""

import re

from guard.references.clarity import line_start
from guard.references.lines import Line
from guard.references.model import Reference

# A sentence that opens so is about the work before it.
ABOUT_THE_WORK = re.compile(
    r"[*_]*(?:(?:In t|T)his (?:[a-z-]+ ){0,2}(?:paper|book|article|study|work|survey|review|report)\b|The authors?\b|"
    r"(?:Annotation|Summary|Description|Abstract|Relevance)[*_]*:)"
)
_ANNOTATION = re.compile(r"[*_]*(?:Annotation|Summary|Description|Abstract|Relevance)[*_]*:")
_BREAKS = ("```", "~~~", "---", "|")
LONGEST_DESCRIPTION = 4_000
# The next entry is awaited for this many lines that nothing else shows to be a description.
MOST_LOOSE_LINES = 5


def description_end(reference: Reference, source: str, limit: int) -> tuple[int, bool]:
    """It takes in no line that goes past `limit`. The flag says that no text which is still to come can move it."""
    end = reference.end
    if reference.syntax not in ("text", "keyed"):
        return end, True
    start = line_start(source, reference.start)
    entry = Line.split(source[start : reference.end].partition("\n")[0], start)
    rest, *lines = source[end : end + LONGEST_DESCRIPTION].split("\n")
    if rest.strip() or source[start : reference.start].strip():
        return end, True
    offset, is_after_blank, is_in_bare_list = end + len(rest) + 1, False, follows_bare_entry(entry, source)
    is_cut = len(source) > end + LONGEST_DESCRIPTION
    loose_ends: list[int] = []
    for place, text in enumerate(lines, 1):
        line, is_whole = Line.split(text, offset), place < len(lines)
        offset += len(text) + 1
        if not text.strip():
            is_after_blank = True
            continue
        if entry.number and line.number == str(int(entry.number) + 1) and line.depth == entry.depth:
            return max([end, *loose_ends]), is_whole or bool(line.text) or is_cut
        if line.is_heading or line.text.startswith(_BREAKS) or line.end > limit or (is_cut and not is_whole):
            return end, is_whole or is_cut
        is_indented = line.indent > entry.indent
        is_described = is_indented or (
            not is_in_bare_list and _describes(line, entry, is_after_blank, end > reference.end)
        )
        if is_described and not loose_ends:
            end = line.end
        elif entry.number and not is_in_bare_list and _may_describe(line) and len(loose_ends) < MOST_LOOSE_LINES:
            loose_ends.append(line.end)
        else:
            return end, is_whole or is_cut
        is_after_blank = False
    return end, is_cut


def follows_bare_entry(entry: Line, source: str) -> bool:
    """Entries are laid out alike. Where the last had only indented lines under it, others are about the whole list."""
    if not entry.listed or (entry.has_some_key and not entry.number):
        return False
    for text in reversed(source[max(entry.start - LONGEST_DESCRIPTION, 0) : entry.start].splitlines()):
        line = Line.split(text, 0)
        if line.text and line.indent <= entry.indent:
            return _marker_style(text[line.start : line.offset]) == _marker_style(source[entry.start : entry.offset])
    return False


def _marker_style(marker: str) -> str:
    return re.sub(r"\d+", "1", marker).strip()


def _describes(line: Line, entry: Line, is_after_blank: bool, has_prose: bool) -> bool:
    if entry.is_heading:
        return not (has_prose and is_after_blank) or (line.listed and not line.number)
    if line.depth > entry.depth:
        # After a blank line, a bullet that is not indented may start a list of its own.
        return not is_after_blank
    if line.listed:
        return line.depth == entry.depth and bool(_ANNOTATION.match(line.text))
    return bool(ABOUT_THE_WORK.match(line.text))


def _may_describe(line: Line) -> bool:
    """A sentence or a bullet does, if the next entry follows it. A label introduces that entry."""
    return not line.number and (line.listed or line.text.rstrip('*_"”)').endswith((".", "!")))
