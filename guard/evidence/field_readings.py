"""A citation read again in the light of one record, whose authors, venue or year may stand elsewhere in its text."""

import re
from collections.abc import Callable, Collection
from dataclasses import replace
from itertools import islice

from guard.evidence.citation import Citation, Reading
from guard.evidence.matching.authors import align, compare_authors, written_words
from guard.evidence.matching.match import Match
from guard.evidence.matching.venues import compare_venue, read_venue, venue_of
from guard.evidence.pieces import NO_RUN, Pieces, common, sides
from guard.evidence.records import Record
from guard.evidence.spans import is_locator, occurrences, without_spans
from guard.references import Field, Written
from guard.references.clarity import PROSE
from guard.text import words

# A venue is looked for within this many pieces of the title, in no more runs than this.
VENUE_REACH, MOST_VENUES = 12, 40
_NAME_JOINER = re.compile(r"\s*(?:,|;|&|\.,|, &|\., &)\s*")


class Rereader:
    """Gives the title another run of pieces, or none, and fits the other fields around it."""

    def __init__(self, pieces: Pieces, record: Record, title: range) -> None:
        self._pieces, self._record, self._first = pieces, record, pieces.citation
        self._runs: dict[Field, range] = {
            field: max(sides(run, title), key=len) if common(run, title) else run for field, run in pieces.first.items()
        }
        self._runs["title"] = title
        self._moved: dict[Field, Written | None] = {}
        self._doubted: set[Field] = set()
        is_retitled = bool(title) and title != pieces.first_title
        for field, run in self._runs.items():
            if run != pieces.first.get(field, NO_RUN):
                self._move(field, run)
            # What turns out to be a description has parted the fields after it from the title.
            elif is_retitled and PROSE.search(pieces.text_of(range(title.stop, run.start))):
                self._doubted.add(field)

    def reading(self, confirmed: Collection[Field]) -> Reading:
        """The `confirmed` fields are left as they are, unless the title has taken a part of them."""
        mends: dict[Field, Callable[[], None]] = {
            "authors": self._mend_authors,
            "venue": self._mend_venue,
            "year": self._mend_year,
        }
        for field, mend in mends.items():
            if (field in self._moved or field not in confirmed) and not self._agrees(field):
                mend()
        if not self._moved and not self._doubted:
            return Reading(self._first, {})
        moved = {field: written for field, written in self._moved.items() if written}
        borne_out = set(filter(self._agrees, {*moved, *self._doubted}))
        citation = Citation.from_text(self._values, self._first.text)
        unclear = (self._first.unclear | self._doubted | moved.keys()) - borne_out
        citation = replace(
            citation,
            unclear=frozenset(unclear & citation.values.keys()),
            details={**self._first.details, **citation.details},
            unclear_details=self._first.unclear_details | citation.unclear_details,
            is_offered=self._first.is_offered,
            medium=self._first.medium,
        )
        return Reading(citation, moved)

    @property
    def _values(self) -> dict[Field, str]:
        kept = {field: value for field, value in self._first.values.items() if field not in self._moved}
        return kept | {field: written.value for field, written in self._moved.items() if written}

    def _agrees(self, field: Field) -> bool:
        return field in self._values and Match.of(Citation({field: self._values[field]}), self._record).agrees(field)

    def _move(self, field: Field, run: range) -> None:
        self._runs[field], self._moved[field] = run, self._pieces.written(field, run) if run else None

    def _outside(self, field: Field) -> str:
        """The text with this field blanked out."""
        run = self._runs.get(field)
        return without_spans(self._pieces.text, [self._pieces.span_of(run)] if run else [])

    def _mend_authors(self) -> None:
        """Names are only ever added to those that were read, since one that the record lacks may be invented."""
        pieces, record, title = self._pieces, self._record, self._runs["title"]
        written, first = self._values.get("authors", ""), self._runs.get("authors", NO_RUN)
        if not record.authors or (written and not first):
            return
        has_names = bool(written) and "authors" not in self._doubted and compare_venue(written, record) != []
        seeds = [first] if has_names else [range(title.start, title.start), range(title.stop, title.stop)]
        for run in map(self._with_adjoining_names, seeds):
            names = pieces.text_of(run)
            if written_words(names) and self._is_whole_list(run) and compare_authors(names, record) == []:
                self._take("authors", run)
                return
        alignment = align(written, record.authors)
        # What a description says of other people does not make the list right.
        clauses = (clause for clause in re.split(r"[.:|\n]", self._outside("authors")) if not PROSE.search(clause))
        elsewhere = set(words(" ".join(clauses))) - set(words(record.title))
        family_names = [words(record.authors[index].partition(",")[0])[-1:] for index in alignment.missing]
        if written and family_names and all(elsewhere.issuperset(name) for name in family_names):
            self._doubted.add("authors")

    def _with_adjoining_names(self, run: range) -> range:
        known = {*words(" ".join(self._record.authors))}

        def is_name(index: int) -> bool:
            text = self._pieces.text_of(range(index, index + 1)) if index in self._pieces.all else ""
            is_free = bool(text) and index not in self._runs["title"] and not any(map(str.isdigit, text))
            names = written_words(text)
            return is_free and known.issuperset(names) and bool(names or index not in self._runs.get("venue", ()))

        start, stop = run.start, run.stop
        # A year, or the word "by", can stand between the title and the names.
        if not run and self._is_filler(start - 1):
            start = stop = start - 1
        elif not run and self._is_filler(stop):
            start = stop = stop + 1
        while is_name(start - 1):
            start -= 1
        while is_name(stop):
            stop += 1
        return range(start, stop)

    def _is_filler(self, index: int) -> bool:
        is_free = index in self._pieces.all and index not in self._runs["title"]
        return is_free and bool(re.fullmatch(r"by|\d{4}[a-z]?", self._pieces.text_of(range(index, index + 1))))

    def _is_whole_list(self, run: range) -> bool:
        """False where a comma joins it to what could be one more name."""
        for cut, index in ((run.start, run.start - 1), (run.stop, run.stop)):
            if index in self._pieces.all and _NAME_JOINER.fullmatch(self._pieces.marks_before(cut)):
                text = self._pieces.text_of(range(index, index + 1))
                is_other_field = index in self._runs["title"] or index in self._pieces.first.get("venue", ())
                if not (is_other_field or any(map(str.isdigit, text)) or compare_venue(text, self._record) == []):
                    return False
        return True

    def _mend_venue(self) -> None:
        pieces, record, written = self._pieces, self._record, self._values.get("venue", "")
        # An arXiv id stands beside any venue, right or wrong.
        if not record.venue or venue_of(record).kind == "preprint":
            return
        read, title = self._runs.get("venue"), self._runs["title"]
        if read and title and read.start == title.stop and re.fullmatch("[:?!] ", pieces.marks_before(read.start)):
            return  # It may be an invented subtitle, which another venue would hide.
        runs = (run for run in pieces.runs_within(self._around_title()) if self._may_be_venue(run))
        run = next((run for run in islice(runs, MOST_VENUES) if compare_venue(pieces.text_of(run), record) == []), None)
        if run and read_venue(written).kind:
            self._doubted.add("venue")
        elif run:
            self._take("venue", run)

    def _around_title(self) -> range:
        title = self._runs["title"] or self._pieces.first_title
        return common(self._pieces.all, range(title.start - VENUE_REACH, title.stop + VENUE_REACH))

    def _may_be_venue(self, run: range) -> bool:
        text = self._pieces.text_of(run)
        is_free = not any(common(run, self._runs.get(field, NO_RUN)) for field in ("title", "authors"))
        # A part of what was read is no other reading: a conference is not its workshop.
        is_part = common(run, self._runs.get("venue", NO_RUN)) == run
        is_name = len(run) == 1 or not (text[0].isdigit() or text[-1].isdigit())
        return is_free and not is_part and is_name and not PROSE.search(text)

    def _mend_year(self) -> None:
        text, run = self._outside("title"), self._runs.get("year")
        years = filter(None, (self._record.year, self._record.print_year))
        spans = (span for year in years for span in occurrences(str(year), text) if not is_locator(span, text))
        if not (right := next(spans, None)):
            return
        read = self._pieces.spans[run[0]] if run else None
        if "year" not in self._values or (read and is_locator(read, text)):
            self._moved["year"] = Written(text[right.start : right.end], *right)
        # A number that stands alone in brackets is the year that its writer gives, whatever else the text has.
        elif not read or text[read.start - 1 : read.start] + text[read.end : read.end + 1] != "()":
            self._doubted.add("year")

    def _take(self, field: Field, run: range) -> None:
        """Moves a field, and takes its pieces from any other that had them."""
        for other, theirs in list(self._runs.items()):
            if other not in (field, "year") and common(theirs, run):
                self._move(other, max(sides(theirs, run), key=len))
        self._move(field, run)
