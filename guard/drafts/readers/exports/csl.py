"""CSL-JSON."""

import json
import re
from collections.abc import Iterator
from typing import Any

from guard.drafts.draft import Draft, Problem
from guard.drafts.readers.exports.mapping import ExportedWork, Vocabulary, exported_work
from guard.errors import TooLarge, UserError
from guard.json_limits import count_values
from guard.text import valid_unicode

_VOCABULARY = Vocabulary(
    title=("title",),
    authors=("author", "authors"),
    venue=("container-title", "event-title", "event", "venue", "journal"),
    year=("issued", "year"),
    doi=("doi",),
    kind=("type",),
    links=("url",),
    volume=("volume",),
    issue=("issue",),
    pages=("page",),
    publisher=("publisher",),
    isbn=("isbn",),
    pmid=("pmid",),
)
_LIBRARY_START = re.compile(r'(?is)\s*\[\s*\{(?=.*"title")(?=.*"(?:authors?|issued|doi)")')
# Only uploads have this limit.
MOST_JSON_VALUES = 750_000


def is_csl(text: str) -> bool:
    return bool(re.match(r"\s*\[\s*\{", text))


def is_csl_library(text: str) -> bool:
    return bool(_LIBRARY_START.match(text))


def count_csl(text: str) -> int:
    if count_values(text.encode(errors="replace"), MOST_JSON_VALUES) > MOST_JSON_VALUES:
        raise TooLarge(f"It has more than {MOST_JSON_VALUES:,} values.")
    return text.count('"title"')


def read_csl(draft: Draft) -> None:
    try:
        content = json.loads(draft.text)
    except (ValueError, RecursionError) as error:
        raise UserError(f"It is not valid JSON: {error}.") from error
    if not isinstance(content, list) and not (isinstance(content, dict) and "title" in content):
        return
    draft.files.admit(count := len(content) if isinstance(content, list) else 1)
    del content
    for number, (item, start, end) in enumerate(_items(draft.text, count), start=1):
        if isinstance(item, dict):
            csl_work(item).add_to(draft, start, end, valid_unicode(str(item.get("id", number))))
        else:
            draft.problems.append(Problem("error", "It is not a CSL-JSON item.", start, str(number)))


def csl_work(item: dict[str, Any]) -> ExportedWork:
    record = {key.lower(): value for key, value in item.items()}
    for key in record.keys() & _VOCABULARY.authors:
        record[key] = list(map(_name, record[key] if isinstance(record[key], list) else [record[key]]))
    for key in record.keys() & _VOCABULARY.year:
        record[key] = _date(record[key])
    # Crossref describes an event in an object.
    if isinstance(record.get("event"), dict):
        record["event"] = record["event"].get("name")
    return exported_work(record, _VOCABULARY)


def _items(text: str, count: int) -> Iterator[tuple[Any, int, int]]:
    end = text.find("[") + 1 if text.lstrip().startswith("[") else 0
    for _ in range(count):
        start = re.compile(r"[^\s,]").search(text, end)
        assert start  # The whole text has been parsed already.
        item, end = json.JSONDecoder().raw_decode(text, start.start())
        yield item, start.start(), end


def _name(name: Any) -> Any:
    """One of an unknown shape is left as it is, to be reported."""
    if not isinstance(name, dict):
        return name
    if not any(name.values()):
        return None
    parts = [name.get(key) for key in ("given", "dropping-particle", "non-dropping-particle", "family")]
    whole = " ".join(part for part in parts if part and isinstance(part, str))
    return name.get("literal") or whole or name.get("name") or name


def _date(date: Any) -> str:
    """All that it holds, whether as parts, raw or literal."""
    if isinstance(date, dict | list):
        return " ".join(filter(None, map(_date, date.values() if isinstance(date, dict) else date)))
    return "" if date is None else str(date)
