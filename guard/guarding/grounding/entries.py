"""Taking an entry out of an answer, and putting another in its place or after it."""

import re

from guard.evidence.records import Record
from guard.guarding.grounding.answer import first_field
from guard.guarding.grounding.conforming import conforming_edits, edited
from guard.references import Reference
from guard.references.clarity import line_start
from guard.references.editing.correction import Edit
from guard.references.editing.descriptions import LONGEST_DESCRIPTION, description_end, follows_bare_entry
from guard.references.editing.withdrawal import without_json
from guard.references.lines import Line

_NUMBER_CELL = re.compile(r"(?:\| *\d{1,3}\.? *(?=\|))?")
# A sentence of some length, which does not open as a remark on the whole list does.
_PARAGRAPH = re.compile(
    r"(?![*_]*(?:These|Those|Both|All|Each|I|Let|Please|Note|Remember|Feel|If|You|Keep|Overall|Together)\b).{60,}[.。]"
)
_NAME = re.compile(r"\b[^\W\d_a-z][^\W\d_A-Z][\w-]+")


def is_entry(reference: Reference, source: str) -> bool:
    """False for a work that a sentence only mentions."""
    line = Line.split(source[line_start(source, reference.start) : first_field(reference)], 0)
    is_alone = not re.search(r"[^\W\d_]", line.text) and len(reference.fields) > 2
    return reference.syntax != "text" or line.listed or reference.is_in_bibliography or is_alone


def names_of(reference: Reference) -> list[str]:
    """Its authors' names, less their initials."""
    return _NAME.findall(reference.value("authors") or "")


def body_of(reference: Reference, source: str, limit: int) -> tuple[int, int]:
    """The entry without its number, and with its description."""
    start = reference.start
    if reference.syntax in ("text", "keyed"):
        start = Line.split(source[start : reference.end], start).offset
    elif cell := _NUMBER_CELL.match(source, start):
        start = cell.end()
    return start, end_of(reference, source, limit)[0]


def end_of(reference: Reference, source: str, limit: int) -> tuple[int, bool]:
    """Like `description_end`, and bolder: a line that is left behind would be read as about the next work there.

    It takes in quotations, a paragraph after an entry that has no other description, and all under an entry's heading.
    """
    end, is_final = description_end(reference, source, limit)
    rest, *lines = source[end : end + LONGEST_DESCRIPTION].split("\n")
    if reference.syntax not in ("text", "keyed") or rest.strip():
        return end, is_final
    entry = Line.split(source[reference.start : reference.end], reference.start)
    lacks_description = end == reference.end and not follows_bare_entry(entry, source)
    offset, section_end = end + len(rest) + 1, end
    for text in lines:
        line, offset = Line.split(text, offset), offset + len(text) + 1
        if not text.strip():
            continue
        is_whole = is_final and offset <= len(source)
        if line.is_heading or text.startswith("---") or line.end > limit:
            return section_end, is_whole
        is_paragraph = lacks_description and not line.number and _PARAGRAPH.fullmatch(line.text)
        if section_end == end and (text.startswith(">") or is_paragraph):
            end, lacks_description = line.end, False
        elif not entry.is_heading:
            return end, is_whole
        section_end = line.end
    return end, len(source) > end + LONGEST_DESCRIPTION


def removal(reference: Reference, source: str, sent: int, limit: int) -> Edit | None:
    follows_object = source[: reference.start].rstrip().endswith("}")
    if reference.syntax == "json" and not follows_object:
        return without_json(reference, source, sent)
    end = end_of(reference, source, limit)[0]
    start = len(source[: line_start(source, reference.start)].rstrip())
    return Edit(start, end, "") if start >= sent else Edit(reference.start, end + source.startswith("\n", end), "")


def up_to_title(reference: Reference, record: Record, source: str) -> str:
    """The text as far as the end of the reference's title, which is now the record's, as all before it is."""
    end = reference.fields["title"].end
    return edited(source[:end], [edit for edit in conforming_edits(reference, record, source) if edit.end <= end])


def next_opening(last: Reference, source: str) -> str:
    """What leads from the last entry to another like it: the same gap, and the next number."""
    ahead = source[: last.start]
    gap = ahead[len(ahead.rstrip()) :]
    if last.syntax == "json":
        return f",{gap}" if ahead.rstrip().endswith(("[", ",")) else "\n"
    marker = source[last.start : body_of(last, source, last.end)[0]]
    # The first entry stands further from the introduction than it will from the second.
    return (gap if "\n" in gap else "\n") + re.sub(r"\d+", lambda number: str(int(number[0]) + 1), marker, count=1)
