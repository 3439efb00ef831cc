"""CSL-JSON."""

import codecs
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from guard.drafts.draft import Draft, Entry, Problem
from guard.drafts.readers.exports.mapping import add_entry
from guard.errors import TooLarge, UserError
from guard.evidence.citation import Citation, Kind
from guard.json_limits import count_values
from guard.references import Field
from guard.text import valid_unicode

_CSL_KINDS: dict[str, Kind] = {
    "article-journal": "paper",
    "paper-conference": "paper",
    "journal-article": "paper",
    "proceedings-article": "paper",
    "article": "paper",
    "book": "book",
    "chapter": "book",
}
_CSL_START = re.compile(rb'(?is)\s*\[\s*\{(?=.*"title")(?=.*"(?:authors?|issued|doi)")')
# Only uploads have this limit.
MOST_JSON_VALUES = 750_000


def is_csl(text: str) -> bool:
    return bool(re.match(r"\s*\[\s*\{", text))


def may_be_csl_file(file: Path) -> bool:
    """A project's folder holds other JSON too. A file that cannot be opened is left for the report to name."""
    with suppress(OSError), file.open("rb") as stream:
        return bool(_CSL_START.match(stream.read(100_000).removeprefix(codecs.BOM_UTF8)))
    return True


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
        label = valid_unicode(str(item.get("id", number) if isinstance(item, dict) else number))
        try:
            add_entry(draft, start, end, label, _csl_values(item), _CSL_KINDS.get(item.get("type"), "other"), item)
        except (AttributeError, TypeError, IndexError):
            error_text = "It is not a CSL-JSON item."
            draft.entries.append(Entry(start, end, label, {}, Citation({}), error_text))
            draft.problems.append(Problem("error", error_text, start, label))


def _items(text: str, count: int) -> Iterator[tuple[Any, int, int]]:
    end = text.find("[") + 1 if text.lstrip().startswith("[") else 0
    for _ in range(count):
        start = re.compile(r"[^\s,]").search(text, end)
        assert start  # The whole text has been parsed already.
        item, end = json.JSONDecoder().raw_decode(text, start.start())
        yield item, start.start(), end


def _csl_values(item: dict[str, Any]) -> dict[Field, Any]:
    members = {key.lower(): value for key, value in item.items()}
    authors = members.get("author") or members.get("authors") or []
    return {
        "title": members.get("title"),
        "authors": list(map(_csl_name, authors)) if isinstance(authors, list) else _csl_name(authors),
        "venue": members.get("container-title")
        or members.get("event-title")
        or members.get("venue")
        or members.get("journal"),
        "year": _csl_date(members.get("issued")) or _csl_date(members.get("year")),
        "doi": members.get("doi"),
    }


def _csl_name(name: Any) -> Any:
    """One of an unknown shape is left as it is, to be reported."""
    if not isinstance(name, dict) or not any(name.values()):
        return name or ""
    parts = ("given", "dropping-particle", "non-dropping-particle", "family")
    return name.get("literal") or " ".join(filter(None, map(name.get, parts))) or name.get("name") or name


def _csl_date(date: Any) -> str:
    """All that it holds, whether as parts, raw or literal."""
    if isinstance(date, dict | list):
        return " ".join(filter(None, map(_csl_date, date.values() if isinstance(date, dict) else date)))
    return "" if date is None else str(date)
