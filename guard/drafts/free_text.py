"""References in plain text and Markdown, and in what is extracted from PDF and Word files."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from guard.drafts.draft import Draft, Entry
from guard.drafts.layout import TextLine, text_lines, unwrap
from guard.drafts.segments import Block, bibliographies, blocks
from guard.evidence.citation import Citation
from guard.references import Field, Reference, Tagger, Written, find_references
from guard.references.latex import to_text


def read_free_text(draft: Draft) -> None:
    lines = text_lines(draft.text)
    # A table of contents has the heading too, and no entries under it.
    sections = [
        entries for section in bibliographies(lines) if _is_bibliography(entries := _entries(draft, section, True))
    ]
    entries = [entry for section in sections for entry in section] or _entries(draft, lines, False)
    draft.entries += sorted(entries, key=lambda entry: entry.start)


def tag_entry(text: str) -> dict[Field, Written]:
    """The fields of a text that is known to be one reference."""
    fields: dict[Field, Written] = {}
    for name, written in Tagger.shipped().tag(text, 0):
        fields.setdefault(name, written)
    return fields


def _is_bibliography(entries: Sequence[Entry]) -> bool:
    return any("title" in entry.fields and len(entry.fields) > 2 for entry in entries)


def _entries(draft: Draft, lines: Sequence[TextLine], under_heading: bool) -> list[Entry]:
    if not lines:
        return []
    structured = (
        [] if draft.is_paged else list(_structured(draft.text, lines[0].offset, lines[-1].offset + len(lines[-1].text)))
    )
    taken = {offset for entry in structured for offset in range(entry.start, entry.end)}
    rest = [replace(line, text="") if _is_structure(line, taken) else line for line in lines]
    found = [(block, *unwrap(block.lines)) for block in blocks(rest)]
    found = [(block, text, offsets) for block, text, offsets in found if any(map(str.isalnum, text))]
    references = [find_references(text) for _, text, _ in found]
    # In a list that is mostly references, the other items are references that could not be read.
    listed = [bool(own) for (block, _, _), own in zip(found, references, strict=True) if block.is_listed]
    is_list = (
        under_heading
        or 2 * sum(listed) >= len(listed)
        or all(block.label and draft.text[block.start] == "[" for block, _, _ in found)
    )
    entries = structured
    for (block, text, offsets), own in zip(found, references, strict=True):
        if (block.is_listed and is_list) or (under_heading and (own or _looks_cited(text))) or _is_whole(own, text):
            entries.append(_entry(block, text, offsets, tag_entry(text), 0, len(text)))
        else:
            entries += [_entry(block, text, offsets, dict(one.fields), one.start, one.end) for one in own]
    return entries


def _structured(text: str, start: int, end: int) -> Iterator[Entry]:
    """What a chat reply would hold: tables, JSON, BibTeX and `Title:` lines."""
    for reference in find_references(text[start:end]):
        if reference.syntax != "text":
            fields = {name: _moved(written, start, reference) for name, written in reference.fields.items()}
            values = {name: written.value for name, written in fields.items()}
            citation = Citation.from_text(values, text[start + reference.start : start + reference.end])
            yield Entry(start + reference.start, start + reference.end, reference.label, fields, citation)


def _moved(written: Written, offset: int, reference: Reference) -> Written:
    value = to_text(written.value) if reference.syntax == "bibtex" else written.value
    return Written(value, written.start + offset, written.end + offset)


def _is_structure(line: TextLine, taken: set[int]) -> bool:
    return line.text.lstrip().startswith("|") or not taken.isdisjoint(range(line.offset, line.offset + len(line.text)))


def _is_whole(references: Sequence[Reference], text: str) -> bool:
    """One reference that the tagger has split in two is still one, when no field but the title repeats."""
    return (
        len(references) > 1
        and sum("year" in reference.fields for reference in references) <= 1
        and len(text) < 600
        and sum("authors" in reference.fields for reference in references) <= 1
    )


def _looks_cited(text: str) -> bool:
    return "http" in text or bool(tag_entry(text).keys() & {"year", "doi"})


def _entry(block: Block, text: str, offsets: list[int], fields: dict[Field, Written], start: int, end: int) -> Entry:
    placed = {name: Written(own.value, offsets[own.start], offsets[own.end - 1] + 1) for name, own in fields.items()}
    citation = Citation.from_text({name: own.value for name, own in fields.items()}, text[start:end])
    return Entry(
        offsets[start] if start else block.start, offsets[end - 1] + 1, None if start else block.label, placed, citation
    )
