"""A free-text citation cut at its punctuation and emphasis marks. Any of its readings is made of whole pieces."""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise

from guard.evidence.citation import Citation
from guard.evidence.spans import Span, field_spans, without_addresses
from guard.references import Field, Written
from guard.references.values import trim
from guard.text import squashed

_MARK = re.compile(
    r"(?<!\d)[.,]|[.,](?!\d)|[;:?!…()\[\]{}\"“”„«»*_|\n—。，：；、]|\s[-–/]+\s|//|(?<!\w)['‘’]|['’](?!\w)|"
    r"\b(?=by )|(?<=\bby) |(?<=\bet al) "
)
_WORDS = re.compile(r"[^\W_](?:.*[^\W_])?", re.DOTALL)
MOST_PIECES_IN_FIELD, MOST_TITLES = 8, 24
NO_RUN = range(0)


class Pieces:
    """A run of pieces is a range of their indices."""

    def __init__(self, citation: Citation) -> None:
        self.citation, self.text = citation, without_addresses(citation.text)
        fields = field_spans(citation.values, self.text)
        marks = [mark.span() for mark in _MARK.finditer(self.text)]
        cuts = sorted({0, len(self.text)}.union(*marks, *fields.values()))
        stretches = (_WORDS.search(self.text, start, end) for start, end in pairwise(cuts))
        self.spans = [Span(*stretch.span()) for stretch in stretches if stretch]
        self.all = range(len(self.spans))
        # The run that the first reading has for each field.
        self.first: dict[Field, range] = {field: self._run_at(span) for field, span in fields.items()}
        self.first_title = self.first.get("title", NO_RUN)

    def text_of(self, run: range) -> str:
        return self.text[slice(*self.span_of(run))] if run else ""

    def span_of(self, run: range) -> Span:
        return Span(self.spans[run[0]].start, self.spans[run[-1]].end)

    def marks_before(self, index: int) -> str:
        start = self.spans[index - 1].end if index else 0
        return self.text[start : self.spans[index].start if index in self.all else None]

    def written(self, field: Field, run: range) -> Written | None:
        start, end = self.span_of(run)
        # Its own closing marks go with it. `trim` drops those that turn out not to be.
        while self.text[end : end + 1] in ("?", "!", ")", ".", "+"):
            end += 1
        return trim(field, Written(self.citation.text[start:end], start, end))

    def runs_within(self, bounds: range) -> Iterator[range]:
        """The shortest come first."""
        for length in range(1, MOST_PIECES_IN_FIELD + 1):
            yield from (range(start, start + length) for start in range(bounds.start, bounds.stop - length + 1))

    @cached_property
    def other_titles(self) -> dict[str, range]:
        """The runs that could be the title instead, by their letters: the nearest to the first, or to the authors."""
        after_authors = self.first.get("authors", NO_RUN).stop
        centre = self.first_title or range(after_authors, after_authors + 1)
        near = common(self.all, range(centre.start - MOST_PIECES_IN_FIELD, centre.stop + MOST_PIECES_IN_FIELD))
        runs = sorted(
            filter(self._may_be_title, self.runs_within(near)),
            key=lambda run: abs(run.start - centre.start) + abs(run.stop - centre.stop),
        )[:MOST_TITLES]
        letters = {index: squashed(self.text[slice(*self.spans[index])]) for index in set().union(*runs)}
        return {"".join(letters[index] for index in run): run for run in reversed(runs)}

    @cached_property
    def _title_letters(self) -> str:
        return " ".join(self.other_titles)

    def run_of_title(self, title: str) -> range | None:
        # Most records are of other works, and this is much quicker than squashing each of their titles.
        last_word = title.rpartition(" ")[2].lower()
        if last_word.isascii() and last_word.isalpha() and last_word not in self._title_letters:
            return None
        return self.other_titles.get(squashed(title))

    def _may_be_title(self, run: range) -> bool:
        title, authors = self.first_title, self.first.get("authors")
        if run.start < title.stop and title.start < run.stop:
            return run != title
        if not authors:
            return True
        if run == self.first.get("venue") and not self.citation.venue.kind:
            return True
        # A year and the word "by" are all that can part a title from its authors.
        is_beside = -2 <= run.start - authors.stop <= 2 or 0 <= authors.start - run.stop <= 2
        # A venue's name is the title of many records, and of none that is meant.
        return is_beside and not (run == self.first.get("venue") and self.citation.venue.listed)

    def _run_at(self, span: Span) -> range:
        indices = [index for index in self.all if self.spans[index].overlaps(span)]
        return range(indices[0], indices[-1] + 1)


def common(one: range, other: range) -> range:
    return range(max(one.start, other.start), min(one.stop, other.stop))


def sides(run: range, taken: range) -> tuple[range, range]:
    """What is left of a run ahead of `taken`, and after it."""
    return range(run.start, min(run.stop, taken.start)), range(max(run.start, taken.stop), run.stop)
