"""Volumes, issues and pages."""

import re
from typing import NamedTuple

# What follows the range, such as "; discussion 44" or ".e5", is left out.
_RANGE = re.compile(
    r"(?i)(?:pp?\. ?|pages? )?(?:(\d{1,4})[:.])?([a-z]{0,4})(\d{1,9})"
    r"(?: ?[-–—‐‑−]+ ?(?:\1[:.])?[a-z]{0,4}(\d{1,9}))?(?![\w/:]| ?[-–—‐‑−]+ ?\w)"
)
_VOLUME = re.compile(r"(?i)(?:vol(?:ume|\.)? ?)?[a-z]? ?0*([1-9]\d{0,5})(?![\d/]|[-–.]+\d)")


class Pages(NamedTuple):
    first: int
    # None for one page, an article's number, or a range whose end makes no sense.
    last: int | None
    # The letters of e1003 or S12.
    prefix: str = ""
    # The 58 of 58:1-58:38.
    article: int | None = None


def read_pages(pages: str | int | None) -> Pages | None:
    """The short range 189-98 ends at 198."""
    if not (found := _RANGE.match(str(pages or "").strip())):
        return None
    article, prefix, first, end = found.groups()
    last = int(first[: max(len(first) - len(end), 0)] + end) if end else None
    if end and last is not None and last < int(first) and (len(end) < len(first) or end.startswith("0")):
        last = None  # It may be an article's number and length, as in 041101-4.
    return Pages(int(first), last, prefix.lower(), int(article) if article else None)


def first_page(pages: str | int | None) -> str | None:
    """As it is written, with its letters and its zeros: e1003, 061102."""
    found = _RANGE.match(str(pages or "").strip())
    return found and (found[1] or found[2] + found[3])


def volume_number(volume: str | int | None) -> str | None:
    """Without the letter of its series."""
    found = _VOLUME.match(str(volume or "").strip())
    return found and found[1]
