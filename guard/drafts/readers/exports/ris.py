"""RIS."""

import re

import rispy

from guard.drafts.draft import Draft
from guard.drafts.readers.exports.mapping import add_entry
from guard.evidence.citation import Kind
from guard.references import Field

_RIS_KINDS: dict[str, Kind] = {
    "JOUR": "paper",
    "EJOUR": "paper",
    "CONF": "paper",
    "CPAPER": "paper",
    "BOOK": "book",
    "CHAP": "book",
}
_RIS_TAGS = rispy.TAG_KEY_MAPPING | {"BT": "book"}
_RIS_FIELDS: dict[Field, tuple[str, ...]] = {
    "title": ("title", "primary_title"),
    "authors": ("authors", "first_authors"),
    "venue": ("secondary_title", "journal_name", "alternate_title3", "alternate_title2"),
    "year": ("year", "publication_year", "date"),
    "doi": ("doi",),
}
_RIS_START = re.compile(r"(?i)(?<![^\r\n])[ \t]*TY[ \xa0]+[-–][ \xa0]")
_RIS_TAG = re.compile(r"(?m)^[ \t]*([A-Za-z][A-Za-z0-9])[ \xa0]+[-–](?:[ \xa0]|$)")


def is_ris(text: str) -> bool:
    return bool(_RIS_START.search(text))


def count_ris(text: str) -> int:
    return len(_RIS_START.findall(text))


def read_ris(draft: Draft) -> None:
    starts = [match.start() for match in _RIS_START.finditer(draft.text)]
    for number, (start, end) in enumerate(zip(starts, [*starts[1:], len(draft.text)], strict=False), start=1):
        text = _RIS_TAG.sub(lambda match: f"{match[1].upper()}  - ", "\n".join(draft.text[start:end].splitlines()))
        # Each record is read alone and closed, because rispy drops one that lacks its ER.
        record = rispy.loads(text + "\nER  - \n", mapping=_RIS_TAGS, skip_unknown_tags=True)[0]
        # BT is a book's own title, and anything else's container.
        if book := record.get("book"):
            record.setdefault("secondary_title" if "title" in record or "primary_title" in record else "title", book)
        values = {
            field: next((record[name] for name in names if record.get(name)), None)
            for field, names in _RIS_FIELDS.items()
        }
        kind = _RIS_KINDS.get(record.get("type_of_reference", "").upper(), "other")
        add_entry(draft, start, end, str(record.get("id") or number), values, kind, record)
