"""Retrieved documents in a message: JSON objects, and tags such as `<source id="1">`."""

import ast
import html
import json
import re
from typing import Any

# A document's members, by their normal keys. Its own words are under "text".
Document = dict[str, Any]

_JSON_START = re.compile(r'\{\s*"|\[\s*\{\s*"')
_PYTHON_VALUES = re.compile(r"(?m)^[^\"\n]{0,2000}?\{'\w+': .*")
_PYTHON_TOKEN = re.compile(
    r"""(?<!\w)(?:'(?:[^'\\]|\\[\\'nt]){0,20000}+'|"(?:[^"\\]|\\[\\"nt]){0,20000}+"|(?:None|True|False)\b)"""
)
_TAG = re.compile(r"<(/?)([A-Za-z][\w:.-]{0,40})((?:\s[^<>]{0,2000})?)>")
_ATTRIBUTE = re.compile(r"""(?<![\w:-])([\w:-]+) ?= ?(?:"([^"]*)"|'([^']*)'|([^\s"']+))""")
_ANCHOR = re.compile(r"""<a [^<>]{0,200}?href=["']([^"'<>]{1,2000})["'][^<>]{0,200}>([^<>]{1,300})</a>""")
_FORMATTING = re.compile(r"</?(?:b|i|em|strong|sub|sup|ul|ol|li|p|br ?/?)>")
# No document is nested deeper, and each failed attempt at JSON can cost the rest of the text.
DEEPEST, MOST_FAILURES = 8, 20


def split_documents(text: str) -> tuple[list[Any], str]:
    """The JSON values and the tagged documents, and the text that is left without them."""
    tagged, text = _split_tags(_FORMATTING.sub("", _ANCHOR.sub(r"[\2](\1)", text)))
    values, text = _split_json(_PYTHON_VALUES.sub(lambda line: _PYTHON_TOKEN.sub(_as_json, line[0]), text))
    return [*tagged, *values], text


def _as_json(token: re.Match[str]) -> str:
    """Tools are often written in Python, and print its dictionaries."""
    try:
        return json.dumps(ast.literal_eval(token[0]))
    except (ValueError, SyntaxError):
        return token[0]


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
        if is_in_string or not (is_empty or name in closed):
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
