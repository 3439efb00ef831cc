"""Bibliographies in YAML: Pandoc's CSL YAML, and Typst's Hayagriva."""

import json
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from guard.drafts.draft import Draft, located
from guard.drafts.files import Files, decode
from guard.drafts.readers.exports.csl import read_csl
from guard.drafts.readers.yaml_tree import YamlMapping, as_list, load_yaml, mappings_in
from guard.errors import UserError

_HAYAGRIVA_TYPES = frozenset(
    "article chapter entry anthos report thesis web scene artwork patent case newspaper legislation manuscript post "
    "misc performance periodical proceedings book blog reference conference anthology thread video audio exhibition "
    "original repository".split()
)
_CSL_TYPES = {"book": "book", "anthology": "book", "proceedings": "book", "chapter": "chapter", "anthos": "chapter"}
# An article is a paper only in these. Without a type, its parent is a periodical.
_SCHOLARLY_PARENTS = ("periodical", "proceedings", "conference", "anthology", "book", "")
_TITLE = re.compile(r"\btitle[\"']?\s*:")
# Pandoc reads the strings of CSL YAML as Markdown.
_MARKDOWN = re.compile(r"\\([^\w\s])|\[([^\[\]]*)\]\{[^{}]*\}|(?<![\w*])\*{1,2}([^*\s][^*]*)\*{1,2}")


def count_yaml(text: str) -> int:
    return len(re.findall(r"\b(?:author|editor)[\"']?\s*:", text))


def holds_works(file: Path, files: Files) -> bool:
    """A project's folder holds other YAML too."""
    with suppress(UserError):
        text = decode(files.read(file))
        return bool(_TITLE.search(text)) and bool(_items(load_yaml(text)))
    return False


def read_yaml(draft: Draft) -> None:
    _add_items(draft, _items(load_yaml(draft.text)))


def csl_references(references: Any) -> list[YamlMapping]:
    """The items of a `references:` list. Other programs give that name to lists of links."""
    items = mappings_in(references)
    return items if any({"id", "title"} <= item.keys() for item in items) else []


def add_csl_references(draft: Draft, items: Iterable[YamlMapping]) -> None:
    _add_items(draft, [(item, _without_markdown(item)) for item in items])


def _items(document: Any) -> list[tuple[YamlMapping, Mapping[str, Any]]]:
    """Each work as it is written, and as a CSL item."""
    items = csl_references(document.get("references") if isinstance(document, dict) else document)
    # A site's menu is a list with ids and titles too.
    if any(item.keys() & {"author", "editor", "issued"} for item in items):
        return [(item, _without_markdown(item)) for item in items]
    members = document.items() if isinstance(document, dict) else ()
    works = [(key, work) for key, work in members if isinstance(work, YamlMapping)]
    # A Quarto project has a `book` with a title and an author, and a `project` whose type is "book".
    if any(_type_of(work) in _HAYAGRIVA_TYPES and "title" in work for _, work in works):
        return [(work, _from_hayagriva(key, work)) for key, work in works]
    return []


def _add_items(draft: Draft, items: list[tuple[YamlMapping, Mapping[str, Any]]]) -> None:
    """Each is written as CSL-JSON, so that one reader decides what its fields mean."""
    draft.files.admit(len(items))
    for written, item in items:
        read_csl(as_json := Draft(draft.path, json.dumps([item])))
        start, end = written.start, written.start + len(draft.text[written.start : written.end].rstrip())
        for entry in as_json.entries:
            fields = located(entry.citation.values, draft.text, start, end)
            draft.entries.append(replace(entry, start=start, end=end, fields=fields))
        draft.problems += (replace(problem, offset=start) for problem in as_json.problems)


def _without_markdown(item: YamlMapping) -> Mapping[str, Any]:
    def plain(found: re.Match[str]) -> str:
        return found[1] or found[2] or found[3] or ""

    names = [name for name in ("title", "container-title", "DOI") if isinstance(item.get(name), str)]
    return item | {name: _MARKDOWN.sub(plain, item[name]) for name in names}


def _from_hayagriva(key: str, work: YamlMapping) -> Mapping[str, Any]:
    parents = mappings_in(work.get("parent"))
    parent = next((parent for parent in parents if "title" in parent), parents[0] if parents else YamlMapping())
    numbers = work["serial-number"] if isinstance(work.get("serial-number"), dict) else {}
    is_paper = _type_of(work) == "article" and _type_of(parent) in _SCHOLARLY_PARENTS
    return {
        "id": key,
        "type": "article-journal" if is_paper else _CSL_TYPES.get(_type_of(work), "document"),
        "title": _text(work.get("title")),
        "author": list(map(_person, as_list(work.get("author")))),
        "container-title": _text(parent.get("title")),
        "issued": work.get("date") or parent.get("date"),
        "DOI": numbers.get("doi") or work.get("doi"),
        "number": f"arXiv:{numbers['arxiv']}" if numbers.get("arxiv") else "",
        "URL": _text(work.get("url")),
        **{name: _text(work.get(name) or parent.get(name)) for name in ("volume", "issue", "publisher")},
        "page": work.get("page-range"),
        "ISBN": numbers.get("isbn") or work.get("isbn"),
        "PMID": numbers.get("pmid"),
    }


def _type_of(work: YamlMapping) -> str:
    return str(work.get("type", "")).lower()


def _text(value: Any) -> Any:
    """A string can come with options, and braces keep its letter case."""
    text = value.get("value") if isinstance(value, dict) else value
    return re.sub(r"[{}]", "", text) if isinstance(text, str) else text


def _person(person: Any) -> Any:
    if not isinstance(person, dict):
        return person
    return {
        "given": person.get("given-name"),
        "non-dropping-particle": person.get("prefix"),
        "family": person.get("name"),
    }
