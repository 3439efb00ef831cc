"""Web of Science's plain text, which has a line for each of the columns of its spreadsheet."""

import re
from itertools import pairwise

from guard.drafts.draft import Draft
from guard.drafts.readers.exports.mapping import exported_work
from guard.drafts.readers.exports.spreadsheet import COLUMNS

_START = re.compile(r"(?<![^\r\n])PT [A-Z][ \t]*+[\r\n]++(?=[A-Z][A-Z\d] )")
# A value's further lines are indented.
_VALUE = re.compile(r"(?m)^([A-Z][A-Z\d]) (.*+(?:\n+ .*+)*+)")
_ONE_TO_A_LINE = ("AU", "AF", "CA")


def is_web_of_science(text: str) -> bool:
    return bool(_START.search(text)) and bool(re.search(r"[\r\n]TI ", text))


def count_web_of_science(text: str) -> int:
    return len(_START.findall(text))


def read_web_of_science(draft: Draft) -> None:
    starts = [match.start() for match in _START.finditer(draft.text)]
    for number, (start, end) in enumerate(pairwise([*starts, len(draft.text)]), start=1):
        record = {
            tag.lower(): list(map(str.strip, value.splitlines())) if tag in _ONE_TO_A_LINE else value
            for tag, value in _VALUE.findall("\n".join(draft.text[start:end].splitlines()))
        }
        exported_work(record, COLUMNS).add_to(draft, start, end, str(number))
