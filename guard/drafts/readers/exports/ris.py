"""RIS."""

import re
from itertools import pairwise

import rispy

from guard.drafts.draft import Draft
from guard.drafts.readers.exports.mapping import Vocabulary, exported_work

_TAGS = rispy.TAG_KEY_MAPPING | {"BT": "book"}
_VOCABULARY = Vocabulary(
    title=("title", "primary_title"),
    authors=("authors", "first_authors"),
    venue=("secondary_title", "journal_name", "alternate_title3", "alternate_title2", "proceedings"),
    year=("year", "publication_year", "date"),
    doi=("doi",),
    kind=("type_of_reference",),
    links=("urls",),
    volume=("volume",),
    issue=("number",),
    pages=("start_page",),
    last_page=("end_page",),
    publisher=("publisher",),
    isbn=("issn",),
)
_START = re.compile(r"(?i)(?<![^\r\n])[ \t]*TY[ \xa0]+[-–][ \xa0]")
_TAG = re.compile(r"(?m)^[ \t]*([A-Za-z][A-Za-z0-9])[ \xa0]+[-–](?:[ \xa0]|$)")


def is_ris(text: str) -> bool:
    return bool(_START.search(text))


def count_ris(text: str) -> int:
    return len(_START.findall(text))


def read_ris(draft: Draft) -> None:
    starts = [match.start() for match in _START.finditer(draft.text)]
    for number, (start, end) in enumerate(pairwise([*starts, len(draft.text)]), start=1):
        text = _TAG.sub(lambda match: f"{match[1].upper()}  - ", "\n".join(draft.text[start:end].splitlines()))
        # Each record is read alone and closed, because rispy drops one that lacks its ER.
        record = rispy.loads(text + "\nER  - \n", mapping=_TAGS, skip_unknown_tags=True)[0]
        # BT is a book's own title, and anything else's container.
        if book := record.get("book"):
            record.setdefault("secondary_title" if "title" in record or "primary_title" in record else "title", book)
        # Each type has its own use for C3.
        if record.get("type_of_reference", "").upper() in ("CONF", "CPAPER"):
            record["proceedings"] = record.get("custom3")
        exported_work(record, _VOCABULARY).add_to(draft, start, end, str(record.get("id") or number))
