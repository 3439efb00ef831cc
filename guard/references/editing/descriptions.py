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
LONGEST_DESCRIPTION = 4_000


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
    offset, is_after_blank, has_prose = end + len(rest) + 1, False, False
    is_cut = len(source) > end + LONGEST_DESCRIPTION
    for place, text in enumerate(lines, 1):
        line, is_whole = Line.split(text, offset), place < len(lines)
        offset += len(text) + 1
        if not text.strip():
            is_after_blank = True
            continue
        if not _describes(line, entry, is_after_blank, has_prose) or line.end > limit or (is_cut and not is_whole):
            return end, is_whole or is_cut
        end, is_after_blank, has_prose = line.end, False, True
    return end, is_cut


def _describes(line: Line, entry: Line, is_after_blank: bool, has_prose: bool) -> bool:
    if line.is_heading or line.text.startswith(("```", "~~~", "---", "|")):
        return False
    if entry.is_heading:
        return not (has_prose and is_after_blank) or (line.listed and not line.number)
    if line.depth > entry.depth:
        # After a blank line, a bullet that is not indented may start a list of its own.
        return line.indent > entry.indent or not is_after_blank
    return not line.listed and bool(ABOUT_THE_WORK.match(line.text))
