"""Retrieved documents in a message: JSON objects, tags such as `<source id="1">`, and `Key: value` lines."""

import html
import json
import re
from collections.abc import Iterator
from typing import Any

from guard.references.keys import normal_key
from guard.references.lines import Line

# A document's members, by their normal keys. Its own words are under "text".
Document = dict[str, Any]

_JSON_START = re.compile(r'\{\s*"|\[\s*\{\s*"')
_TAG = re.compile(r"<(/?)([A-Za-z][\w:.-]{0,40})((?:\s[^<>]{0,2000})?)>")
_ATTRIBUTE = re.compile(r"""(?<![\w:-])([\w:-]+) ?= ?(?:"([^"]*)"|'([^']*)'|([^\s"']+))""")
_KEY = r"[*_]{0,2}([A-Za-z][A-Za-z_()/ -]{0,24}?)[*_]{0,2}(?: ?#?\[?(\d{1,3})\]?)?[*_]{0,2} ?[:=](?!//)[*_]{0,2} *"
_PAIR = re.compile(_KEY)
_BETWEEN_PAIRS = re.compile(rf"(?: ?[|;·] |, )(?={_KEY})")
_NUMBERED_KEYS = ("source", "document", "doc", "result", "article", "reference", "ref", "passage", "item", "paper")
# No document is nested deeper, and each failed attempt at JSON can cost the rest of the text.
DEEPEST, MOST_FAILURES = 8, 20


def split_documents(text: str) -> tuple[list[Any], str]:
    """The JSON values and the tagged documents, and the text that is left without them."""
    tagged, text = _split_tags(text)
    values, text = _split_json(text)
    return [*tagged, *values], text


def _split_json(text: str) -> tuple[list[Any], str]:
    values, rest, position, searched, failures = [], [], 0, 0, 0
    while failures < MOST_FAILURES and (start := _JSON_START.search(text, searched)):
        try:
            value, searched = json.JSONDecoder(strict=False).raw_decode(text, start.start())
        except (ValueError, RecursionError):
            failures, searched = failures + 1, start.start() + 1
            continue
        values.append(value)
        rest.append(text[position : start.start()])
        position = searched
    return values, "\n\n".join([*rest, text[position:]])


def _split_tags(text: str) -> tuple[list[Document], str]:
    """A prompt is no well-formed XML: its documents hold any text, and a tag that never closes is only a word."""
    tags = list(_TAG.finditer(text))
    closed = {tag[2] for tag in tags if tag[1]}
    outside: Document = {"text": ""}
    opened, position = [("", outside)], 0
    for tag in tags:
        is_closing, name, is_empty = bool(tag[1]), tag[2], tag[3].endswith("/")
        # JSON can hold markup in its strings.
        is_in_string = '\\"' in tag[3] or _is_in_json_string(text, position, tag.start())
        if is_in_string or name in ("b", "i", "em", "strong", "sub", "sup") or not (is_empty or name in closed):
            continue
        opened[-1][1]["text"] += text[position : tag.start()]
        position = tag.end()
        if is_closing:
            names = [open_name for open_name, _ in opened]
            del opened[len(names) - names[::-1].index(name) - 1 if name in names else len(names) :]
        elif len(opened) <= DEEPEST:
            element: Document = {"text": ""} | _attributes(tag[3].rstrip("/"))
            siblings = opened[-1][1].setdefault(f"<{name.rpartition(':')[2]}>", [])
            siblings.append(element)
            opened += [] if is_empty else [(name, element)]
    opened[-1][1]["text"] += text[position:]
    rest = outside.pop("text")
    return [_as_members(outside)] if outside else [], rest


def _is_in_json_string(text: str, start: int, end: int) -> bool:
    return bool(re.search(r'": ?"(?:[^"\\\n]|\\.)*$', text[max(start, end - 300) : end]))


def _attributes(text: str) -> dict[str, str]:
    return {found[1]: html.unescape(found[found.lastindex or 0]) for found in _ATTRIBUTE.finditer(text)}


def _as_members(element: Document) -> Any:
    """`<year>2024</year>` is a string, as it would be in JSON."""
    if len(element) == 1 and "text" in element:
        return html.unescape(element["text"]).strip()
    return {
        key.strip("<>"): [_as_members(child) for child in value] if key.startswith("<") else value
        for key, value in element.items()
    }


def keyed_documents(text: str) -> Iterator[Document]:
    """Runs of `Key: value` lines. A run ends where a key comes again, or with its paragraph once it has several."""
    document: Document = {}
    for line in (Line.split(raw, 0) for raw in text.splitlines()):
        pairs = list(_pairs(line))
        is_over = bool(line.number) or (not line.text and len(document) > 2)
        if document and (is_over or any(key in document for key, _ in pairs)):
            yield document
            document = {}
        document |= {"id": line.number} if line.number else {}
        document |= pairs
    if document:
        yield document


def _pairs(line: Line) -> Iterator[tuple[str, str]]:
    if not _PAIR.match(line.text):
        return
    starts = [0, *(gap.end() for gap in _BETWEEN_PAIRS.finditer(line.text[:2_000]))]
    for start, end in zip(starts, [*starts[1:], len(line.text)], strict=True):
        if pair := _PAIR.match(line.text, start):
            key, value = normal_key(pair[1]), line.text[pair.end() : end].strip(" |;·,")
            if not pair[2]:
                yield key, value
            elif key in _NUMBERED_KEYS:
                yield "id", pair[2]
