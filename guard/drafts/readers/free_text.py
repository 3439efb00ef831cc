"""References in plain text and Markdown, and in what is extracted from PDF and Word files."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from guard.drafts.draft import Draft, Entry
from guard.drafts.readers.layout import TextLine, text_lines
from guard.drafts.readers.passage import Passage
from guard.drafts.readers.segments import bibliographies, blocks
from guard.evidence.citation import Citation
from guard.references import Written, find_references


def count_dated_lines(text: str) -> int:
    return len(re.findall(r"\b(?:1[5-9]|20)\d\d\b.*", text))


def read_free_text(draft: Draft) -> None:
    lines = text_lines(draft.text)
    # A table of contents has the heading too, and no entries under it.
    sections = [
        entries for section in bibliographies(lines) if _is_bibliography(entries := _entries(draft, section, True))
    ]
    entries = [entry for section in sections for entry in section] or _entries(draft, lines, False)
    draft.entries += sorted(entries, key=lambda entry: entry.start)


def _is_bibliography(entries: Sequence[Entry]) -> bool:
    return any("title" in entry.fields and len(entry.fields) > 2 for entry in entries)


def _entries(draft: Draft, lines: Sequence[TextLine], under_heading: bool) -> list[Entry]:
    if not lines:
        return []
    start, end = lines[0].offset, lines[-1].offset + len(lines[-1].text)
    structured = [] if draft.is_paged else list(_structured(draft, start, end))
    taken = bytearray(end - start)
    for entry in structured:
        taken[entry.start - start : entry.end - start] = b"\1" * (entry.end - entry.start)
    rest = [replace(line, text="") if _is_structure(line, taken, start) else line for line in lines]
    passages = [passage for block in blocks(rest) if any(map(str.isalnum, (passage := Passage.of(block)).text))]
    # In a list that is mostly references, the other items are references that could not be read.
    listed = [bool(passage.references) for passage in passages if passage.block.is_listed]
    is_bracketed = all(passage.block.label and draft.text[passage.block.start] == "[" for passage in passages)
    is_list = under_heading or is_bracketed or 2 * sum(listed) >= len(listed)
    entries: list[Entry] = []
    for passage in passages:
        is_entry = (passage.block.is_listed and is_list) or (under_heading and passage.looks_cited)
        entries += passage.entries(is_entry, entries[-1] if entries else None)
    return structured + entries


def _structured(draft: Draft, start: int, end: int) -> Iterator[Entry]:
    """What a chat reply would hold: tables, JSON, BibTeX and `Title:` lines."""
    section = draft.text[start:end]
    references = [reference for reference in find_references(section) if reference.syntax != "text"]
    draft.files.admit(len(references))
    for reference in references:
        citation = Citation.from_reference(reference, section)
        fields = {
            name: Written(citation.values[name], start + written.start, start + written.end)
            for name, written in reference.fields.items()
        }
        yield Entry(start + reference.start, start + reference.end, reference.label, fields, citation)


def _is_structure(line: TextLine, taken: bytearray, start: int) -> bool:
    """`taken` marks the characters, from `start` on, that are in a structured entry."""
    return line.text.lstrip().startswith("|") or 1 in taken[line.offset - start : line.offset - start + len(line.text)]
