"""Correcting a volume, an issue, pages, a publisher, an ISBN or a PMID, in any syntax."""

import re
from collections.abc import Iterator

from guard.references.details import details_of
from guard.references.editing.bibtex import escaped
from guard.references.editing.correction import Change, Correction, Edit, Uneditable
from guard.references.editing.json_values import in_string
from guard.references.editing.text import markdown_escaped
from guard.references.model import Reference

_DASH = re.compile(r" ?[-–—‐‑−]+ ?")
_ARTICLE = re.compile(r"\bArt(?:icle|\.)\D{0,10}$")


def detail_changes(reference: Reference, correction: Correction, source: str) -> Iterator[Change]:
    written = details_of(reference, source).written if correction.details else {}
    for name, (old, new) in correction.details.items():
        place = written.get(name)
        # A macro or an escape stands for it, or it has other things with it.
        if not place or source[place.start : place.end] != old or (name == "isbn" and re.search("[,;(]", old)):
            raise Uneditable
        # A first page is no article's number.
        if name == "pages" and _DASH.search(new) and _ARTICLE.search(source[: place.start][-20:]):
            raise Uneditable
        new = _pages_like(old, new) if name == "pages" else " ".join(new.split())
        is_bare = reference.syntax in ("bibtex", "json") and re.search(r"[=:]\s*$", source[: place.start][-20:])
        # Without delimiters, only a number can stand there.
        if is_bare and source[place.end : place.end + 20].lstrip()[:1] in ",}" and not re.fullmatch(r"[1-9]\d*", new):
            raise Uneditable
        yield Change(Edit(place.start, place.end, _spelt(new, reference)), name, name)


def _pages_like(old: str, pages: str) -> str:
    """With the old dash. Where only the first page was given, only that is written."""
    first, *last = _DASH.split(pages.strip())
    return dash[0].join([first, *last]) if (dash := _DASH.search(old)) else first


def _spelt(value: str, reference: Reference) -> str:
    if reference.syntax == "bibtex":
        return escaped(value).replace('"', "")
    if reference.syntax == "json":
        return in_string(value)
    return value if reference.is_code else markdown_escaped(value)
