"""From one block of text to its entries."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

from guard.drafts.draft import Entry
from guard.drafts.readers.layout import unwrap
from guard.drafts.readers.segments import SAME_AUTHORS, Block
from guard.evidence.citation import Citation
from guard.references import Field, Reference, Tagger, Written, find_references
from guard.references.values import trim

_INITIAL = re.compile(r"\b[A-Z]\.")
# A longer bullet is commentary, whose names and years are not the entry's.
LONGEST_DETAIL = 80
# The names that a rule stands for are read again for each rule.
LONGEST_REPEATED = 1_000


def tag_entry(text: str, offset: int = 0) -> dict[Field, Written]:
    """The fields of a text that is known to be one reference."""
    fields: dict[Field, Written] = {}
    for name, written in Tagger.shipped().tag(text, offset):
        fields.setdefault(name, written)
    # In prose these could be anyone's names. At the head of an entry they are its authors.
    opening = text[: min(written.start for written in fields.values()) - offset] if "title" in fields else ""
    if (
        "authors" not in fields
        and _INITIAL.search(opening)
        and (names := trim("authors", Written(opening, offset, offset + len(opening))))
    ):
        return {"authors": names, **fields}
    return fields


@dataclass(frozen=True)
class Passage:
    """A block as one line of text, with the place in the draft that each character came from."""

    block: Block
    text: str
    offsets: Sequence[int]
    references: list[Reference]

    @classmethod
    def of(cls, block: Block) -> Self:
        text, offsets = unwrap(block.lines)
        return cls(block, text, offsets, find_references(text))

    @property
    def looks_cited(self) -> bool:
        return bool(
            self.references
            or "http" in self.text
            or SAME_AUTHORS.match(self.text)
            or tag_entry(self.text).keys() & {"year", "doi"}
        )

    def entries(self, is_entry: bool, previous: Entry | None) -> list[Entry]:
        """`is_entry` says that it stands in a bibliography, and gets a row even if nothing can be read from it."""
        # The tagger can find a second title inside one entry, but seldom a second year and authors too.
        several = sum(reference.fields.keys() >= {"authors", "year"} for reference in self.references) > 1
        if not is_entry:
            return [
                self._entry(self._placed(reference.fields), reference.start, reference.end)
                for reference in self.references
            ]
        if several:
            # Each is read again on its own, from the first full stop after the one before.
            cuts = [self.text.find(". ", one.end, other.start) + 2 for one, other in pairwise(self.references)]
            spans = pairwise([0, *(cut for cut in cuts if cut > 1), len(self.text)])
            return [
                self._entry(self._placed(tag_entry(self.text[start:end], start)), start, end) for start, end in spans
            ]
        fields = self._placed(self._tagged(previous))
        for line in self.block.details:
            extra = tag_entry(line.text, line.offset) if len(line.text) <= LONGEST_DETAIL else {}
            fields |= {name: extra[name] for name in extra if name not in fields and "title" not in extra}
        return [self._entry(fields, 0, len(self.text))]

    def _tagged(self, previous: Entry | None) -> dict[Field, Written]:
        rule = SAME_AUTHORS.match(self.text)
        names = previous.fields["authors"].value if previous and "authors" in previous.fields else ""
        if not rule or not 0 < len(names) <= LONGEST_REPEATED:
            return tag_entry(self.text)
        fields = tag_entry(f"{names}.{self.text[rule.end() :]}", rule.end() - len(names) - 1)
        fields = {name: written for name, written in fields.items() if written.start >= rule.end()}
        return {**fields, "authors": Written(names, 0, rule.end())}

    def _placed(self, fields: Mapping[Field, Written]) -> dict[Field, Written]:
        return {
            name: Written(written.value, self.offsets[written.start], self.offsets[written.end - 1] + 1)
            for name, written in fields.items()
        }

    def _entry(self, fields: dict[Field, Written], start: int, end: int) -> Entry:
        citation = Citation.from_text({name: written.value for name, written in fields.items()}, self.text[start:end])
        last = max([self.offsets[end - 1] + 1, *(written.end for written in fields.values())])
        if start:
            return Entry(self.offsets[start], last, None, fields, citation)
        return Entry(self.block.start, last, self.block.label, fields, citation)
