"""The edits that put a record's value in a field's place, in the format that the model was writing."""

import json
import re
from typing import Any
from urllib.parse import quote

from guard.proxy.rewriter import Edit
from guard.references import Field, Reference
from guard.references.editing.names import bibtex_value, markdown_escaped, name_parts, names_like
from guard.references.keys import KEYS, normal_key

_JSON_KEY = re.compile(r'"([^"\\\n]{1,40})"\s*:\s*')
_ESCAPE = re.compile(r"\\.")


def corrections(reference: Reference, name: Field, value: str, source: str) -> list[Edit]:
    """Empty when the field cannot be replaced without spoiling the text around it."""
    start, end = reference.fields[name].start, reference.fields[name].end
    old = source[start:end]
    if reference.syntax == "bibtex":
        # The entry's `url` often has its DOI again.
        links = re.compile(rf"(?<=doi\.org/){re.escape(old)}").finditer(source, reference.start, reference.end)
        others = [own.span() for own in links if name == "doi" and own.start() != start]
        return _in_bibtex(name, value, source, start, end) + [Edit(*own, quote(value, safe="/:;")) for own in others]
    if reference.syntax == "json" and name == "authors" and (edits := _json_names(reference, value, source)):
        return edits
    if name == "doi":
        # A link has it twice.
        found = re.compile(re.escape(old)).finditer(source, reference.start, reference.end)
        return [Edit(*own.span(), _doi(value, reference, source[: own.start()][-8:])) for own in found]
    value = names_like(old, value.split("; ")) if name == "authors" else " ".join(value.split())
    if name in ("authors", "title") and source.startswith(".", end):
        value = value.removesuffix(".")
    elif name == "authors" and old.endswith(".") and re.match(r" [A-Z\d\"“*]", source[end : end + 2]):
        value = value.removesuffix(".") + "."
    if reference.syntax == "json":
        # Trimming can leave half of an escape outside the span.
        start -= source[start - 1] == "\\"
        return [] if '"' in _ESCAPE.sub("", source[start:end]) else [Edit(start, end, _in_string(value))]
    lines = value.split("\n")
    # A bullet between two names is the model's own.
    return [Edit(start, end, value if reference.fenced or len(lines) > 1 else markdown_escaped(value))]


def _in_string(value: str) -> str:
    return json.dumps(value, ensure_ascii=False)[1:-1]


def _doi(value: str, reference: Reference, before: str) -> str:
    value = quote(value, safe="/:;") if before.endswith("doi.org/") else value
    return _in_string(value) if reference.syntax == "json" else re.sub("[<>|]", lambda own: quote(own[0]), value)


def _in_bibtex(name: Field, value: str, source: str, start: int, end: int) -> list[Edit]:
    value, old = bibtex_value(name, value).replace('"', "''"), _ESCAPE.sub("", source[start:end])
    if name == "authors" and source[start - 2 : start] == "{{" and source[end : end + 2] == "}}":
        start, end = start - 1, end + 1
    if source[:start].rstrip().endswith("=") and not old.startswith(("{", '"')) and not value.isdigit():
        # In place of a macro, as in `journal = jmlr`.
        value = f"{{{value}}}"
    # Its span can leave out the outer half of a pair of braces.
    excess = old.count("{") - old.count("}")
    return [Edit(start, end, "}" * -excess + value + "{" * excess)]


def _json_names(reference: Reference, value: str, source: str) -> list[Edit]:
    """For a list of names, or for names that are objects."""
    written, names = reference.fields["authors"], value.split("; ")
    keys = _JSON_KEY.finditer(source, reference.start, written.start)
    starts = [key.end() for key in keys if KEYS.get(normal_key(key[1])) == "authors"]
    try:
        old, end = json.JSONDecoder(strict=False).raw_decode(source, starts[0])
    except (IndexError, ValueError, RecursionError):
        return []
    first = old[0] if isinstance(old, list) and old else old
    if isinstance(first, dict):
        members = [_name_object(first, name) for name in names]
        new = members if isinstance(old, list) or len(members) > 1 else members[0]
        return [Edit(starts[0], end, json.dumps(new, ensure_ascii=False))]
    if not isinstance(old, list) or not isinstance(first, str):
        return []
    inside = source.index('"', starts[0]) + 1, source.rindex('"', 0, end)
    between = re.search(r'",\s*"', source[inside[0] : inside[1]])
    styled = (_in_string(names_like(first.partition(" et al")[0], [name])) for name in names)
    return [Edit(*inside, (between[0] if between else '", "').join(styled))]


def _name_object(like: dict[str, Any], name: str) -> dict[str, Any]:
    """Its other members, such as an affiliation, were another person's."""
    given, family = name_parts(name)
    parts = {"given": given, "first": given, "family": family, "last": family, "name": name, "full": name}
    return {
        key: parts.get(normal_key(key).partition(" ")[0], "" if isinstance(old, str) else None)
        for key, old in like.items()
    }
