"""Changes to BibTeX files that a client can take or leave one by one, and write into its own copy."""

import re
from base64 import b64encode
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from pydantic import BaseModel

from guard.drafts.checking import Checked
from guard.drafts.draft import Draft, Entry
from guard.drafts.encodings import FileEncoding
from guard.drafts.fixes import Fix, corrected
from guard.errors import UserError
from guard.evidence.finding import Finding
from guard.evidence.records import Record
from guard.evidence.topics.bibtex import bibtex_entry
from guard.evidence.trust import Belief, believes
from guard.references import Field
from guard.references.bibtex.library import read_bibtex
from guard.references.editing.correction import Change, Edit
from guard.text import in_a_list, valid_unicode

# One of these without the others would point to a place that no record has.
_PLACE = ("volume", "issue", "pages")
_OF_VENUE = ("venue", "year", *_PLACE)
# These hold what the author keeps with an entry, and say nothing of the work.
_AUTHORS_OWN = (
    "ids keywords groups annote annotation comment file owner timestamp shorthand options presort sortkey"
).split()


class ProposedEdit(BaseModel):
    name: str
    old: str
    new: str
    # These count the file's own bytes, so that it keeps its encoding.
    start: int
    end: int
    base64: str


class Proposal(BaseModel):
    """Its edits belong together."""

    # The `start` of the entry that it changes.
    reference: int
    # The fields and details that it corrects.
    fields: list[str]
    source: str
    # One that replaces the whole entry has the index of its work among the nearest.
    nearest: int | None
    # The fields of that work that its record lacks, or is not believed about.
    doubtful: list[Field]
    edits: list[ProposedEdit]


class FileProposals(BaseModel):
    path: str
    # A manuscript can name a file by another path than it was sent under.
    upload: str
    changes: list[Proposal]
    # These say why a correction is not offered.
    refusals: list[str]


class _Group(NamedTuple):
    fixes: list[Fix]
    nearest: int | None = None
    doubtful: Sequence[Field] = ()


def proposals(results: Sequence[Checked]) -> list[FileProposals]:
    files = (_of_file(result) for result in results if result.draft.is_bibtex)
    return [file for file in files if file.changes or file.refusals]


def _of_file(result: Checked) -> FileProposals:
    draft, findings = result.draft, result.open_findings()
    encoding, correction = draft.encoding, corrected(draft, findings)
    groups = _grouped(correction.fixes)
    groups += (group for entry, finding in findings for group in _replacements(draft, entry, finding))
    borders = (offset for group in groups for fix in group.fixes for offset in fix.change.edit[:2])
    in_bytes = _byte_offsets(draft.text, borders, encoding)

    def edit_of(fix: Fix) -> ProposedEdit:
        start, end, text = fix.change.edit
        content = b64encode(text.encode(encoding.codec)).decode()
        return ProposedEdit(
            name=fix.change.name, old=fix.old, new=fix.new, start=in_bytes[start], end=in_bytes[end], base64=content
        )

    return FileProposals(
        path=valid_unicode(str(draft.path)),
        upload=valid_unicode(draft.files.identity(draft.path).as_posix()),
        changes=[
            Proposal(
                reference=fixes[0].entry.start,
                fields=sorted({fix.change.field for fix in fixes}),
                source=in_a_list(dict.fromkeys(fix.source for fix in fixes)),
                nearest=nearest,
                doubtful=list(doubtful),
                edits=list(map(edit_of, fixes)),
            )
            for fixes, nearest, doubtful in groups
        ],
        refusals=correction.refusals,
    )


def _grouped(fixes: Sequence[Fix]) -> list[_Group]:
    moved = {fix.entry.start for fix in fixes if fix.change.field == "venue"}
    groups: dict[tuple[int, str], _Group] = {}
    for fix in fixes:
        together = _OF_VENUE if fix.entry.start in moved else _PLACE
        field = "place" if fix.change.field in together else fix.change.field
        groups.setdefault((fix.entry.start, field), _Group([])).fixes.append(fix)
    return list(groups.values())


def _replacements(draft: Draft, entry: Entry, finding: Finding) -> Iterator[_Group]:
    """A retracted work is not offered."""
    works = {index: record for index, record in enumerate(finding.nearest) if not record.notice}
    if not works or _is_inherited_from(draft, entry):
        return
    for index, record in works.items():
        # The file's encoding may be unable to hold it.
        with suppress(UserError):
            edit = Edit(entry.start, entry.end, _rewritten(draft, entry, record))
            fix = Fix(draft, entry, Change(edit, "title", "entry"), record.source or "the catalogue")
            yield _Group([fix], index, _doubtful_fields(record))


def _is_inherited_from(draft: Draft, entry: Entry) -> bool:
    return bool(re.search(rf'(?i)crossref\s*=\s*[{{"]\s*{re.escape(entry.label or "")}\s*[}}"]', draft.text))


def _rewritten(draft: Draft, entry: Entry, record: Record) -> str:
    """It keeps its key, so that what cites it still compiles."""
    written, line_end = draft.text[entry.start : entry.end], "\r\n" if "\r\n" in draft.text else "\n"
    new = draft.encoding.spelt(bibtex_entry(record, entry.label), written).replace("\n", line_end)
    places = (place for old in read_bibtex(written) for place in old.places.items())
    kept = (f"  {name} = {place.value},{line_end}" for name, place in places if name in _AUTHORS_OWN)
    return "".join([new.removesuffix("}"), *kept, "}"])


def _doubtful_fields(record: Record) -> list[Field]:
    values: dict[Field, object] = {"authors": record.authors, "venue": record.venue, "year": record.year}
    return [field for field, value in values.items() if not (value and believes(record, field, Belief.REWRITES))]


def _byte_offsets(text: str, offsets: Iterable[int], encoding: FileEncoding) -> dict[int, int]:
    found, position, length = {}, 0, len(encoding.encoded(""))
    for offset in sorted(set(offsets)):
        length += len(text[position:offset].encode(encoding.codec))
        found[offset], position = length, offset
    return found
