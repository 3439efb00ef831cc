"""The one corrector, for `--fix` and for `repair`. What may be written is decided elsewhere: this knows how."""

from itertools import pairwise

from guard.references.editing.bibtex import bibtex_changes
from guard.references.editing.cells import within_cells
from guard.references.editing.correction import Change, Correction, Uneditable
from guard.references.editing.text import text_changes
from guard.references.model import Reference

# Matching the old style takes more than linear time. No real title or venue is as long, nor a reference in prose.
LONGEST_VALUE, LONGEST_PROSE = 2_000, 20_000


def changes(reference: Reference, correction: Correction, source: str) -> list[Change]:
    """In the order of the text. None at all unless the whole correction can be made, and leaves a coherent entry."""
    if _is_too_long(reference, correction):
        return []
    write = bibtex_changes if reference.syntax == "bibtex" else text_changes
    try:
        found = sorted(write(reference, correction, source))
        if reference.delimiter:
            found = sorted(within_cells(found, reference, source))
    except Uneditable:
        return []
    if any(one.edit.end > other.edit.start for one, other in pairwise(found)):
        return []
    return [change for change in found if change.edit.text != source[change.edit.start : change.edit.end]]


def _is_too_long(reference: Reference, correction: Correction) -> bool:
    """A BibTeX entry can list thousands of authors."""
    is_bibtex = reference.syntax == "bibtex"
    lengths = [
        written.end - written.start
        for field, written in reference.fields.items()
        if field in correction.values and not (is_bibtex and field == "authors")
    ]
    lengths += (len(part) for value in correction.values.values() for part in value.split("; "))
    return max(lengths, default=0) > LONGEST_VALUE or (
        not is_bibtex and reference.end - reference.start > LONGEST_PROSE
    )
