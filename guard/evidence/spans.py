"""Where a value stands in a reference's text, whatever markup, escapes and line breaks are inside it."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from guard.references import FIELDS, Field
from guard.references.clarity import LINK
from guard.references.values import DOI, LINK_TARGET

# A longer text is no single reference, and its first reading stands.
LONGEST_TEXT = 4_000
_ADDRESS = re.compile(rf"{LINK_TARGET.pattern}|{LINK.pattern}|{DOI.pattern}|\b\d{{4}}\.\d{{4,5}}(?:v\d+)?\b")
_BEFORE_PAGE = re.compile(r"(?i)(?:\b(?:pp?|pages?|vol|volume|no)\.? ?|\d ?[-–]+ ?|\d: ?|\):|\d\()$")
# A month can follow a year too, as in 2019-05-12.
_AFTER_PAGE = re.compile(r" ?[-–]+ ?(?!(?:0\d|1[0-2])\b)\d")


class Span(NamedTuple):
    start: int
    end: int

    def overlaps(self, other: "Span") -> bool:
        return self.start < other.end and other.start < self.end


def without_addresses(text: str) -> str:
    """Links and identifiers hold words and years that are no fields. Every other character keeps its place."""
    return _ADDRESS.sub(lambda address: "]".ljust(len(address[0])), text)


def without_spans(text: str, spans: Iterable[Span]) -> str:
    for start, end in spans:
        text = text[:start] + "|" * (end - start) + text[end:]
    return text


def occurrences(value: str, text: str) -> list[Span]:
    """Each stretch of whole words that has the value's letters and digits, from the first of them to the last."""
    places = [place for place, character in enumerate(text) if character.isalnum()]
    letters, wanted = "".join(filter(str.isalnum, text)), "".join(filter(str.isalnum, value))
    spans, found = [], letters.find(wanted) if wanted else -1
    while found >= 0:
        start, end = places[found], places[found + len(wanted) - 1] + 1
        is_whole = not (text[start - 1 : start].isalnum() or text[end : end + 1].isalnum())
        # The pages 19-20 are not the year 1920.
        if is_whole and (not value.isdigit() or end - start == len(value)):
            spans.append(Span(start, end))
        found = letters.find(wanted, found + 1)
    return spans


def standing_alone(value: str, text: str, within: Span) -> Span | None:
    """Where the value first stands as no part of a longer word or number, in any letter case."""
    stretch, wanted = text[within.start : within.end], value.lower()
    # A few letters have a longer lower case.
    stretch = stretch.lower() if len(stretch.lower()) == len(stretch) else stretch
    start = stretch.find(wanted)
    while start >= 0:
        end = start + len(wanted)
        if not (stretch[start - 1 : start].isalnum() or re.match(r"(?!v\d)\w|[-./]\d", stretch[end : end + 2])):
            return Span(within.start + start, within.start + end)
        start = stretch.find(wanted, end)
    return None


def field_spans(values: Mapping[Field, str], text: str) -> dict[Field, Span]:
    """`text` is without addresses. A value that is not in it, such as the names that a dash stands for, has no span."""
    spans: dict[Field, Span] = {}
    for field in FIELDS:
        if field in values and field != "doi":
            free = [span for span in occurrences(values[field], text) if not any(map(span.overlaps, spans.values()))]
            if field == "year":
                free.sort(key=lambda span: is_locator(span, text))
            if free:
                spans[field] = free[0]
    return spans


def is_locator(number: Span, text: str) -> bool:
    """Whether a number stands where a page, a volume or an issue does."""
    before = text[max(number.start - 9, 0) : number.start]
    return bool(_BEFORE_PAGE.search(before) or _AFTER_PAGE.match(text, number.end))


def carried_over(span: Span, text: str, written: str) -> Span | None:
    """The same stretch in `written`, which is the text as the user has it: wrapped, hyphenated or marked up."""
    if (offset := written.find(text)) >= 0:
        return Span(offset + span.start, offset + span.end)
    text, written = without_addresses(text), without_addresses(written)
    value = text[span.start : span.end]
    pairs = zip(occurrences(value, text), occurrences(value, written), strict=False)
    return next((theirs for ours, theirs in pairs if ours.overlaps(span)), None)
