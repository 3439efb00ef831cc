"""Comparing titles. A changed word is a mismatch; case and punctuation are not."""

import re

from rapidfuzz import fuzz

from guard.evidence.records import Record
from guard.evidence.status import Status
from guard.text import squashed, words

_SUBTITLE = re.compile(r"(?::|\s[-–—]+\s|—|[?!]\s|\s\().*", re.DOTALL)
_RUBRIC = re.compile(r"(?i)^(?:invited(?: paper)?|position|poster|demo|tutorial|brief announcement): ")
# Below this, two titles are two works rather than one work misquoted.
SAME_WORK_SIMILARITY = 80


def main_title(title: str) -> str:
    return _SUBTITLE.sub("", title)


def compare_title(written: str, record: Record) -> Status:
    if squashed(written) in map(squashed, (record.title, main_title(record.title), _RUBRIC.sub("", record.title))):
        return "correct"
    # Catalogues often hold a book without its subtitle.
    return "unknown" if record.is_book and squashed(main_title(written)) == squashed(record.title) else "wrong"


def resembles(written: str, title: str) -> bool:
    """Whether a title, right or wrong, is meant to be this one."""
    ours, theirs = " ".join(words(written)), " ".join(words(title))
    same_start = squashed(main_title(written)) == squashed(main_title(title))
    return same_start or fuzz.ratio(ours, theirs) >= SAME_WORK_SIMILARITY
