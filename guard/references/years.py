"""The year in a field that is meant to hold a date, and what to say when it has none."""

import re
from typing import Literal

from guard.references.values import YEAR

# Spreadsheets and people write dates in many ways: 1999.0, 1999.05.12, 12/05/1999, 19990512.
_DATE = re.compile(r"(?<!\d)(?:1[5-9]|20)\d\d(?=(?:[01]\d[0-3]\d)?(?!\d))")
_UNDATED = re.compile(
    r"(?i)^[\W0]*$|\b(?:press|print|forthcoming|appear|accepted|submi\w+|review|revision|prep\w*|progress|"
    r"unpublished|undated|unknown|none|ongoing|online|no date|n\W*[da]|s\W*[daf]|o\W*j|tb[ad]|"
    r"b\W*c\W*e?|a\W*d|c\W*e)\b"
)


def find_year(date: str) -> re.Match[str] | None:
    return YEAR.search(date) or _DATE.search(date)


def year_fault(date: str) -> tuple[Literal["error", "notice"], str] | None:
    """What to report of a date without a year. "In press" is no fault, and other words may mean as much."""
    if _UNDATED.search(date):
        return None
    severity: Literal["error", "notice"] = "error" if re.search(r"\d", date) else "notice"
    return severity, f"The year “{date[:40]}” cannot be read, and was not compared."
