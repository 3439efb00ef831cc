"""Having a model that cannot go on from a prefix write one entry apart, in the likeness of one of its own."""

import json
import re

from guard.evidence.records import Record
from guard.guarding.grounding import entries
from guard.guarding.grounding.answer import Answer
from guard.guarding.grounding.conforming import edited
from guard.guarding.grounding.model import Model
from guard.guarding.grounding.shelf import Shelf
from guard.references import Reference
from guard.references.clarity import LINK, PROSE
from guard.references.editing.correction import Edit
from guard.text import words

ASK_AGAIN = (
    "Write one entry for this real work:\n{work}\n\nGive it the same format and language as the entry below. If that "
    "has a description, describe this work in its place. Answer with the new entry alone.\n\n{entry}"
)
# Words that lead up to a colon or to a field, which "§" stands for, belong to the format.
_PHRASE = re.compile(r'([^.!|"\n§:]+)(["*]*[:§])?')


async def entry_for(record: Record, like: Reference, answer: Answer, shelf: Shelf, model: Model) -> str | None:
    """Without its number. None if the model wrote nothing that can stand where `like` does."""
    source = answer.text
    end = entries.body_of(like, source, answer.limit)[1]
    example = _with_header(like, source, end)
    text = await model.answer_aside(ASK_AGAIN.format(work=shelf.described(record), entry=example))
    written = await answer.read(text)
    for reference, limit in zip(written, [*(later.start for later in written[1:]), len(text)], strict=False):
        entry = text[slice(*entries.body_of(reference, text, limit))]
        is_right_work = shelf.is_title_of(reference.value("title") or "", record)
        if is_right_work and _fits(entry, reference, like, source) and not _is_about(like, source[:end], entry, record):
            return entry
    return None


def _with_header(reference: Reference, source: str, end: int) -> str:
    rows = source[: reference.start].rpartition("\n\n")[2].splitlines() if reference.syntax == "table" else []
    header = rows[:1] if reference.delimiter else [row for row in rows if "|" in row][:2]
    return "\n".join([*header, source[reference.start : end]])


def _fits(entry: str, reference: Reference, old: Reference, source: str) -> bool:
    if "json" not in (reference.syntax, old.syntax):
        is_same_kind = (reference.syntax == "table") == (old.syntax == "table")
        return is_same_kind and (reference.is_code == old.is_code or reference.fenced != old.fenced)
    try:
        ours, theirs = json.loads(entry), json.loads(source[old.start : old.end])
    except (ValueError, RecursionError):
        return False
    return isinstance(ours, dict) and isinstance(theirs, dict) and _shape(ours) == _shape(theirs)


def _shape(members: dict[str, object]) -> dict[str, type]:
    return {key: type(value) for key, value in members.items()}


def _is_about(old: Reference, source: str, entry: str, record: Record) -> bool:
    """Whether the entry has kept the old one's description or one of its authors. `source` ends with the old one."""
    fields = sorted(Edit(written.start, written.end, "§") for written in old.fields.values())
    around = LINK.sub("§", edited(source, fields)[old.start :])
    phrases = (found[1] for found in _PHRASE.finditer(around) if not found[2])
    kept = [*(phrase for phrase in phrases if PROSE.search(phrase)), *entries.names_of(old)]
    known, said = _spaced(" ".join([record.title, record.venue or "", *record.authors])), _spaced(entry)
    return any(phrase in said and phrase not in known for phrase in map(_spaced, kept))


def _spaced(text: str) -> str:
    return f" {' '.join(words(text))} "
