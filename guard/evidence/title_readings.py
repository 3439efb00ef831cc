"""Whether a record's title, found in a citation's text, is the title that is cited.

An invented title can contain a real one. So all else that was read as the title, or is joined to it, has to be shown to
be something other than a title: the record's authors or venue, an edition, a type mark or a description.
"""

import re

from guard.evidence.matching.authors import align
from guard.evidence.matching.venues import read_venue, venue_of
from guard.evidence.pieces import NO_RUN, Pieces, common, sides
from guard.evidence.records import Record
from guard.text import words

_IMPRINT_WORD = re.compile(
    r"[a-z]|\d+(?:st|nd|rd|th|[a-z])?|by|and|et|al|others|in|of|on|the|eds?|edn|edition|aufl|auflage|izd|revised|rev|"
    r"updated|expanded|anniversary|first|second|third|fourth|fifth|sixth|vol|no|pp|pages|eb|ol|online|internet|pdf|"
    r"text|tekst|print|book|paper|link|abstract|arxiv|preprint|corr|doi|url|proc|proceedings|conf|conference|annual|"
    r"international|ieee|acm|published"
)
# These go on a title to name another work: "Llama (2)", "On Random Graphs. II".
_SEQUEL = re.compile(r"(?i)\d{1,3}|i{1,3}|iv|v")
_DESCRIPTION = re.compile(
    r"(?i)(?:in )?th(?:is|ese) (?:\w+ )?(?:paper|book|article|work|study|novel|survey|textbook)s?\b|the authors? |"
    r"(?:it )?(?:introduc|propos|present|describ|discuss|provid|explor|show|cover|explain|examin|offer|argu)"
    r"(?:es|s|ed) "
)
_SENTENCE_END = re.compile(r"[.?!。]|//|\n")
_OPENING, _CLOSING = re.compile(r"[*_\"“„«\[]"), re.compile(r"[*_\"”“»\]]")


def is_cited_title(run: range, pieces: Pieces, record: Record) -> bool:
    first = pieces.first_title
    if common(run, first):
        before, after = sides(first, run)
    elif (is_no_title(first, pieces, record) or _is_swapped(run, pieces)) and not read_venue(
        pieces.text_of(run)
    ).listed:
        before, after = _beside_authors(run, pieces)
    else:
        return False
    # An end that has moved to a comma or a colon may still be inside the title.
    if not before and run.start not in (first.start, 0) and _is_weak_cut(run.start, pieces):
        before = range(run.start - 1, run.start)
    if not after and run.stop not in (first.stop, pieces.all.stop) and _is_weak_cut(run.stop, pieces):
        after = range(run.stop, run.stop + 1)
    is_closed = not after or _is_set_off(run, pieces) or _ends_title(after, pieces, record)
    return is_closed and _is_imprint(before, pieces, record)


def is_no_title(run: range, pieces: Pieces, record: Record) -> bool:
    return _is_imprint(run, pieces, record) or bool(_DESCRIPTION.match(pieces.text_of(run)))


def _is_swapped(run: range, pieces: Pieces) -> bool:
    return run == pieces.first.get("venue") and read_venue(pieces.text_of(pieces.first_title)).kind is not None


def _beside_authors(run: range, pieces: Pieces) -> tuple[range, range]:
    """What stands between the run and the authors. A work that a description mentions has other words there."""
    authors = pieces.first.get("authors", NO_RUN)
    return range(authors.stop, run.start), range(run.stop, authors.start)


def _is_weak_cut(index: int, pieces: Pieces) -> bool:
    marks = pieces.marks_before(index)
    is_between_fields = any(index in (run.start, run.stop) for field, run in pieces.first.items() if field != "title")
    return not (_SENTENCE_END.search(marks) or _CLOSING.search(marks) or (is_between_fields and ":" not in marks))


def _is_set_off(run: range, pieces: Pieces) -> bool:
    """Whether emphasis, quotes or a link enclose the run, and a separator follows. A quotation can have a subtitle."""
    opening, closing = pieces.marks_before(run.start), pieces.marks_before(run.stop)
    is_enclosed = _OPENING.search(opening[-2:]) and _CLOSING.search(closing[:3])
    separators = r"[.,(\n]| [-–—]|—" if re.search('["“”»]', closing) else r"[.,:(\n]| [-–—]|—"
    return bool(is_enclosed and re.search(separators, closing))


def _ends_title(after: range, pieces: Pieces, record: Record) -> bool:
    if _SEQUEL.fullmatch(pieces.text_of(after[:1])):
        return False
    if pieces.text_of(after[:1]) == "by" and align(pieces.text_of(after[1:2]), record.authors).share == 1:
        return True  # Whatever follows its authors is no part of the title.
    described = next((index for index in after if _DESCRIPTION.match(pieces.text_of(range(index, index + 1)))), None)
    rest, marks = after if described is None else range(after.start, described), pieces.marks_before(after.start)
    # The venue is often what follows a title's full stop, and the record need not be of that version.
    is_container = pieces.text_of(rest).startswith("In ") or read_venue(pieces.text_of(rest)).kind
    is_venue_missing = "venue" not in pieces.citation.values
    if _SENTENCE_END.search(marks) and is_venue_missing and is_container:
        return True
    return _is_imprint(rest, pieces, record, may_be_venue=":" not in marks)


def _is_imprint(run: range, pieces: Pieces, record: Record, may_be_venue: bool = True) -> bool:
    """Whether each of its words is of the record's authors or venue, or is usual in any citation."""
    strange = {word for word in words(pieces.text_of(run)) if not _IMPRINT_WORD.fullmatch(word)}
    if not strange:
        return True
    listed = (name for row in venue_of(record).listed for name in (*row.names, *row.acronyms))
    venue_words = words(" ".join([record.venue or "", *record.other_venues, *listed])) if may_be_venue else []
    initials = words(" ".join(re.findall(r"\b[A-Z]{2}\b", pieces.text_of(run)))) if may_be_venue else []
    strange -= {*words(" ".join(record.authors)), *initials}
    return all(any(whole.startswith(word) for whole in venue_words) for word in strange)
