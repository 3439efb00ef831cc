"""References in plain text and Markdown, and in what is extracted from PDF and Word files."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise

from guard.drafts.draft import Draft, Entry, Problem
from guard.drafts.readers.layout import TextLine, bibliographies, text_lines
from guard.evidence.citation import Citation
from guard.references import Reference, ReferenceParser, Written
from guard.references.details import details_of
from guard.references.prose.leftovers import number, numbered_lists, unread_entries

UNREAD = "It could not be read as a reference."


def count_dated_lines(text: str) -> int:
    return len(re.findall(r"\b(?:1[5-9]|20)\d\d\b.*", text))


def read_free_text(draft: Draft) -> None:
    lines = text_lines(draft.text)
    # A page's formulas, tables and captions come out jumbled, so only its bibliographies are read if it has any.
    sections = [Excerpt(section) for section in bibliographies(lines)] if draft.is_paged else []
    # A table of contents has the heading too, and no entries under it.
    for excerpt in [section for section in sections if section.is_bibliography] or [Excerpt(lines)]:
        unread = unread_entries(excerpt.references, excerpt.leftovers)
        if draft.is_paged and excerpt.references:
            # The end of a bibliography can go unseen, and what follows it is no entry unless it is numbered as one.
            unread = [entry for entry in unread if entry.label or entry.start < excerpt.references[-1].start]
        draft.files.admit(len(excerpt.references) + len(unread))
        draft.entries += (*map(excerpt.entry, excerpt.references), *(excerpt.entry(item, UNREAD) for item in unread))
        draft.problems += excerpt.missing_numbers()
    draft.entries.sort(key=lambda entry: entry.start)


class Excerpt:
    """Some of a draft's lines, read as a chat reply is."""

    def __init__(self, lines: Sequence[TextLine]) -> None:
        self._lines, self._text = lines, "\n".join(line.text for line in lines)
        self._line_starts = list(accumulate((len(line.text) + 1 for line in lines), initial=0))
        parser = ReferenceParser()
        self.references, self.leftovers = parser.read(self._text), parser.leftovers

    @property
    def is_bibliography(self) -> bool:
        return any(len(reference.fields) > 2 for reference in self.references)

    def entry(self, reference: Reference, error: str | None = None) -> Entry:
        citation = Citation({}) if error else Citation.from_reference(reference, self._text)
        fields = {
            name: replace(
                written, value=citation.values[name], start=self._offset(written.start), end=self._end(written.end)
            )
            for name, written in reference.fields.items()
        }
        read = details_of(reference, self._text).written if citation.details else {}
        details = {name: Written(one.value, self._offset(one.start), self._end(one.end)) for name, one in read.items()}
        place = self._offset(reference.start), self._end(reference.end)
        return Entry(*place, reference.label, fields, citation, error, details, reference.is_in_bibliography)

    def missing_numbers(self) -> Iterator[Problem]:
        """A number that no item has may be an entry that ran into the one before it."""
        for items in numbered_lists([*self.references, *self.leftovers]):
            if 2 * sum(bool(item.fields) for item in items) < len(items):
                continue
            for before, after in pairwise(items):
                first, last = number(before) + 1, number(after) - 1
                # Small models number each field, and a footnote can hold only "ibid.".
                is_seen = re.search(rf"(?m)^\W{{0,4}}{last}\b", self._text[before.start : after.start])
                if first <= last and not is_seen:
                    missing = f"entry {first}" if first == last else f"entries {first} to {last}"
                    message = (
                        f"No {missing} could be found, so check the text between {before.label} and {after.label}."
                    )
                    yield Problem("notice", message, self._offset(before.start), str(first))

    def _offset(self, position: int) -> int:
        place = bisect_right(self._line_starts, position) - 1
        return self._lines[place].offset + position - self._line_starts[place]

    def _end(self, position: int) -> int:
        return self._offset(position - 1) + 1
