"""Volumes, issues and pages."""

import re
from collections.abc import Callable
from typing import NamedTuple

from guard.evidence.matching.difference import Likeness
from guard.evidence.matching.venues import venue_of
from guard.evidence.records import Record
from guard.references import Detail
from guard.text import squashed

# What follows the range, such as "; discussion 44" or ".e5", is left out.
_RANGE = re.compile(
    r"(?i)(?:pp?\. ?|pages? )?(?:(\d{1,4})[:.])?([a-z]{0,4})(\d{1,9})(s?)"
    r"(?: ?[-–—‐‑−]+ ?(?:\1[:.])?[a-z]{0,4}(\d{1,9})s?)?(?![\w/:]| ?[-–—‐‑−]+ ?\w)"
)
_VOLUME = re.compile(r"(?i)(?:vol(?:ume|\.)? ?)?(?:s\d-|[a-z]? ?)0*([1-9]\d{0,5})(?![\d/]|[-–.]+\d)")
_PART = re.compile(r"(?i)\b(?:suppl\w*|pt|part)\b.*")
# A number this high, standing alone, is an article's and no page.
FIRST_ARTICLE = 10_000
# Few papers have more pages than this. One that is set anew gains or loses that many, or a quarter.
LONGEST_PAPER, RESET_PAGES = 100, 3
# Few papers that go by an article's number have more.
LONGEST_ARTICLE = 40
# Older journals counted their volumes anew in each series, and publishers have since numbered them through.
SERIES_UNTIL = 1950
# The first online journals also numbered their pages through the volume.
UNPAGED_SINCE = 2009


class Pages(NamedTuple):
    first: int
    # None for one page, an article's number, or a range whose end makes no sense.
    last: int | None
    # The letters of e1003, S12 or 12S.
    prefix: str = ""
    # The 58 of 58:1-58:38.
    article: int | None = None


def read_pages(pages: str | int | None) -> Pages | None:
    """The short range 189-98 ends at 198."""
    if not (found := _RANGE.match(str(pages or "").strip())):
        return None
    article, prefix, first, suffix, end = found.groups()
    last = int(first[: max(len(first) - len(end), 0)] + end) if end else None
    if end and last is not None and last < int(first) and (len(end) < len(first) or end.startswith("0")):
        last = None  # It may be an article's number and length, as in 041101-4.
    return Pages(int(first), last, (prefix or suffix).lower(), int(article) if article else None)


def first_page(pages: str | int | None) -> str | None:
    """As it is written, with its letters and its zeros: e1003, 061102."""
    found = _RANGE.match(str(pages or "").strip())
    return found and (found[1] or found[2] + found[3])


def volume_number(volume: str | int | None) -> str | None:
    """Without the letter of its series."""
    found = _VOLUME.match(str(volume or "").strip())
    return found and found[1]


def is_impossible(pages: str) -> bool:
    read = read_pages(pages)
    return read is not None and read.last is not None and read.last < read.first


def is_range(pages: str) -> bool:
    read = read_pages(pages)
    return read is not None and read.last is not None


def compare_volume(written: str, record: Record) -> Likeness | None:
    ours, theirs = volume_number(written), volume_number(record.volume)
    if not (ours and theirs):
        return "same" if record.volume and squashed(written) == squashed(str(record.volume)) else None
    if ours == theirs:
        return "same"
    # A meeting's volume is counted in its series, among its own parts or by its year, as each source likes.
    is_year = any(abs(int(number) - (record.year or 0)) <= 1 for number in (ours, theirs)) and bool(record.year)
    is_of_series = (record.year or SERIES_UNTIL) < SERIES_UNTIL and int(ours) < int(theirs)
    return "other" if _is_in_journal(record) and not is_year and not is_of_series else "variant"


def compare_issue(written: str, record: Record) -> Likeness | None:
    """A double issue is cited by either of its numbers."""
    recorded = str(record.issue or "")
    # The number of a supplement or a part is no issue's.
    ours, theirs = _numbers(_PART.sub("", written) if recorded.isdecimal() else written), _numbers(recorded)
    if ours & theirs or (recorded and squashed(written) == squashed(recorded)):
        return "same"
    if not (ours and theirs):
        return "variant" if theirs and _PART.search(written) else None
    # Where a journal has no issues, and so no running pages, sources give 1 or the paper's number.
    has_running_pages = (pages := read_pages(record.pages)) and pages.last and pages.first > 1
    is_nominal = not has_running_pages and ({1} in (ours, theirs) or ours <= _numbers(record.pages))
    # Some journals have only numbers, which sources give as volumes.
    is_nominal |= ours <= _numbers(record.volume)
    has_issues = _is_in_journal(record) and not venue_of(record).has("self-published") and not is_nominal
    return "slip" if has_issues and written.isdecimal() and recorded.isdecimal() else "variant"


def _numbers(value: str | int | None) -> set[int]:
    """Without 0, which stands in until a paper is in an issue."""
    return {int(number) for number in re.findall(r"\d{1,9}", str(value or ""))} - {0}


def compare_pages(written: str, record: Record) -> Likeness | None:
    ours, theirs = read_pages(written), read_pages(record.pages)
    # A book's record has their number.
    if not record.pages or record.is_book:
        return None
    if not (ours and theirs):
        return "same" if squashed(written) == squashed(str(record.pages)) else "variant"
    if ours.article and theirs.article and ours.article != theirs.article:
        return "other"
    if (ours.last is None and ours.first == theirs.article) or (theirs.last is None and theirs.first == ours.article):
        return "same"
    if is_impossible(str(record.pages)):
        return None
    end, length = ours.last or ours.first, (theirs.last or theirs.first) - theirs.first
    # A pinpoint is inside the range. Sources differ on whether a blank last page counts.
    if theirs.first <= ours.first <= theirs.first + length and end <= theirs.first + length + 1:
        return "same"
    if ours.first == theirs.first:
        # A paper can be cited with the discussion that follows it.
        return "same" if not length else "variant" if end - ours.first < LONGEST_PAPER else "other"
    # In `91, 5 (1986)`, the second number may be the issue.
    if _is_numbered_otherwise(ours, theirs, record) or (not ours.last and ours.first in _numbers(record.issue)):
        return "variant"
    return "slip" if ours.first <= theirs.first + length and theirs.first <= end else "other"


def _is_numbered_otherwise(ours: Pages, theirs: Pages, record: Record) -> bool:
    # A paper can have pages as well as a number such as e124, and its abstract can be in a supplement.
    is_unpaged = theirs.prefix and not theirs.last and record.volume and (record.year or 0) >= UNPAGED_SINCE
    if ours.prefix != theirs.prefix and not (is_unpaged and ours.last):
        return True
    if ours.last is None and theirs.last is None and (min(ours.first, theirs.first) >= FIRST_ARTICLE or ours.prefix):
        return False
    # A paper has pages from 1 before it is in an issue, and for good where it goes by an article's number.
    if min(ours.first, theirs.first) <= 1:
        return ours.first <= 1 or not (ours.last and (theirs.last or 1) > 1) or _is_as_long(ours, theirs)
    if theirs.last is None or theirs.last == theirs.first:
        # Until it is in a volume, a paper can go by a number that its pages later replace.
        is_number = theirs.first >= FIRST_ARTICLE and not (record.volume and ours.last)
        is_pinpoint = (ours.last or ours.first) <= LONGEST_ARTICLE or 0 < ours.first - theirs.first < LONGEST_PAPER
        return is_number or is_pinpoint
    if ours.last is None:
        return ours.first <= theirs.last - theirs.first + 2
    venue = venue_of(record)
    is_repaged = venue.has("repaged") or not (_is_in_journal(record) or venue.listed)
    return is_repaged and _is_as_long(ours, theirs)


def _is_as_long(ours: Pages, theirs: Pages) -> bool:
    lengths = [(pages.last or pages.first) - pages.first for pages in (ours, theirs)]
    return abs(lengths[0] - lengths[1]) <= max(RESET_PAGES, min(lengths) // 4)


def _is_in_journal(record: Record) -> bool:
    return venue_of(record).kind in ("journal", None)


LOCATORS: dict[Detail, Callable[[str, Record], Likeness | None]] = {
    "volume": compare_volume,
    "issue": compare_issue,
    "pages": compare_pages,
}
