"""The one corrector, for `--fix` and for `repair`. What may be written is decided elsewhere: this knows how."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from urllib.parse import quote

from guard.references.editing.bibtex import bibtex_changes
from guard.references.editing.cells import within_cells
from guard.references.editing.correction import Change, Correction, Edit, Uneditable
from guard.references.editing.details import detail_changes
from guard.references.editing.json_values import outside
from guard.references.editing.text import text_changes
from guard.references.links import link_places
from guard.references.model import Reference

# Matching the old style takes more than linear time. No real title or venue is as long, nor a reference in prose.
LONGEST_VALUE, LONGEST_PROSE = 2_000, 20_000


def changes(reference: Reference, correction: Correction, source: str) -> list[Change]:
    """In the order of the text. Fields are corrected all together or not at all, and details only with them."""
    found = _coherent_changes(reference, correction, source)
    return found or (
        _coherent_changes(reference, replace(correction, details={}), source) if correction.details else []
    )


def _coherent_changes(reference: Reference, correction: Correction, source: str) -> list[Change]:
    if reference.is_verbatim or _is_too_long(reference, correction):
        return []
    if inner := reference.embedded:
        inside = _coherent_changes(inner.reference, correction, inner.text)
        return [change._replace(edit=outside(change.edit, inner)) for change in inside]
    write = bibtex_changes if reference.syntax == "bibtex" else text_changes
    try:
        found = sorted(
            one for find in (write, _link_changes, detail_changes) for one in find(reference, correction, source)
        )
        if reference.delimiter:
            found = sorted(within_cells(found, reference, source))
    except Uneditable:
        return []
    if any(one.edit.end > other.edit.start for one, other in pairwise(found)):
        return []
    return [change for change in found if change.edit.text != source[change.edit.start : change.edit.end]]


def _link_changes(reference: Reference, correction: Correction, source: str) -> Iterator[Change]:
    old, new = correction.link or ("", "")
    if old == new:
        return
    # Nothing in the new link may end a Markdown link, a JSON string, a cell or a BibTeX value.
    written = quote(new, safe=":/?&=#%@+~$!;") if re.search(r"[(),*']", new) else new
    for place, link in link_places(source[reference.start : reference.end]):
        if link == old:
            yield Change(Edit(reference.start + place, reference.start + place + len(old), written), "url", "url")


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
