"""The one corrector, for `--fix` and for `repair`. What may be written is decided elsewhere: this knows how."""

from itertools import pairwise

from guard.references.editing.bibtex import bibtex_changes
from guard.references.editing.correction import Change, Correction, Uneditable
from guard.references.editing.text import text_changes
from guard.references.model import Reference


def changes(reference: Reference, correction: Correction, source: str) -> list[Change]:
    """In the order of the text. None at all unless the whole correction can be made, and leaves a coherent entry."""
    write = bibtex_changes if reference.syntax == "bibtex" else text_changes
    try:
        found = sorted(write(reference, correction, source))
    except Uneditable:
        return []
    if any(one.edit.end > other.edit.start for one, other in pairwise(found)):
        return []
    return [change for change in found if change.edit.text != source[change.edit.start : change.edit.end]]
