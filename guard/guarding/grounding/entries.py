"""Taking an entry out of an answer, and putting another in its place or after it."""

import json
import re

from guard.evidence.records import Record
from guard.guarding.grounding.answer import first_field
from guard.guarding.grounding.conforming import conforming_edits, edited
from guard.references import Reference
from guard.references.clarity import line_start
from guard.references.editing.correction import Edit
from guard.references.editing.descriptions import description_end
from guard.references.editing.withdrawal import without_json
from guard.references.lines import Line

ASK_AGAIN = (
    "Write one entry for this real work:\n{work}\n\nGive it the same format and language as the entry below. If that "
    "has a description, describe this work in its place. Answer with the new entry alone.\n\n{entry}"
)


def is_entry(reference: Reference, source: str) -> bool:
    """False for a work that a sentence only mentions."""
    line = Line.split(source[line_start(source, reference.start) : first_field(reference)], 0)
    is_alone = not re.search(r"[^\W_]", line.text) and len(reference.fields) > 2
    return reference.syntax != "text" or line.listed or reference.is_in_bibliography or is_alone


def body_of(reference: Reference, source: str, limit: int) -> tuple[int, int]:
    """The entry without its number, and with its description."""
    start = reference.start
    if reference.syntax in ("text", "keyed"):
        start = Line.split(source[start : reference.end], start).offset
    return start, description_end(reference, source, limit)[0]


def removal(reference: Reference, source: str, sent: int, limit: int) -> Edit | None:
    if reference.syntax == "json":
        return without_json(reference, source, sent)
    end = description_end(reference, source, limit)[0]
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
        return f",{gap}"
    marker = source[last.start : body_of(last, source, last.end)[0]]
    # The first entry stands further from the introduction than it will from the second.
    return (gap if "\n" in gap else "\n") + re.sub(r"\d+", lambda number: str(int(number[0]) + 1), marker, count=1)


def request_for(work: str, reference: Reference, source: str, limit: int) -> str:
    entry = source[reference.start : body_of(reference, source, limit)[1]]
    if reference.syntax == "table":
        rows = source[: reference.start].rpartition("\n\n")[2].splitlines()
        entry = "\n".join(
            [*[row for row in rows if "|" in row or reference.delimiter][: 1 if reference.delimiter else 2], entry]
        )
    return ASK_AGAIN.format(work=work, entry=entry)


def fits(new: str, reference: Reference, old: Reference, source: str) -> bool:
    """Whether an entry that was written apart can stand where the old one does."""
    if "json" not in (reference.syntax, old.syntax):
        return reference.is_code == old.is_code or reference.fenced != old.fenced
    try:
        ours, theirs = json.loads(new), json.loads(source[old.start : old.end])
    except (ValueError, RecursionError):
        return False
    return isinstance(ours, dict) and {key: type(ours[key]) for key in ours} == {
        key: type(theirs[key]) for key in theirs
    }
