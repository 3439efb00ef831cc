"""Writing values into a row of CSV, so that it keeps its cells."""

from collections.abc import Iterator, Sequence

from guard.references.delimited import read_row
from guard.references.editing.correction import Change, Edit, Uneditable
from guard.references.model import Reference


def within_cells(changes: Sequence[Change], reference: Reference, source: str) -> Iterator[Change]:
    """The same changes, with the quotation marks that their values need."""
    assert reference.delimiter
    if reference.is_ragged:
        raise Uneditable
    remaining = len(changes)
    for cell in read_row(source, reference.start, reference.delimiter, reference.end).cells:
        inside = [change for change in changes if cell.start <= change.edit.start <= change.edit.end <= cell.end]
        remaining -= len(inside)
        new_text = "".join(change.edit.text for change in inside)
        # A value's span can part a doubled quotation mark, or leave out one of a pair.
        if inside and '"' in cell.text:
            raise Uneditable
        for change in inside:
            yield change._replace(edit=change.edit._replace(text=change.edit.text.replace('"', '""')))
        if not cell.is_quoted and (reference.delimiter in new_text or '"' in new_text):
            yield from (inside[0]._replace(edit=Edit(edge, edge, '"')) for edge in (cell.start, cell.end))
    if remaining:
        raise Uneditable
